import json
import os
from functools import partial

import distributed
import pytest
from podpool.dask import PodPoolCluster
from support.daemon import free_port
from support.fault_proxy import FaultProxy
from support.group import with_users
from support.helm import render
from support.kube import Cluster, Namespace, pod_spec, unscheduled_spec
from support.python_package import worker_command


@pytest.fixture(scope="session")
def cluster():
    if "LAB_IP" not in os.environ:
        pytest.exit("these tests need the test cluster: run them with `./dev test cluster`", 2)
    return Cluster()


@pytest.fixture
def ns(cluster):
    namespace = Namespace(cluster)
    yield namespace
    namespace.close()


@pytest.fixture
def serve(ns, start_daemon):
    """Starts a daemon on the test's namespace, with one pool called `pool`."""

    def start(spec, *, settings=None, wait=True, args=(), **pool):
        pool = {"max": 1000, "template": {"spec": spec}} | pool
        config = {"namespace": ns.name, "pools": {"pool": pool}} | (settings or {})
        return start_daemon(config, wait=wait, args=args)

    return start


@pytest.fixture
def serve_group(ns, start_daemon, tmp_path):
    """Starts a daemon for ann and bob, with the chart's Role, which `rules` may edit."""

    def start(config, rules=None, server=None, **options):
        [role] = render(config, release="podpool")["Role"]
        token = ns.account_token("podpool", rules(role["rules"]) if rules else role["rules"])
        place = {"server": server} if server else {}
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", {"token": token}, **place)
        config = with_users(config | {"namespace": ns.name}, tmp_path, "ann", "bob")
        return start_daemon(config, token="admin", args=["--kubeconfig", kubeconfig], **options)

    return start


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster) as fault_proxy:
        yield fault_proxy.start()


@pytest.fixture
def serve_via_proxy(proxy, ns, serve, tmp_path):
    """Like `serve`, with unscheduled pods, and with `proxy` between the daemon and the cluster."""
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=proxy.url)
    return partial(serve, unscheduled_spec(), args=["--kubeconfig", kubeconfig])


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def dask_spec(cluster, port):
    return pod_spec(worker_command(cluster.ip, port), image="lab/python:1")


@pytest.fixture
def connect(cluster, port, start_daemon, request):
    def start(daemon, **options):
        quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        dask = PodPoolCluster(
            daemon.url, "pool", host=cluster.ip, port=port, scheduler_options=quiet, **options
        )
        request.addfinalizer(dask.close)
        client = distributed.Client(dask, set_as_default=False)
        request.addfinalizer(client.close)
        return dask, client

    return start


@pytest.fixture
def run(ns, tmp_path):
    """The arguments for a run of these tasks."""

    def arguments(tasks, **keys):
        path = tmp_path / "run.yaml"
        spec = {"name": "Smoke Test", "image": "busybox:1", "ns": ns.name, "tasks": tasks}
        path.write_text(json.dumps(spec | keys))
        return "run", "-j", path

    return arguments
