"""`podpool run`, through real exec on the real kubelet."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.background import Background
from support.daemon import BINARY, ROOT, podpool
from support.kube import kubectl
from support.runs import results, tasks_of
from support.stream_relay import StreamRelay
from support.waiting import until

WAIT = "while [ ! -e /tmp/go ]; do sleep 0.1; done"


def live_pods(ns):
    return [pod for pod in ns.pods().values() if "deletionTimestamp" not in pod["metadata"]]


def assert_no_pod_left(ns):
    assert live_pods(ns) == []
    until(lambda: not ns.pods())


def running_on_node(marker):
    """The node is this machine, so its containers' processes show here."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in path.read_bytes():
                return True
    return False


@pytest.mark.sanitize
def test_each_task_gets_a_fresh_pod_and_a_row(ns, run):
    tasks = ["echo $POD_NAME", "echo 'a&b=%20 $(x)' >&2; printf end; exit 3"]
    result = podpool(*run(tasks, workers_num=3, multiply=2))
    assert result.returncode == 1
    assert len(set(re.findall(r"^\[[13]\] (smoke-test-.*)", result.stdout, re.M))) == 2
    assert "[2] end\n" in result.stdout
    assert sorted(result.stderr.splitlines()) == [f"[{n}] a&b=%20 $(x)" for n in (2, 4)]
    rows = re.findall(r"^(\d) +(\w+) +(\d) +[\d.]+s ", result.stdout, re.M)
    assert [" ".join(row) for row in rows[:2]] == ["1 succeeded 0", "2 failed 3"]
    assert "2 of 4 tasks succeeded" in result.stdout
    assert_no_pod_left(ns)


def test_the_example_runs_with_only_the_documented_rights(ns, tmp_path):
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["create", "list", "watch", "delete"]},
        {"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["get", "create"]},
    ]
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", {"token": ns.account_token("a", rules)})
    arguments = "run", "-j", ROOT / "config/run.yaml", "--kubeconfig", kubeconfig
    assert results(tasks_of(*arguments)) == ["succeeded"] * 6
    refused = tasks_of(*arguments, "-n", "default")
    assert all("forbidden" in task["reason"] for task in refused)


def test_reused_pods_share_the_tasks_under_a_small_quota(ns, run):
    ns.set_pod_quota(2)
    worker = {"initScript": "export PLACE=$POD_NAME"}
    arguments = run(["echo $PLACE"], multiply=30, workers_num=4, reusePods=True, worker=worker)
    result = podpool(*arguments)
    assert result.returncode == 0
    assert len(set(re.findall(r"^\[\d+\] (smoke.*)", result.stdout, re.M))) in (1, 2)
    assert "exceeded quota" in result.stderr
    assert_no_pod_left(ns)


