"""Workers as child processes: how they start, how they end, and what they leave behind."""

import os
import signal

import pytest
from support.local import SLEEPER, is_alive, local_config, output_of, pid_of
from support.waiting import until

WITH_A_CHILD = "sleep 600 & echo $$$$; echo $!; wait"


def test_each_worker_leads_a_process_group_and_has_its_own_address(start_daemon):
    daemon = start_daemon(local_config(initial=3))
    names = daemon.pool().settle(3)
    pids = [pid_of(daemon, name) for name in names]
    assert [os.getpgid(pid) for pid in pids] == pids
    addresses = {worker["ip"] for worker in daemon.pool().workers().values()}
    assert len(addresses) == 3
    assert all(address.startswith("127.") for address in addresses)


def test_a_worker_gets_its_environment_and_expanded_arguments(start_daemon, tmp_path):
    script = 'printf "%s\\n" "$@" "$POD_IP" "$INHERITED" "$PODPOOL_TOKEN" "$PWD"; exec sleep 600'
    worker = {
        "args": ["sh", "$(GREETING)", "$$(GREETING)", "$(UNSET)"],
        "env": {"GREETING": "hello $(POD_NAME)"},
        "workingDir": str(tmp_path),
    }
    env = {"INHERITED": "yes", "PODPOOL_TOKEN": "secret"}
    daemon = start_daemon(local_config(script, worker=worker, initial=1), env=env)
    [name] = daemon.pool().settle(1)
    ip = daemon.pool().workers()[name]["ip"]
    expected = [f"hello {name}", "$(GREETING)", "$(UNSET)", ip, "yes", "", str(tmp_path)]
    assert output_of(daemon, name, 7) == expected


def test_a_variable_may_use_another_that_sorts_after_it(start_daemon):
    env = {"ROOT": "/data", "CACHE": "$(ROOT)/cache", "ARCHIVE": "$(CACHE)/old", "Z": "$(Z)"}
    config = local_config('echo "$ARCHIVE $Z"; exec sleep 600', worker={"env": env}, initial=1)
    daemon = start_daemon(config)
    [name] = daemon.pool().settle(1)
    assert output_of(daemon, name) == ["/data/cache/old $(Z)"]


def test_both_streams_and_an_unfinished_last_line_reach_the_log(start_daemon):
    script = "trap 'printf last; exit' TERM; echo out; echo err >&2; sleep 600 & wait"
    daemon = start_daemon(local_config(script, initial=1))
    [name] = daemon.pool().settle(1)
    output_of(daemon, name, 2)
    daemon.pool().scale(0)
    assert output_of(daemon, name, 3) == ["out", "err", "last"]


def test_a_worker_that_ignores_sigterm_is_killed_after_its_grace_period(start_daemon):
    script = "trap 'echo ignored' TERM; echo $$$$; while :; do sleep 600 & wait; done"
    daemon = start_daemon(local_config(script, worker={"gracePeriod": "2s"}, initial=1))
    [name] = daemon.pool().settle(1)
    pid = pid_of(daemon, name)
    daemon.pool().scale_down(name)
    assert output_of(daemon, name, 2)[1] == "ignored"
    daemon.pool().settle(0)
    assert not is_alive(pid)


def test_a_killed_worker_takes_its_children_along_and_is_replaced(start_daemon):
    daemon = start_daemon(local_config(WITH_A_CHILD, initial=1))
    pool = daemon.pool()
    [name] = pool.settle(1)
    leader, child = map(int, output_of(daemon, name, 2))
    os.kill(leader, signal.SIGKILL)
    until(lambda: name not in pool.workers() and not is_alive(child))
    assert pool.settle(1) != [name]
    [failure] = pool.status()["failures"]
    assert (failure["name"], failure["exitCode"]) == (name, 137)


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 0), (signal.SIGINT, 0)]
)
def test_workers_and_their_children_end_with_the_daemon(start_daemon, ending, status):
    daemon = start_daemon(local_config(WITH_A_CHILD, initial=3))
    pids = [int(pid) for name in daemon.pool().settle(3) for pid in output_of(daemon, name, 2)]
    assert all(map(is_alive, pids))
    daemon.ended_on_purpose = True
    daemon.process.send_signal(ending)
    assert daemon.process.wait(60) == status
    until(lambda: not any(map(is_alive, pids)))


def test_a_worker_inherits_no_descriptor_but_its_three_streams(start_daemon):
    daemon = start_daemon(local_config(SLEEPER))
    daemon.pool().scale(1)
    pid = pid_of(daemon, *daemon.pool().settle(1))
    until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"])


def test_a_program_that_is_missing_is_named_and_starts_once_it_is_there(start_daemon, tmp_path):
    program = tmp_path / "program"
    pool = start_daemon(local_config(worker={"command": [str(program)]}, initial=2)).pool()
    entry = until(lambda: pool.shortfall().get("ContainerConfig"))
    assert f"{program}: No such file" in entry["message"]

    draft = tmp_path / "draft"
    draft.write_text("#!/bin/sh\nexec sleep 600\n")
    draft.chmod(0o755)
    draft.rename(program)
    pool.settle(2)
