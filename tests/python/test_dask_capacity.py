"""Only workers that can work are capacity, and any wait for a worker is demand."""

import os
import signal
import time

import dask.config
import pytest
from distributed.core import Status
from podpool.dask.scheduler import snapshot
from support.waiting import until


def adaptive(lab, *options, **bounds):
    pool = lab.serve(*options)
    cluster = lab.cluster()
    cluster.adapt(**bounds)
    return pool, cluster, lab.client(cluster)


@pytest.mark.parametrize("direct", [False, True])
def test_scatter_on_an_empty_pool_gets_a_worker(lab, direct):
    pool, _, client = adaptive(lab)
    assert client.gather(client.scatter([1, 2], direct=direct, timeout=90)) == [1, 2]
    assert pool.created() == 1


def test_waiting_for_workers_gets_them(lab):
    pool, _, client = adaptive(lab)
    client.wait_for_workers(2, 90)
    pool.settle(0)
    assert pool.created() == 2


def test_a_wait_for_workers_outlasts_a_scheduler_that_was_blocked(lab):
    lab.serve()
    cluster = lab.cluster(n_workers=0)
    shared = cluster.scheduler.plugins["podpool.shared"]

    async def block_and_look():
        shared.await_workers(2)
        time.sleep(2)
        shared.listen()
        return shared.workers_awaited()

    assert cluster.sync(block_and_look) == 2
    until(lambda: not shared.workers_awaited())


def test_a_frozen_worker_that_the_scheduler_drops_is_replaced(lab):
    with dask.config.set({"distributed.scheduler.worker-ttl": "5s"}):
        pool, cluster, client = adaptive(lab, minimum=1, maximum=1)
    pid = client.submit(os.getpid).result(90)
    (frozen,) = pool.settle(1)
    with pytest.warns(UserWarning, match=f"such as {frozen}, whose worker was lost") as warnings:
        os.kill(pid, signal.SIGSTOP)
        until(lambda: not cluster.scheduler.workers)
        assert client.submit(abs, -1).result(90) == 1
    assert not any("address" in str(warning.message) for warning in warnings)


def test_a_frozen_worker_is_no_capacity_even_before_it_is_dropped(lab, monkeypatch):
    monkeypatch.setattr(snapshot, "_FROZEN_AFTER_S", 2)
    _, _, client = adaptive(lab, minimum=1)
    pid = client.submit(os.getpid).result(90)
    os.kill(pid, signal.SIGSTOP)
    futures = client.map(abs, range(5))
    until(lambda: any(future.done() for future in futures), 90)


def test_a_paused_worker_is_no_capacity(lab):
    def pause(dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = Status.paused

    _, cluster, client = adaptive(lab, minimum=1)
    held = client.scatter("data", timeout=90)
    client.run(pause)
    until(lambda: not cluster.scheduler.running)
    assert client.submit(str.upper, held).result(90) == "DATA"


def test_a_task_that_is_bound_to_a_worker_does_not_block_the_others(lab, tmp_path):
    def wait_for(path):
        while not path.exists():
            time.sleep(0.05)

    _, cluster, client = adaptive(lab, minimum=1)
    client.wait_for_workers(1, 90)
    bound = client.submit(wait_for, tmp_path / "go", workers=list(cluster.scheduler.workers))
    opener = client.submit((tmp_path / "go").touch)
    assert (opener.result(90), bound.result(90)) == (None, None)


def test_a_restart_keeps_the_pods_that_it_waits_for(lab):
    _, _, client = adaptive(lab, "--nanny", "--name", "$(POD_NAME)")
    futures = client.map(time.sleep, [1] * 200, pure=False)
    until(lambda: len(client.nthreads()) == 3, 90)
    client.restart(timeout=90)
    assert (futures[-1].cancelled(), client.submit(abs, -1).result(90)) == (True, 1)
