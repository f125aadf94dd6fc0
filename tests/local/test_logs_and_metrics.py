import json
import re

import pytest
from support.daemon import free_port, podpool_running
from support.http import request
from support.local import local_config
from support.waiting import until


def test_json_logs_are_valid_whatever_a_worker_prints(start_daemon):
    script = r"""printf 'a "quote" \033[0m \377\n'; exec sleep 600"""
    daemon = start_daemon(local_config(script, initial=1), args=["--log-format", "json"])
    [worker] = daemon.pool().settle(1)
    until(lambda: "worker output" in daemon.log())
    daemon.pool().scale_down(worker)
    daemon.pool().settle(0)
    assert daemon.stop() == 0

    lines = (daemon.folder / "log").read_text(encoding="utf-8").splitlines()
    records = {record["message"]: record for record in map(json.loads, lines)}
    assert all({"time", "level"} <= record.keys() for record in records.values())
    assert records["worker output"]["line"] == 'a "quote" \x1b[0m \ufffd'
    for message, reason in (("created worker", "below_target"), ("deleted worker", "retired")):
        assert [records[message][key] for key in ("pool", "pod", "reason")] == [
            "pool",
            worker,
            reason,
        ]


def test_text_logs_give_each_create_and_delete_its_pool_pod_and_reason(start_daemon):
    daemon = start_daemon(local_config(initial=1))
    [worker] = daemon.pool().settle(1)
    daemon.pool().scale(0)
    until(lambda: f"deleted worker pool=pool pod={worker} reason=shrink\n" in daemon.log())
    created = rf"^\d{{4}}-\S+Z info +created worker pool=pool pod={worker} reason=below_target$"
    assert re.search(created, daemon.log(), re.MULTILINE)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_reaches_the_log_the_metrics_or_an_answer(start_daemon, tmp_path, log_format):
    (tmp_path / "token").write_text("hush-token")
    auth = {"auth": {"tokens": [{"file": "token"}]}}
    config = local_config(worker={"env": {"KEY": "hush-env"}}, settings=auth, initial=1)
    arguments = ["--log-format", log_format, "--log-level", "debug"]
    daemon = start_daemon(config, folder=tmp_path, args=arguments, token="hush-token")
    daemon.pool().settle(1)
    answers = [
        daemon.get("/v1/pools", token="hush-wrong"),
        daemon.request("PUT", "/v1/pools/pool/scale", '{"busy": "hush-body'),
        daemon.get("/v1/pools/pool/workers"),
        daemon.get("/hush-path"),
        daemon.get("/metrics"),
    ]
    (tmp_path / "token").write_text("hush with spaces")
    assert not daemon.reload(config)
    assert daemon.stop() == 0
    assert "hush" not in daemon.log() + "".join(answer.text for answer in answers)


def test_metrics_follow_the_pool(start_daemon):
    daemon = start_daemon(local_config(initial=3))
    pool = daemon.pool()
    pool.scale(2, busy=pool.settle(3)[:1])
    pool.settle(2)
    assert daemon.metric("podpool_workers", pool="pool", state="running") == 2
    assert daemon.metric("podpool_target_workers", pool="pool") == 2
    assert daemon.metric("podpool_busy_workers", pool="pool") == 1
    assert daemon.metric("podpool_worker_startup_seconds_count", pool="pool") == 3
    assert (pool.created(), pool.deleted(reason="shrink")) == (3, 1)
    assert daemon.metric("podpool_leader") == daemon.metric("podpool_build_info") == 1
    assert daemon.metric("podpool_http_requests_total", route="/v1/pools/{pool}/scale") == 1
    assert daemon.metric("process_resident_memory_bytes") > 0


def test_a_log_that_nobody_reads_stops_nothing(tmp_path):
    config = tmp_path / "podpool.json"
    config.write_text(json.dumps(local_config("yes", initial=1)))
    address = f"127.0.0.1:{free_port()}"
    arguments = ["--config", config, "--listen", address, "--state-dir", tmp_path / "state"]
    with podpool_running("serve", *arguments) as daemon:
        assert any("listening" in line for line in daemon.stdout)
        dropped = re.compile(r"^podpool_log_lines_dropped_total [1-9]", re.MULTILINE)
        until(lambda: dropped.search(request("GET", f"http://{address}/metrics").text))
        assert request("PUT", f"http://{address}/v1/pools/pool/scale", {"target": 0}).status == 200
        daemon.terminate()
        assert daemon.wait(60) == 0


@pytest.mark.parametrize("command", ["serve", "gateway"])
def test_signals_that_keep_coming_do_not_cost_the_end_of_the_log(tmp_path, command):
    config = tmp_path / "podpool.json"
    config.write_text(json.dumps(local_config()))
    arguments = {
        "serve": ["--config", config, "--state-dir", tmp_path / "state"],
        "gateway": ["--server=127.0.0.1:1", "--profile=dask"],
    }[command]
    for _ in range(5):
        with podpool_running(command, "--listen=127.0.0.1:0", *arguments) as process:
            assert any("listening" in line for line in process.stdout)
            while process.poll() is None:
                process.terminate()
            assert "stopped" in process.stdout.read()
            assert process.returncode == 0
