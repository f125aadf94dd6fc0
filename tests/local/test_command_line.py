"""`podpool status`, `scale` and `retire`, and the exit statuses."""

import json
import re
import socket

import pytest
from support.daemon import podpool, podpool_running, write_atomically
from support.local import local_config
from support.waiting import until


@pytest.fixture
def nobody():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def read_until(process, text):
    assert any(text in line for line in process.stdout), f"it ended without printing {text!r}"


def test_version_and_help():
    version = podpool("--version")
    assert version.returncode == 0 and re.fullmatch(r"podpool \d+\.\d+\.\d+\n", version.stdout)
    overview = podpool("--help")
    assert overview.returncode == 0
    for command in ("serve", "status", "scale", "retire"):
        assert f"\n  {command} " in overview.stdout
        details = podpool(command, "--help")
        assert details.returncode == 0 and f"\n  podpool {command}" in details.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "status --bogus",
        "status -o yaml",
        "status --server ftp://127.0.0.1",
        "scale pool",
        "scale pool many",
        "scale pool -1",
        "scale pool 1.5",
        "scale pool 0x10",
        "scale pool 99999999999999999999",
        "scale pool 1 --timeout 1s",
        "scale pool 1 --wait --timeout soon",
        "retire pool",
        "serve --listen nowhere",
    ],
)
def test_wrong_usage_exits_with_2(nobody, arguments):
    result = podpool(*arguments.split(), env={"PODPOOL_URL": nobody})
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr


@pytest.mark.parametrize(
    "arguments", ["status", "status --watch", "scale a 1 --wait", "retire a b"]
)
def test_an_unreachable_daemon_exits_with_1_and_is_named(nobody, arguments):
    result = podpool(*arguments.split(), "--server", nobody)
    assert result.returncode == 1
    assert f"{nobody.removeprefix('http://')}: Connection refused" in result.stderr


def test_a_taken_port_exits_with_1(start_daemon, tmp_path):
    daemon = start_daemon(local_config())
    arguments = ["--config", daemon.config_file, "--state-dir", tmp_path / "other"]
    result = podpool("serve", "--listen", daemon.address, *arguments)
    assert result.returncode == 1 and "Address already in use" in result.stderr


def test_scale_waits_and_status_shows_the_result(start_daemon):
    daemon = start_daemon(local_config(max=3))
    scaled = daemon.cli("scale", "pool", 5, "--wait", "-o", "json")
    assert scaled.returncode == 0 and "so the target is 3" in scaled.stderr
    assert json.loads(scaled.stdout)["workers"]["running"] == 3

    head, row = (line.split() for line in daemon.cli("status").stdout.splitlines())
    assert (head[:3], row[:3]) == (["POOL", "TARGET", "RUNNING"], ["pool", "3", "3"])
    assert json.loads(daemon.cli("status", "pool", "-o", "json").stdout) == daemon.pool().status()
    unknown = daemon.cli("status", "other")
    assert unknown.returncode == 1 and "there is no pool 'other'" in unknown.stderr


def test_a_leading_zero_does_not_make_a_target_octal(start_daemon):
    daemon = start_daemon(local_config())
    assert json.loads(daemon.cli("scale", "pool", "010", "-o", "json").stdout)["target"] == 10


def test_a_wait_that_runs_out_fails_and_says_why(start_daemon):
    daemon = start_daemon(local_config(worker={"command": ["/no/such/program"]}))
    daemon.pool().scale(1)
    until(lambda: "ContainerConfig" in daemon.pool().shortfall())
    result = daemon.cli("scale", "pool", 1, "--wait", "--timeout", "300ms")
    assert result.returncode == 1
    assert "1 missing, ContainerConfig: cannot start /no/such/program" in result.stdout
    assert "did not reach its target within 300ms" in result.stderr


def test_a_wait_ends_when_someone_else_changes_the_target(start_daemon):
    daemon = start_daemon(local_config(worker={"command": ["/no/such/program"]}))
    with podpool_running("scale", "pool", 2, "--wait", "--server", daemon.url) as waiting:
        read_until(waiting, "0 of 2 running")
        daemon.pool().scale(1)
        read_until(waiting, "the target was changed to 1")
        assert waiting.wait(60) == 1


def test_a_wait_rides_out_a_restart_in_which_the_pool_holds_still(start_daemon):
    daemon = start_daemon(local_config(worker={"command": ["/no/such/program"]}))
    with podpool_running("scale", "pool", 2, "--wait", "--server", daemon.url) as waiting:
        read_until(waiting, "0 of 2 running")
        daemon.kill()
        state = daemon.state_dir / "pool.json"
        good = state.read_text()
        state.write_text("junk")
        daemon.write_config(local_config())
        daemon.start()
        read_until(waiting, "holding still")
        write_atomically(state, good)
        assert waiting.wait(60) == 0


def test_retire_reports_each_worker_and_fails_for_a_stranger(start_daemon):
    daemon = start_daemon(local_config(initial=3))
    first, second, last = daemon.pool().settle(3)
    known = daemon.cli("retire", "pool", first, "-o", "json")
    assert (known.returncode, json.loads(known.stdout)["removed"]) == (0, [first])
    mixed = daemon.cli("retire", "pool", second, "stranger")
    assert mixed.returncode == 1
    assert re.search(rf"{second} +removed\nstranger +unknown", mixed.stdout)
    assert daemon.pool().settle(1) == [last]


def test_watch_prints_each_change_across_a_restart(start_daemon):
    daemon = start_daemon(local_config())
    with podpool_running("status", "pool", "-w", "-o", "json", "--server", daemon.url) as watch:
        assert json.loads(watch.stdout.readline())["target"] == 0
        daemon.kill()
        read_until(watch, "podpool: ")
        daemon.start()
        daemon.pool().scale(2)
        read_until(watch, '"running":2')


def test_the_token_comes_from_a_variable_or_a_file(start_daemon, tmp_path):
    (tmp_path / "token").write_text("secret\n")
    config = local_config(settings={"auth": {"tokens": [{"file": "token"}]}})
    daemon = start_daemon(config, folder=tmp_path)
    without = daemon.cli("status")
    assert without.returncode == 1 and "set PODPOOL_TOKEN" in without.stderr
    assert daemon.cli("status", "--token-file", tmp_path / "token").returncode == 0
    daemon.token = "secret"
    assert daemon.cli("status").returncode == 0
