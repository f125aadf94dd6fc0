"""A pool lasts as long as its program does, busy or not. With Dask, Parsl and a real hub."""

import os
import signal

import pytest
from podpool.parsl import PodPoolProvider
from support.group import pool_names
from support.waiting import throughout, until

pytestmark = pytest.mark.xdist_group("shared_hub")

# A call through PyDLL keeps the GIL.
BUSY_CELL = """
import ctypes, os, time, distributed, podpool.dask
with podpool.dask.PodPoolCluster(profile="dask", n_workers=1, ttl="5s") as cluster:
    client = distributed.Client(cluster)
    pid = client.submit(os.getpid).result()
    data = client.scatter("only in that worker")
    script = f"until [ -e {os.getcwd()}/go ]; do sleep 0.1; done; sleep 6"
    task = client.submit(lambda: os.system(script) or os.getpid())
    while not any(client.processing().values()):
        pass
    cluster.scale(1)  # Returns once the daemon has heard of the task.
    input("working\\n")
    open("go", "w").close()
    ctypes.PyDLL(None).sleep(7)
    assert task.result(60) == pid
    time.sleep(1.5)  # For Dask's own check of its workers.
    assert client.submit(lambda text: os.getpid(), data).result(60) == pid
"""
BUSY_DRIVER = """
import ctypes, podpool.parsl
provider = podpool.parsl.PodPoolProvider(profile="parsl", lease_seconds=5)
job = provider.submit("exec sleep 600", 1)
while provider.status([job])[0].status_name != "RUNNING":
    pass
ctypes.PyDLL(None).sleep(7)
print(provider.status([job])[0].status_name, provider.pool)
input()
"""
FORKING_KERNEL = """
import os, signal, sys, time, podpool.dask
signal.signal(signal.SIGINT, signal.default_int_handler)
cluster = podpool.dask.PodPoolCluster(profile="dask")
if os.fork() == 0:
    cluster.close()
    sys.exit()
os.wait()
if os.fork() == 0:  # It outlives the kernel, with every pipe of the kernel's.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    time.sleep(600)
try:
    print(cluster.pool)
    time.sleep(600)
except KeyboardInterrupt:
    print("interrupted")
    time.sleep(600)
"""
WAITING_KERNEL = """
import distributed, podpool.dask, warnings
warnings.showwarning = lambda message, *_: "podpool" in str(message) and print(message)
cluster = podpool.dask.PodPoolCluster(profile="dask")
task = distributed.Client(cluster).submit(int)
while not cluster.scheduler.tasks:
    pass
cluster.scale(0)
print(cluster.pool)
input()
"""


def test_a_cell_that_holds_the_gil_keeps_its_pool_and_workers(ann):
    daemon = ann.serve(expireAfter="5s", idleTimeout="1h")
    kernel = ann.kernel(BUSY_CELL, DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL="2s")
    assert kernel.stdout.readline() == "working\n"
    daemon.set_idle_timeout("4s")
    print(file=kernel.stdin, flush=True)
    assert kernel.wait(120) == 0
    assert "pool expired" not in daemon.log()


def test_a_parsl_driver_that_holds_the_gil_keeps_its_blocks_until_it_is_killed(ann):
    ann.serve(expireAfter="5s", idleTimeout="5s")
    driver = ann.kernel(BUSY_DRIVER)
    state, pool = driver.stdout.readline().split()
    assert state == "RUNNING"
    driver.kill()
    assert until(lambda: ann.end_reason(pool)) == "ProgramEnded"


def test_a_pool_ends_when_its_kernel_is_killed_and_not_by_a_fork_or_an_interrupt(ann):
    ann.serve(expireAfter="5m")
    kernel = ann.kernel(FORKING_KERNEL)
    pool = kernel.stdout.readline().strip()
    os.killpg(kernel.pid, signal.SIGINT)
    assert kernel.stdout.readline() == "interrupted\n"
    throughout(1, lambda: not ann.daemon.pool(pool).status()["deleting"])
    kernel.kill()
    assert until(lambda: ann.end_reason(pool), 20) == "ProgramEnded"


def test_a_suspended_kernels_pool_expires_and_is_made_again_for_its_waiting_work(ann):
    daemon = ann.serve(expireAfter="3s")
    kernel = ann.kernel(WAITING_KERNEL)
    pool = kernel.stdout.readline().strip()
    kernel.send_signal(signal.SIGSTOP)
    assert until(lambda: ann.end_reason(pool)) == "Expired"
    kernel.send_signal(signal.SIGCONT)
    until(lambda: pool_names(daemon) == [pool])
    warning = kernel.stdout.readline()
    assert "made again" in warning and "expireAfter (Expired)" in warning

    os.killpg(kernel.pid, signal.SIGKILL)  # As Jupyter does it.
    assert until(lambda: ann.end_reason(pool)) == "ProgramEnded"


def test_parsl_keeps_a_pool_that_it_could_not_make_again(ann):
    daemon = ann.serve()
    provider = PodPoolProvider(daemon.url, token=ann.token, profile="parsl")
    first = provider.submit("exec sleep 600", 1)
    ann.hub.forget("ann")
    daemon.stop()  # So that it remembers no token.
    daemon.start()
    assert provider.cancel([first]) == [True]
    second = provider.submit("true", 1)
    until(lambda: provider.status([second])[0].status_name == "COMPLETED")
    provider._cancel_leftovers(os.getpid())
    until(lambda: pool_names(daemon) == [])
