import sys

import pytest
from support.daemon import free_port
from support.local import is_alive, local_config
from support.waiting import until

SERVER = "exec {python} -m http.server {port} --bind $POD_IP --directory {folder}/$POD_NAME"


def test_a_shrink_and_a_drain_wait_for_the_command_to_say_idle(start_daemon, tmp_path):
    probe = {"exec": ["test", "-e", "$(POD_NAME)"]}
    daemon = start_daemon(local_config(busyProbe=probe, worker={"workingDir": str(tmp_path)}))
    pool = daemon.pool()
    pool.scale(6)
    busy = pool.settle(6)[:2]
    for name in busy:
        (tmp_path / name).touch()
    pool.scale(0)
    assert pool.settle(2) == busy
    until(lambda: pool.status()["busy"] == 2)

    assert daemon.cli("drain", "pool", busy[0]).returncode == 0
    until(lambda: [leaver["due"] for leaver in pool.status()["leaving"]] == [True])
    assert sorted(pool.workers("running")) == busy
    (tmp_path / busy[0]).unlink()
    until(lambda: list(pool.workers()) == busy[1:])


def test_a_workers_own_server_is_asked(start_daemon, tmp_path):
    port = free_port()
    script = SERVER.format(python=sys.executable, port=port, folder=tmp_path)
    probe = {"httpGet": {"port": port, "path": "/state", "pointer": "/tasks"}}
    pool = start_daemon(local_config(script, busyProbe=probe)).pool()
    pool.scale(3)
    working, idle, mute = pool.settle(3)
    for name, tasks in (working, 2), (idle, 0):
        (tmp_path / name).mkdir()
        (tmp_path / name / "state").write_text(f'{{"tasks": {tasks}}}')
    pool.scale(0)
    assert pool.settle(2) == [working, mute]
    problem = f"{mute} counts as busy, for its busyProbe gives no clear answer: it answered 404"
    until(lambda: pool.status()["problem"] == problem)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-program"], "no-such-program"),
        (["sh", "-c", "no-such-program"], "exit code 127"),
        (["sh", "-c", 'test -e "$POD_NAME'], "exit code 2"),
        (["sh", "-c", "echo $$ >pid; exec yes"], "did not end"),
    ],
)
def test_no_clear_answer_is_busy(command, words, start_daemon, tmp_path):
    probe = {"exec": command, "timeout": "2s"}
    config = local_config(initial=1, busyProbe=probe, worker={"workingDir": str(tmp_path)})
    pool = start_daemon(config).pool()
    workers = pool.settle(1)
    pool.scale(0)
    until(lambda: words in (pool.status()["problem"] or ""))
    assert pool.settle(1) == workers
    pool.scale_down(*workers)
    pool.settle(0)
    until(lambda: pool.status()["problem"] is None)
    for record in tmp_path.glob("pid"):
        until(lambda record=record: not is_alive(int(record.read_text())))


def test_a_star_on_the_busy_list_is_every_worker_to_come(start_daemon):
    pool = start_daemon(local_config()).pool()
    pool.scale(0, busy=["*"])
    pool.scale(2)
    workers = pool.settle(2)
    assert pool.scale(0)["busy"] == 2
    pool.scale_down(workers[0])
    assert pool.settle(1) == workers[1:]
