"""Shrinking loses nothing. Real Dask workers, on the local backend."""

import json
import os
import signal
import time

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from podpool.dask.scheduler import drain
from support.dask_workers import Gate, assert_intact, connect, cordoned, names, scatter_everywhere
from support.python_package import worker_command
from support.waiting import until


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


def test_running_and_waiting_tasks_finish_once_before_their_pod_goes(lab, gate, proxy_for):
    pool = lab.serve()
    proxy = proxy_for(lab.daemon)
    cluster, client = connect(lab, 2, url=proxy.url)
    pods = names(cluster)
    futures = [gate.submit(client, f"{pod}/{n}", pod) for pod in pods for n in range(2)]
    until(lambda: len(gate.starts()) == 2)

    cluster.scale(1)
    (leaver,) = until(lambda: cordoned(cluster))
    reports = len(proxy.bodies("/scale"))
    until(lambda: len(proxy.bodies("/scale")) > reports + 1)
    assert (pool.status()["target"], pool.settle(2)) == (1, pods)

    gate.open()
    assert leaver not in pool.settle(1)
    assert client.gather(futures) == [future.key for future in futures]
    assert gate.starts() == sorted(future.key for future in futures)
    retirement = json.loads(proxy.bodies("/scale_down")[0])
    assert (retirement["workers"], retirement["target"]) == ([leaver], 1)
    assert (pool.created(), pool.status()["failures"]) == (2, [])


def test_results_move_and_the_last_holder_stays(lab):
    pool = lab.serve()
    cluster, client = connect(lab, 3)
    data = scatter_everywhere(cluster, client)
    # A copy on another pod that is leaving too is no safety.
    pods = names(cluster)
    pairs = [client.scatter(f"not {p}", workers=set(pods) - {p}, broadcast=True) for p in pods]

    cluster.scale(0)
    (keeper,) = pool.settle(1)
    assert_intact(client, data)
    assert client.gather(pairs) == [f"not {pod}" for pod in pods]
    assert client.submit(abs, -3).result(60) == 3
    assert (names(cluster), cluster.pool_status()["target"]) == ([keeper], 0)
    data.clear()
    pairs.clear()
    pool.settle(0)


def test_a_pod_with_several_processes_goes_only_when_all_are_done(lab, gate):
    pool = lab.serve("--nworkers", "2", "--name", "$(POD_NAME)")
    cluster, client = connect(lab, 1, processes=2)
    (pod,) = pool.settle(1)
    future = gate.submit(client, "task", f"{pod}-1")
    until(gate.starts)

    cluster.scale(0)
    until(lambda: cordoned(cluster) == [f"{pod}-0", f"{pod}-1"])
    gate.open()
    # The result has nowhere to go, so the pod goes back to work.
    until(lambda: names(cluster) == [f"{pod}-0", f"{pod}-1"])
    assert (future.result(60), gate.starts(), pool.settle(1)) == ("task", ["task"], [pod])
    future.release()
    pool.settle(0)
    assert pool.created() == 1


def test_pods_that_never_connected_go_first(lab, tmp_path):
    only_first_connects = f'mkdir {tmp_path}/first && exec "$@"; exec sleep 600'
    worker = worker_command("127.0.0.1", lab.port, "--no-nanny")
    pool = lab.serve(command=["sh", "-c", only_first_connects, "sh", *worker])
    cluster = lab.cluster(n_workers=3)
    cluster.wait_for_workers(1, 90)
    # This worker does not carry its pod's name, so it is known by its IP.
    (address,) = names(cluster)
    cluster.scale(1)
    (pod,) = pool.settle(1)
    assert address.startswith(f"tcp://{pool.workers()[pod]['ip']}:")
    cluster.scale(0)
    pool.settle(0)
    assert pool.deleted(reason="retired") == 1


def test_another_pool_on_the_same_scheduler_is_left_alone(lab):
    first = lab.serve(pools=("dask", "big"))
    cluster, client = connect(lab, 1)
    with lab.cluster(pool="big", scheduler_address=lab.address, n_workers=1):
        client.wait_for_workers(2, 90)
        data = scatter_everywhere(cluster, client)
        big = lab.daemon.pool("big").settle(1)
        cluster.scale(0)
        first.settle(0)
        assert until(lambda: names(cluster) == big)
        assert_intact(client, data)
        data.clear()
    lab.daemon.pool("big").settle(0)
    until(lambda: "podpool-big" not in cluster.scheduler.plugins)


def test_a_drain_is_called_off_by_demand_or_by_its_deadline(lab, gate, monkeypatch):
    pool = lab.serve()
    cluster, client = connect(lab, 1)
    pods = names(cluster)
    future = gate.submit(client, "task", pods[0])
    until(gate.starts)
    cluster.scale(0)
    assert cordoned(cluster) == pods
    cluster.scale(1)
    assert names(cluster) == pods

    monkeypatch.setattr(drain, "_DEADLINE_S", 1)
    cluster.scale(0)
    until(lambda: names(cluster) == pods)
    gate.open()
    assert (future.result(60), gate.starts(), pool.settle(1)) == ("task", ["task"], pods)


