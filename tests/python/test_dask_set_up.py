"""A worker that is being set up is neither frozen nor lost, however long that takes."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import NannyPlugin, SchedulerPlugin, WorkerPlugin
from distributed.diagnostics.plugin import InstallPlugin
from podpool.dask.model import connections
from podpool.dask.scheduler import snapshot
from podpool.dask.scheduler.shared_plugin import SharedPlugin
from support.waiting import throughout, until

NANNY = ("--nanny", "--name", "$(POD_NAME)")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(snapshot, "_FROZEN_AFTER_S", 0)
    monkeypatch.setattr(connections, "_SILENT_S", 0)
    monkeypatch.setattr(connections, "_SILENT_STARTS", 0.1)


@pytest.fixture
def install(tmp_path):
    """Lasts until the test lets it end. Scheduler and client share this process, and skip it."""
    folder = str(tmp_path)

    def install(*_):
        import pathlib
        import sys

        if "pytest" not in sys.modules:
            pathlib.Path(folder, "begun").touch()
            while not pathlib.Path(folder, "go").exists():
                time.sleep(0.05)

    yield install
    (tmp_path / "go").touch()


def plugin_that(kind, install):
    class Blocking(WorkerPlugin):
        def setup(self, worker):
            install()

    class Awaiting(WorkerPlugin):
        async def setup(self, worker):
            await asyncio.to_thread(install)

    class OfTheNanny(NannyPlugin):
        def setup(self, nanny):
            install()

    installs = InstallPlugin(install, restart_workers=kind == "restarts")
    return {"blocks": Blocking(), "awaits": Awaiting(), "nanny": OfTheNanny()}.get(kind, installs)


def has_only(pool, pods, tmp_path):
    until((tmp_path / "begun").exists, 90)
    throughout(3, lambda: (pool.created(), pool.deleted()) == (pods, pods - 1))
    (tmp_path / "go").touch()


@pytest.mark.parametrize("kind", ["blocks", "awaits", "nanny", "installs"])
def test_one_task_gets_one_pod_while_that_is_set_up(lab, install, tmp_path, kind):
    pool = lab.serve(*NANNY)
    cluster = lab.cluster()
    cluster.adapt()
    client = lab.client(cluster)
    client.submit(int).result(90)  # So that a quick start is known.
    pool.settle(0)
    client.register_plugin(plugin_that(kind, install))
    task = client.submit(abs, -1)
    has_only(pool, 2, tmp_path)
    assert task.result(90) == 1


@pytest.mark.parametrize("kind", ["blocks", "restarts", "run"])
def test_a_worker_that_is_set_up_later_keeps_its_place(lab, install, tmp_path, kind):
    pool = lab.serve(*NANNY)
    cluster = lab.cluster()
    cluster.adapt(minimum=1)
    client = lab.client(cluster)
    client.submit(int).result(90)
    with ThreadPoolExecutor() as threads:
        if kind == "run":
            call = threads.submit(client.run, install)
        else:
            call = threads.submit(client.register_plugin, plugin_that(kind, install))
        until((tmp_path / "begun").exists, 90)
        task = client.submit(abs, -1)
        try:
            has_only(pool, 1, tmp_path)
        finally:
            (tmp_path / "go").touch()
        call.result(90)
    assert task.result(90) == 1


def test_a_preload_is_waited_for_though_earlier_starts_were_quick(lab, tmp_path):
    script = tmp_path / "slow.py"
    script.write_text(
        "import pathlib, time\n"
        "pathlib.Path(__file__).with_name('begun').touch()\n"
        "while not pathlib.Path(__file__).with_name('go').exists(): time.sleep(0.05)\n".replace(
            "__file__", repr(str(script))
        )
    )
    pool = lab.serve("--no-nanny", "--name", "$(POD_NAME)", "--preload", str(script))
    assert lab.daemon.request("POST", "/v1/pools/dask/timings", {"starts": [0.1]}).status == 200
    cluster = lab.cluster()
    cluster.adapt()
    task = lab.client(cluster).submit(abs, -1)
    has_only(pool, 1, tmp_path)
    assert task.result(90) == 1


def test_a_new_worker_is_known_before_any_pass_can_see_it(lab):
    known = []

    class Next(SchedulerPlugin):
        def add_worker(self, scheduler, worker):
            [shared] = [each for each in scheduler.plugins.values() if type(each) is SharedPlugin]
            known.append(bool(shared.pools["dask"]._scaler.members.busy_list()))

    lab.serve()
    cluster = lab.cluster()
    cluster.scale(0)
    cluster.scheduler.add_plugin(Next())
    cluster.scale(1)
    assert until(lambda: known) == [True]
