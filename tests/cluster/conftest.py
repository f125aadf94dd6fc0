import os
from functools import partial

import pytest
from support.fault_proxy import FaultProxy
from support.kube import Cluster, Namespace, unscheduled_spec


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
def proxy(cluster):
    with FaultProxy(cluster) as fault_proxy:
        yield fault_proxy.start()


@pytest.fixture
def serve_via_proxy(proxy, ns, serve, tmp_path):
    """Like `serve`, with unscheduled pods, and with `proxy` between the daemon and the cluster."""
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=proxy.url)
    return partial(serve, unscheduled_spec(), args=["--kubeconfig", kubeconfig])