def test_huge_and_binary_output_stays_in_lines_and_out_of_memory(run):
    tasks = ["head -c 100000000 /dev/zero | tr '\\0' x", "head -c 300000 /dev/urandom", "seq 50000"]
    command = [BINARY, *run([*tasks, "echo last; sleep 1"], workers_num=3, reusePods=True)]
    seen = {1: 0, 3: 0}
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as child:
        peak_kib = 0
        while (line := child.stdout.readline()) not in ("\n", ""):
            task, text = re.fullmatch(r"\[(\d)\] (.*)\n", line).groups()
            if task == "1":
                seen[1] += text.count("x")
                status = Path(f"/proc/{child.pid}/status").read_text()
                peak_kib = max([peak_kib, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
            elif task == "3":
                seen[3] += 1
                assert text == str(seen[3])
        assert "4 of 4 tasks succeeded" in child.stdout.read()
    assert seen == {1: 100_000_000, 3: 50_000}
    assert 0 < peak_kib < 50_000


def test_a_slow_reader_gets_the_end_of_the_output(run):
    """Megabytes are on their way when each command ends, and the API server pings every 5 s."""
    tasks = [f"head -c {size}000000 /dev/zero | tr '\\0' '#'; cat" for size in (4, 8, 12)]
    with subprocess.Popen([BINARY, *run(tasks, workers_num=3)], stdout=subprocess.PIPE) as child:
        pieces = []
        while piece := child.stdout.read1(65536):
            pieces.append(piece)
            time.sleep(0.05)
    output, _, table = b"".join(pieces).partition(b"\nTASK ")
    assert b"3 of 3 tasks succeeded" in table and output.count(b"#") == 24_000_000


FILL_THE_PIPE = """python -c '
import os, select
os.set_blocking(1, False)
while select.select([], [1], [], 2)[1]:
    os.write(1, b"x" * 4096)
'; touch /tmp/full; exit 3"""


def test_a_task_that_leaves_its_output_full_and_non_blocking_still_ends(ns, run):
    command = [BINARY, *run([FILL_THE_PIPE], image="lab/python:1")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            [pod] = until(ns.pods)
            until(lambda: kubectl("-n", ns.name, "exec", pod, "--", "ls", "/tmp/full"))
            table = child.communicate(timeout=60)[0][-1000:]
        finally:
            child.terminate()
    # Whether Kubernetes delivers the exit status without a mark is beyond podpool.
    assert re.search(r"^1 +(failed +3|unknown) ", table, re.M)


def test_a_stalled_reader_does_not_hold_up_a_silent_task(ns, run):
    command = [BINARY, *run(["yes", "sleep 4"], workers_num=2, timeout="10s")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        until(ns.pods)
        until(lambda: not ns.pods())
        table = child.stdout.read()[-1000:]
    assert re.search(r"1 +timeout.*\n2 +succeeded", table)


def test_a_terminal_gets_a_progress_bar(run):
    ours, theirs = pty.openpty()
    assert subprocess.run([BINARY, *run(["echo hi"])], stdout=theirs, stderr=theirs).returncode == 0
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    assert b"0/1 done, 1 running" in screen
    assert b"\r\x1b[K[1] hi\r\n" in screen


@pytest.mark.sanitize
def test_timeout_stops_the_command_and_retries_repeat_it(ns, run):
    hangs = f"trap '' TERM; sleep 300; : {ns.name}"
    flaky = "[ -e /tmp/tried ] || { touch /tmp/tried; exit 1; }"
    first, second = tasks_of(*run([hangs, flaky], timeout="2s", retries=1, reusePods=True))
    assert (first["result"], first["attempts"], first["exitCode"]) == ("timeout", 2, None)
    assert (second["result"], second["attempts"]) == ("succeeded", 2)
    assert not running_on_node(f": {ns.name}")


def test_a_lost_pod_costs_one_task(ns, run, tmp_path):
    tasks = [f"echo started; {WAIT}", "kill 1; sleep 60", "true"]
    with Background(tmp_path, *run(tasks, reusePods=True), "-o", "json") as child:
        child.wait_for("[1] started")
        ns.delete("pods", *ns.pods())
        assert child.wait() == 1
        assert results(json.loads(child.stdout)["tasks"]) == ["lost", "lost", "succeeded"]
    assert_no_pod_left(ns)


def test_a_pod_that_dies_between_tasks_costs_none(run):
    # Unless the second task gets in before the pod's end, its exec is refused and tried elsewhere.
    tasks = tasks_of(*run(["kill 1", "sleep 0.2", "true"], reusePods=True))
    assert "not-run" not in results(tasks) and "unknown" not in results(tasks)
    assert results(tasks)[2] == "succeeded"


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"worker": {"imagePullPolicy": "Never"}, "image": "absent:1"}, "ErrImageNeverPull"),
        ({"nodeSelector": {"no": "such"}}, "didn't match Pod's node affinity/selector"),
    ],
)
def test_a_pod_that_cannot_start_is_explained_and_given_up(ns, run, keys, cause):
    result = podpool(*run(["true"], multiply=50, startupTimeout="6s", **keys))
    assert result.returncode == 1
    assert re.search(f"is waiting: .*{cause}", result.stderr)
    assert result.stdout.count("not-run") == 50
    assert_no_pod_left(ns)


def test_an_image_without_the_shell_is_given_up(ns, run):
    (task,) = tasks_of(*run(["true"], worker={"shell": "/bin/absent"}))
    assert task["result"] == "not-run" and "/bin/absent" in task["reason"]
    assert_no_pod_left(ns)


