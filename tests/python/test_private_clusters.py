"""Dask and Parsl on pools that they make from a profile, on the local backend."""

import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest
from podpool import Refused
from podpool.dask import PodPoolCluster, privacy
from podpool.parsl import PodPoolProvider
from support.group import example_group, pool_names, with_users
from support.local import is_alive
from support.python_package import environment
from support.waiting import until

NOTEBOOK = """
import os, sys, distributed, podpool.dask
cluster = podpool.dask.PodPoolCluster(profile="dask", memory="1Gi", n_workers=1)
print(distributed.Client(cluster).submit(os.getpid).result(), flush=True)
sys.stdin.read()
"""
DRIVER = """
import os, sys, parsl, podpool.parsl
provider = podpool.parsl.PodPoolProvider(profile="parsl", parameters={"memory": "1Gi"})
executor = parsl.HighThroughputExecutor(
    address="127.0.0.1", max_workers_per_node=1, encrypted=True, provider=provider
)
with parsl.load(parsl.Config([executor])):
    print(parsl.python_app(lambda: __import__("os").getpid())().result(), flush=True)
    print(executor.interchange_proc.pid, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def serve(start_daemon, tmp_path):
    def start(**settings):
        config = example_group() | {"backend": "local"} | settings
        config["profiles"]["dask"]["worker"]["args"].append("--no-nanny")
        for profile in config["profiles"].values():
            profile["expireAfter"] = "8s"
        return start_daemon(with_users(config, tmp_path, "ann", "bob"), token="admin")

    return start


@pytest.fixture
def connect(request):
    def start(daemon, user, **options):
        cluster = PodPoolCluster(daemon.url, token=user, profile="dask", **options)
        request.addfinalizer(cluster.close)
        client = distributed.Client(cluster, set_as_default=False)
        request.addfinalizer(client.close)
        return cluster, client

    return start


@pytest.fixture
def program(tmp_path, request):
    def start(daemon, code):
        variables = environment(PODPOOL_URL=daemon.url, PODPOOL_TOKEN="bob")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(
            [sys.executable, "-c", code], cwd=tmp_path, env=variables, **pipes
        )
        request.addfinalizer(process.kill)
        return process

    return start


def test_two_notebooks_have_their_own_workers_and_one_outlives_the_other(serve, connect, program):
    daemon = serve()
    other = program(daemon, NOTEBOOK)
    cluster, client = connect(daemon, "ann", memory="2Gi", n_workers=1)
    others_worker = int(other.stdout.readline())
    client.wait_for_workers(1, 120)
    assert [w["memory_limit"] for w in client.scheduler_info()["workers"].values()] == [2 * 2**30]
    assert len(pool_names(daemon)) == 2

    other.kill()
    until(lambda: pool_names(daemon) == [cluster.pool])
    assert not is_alive(others_worker)
    assert client.submit(sum, [1, 2]).result() == 3
    client.close()
    cluster.close()
    until(lambda: pool_names(daemon) == [])
    assert {path.name for path in daemon.state_dir.iterdir()} <= {"records"}


def test_a_cluster_turns_strangers_away(serve, connect):
    daemon = serve()
    cluster, _ = connect(daemon, "ann")
    others, _ = connect(daemon, "bob")
    address = cluster.scheduler_address
    for target, security in ((address, others.security), (address.replace("tls", "tcp"), None)):
        with pytest.raises((OSError, TimeoutError)):
            distributed.Client(target, security=security, timeout=2, set_as_default=False)
    assert [s.getsockname()[0] for s in cluster.scheduler.http_server._sockets.values()] == [
        "127.0.0.1"
    ]
    key = cluster.security.tls_worker_key.splitlines()[1]
    state = (daemon.state_dir / f"{cluster.pool}.json").read_text()
    assert key not in daemon.log() + daemon.get("/v1/pools").text + state


def test_a_wrong_parameter_is_named_and_leaves_nothing(serve):
    daemon = serve()
    with pytest.raises(Refused, match=r"parameters\.memory: .* at most 32Gi"):
        PodPoolCluster(daemon.url, token="ann", profile="dask", memory="1Ti")
    with pytest.raises(TypeError, match="'image' is a parameter, and so needs a profile"):
        PodPoolCluster(daemon.url, image="mine")
    assert pool_names(daemon) == []


def test_idle_workers_go_to_another_user_with_their_results_saved(serve, connect, tmp_path):
    daemon = serve(budget={"pods": 4})
    anns, client = connect(daemon, "ann", threads=1, n_workers=4)
    client.wait_for_workers(4, 120)
    workers = sorted(client.nthreads())
    kept = [client.scatter(n, workers=[worker]) for n, worker in enumerate(workers)]

    def hold(path):
        with path.with_suffix(".runs").open("a") as runs:
            runs.write("x")
        while not path.exists():
            time.sleep(0.1)

    gate = tmp_path / "gate"
    task = client.submit(hold, gate)
    until(gate.with_suffix(".runs").exists)
    _, bobs = connect(daemon, "bob", threads=1, n_workers=3)
    bobs.wait_for_workers(2, 120)
    until(lambda: "Budget" in repr(anns))
    gate.touch()
    task.result()
    assert (client.gather(kept), gate.with_suffix(".runs").read_text()) == ([0, 1, 2, 3], "x")
    assert anns.pool_status()["target"] == 4


def test_parsls_blocks_end_when_its_driver_is_killed(serve, program, request):
    daemon = serve()
    driver = program(daemon, DRIVER)
    worker, interchange = (int(driver.stdout.readline()) for _ in range(2))
    request.addfinalizer(lambda: subprocess.run(["kill", "-9", str(interchange)], check=False))
    driver.kill()
    until(lambda: pool_names(daemon) == [])
    assert not is_alive(worker)


def test_parsl_has_a_pool_only_while_it_has_blocks_and_outlasts_its_loss(serve):
    daemon = serve()
    provider = PodPoolProvider(daemon.url, token="ann", profile="parsl")
    job = provider.submit("exec sleep 600", 1)
    assert provider.cancel([job]) == [True]
    until(lambda: pool_names(daemon) == [])

    job = provider.submit("exec sleep 600", 1)
    assert daemon.cli("delete", provider.pool).returncode == 0
    assert provider.status([job])[0].status_name == "CANCELLED"
    with pytest.warns(UserWarning, match="made again for new work; it had ended .* deleted"):
        job = provider.submit("true", 1)
    until(lambda: provider.status([job])[0].status_name == "COMPLETED")
    until(lambda: pool_names(daemon) == [])


def test_one_broken_tls_connection_leaves_the_next_one_whole():
    security, _ = privacy.new_credentials()
    server_side = security.get_listen_args("scheduler")["ssl_context"]
    client_side = security.get_connection_args("client")["ssl_context"]

    def connected():
        near, far = socket.socketpair()
        with ThreadPoolExecutor(1) as thread:
            accepted = thread.submit(server_side.wrap_socket, far, server_side=True)
            return client_side.wrap_socket(near), accepted.result()

    (broken, killed), (healthy, peer) = connected(), connected()
    with broken, healthy, peer:
        killed.close()
        with pytest.raises(OSError):
            broken.send(b"x")
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)
