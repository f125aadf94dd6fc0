"""A running daemon takes up a changed configuration, and only a good one."""

import json
import signal

import pytest
from support.daemon import write_atomically
from support.local import is_alive, local_config, local_pool, pid_of
from support.waiting import until


def template(script):
    return json.dumps({"spec": {"containers": [{"name": "w", "command": ["sh", "-c", script]}]}})


def test_sighup_reloads_an_unchanged_file_and_leaves_the_workers(start_daemon):
    daemon = start_daemon(local_config(initial=2))
    workers = daemon.pool().settle(2)
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: daemon.metric("podpool_config_reloads_total", result="accepted") == 1)
    assert daemon.pool().settle(2) == workers


def test_an_edit_in_place_adds_a_pool_and_lowers_a_max(start_daemon):
    daemon = start_daemon(local_config(initial=3))
    workers = daemon.pool().settle(3)
    config = local_config(max=1)
    config["pools"]["added"] = local_pool(min=1)
    daemon.config_file.write_text(json.dumps(config))
    assert set(daemon.pool().settle(1)) < set(workers)
    daemon.pool("added").settle(1)


def test_a_swapped_symlink_reloads_as_a_mounted_configmap_does(start_daemon, tmp_path):
    for version in (1, 2):
        (tmp_path / f"..{version}").mkdir()
        (tmp_path / f"..{version}/pools.yaml").write_text(json.dumps(local_config(min=version)))
    (tmp_path / "..data").symlink_to("..1")
    (tmp_path / "pools.yaml").symlink_to("..data/pools.yaml")
    pool = start_daemon(None, args=["--config", tmp_path / "pools.yaml"]).pool()
    pool.settle(1)
    (tmp_path / "..next").symlink_to("..2")
    (tmp_path / "..next").replace(tmp_path / "..data")
    pool.settle(2)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (local_config(mx=1), "did you mean 'max'?"),
        (local_config(max=1, settings={"leaseName": "x"}), "leaseName: a change of this takes"),
    ],
    ids=["wrong", "needs a restart"],
)
def test_a_rejected_reload_leaves_the_old_configuration_in_force(start_daemon, config, cause):
    daemon = start_daemon(local_config(max=5))
    assert not daemon.reload(config)
    until(lambda: cause in daemon.log())
    assert daemon.pool().scale(9)["target"] == 5
    assert daemon.reload(local_config(max=7))
    assert daemon.pool().status()["max"] == 7


def test_a_template_file_is_taken_up_when_it_comes_late_and_when_it_changes(start_daemon):
    daemon = start_daemon(local_config())
    daemon.write_config(
        {"backend": "local", "pools": {"late": {"max": 1, "min": 1, "templateFile": "pod.json"}}}
    )
    until(lambda: daemon.metric("podpool_config_last_reload_successful") == 0)
    pool = daemon.pool("late")

    write_atomically(daemon.folder / "pod.json", template("exec sleep 600"))
    [worker] = pool.settle(1, timeout=30)
    write_atomically(daemon.folder / "pod.json", template("exec sleep 601"))
    until(lambda: pool.workers()[worker]["outdated"])


def test_a_dropped_pool_keeps_its_workers_and_finds_them_again(start_daemon):
    daemon = start_daemon(local_config())
    pool = daemon.pool()
    pool.scale(2)
    workers = pool.settle(2)
    assert daemon.reload({"backend": "local", "pools": {}})
    assert daemon.get(pool.path).status == 404
    assert 'pool="pool"' not in daemon.get("/metrics").text
    assert all(is_alive(pid_of(daemon, name)) for name in workers)

    assert daemon.reload(local_config())
    assert pool.settle(2) == workers
