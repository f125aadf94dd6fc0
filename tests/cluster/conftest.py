import os

import pytest
from support.kube import Cluster, Namespace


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