def test_a_failing_retire_call_deletes_nothing_and_is_tried_again(lab, proxy_for):
    pool = lab.serve(min=1)
    proxy = proxy_for(lab.daemon)
    cluster, client = connect(lab, 2, url=proxy.url)
    data = scatter_everywhere(cluster, client)
    proxy.fault = lambda _, path: 404 if path.endswith("/scale_down") else None
    with pytest.warns(UserWarning, match="cannot scale: injected fault") as warnings:
        cluster.adapt(maximum=0)
        until(lambda: any("cannot scale" in str(each.message) for each in warnings))
        until(lambda: len(proxy.bodies("/scale_down")) > 1)
    assert pool.deleted() == 0

    proxy.fail("/scale_down", 503, "lose reply", "lose reply")
    pool.settle(1)
    until(lambda: len(cluster.scheduler.workers) == 1)
    assert_intact(client, data)
    assert (pool.created(), pool.deleted(), pool.status()["target"]) == (2, 1, 1)


def test_a_hung_worker_is_deleted_anyway(lab):
    pool = lab.serve()
    cluster, client = connect(lab, 1)
    (pid,) = client.run(os.getpid).values()
    os.kill(pid, signal.SIGSTOP)
    cluster.scale(0)
    pool.settle(0)
    assert not cluster.scheduler.workers


def test_an_actor_keeps_its_pod(lab):
    class Counter:
        count = 0

        def add(self):
            self.count += 1
            return self.count

    pool = lab.serve()
    cluster, client = connect(lab, 2)
    home = names(cluster)[0]
    with client.as_current():
        counter = client.submit(Counter, actor=True, workers=[home]).result(60)
        assert counter.add().result(60) == 1
        cluster.scale(0)
        assert pool.settle(1) == [home]
        assert counter.add().result(60) == 2


@pytest.mark.parametrize("order", ["scale", "adapt"])
def test_a_running_shuffle_keeps_its_pods(lab, gate, order):
    log, opened = gate.log, gate.opened

    def read(block, block_id=None):
        with log.open("a") as starts:
            starts.write(f"{block_id[0]}\n")
        while block_id[0] == 0 and not opened.exists():
            time.sleep(0.05)
        return block

    pool = lab.serve("--nthreads", "2", "--no-nanny", "--name", "$(POD_NAME)")
    cluster, client = connect(lab, 2)
    members = names(cluster)
    rows = da.ones((40, 40), chunks=(5, 40)).map_blocks(read, meta=np.ones((0, 0)))
    with dask.config.set({"array.chunk-size": "1600B"}):
        total = client.compute(rows.rechunk((40, 5), method="p2p").sum())
    workers = list(cluster.scheduler.workers.values())
    until(lambda: len(gate.starts()) == 8 and sum(len(w.processing) for w in workers) == 1)
    assert cluster.scheduler.plugins["shuffle"].active_shuffles
    cluster.scale(3)
    client.wait_for_workers(3, 90)

    cluster.scale(1) if order == "scale" else cluster.adapt()
    assert pool.settle(2) == members
    gate.open()
    assert (total.result(90), gate.starts()) == (1600, list("01234567"))
    pool.settle(1)


def test_any_plugin_may_keep_a_pod(lab):
    class Keeper(distributed.SchedulerPlugin):
        def valid_workers_downscaling(self, scheduler, workers):
            return [worker for worker in workers if worker.name != kept]

    pool = lab.serve()
    cluster, _ = connect(lab, 2)
    kept = names(cluster)[0]
    cluster.scheduler.add_plugin(Keeper())
    cluster.scale(0)
    assert pool.settle(1) == [kept]


@pytest.mark.parametrize(("fault", "options"), [(None, ()), (503, ("--nworkers", "2"))])
def test_a_pod_that_is_being_deleted_gets_no_work(lab, proxy_for, tmp_path, fault, options):
    # As the first process of a container, Python is deaf to SIGTERM until it has started.
    late = f'cd {tmp_path}; trap "" TERM; touch $0; until [ -e go ]; do sleep 0.1; done; exec "$@"'
    worker = worker_command("127.0.0.1", lab.port, *options)
    command = ["sh", "-c", late, "$(POD_NAME)", *worker]
    pool = lab.serve(worker={"command": command, "gracePeriod": "10m"})
    proxy = proxy_for(lab.daemon)
    cluster = lab.cluster(proxy.url, n_workers=1)
    (doomed,) = pool.settle(1)
    until((tmp_path / doomed).exists)
    cluster.scale(0)
    pool.settle(terminating=1)
    until(lambda: cluster.pool_status() and not cluster.workers)
    proxy.fault = lambda *_: fault
    client = lab.client(cluster)
    futures = client.map(lambda _: os.environ["POD_NAME"], range(8))
    (tmp_path / "go").touch()
    pool.settle(0)
    assert not any(future.done() for future in futures)
    proxy.fault = lambda *_: None
    cluster.adapt()
    assert doomed not in client.gather(futures)


@pytest.mark.parametrize("nanny", ["--nanny", "--no-nanny"])
def test_drained_pods_do_not_wait_out_their_grace_period(lab, nanny):
    command = worker_command("127.0.0.1", lab.port, nanny, "--name", "$(POD_NAME)")
    pool = lab.serve(worker={"command": command, "gracePeriod": "10m"})
    cluster, _ = connect(lab, 3)
    cluster.scale(0)
    pool.settle(0, timeout=25)
