"""A local daemon with a hosted profile, as its users meet it."""

import distributed
from podpool.dask import PodPoolCluster

from .gateway import Gateway
from .group import with_users
from .hosted import hosted_pool


class Site:
    def __init__(self, start_daemon, folder, request, monkeypatch):
        self.start_daemon, self.folder, self.at_end = start_daemon, folder, request.addfinalizer
        self.monkeypatch = monkeypatch

    def serve(self, budget=None, pools=None, **profile):
        config = {"backend": "local", "profiles": {"dask": hosted_pool(**profile)}}
        config |= {"budget": budget or {}, "pools": pools or {}}
        self.config = with_users(config, self.folder, "ann", "bob")
        # The scheduler must find the package where the daemon puts it.
        self.daemon = self.start_daemon(self.config, token="admin", env={"PYTHONPATH": ""})
        self.monkeypatch.setenv("PODPOOL_URL", self.daemon.url)
        self.monkeypatch.setenv("PODPOOL_TOKEN", "ann")
        return self.daemon

    def variables(self, token="ann"):
        return {"PODPOOL_URL": self.daemon.url, "PODPOOL_TOKEN": token}

    def cluster(self, **options):
        cluster = PodPoolCluster(**({"profile": "dask"} | options))
        self.at_end(cluster.close)
        return cluster

    def client(self, cluster):
        client = distributed.Client(cluster, timeout=20, set_as_default=False)
        self.at_end(client.close)
        return client

    def gateway(self, *arguments, **options):
        gateway = Gateway(self.folder, self.daemon.url, *arguments, **options)
        self.at_end(gateway.finish)
        return gateway
