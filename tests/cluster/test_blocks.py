"""Blocks as real pods."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.blocks import AWKWARD, OPEN, Blocks, writes_awkward_text
from support.kube import kubectl, unscheduled_spec
from support.waiting import until

IDLE = "trap 'exit 0' TERM; while [ ! -e /tmp/exit ]; do sleep 0.2; done; . /tmp/exit"


@pytest.fixture
def serve_blocks(ns, start_daemon):
    def start(max=10, **worker):
        worker = {"image": "busybox:1", "gracePeriod": "2s"} | worker
        pools = {"pool": {"mode": "blocks", "max": max, "worker": worker}}
        settings = {"namespace": ns.name, "leaderElection": False, "pools": pools}
        return Blocks(start_daemon(settings | OPEN))

    return start


@pytest.fixture
def unscheduled(serve):
    return Blocks(serve(unscheduled_spec(), settings=OPEN, mode="blocks"))


def test_the_command_arrives_unchanged_and_its_exit_code_comes_back(ns, serve_blocks):
    blocks = serve_blocks(initScript="cd /tmp\nword='b $$ $(POD_IP)' # no newline")
    command = writes_awkward_text("draft") + f'echo "$word" >>draft; mv draft text; {IDLE}\n'
    pod = blocks.put("My_Job.1", command).ok["pod"]
    blocks.reach("My_Job.1", "running")
    in_pod = ("-n", ns.name, "exec", pod, "--")
    assert until(lambda: kubectl(*in_pod, "cat", "/tmp/text")) == f"{AWKWARD}\nb $$ $(POD_IP)\n"
    assert blocks.put("My_Job.1", command).ok["pod"] == pod
    assert blocks.put("My_Job.1", "true").status == 409

    kubectl(*in_pod, "sh", "-c", "echo exit 3 >/tmp/e; mv /tmp/e /tmp/exit", check=False)
    assert blocks.reach("My_Job.1", "failed")["exitCode"] == 3
    until(lambda: not ns.pods())
    assert blocks.put("My_Job.1", command).ok["state"] == "failed"
    assert blocks.daemon.pool().created() == 1


def test_blocks_outlive_kill_9_and_a_vanished_pod_is_not_replaced(ns, serve_blocks):
    blocks = serve_blocks(max=3)
    pods = {id: blocks.put(id, IDLE).ok["pod"] for id in ("kept", "deleted", "vanished")}
    assert blocks.put("waiting", "true").ok["state"] == "pending"
    for id in pods:
        blocks.reach(id, "running")
    assert len(ns.pods()) == 3
    # Its reply comes after the write that notes which blocks have had their pod.
    assert blocks.put("cancelled", "true").status == 200
    blocks.cancel("cancelled")

    blocks.daemon.kill()
    ns.delete("pods", pods["vanished"], gracePeriodSeconds=0)
    blocks.daemon.start()
    assert blocks.reach("vanished", "failed")["reason"] == "the pod vanished"
    blocks.reach("waiting", "succeeded")
    # It exits with 0 on SIGTERM, which is no success.
    ns.delete("pods", pods["deleted"])
    assert blocks.reach("deleted", "failed")["reason"] == "the pod was deleted"
    until(lambda: list(ns.pods()) == [pods["kept"]])
    assert blocks.get("cancelled")["state"] == "cancelled"
    assert blocks.cancel("kept")["state"] == "cancelled"
    until(lambda: not ns.pods())
    assert blocks.daemon.pool().created() == 1


def test_over_quota_a_block_is_pending_with_the_reason(ns, unscheduled):
    ns.set_pod_quota(1)
    assert unscheduled.put("first", IDLE).status == 200
    until(ns.pods)
    pod = unscheduled.put("second", IDLE).ok["pod"]
    until(lambda: "QuotaExceeded: " in unscheduled.reach("second", "pending")["reason"])
    ns.set_pod_quota(2)
    until(lambda: pod in ns.pods(), timeout=120)


def test_cancelling_with_the_create_in_flight_leaves_no_pod(ns, unscheduled):
    def submit_and_cancel(number):
        assert unscheduled.put(f"My_Job-{number}", IDLE).status == 200
        return unscheduled.cancel(f"My_Job-{number}")["state"]

    with ThreadPoolExecutor(10) as threads:
        assert set(threads.map(submit_and_cancel, range(50))) == {"cancelled"}
    # Its create is sent after all the others.
    last = unscheduled.put("last", IDLE).ok["pod"]
    pool = unscheduled.daemon.pool()
    until(lambda: list(ns.pods()) == [last] and pool.created() == pool.deleted() + 1)
    assert pool.deleted(reason="cancelled") > 0


def test_simultaneous_blocks_get_valid_names_of_their_own(ns, unscheduled):
    with ThreadPoolExecutor(10) as threads:
        replies = threads.map(lambda n: unscheduled.put(f"My_Job#{n}", IDLE).ok, range(100))
        pods = {reply["pod"] for reply in replies}
    assert len(pods) == 100
    until(lambda: set(ns.pods()) == pods)
