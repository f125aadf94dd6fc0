"""A worker that need not leave after all goes back to work. Real workers, on the local backend."""

import os
import re
import signal
import threading
from contextlib import contextmanager
from functools import partial

import pytest
from distributed.active_memory_manager import RetireWorker
from support.dask_workers import Gate, assert_intact, connect, cordoned, names, scatter_everywhere
from support.python_package import worker_command
from support.waiting import throughout, until

# Ample for an emptied worker to be dropped, which takes a few tenths of a second.
TIME_TO_DROP_S = 2


class Contest:
    """Two busy workers fill the budget, until another pool asks for a pod.

    The plugin then drains `older`, which has less to do. The daemon tells `newer` to leave.
    """

    def __init__(self, lab, proxy_for, folder):
        pools = {
            "dask": {"max": 2, "worker": {"command": worker_command("127.0.0.1", lab.port)}},
            "rival": {"max": 1, "worker": {"command": ["sleep", "600"]}},
        }
        daemon = lab.start_daemon({"backend": "local", "budget": {"pods": 2}, "pools": pools})
        self.pool, self.rival = daemon.pool("dask"), daemon.pool("rival")
        self.proxy = proxy_for(daemon)
        self.cluster, self.client = connect(lab, 1, url=self.proxy.url)
        (self.older,) = names(self.cluster)
        self.cluster.scale(2)
        self.client.wait_for_workers(2, 120)
        self.pods = names(self.cluster)
        (self.newer,) = set(self.pods) - {self.older}
        self.pids = self.client.run(os.getpid)
        self.data = scatter_everywhere(self.cluster, self.client)
        self.gates, self.futures = {}, {}
        for pod, tasks in ((self.older, 1), (self.newer, 2)):
            (folder / pod).mkdir()
            gate = self.gates[pod] = Gate(folder / pod)
            self.futures[pod] = [gate.submit(self.client, f"{pod}/{n}", pod) for n in range(tasks)]
            until(gate.starts)

    def worker(self, pod):
        return self.cluster.scheduler.workers[self.cluster.scheduler.aliases[pod]]

    def leavers(self):
        return [leaver["name"] for leaver in self.pool.status()["leaving"]]

    def take_a_pod(self):
        self.rival.scale(1)
        until(lambda: self.leavers() == cordoned(self.cluster) == [self.newer])

    def give_it_back(self):
        self.rival.scale(0)
        until(lambda: self.pool.status()["share"] is None and not self.leavers())

    @contextmanager
    def news_held_back(self):
        """The plugin's next report to the daemon waits until the end of the block."""
        held, over = threading.Event(), threading.Event()

        def hold(_, path):
            if path.endswith("/scale"):
                held.set()
                over.wait()

        self.proxy.fault = hold
        try:
            until(held.is_set)
            yield
        finally:
            over.set()

    def empty(self, pod):
        self.gates[pod].open()
        until(lambda: any(future.done() for future in self.futures[pod]))
        until(lambda: not self.worker(pod).has_what)
        throughout(TIME_TO_DROP_S, lambda: len(self.cluster.scheduler.workers) == 2)

    def assert_both_stay(self):
        until(lambda: names(self.cluster) == self.pods, 20, "both workers to be in service")
        for pod, gate in self.gates.items():
            gate.open()
            keys = [future.key for future in self.futures[pod]]
            assert (self.client.gather(self.futures[pod]), gate.starts()) == (keys, keys)
        throughout(TIME_TO_DROP_S, lambda: names(self.cluster) == self.pods)
        for pod in self.pods:
            pid = self.client.submit(os.getpid, workers=[pod], pure=False).result(60)
            assert pid == self.pids[self.worker(pod).address]
        assert_intact(self.client, self.data)
        assert (self.pool.created(), self.pool.deleted(), self.pool.status()["busy"]) == (2, 0, 2)


@pytest.fixture
def contest(lab, proxy_for, tmp_path):
    contest = Contest(lab, proxy_for, tmp_path)
    yield contest
    for gate in contest.gates.values():
        gate.open()


def test_a_recalled_worker_goes_back_to_work(contest):
    contest.take_a_pod()
    contest.give_it_back()
    contest.assert_both_stay()


def test_a_recalled_worker_can_be_told_to_leave_again(contest):
    contest.take_a_pod()
    contest.give_it_back()
    until(lambda: names(contest.cluster) == contest.pods, 20)
    contest.take_a_pod()
    contest.gates[contest.newer].open()
    contest.rival.settle(1)
    assert contest.pool.settle(1) == [contest.older]
    assert_intact(contest.client, contest.data)


def test_a_recall_ends_the_moving_of_results(contest):
    def moves():
        policies = list(contest.cluster.scheduler.extensions["amm"].policies)
        return [policy.address for policy in policies if isinstance(policy, RetireWorker)]

    # So that the copies cannot be finished.
    receiver = contest.pids[contest.worker(contest.older).address]
    os.kill(receiver, signal.SIGSTOP)
    try:
        contest.take_a_pod()
        until(moves)
        contest.give_it_back()
        until(lambda: names(contest.cluster) == contest.pods, 20)
        assert not moves()
    finally:
        os.kill(receiver, signal.SIGCONT)
    contest.assert_both_stay()


def test_an_emptied_leaver_is_not_dropped_on_old_news(contest):
    contest.take_a_pod()
    with contest.news_held_back():
        contest.give_it_back()
        contest.empty(contest.newer)
    contest.assert_both_stay()


def test_an_emptied_leaver_is_dropped_if_the_daemon_cannot_be_asked(contest):
    """Or the tasks that it was sent would wait for the daemon."""
    contest.take_a_pod()
    contest.proxy.fault = lambda *_: 503
    for gate in contest.gates.values():
        gate.open()
    until(lambda: len(contest.cluster.scheduler.workers) == 1)
    assert all(future.result(60) for future in contest.futures[contest.newer])
    contest.proxy.fault = lambda *_: None


def test_a_pod_that_was_emptied_for_a_smaller_share_stays_if_that_grows_back(contest):
    # After a few seconds the daemon would choose a worker itself.
    contest.proxy.edit_answer = partial(re.sub, r'"leaving":\[.*?\]', '"leaving":[]')
    contest.rival.scale(1)
    until(lambda: cordoned(contest.cluster) == [contest.older])
    with contest.news_held_back():
        contest.give_it_back()
        contest.empty(contest.older)
    contest.assert_both_stay()


def test_a_worker_stays_when_the_template_that_outdated_it_is_taken_back(lab):
    def config(command):
        pool = {"max": 2, "replaceOutdated": True, "worker": {"command": command}}
        return {"backend": "local", "pools": {"dask": pool}}

    original = config(worker_command("127.0.0.1", lab.port))
    daemon = lab.start_daemon(original)
    cluster, client = connect(lab, 1, url=daemon.url)
    pods, data = names(cluster), scatter_everywhere(cluster, client)
    assert daemon.reload(config(["sleep", "600"]))
    until(lambda: cluster.pool_status()["leaving"])
    assert daemon.reload(original)
    until(lambda: daemon.pool("dask").settle(1) == pods and not cluster.pool_status()["leaving"])
    assert names(cluster) == pods
    assert_intact(client, data)
