"""Blocks on the local backend."""

import pytest
from support.blocks import AWKWARD, OPEN, Blocks, writes_awkward_text
from support.waiting import until

pytestmark = pytest.mark.sanitize
IDLE = "exec sleep 600"


@pytest.fixture
def serve(start_daemon):
    def start(max=4, **worker):
        pools = {
            "pool": {"mode": "blocks", "max": max, "worker": {"namePrefix": "block-"} | worker},
            "replicas": {"max": 1, "worker": {"command": ["sleep", "600"]}},
        }
        return Blocks(start_daemon({"backend": "local", "pools": pools} | OPEN))

    return start


def test_a_block_runs_once_and_keeps_its_result(serve, tmp_path):
    blocks = serve()
    command = f"echo ran >>{tmp_path}/runs; exit 3"
    pod = blocks.put("My_Job/1?%", command).ok["pod"]
    assert blocks.put("fine", "true").status == 200
    assert blocks.reach("My_Job/1?%", "failed")["exitCode"] == 3
    assert blocks.reach("fine", "succeeded")["exitCode"] == 0
    until(lambda: not blocks.daemon.pool().workers())

    again = blocks.put("My_Job/1?%", command).ok
    assert (again["state"], again["pod"]) == ("failed", pod)
    assert blocks.cancel("fine")["state"] == "succeeded"
    assert ((tmp_path / "runs").read_text(), blocks.daemon.pool().created()) == ("ran\n", 2)


def test_the_command_arrives_unchanged_after_the_init_script(serve, tmp_path):
    blocks = serve(shell="/bin/bash", initScript=f"cd {tmp_path}\nwords=(a 'b $$ c') # no newline")
    assert blocks.put("b", writes_awkward_text("text") + 'echo "${words[1]}" >word\n').status == 200
    blocks.reach("b", "succeeded")
    assert (tmp_path / "text").read_text() == AWKWARD + "\n"
    assert (tmp_path / "word").read_text() == "b $$ c\n"


def test_conflicts_and_bad_requests(serve):
    blocks = serve()
    assert blocks.put("b", IDLE).status == 200
    conflict = blocks.put("b", "true")
    assert (conflict.status, "another command" in conflict.json["detail"]) == (409, True)
    assert blocks.daemon.request("PUT", "/v1/pools/pool/scale", {"target": 1}).status == 409
    assert blocks.daemon.request("POST", "/v1/pools/pool/scale_up", {"n": 1}).status == 409
    assert Blocks(blocks.daemon, "replicas").put("b", IDLE).status == 409
    assert blocks.request("GET", "unknown").status == 404
    assert blocks.request("DELETE", "unknown").status == 404
    for id, command in [("x" * 129, IDLE), ("a b", IDLE), ("c", " "), ("c", "a\0b")]:
        assert blocks.put(id, command).status == 400
    assert list(blocks.all()) == ["b"]


def test_over_max_a_block_waits_its_turn(serve):
    blocks = serve(max=1)
    for id in ("first", "second", "third"):
        assert blocks.put(id, IDLE).status == 200
    blocks.reach("first", "running")
    waiting = blocks.get("third")
    assert (waiting["state"], "max" in waiting["reason"]) == ("pending", True)

    assert blocks.cancel("second")["state"] == "cancelled"
    assert blocks.cancel("first")["state"] == "cancelled"
    pod = blocks.reach("third", "running")["pod"]
    assert blocks.daemon.pool().settle(1) == [pod]
    assert blocks.daemon.pool().created() == 2


def test_records_survive_kill_9_and_no_block_runs_twice(serve, tmp_path):
    blocks = serve(max=1)
    assert blocks.put("done", "exit 5").status == 200
    blocks.reach("done", "failed")
    assert blocks.put("running", f"echo ran >>{tmp_path}/runs; {IDLE}").status == 200
    blocks.reach("running", "running")
    until((tmp_path / "runs").exists)
    assert blocks.put("waiting", writes_awkward_text(tmp_path / "text")).status == 200

    blocks.daemon.kill()
    blocks.daemon.start()
    assert blocks.reach("running", "failed")["reason"] == "the pod vanished"
    blocks.reach("waiting", "succeeded")
    assert blocks.get("done")["exitCode"] == 5
    assert blocks.put("done", "exit 6").status == 409
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert (tmp_path / "text").read_text() == AWKWARD + "\n"


def test_a_full_store_asks_for_patience(serve):
    blocks = serve(max=0)
    command = "#" * 60_000
    refused = next(r for n in range(50) if (r := blocks.put(f"b{n}", command)).status != 200)
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    blocks.cancel("b0")
    assert blocks.put("late", command).status == 200