@pytest.mark.sanitize
def test_signals_remove_the_pods_of_that_run_alone(ns, run, tmp_path):
    arguments = run([f"echo started; {WAIT}", "true"])
    with Background(tmp_path / "a", *arguments) as a, Background(tmp_path / "b", *arguments) as b:
        a.wait_for("[1] started")
        b.wait_for("[1] started")
        for child, number, left in (a, signal.SIGINT, 1), (b, signal.SIGTERM, 0):
            child.process.send_signal(number)
            assert child.wait() == 1
            assert re.search(r"1 +cancelled.*\n2 +not-run", child.stdout)
            assert [pod["status"]["phase"] for pod in live_pods(ns)] == ["Running"] * left


def test_a_closed_pipe_ends_the_run(ns, run):
    with subprocess.Popen([BINARY, *run(["yes"])], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"[1] y\n"
        child.stdout.close()
        assert child.wait(60) == 1
    assert_no_pod_left(ns)


def test_pods_live_on_heartbeats_and_end_after_kill_9(ns, run, tmp_path):
    task = f"sleep 7; echo outlived; {WAIT}; : {ns.name}"
    with Background(tmp_path, *run([task], abandonAfter="5s")) as child:
        child.wait_for("[1] outlived")
        assert running_on_node(f": {ns.name}")
    until(lambda: [pod["status"]["phase"] for pod in ns.pods().values()] == ["Failed"])
    assert not running_on_node(f": {ns.name}")


@pytest.mark.sanitize
def test_a_stream_cut_before_its_status_is_unknown(ns, run, tmp_path):
    tasks = ["true"] * 4 + ["echo cut-$((1 + 1)); sleep 60"] + ["true"] * 5
    with StreamRelay(ns.cluster, cut_at=b"cut-2") as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        tasks = tasks_of(*run(tasks, reusePods=True), "--kubeconfig", kubeconfig)
    assert results(tasks) == ["succeeded"] * 4 + ["unknown"] + ["succeeded"] * 5
    assert tasks[4]["exitCode"] is None
    assert b"v5.channel.k8s.io" in relay.received


def test_a_silent_command_outlasts_an_idle_timeout_on_version_4(ns, run, tmp_path):
    def hide_version_5(data):
        return data.replace(b"v5.channel.k8s.io, ", b"")

    with StreamRelay(ns.cluster, hide_version_5, idle=2) as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        (task,) = tasks_of(*run(["sleep 6; echo done; exit 7"]), "--kubeconfig", kubeconfig)
    assert (task["exitCode"], task["stdout"]) == (7, "done\n")
    assert b"v4.channel.k8s.io" in relay.received


def test_a_task_ends_with_its_shell_and_its_children_with_the_pod(ns, run):
    tasks = [
        f"sh -c 'sleep 600; : {ns.name}' & echo $POD_NAME; exit 4",
        "echo $POD_NAME; kill -9 $$",
    ]
    first, second = tasks_of(*run(tasks, reusePods=True, timeout="60s"))
    assert (first["result"], first["exitCode"]) == ("failed", 4)
    assert (second["exitCode"], second["stderr"]) == (137, "")
    assert first["stdout"] != second["stdout"] and not running_on_node(f": {ns.name}")


def test_a_task_may_signal_its_own_process_group(run):
    (task,) = tasks_of(*run(["trap '' TERM; sleep 600 & kill 0; echo done"], timeout="60s"))
    assert (task["exitCode"], task["stdout"]) == (0, "done\n")


def test_a_silent_task_sends_messages_since_pings_do_not_count(ns, run, tmp_path):
    sent = []
    with StreamRelay(ns.cluster, lambda data: sent.append(data) or data) as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        (task,) = tasks_of(*run(["sleep 8; echo done"]), "--kubeconfig", kubeconfig)
    assert task["stdout"] == "done\n"
    empty_masked_binary_frame = re.compile(rb"(\x89\x80.{4})?\x82\x80.{4}", re.S)
    assert any(map(empty_masked_binary_frame.match, sent))


def test_a_task_that_is_always_refused_costs_only_itself(ns, run, tmp_path):
    def misdirect(data):
        return data.replace(b"container=worker", b"container=absent") if b"cursed" in data else data

    with StreamRelay(ns.cluster, misdirect) as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        tasks = tasks_of(
            *run(["true", ": cursed", "true"], reusePods=True), "--kubeconfig", kubeconfig
        )
    assert results(tasks) == ["succeeded", "not-run", "succeeded"]
    assert "absent" in tasks[1]["reason"]
