"""PodPoolCluster and the preload, with real Dask workers on the local backend."""

import asyncio
import time

import distributed
import pytest
from podpool import ConfigurationError, Refused
from podpool.dask import PodPoolCluster
from podpool.dask.scheduler import hold, scaler
from support.daemon import free_port
from support.python_package import preloaded_scheduler, run_python
from support.waiting import until

SLEEPER = ["sleep", "600"]
QUICK = {"wait_count": 1, "interval": "300ms"}


def test_work_grows_the_pool_and_a_held_result_keeps_one_worker(lab):
    pool = lab.serve(max=2)
    cluster = lab.cluster()
    cluster.adapt(**QUICK)
    client = lab.client(cluster)
    assert pool.status()["target"] == 0

    total = client.submit(sum, client.map(lambda n: n * n, range(40)))
    assert total.result(90) == 20540
    assert pool.created() == 2
    pool.settle(1)
    until(lambda: pool.status()["busy"] == 1)
    assert total.result(90) == 20540
    total.release()
    pool.settle(0)
    assert (pool.created(), pool.status()["failures"]) == (2, [])


def test_growth_needs_no_timer_and_no_new_connection(lab, proxy_for, monkeypatch):
    monkeypatch.setattr(scaler, "_REPORT_EVERY_S", 3600)
    monkeypatch.setattr(hold, "_HEARTBEAT_S", 3600)
    pool = lab.serve(command=SLEEPER)
    proxy = proxy_for(lab.daemon)
    cluster = lab.cluster(proxy.url, ttl="4h")
    cluster.adapt()
    before = set(proxy.connections)
    futures = lab.client(cluster).map(abs, range(100))
    pool.settle(3)
    assert proxy.connections == before
    del futures


def test_a_daemon_that_hangs_does_not_stall_the_scheduler(lab, proxy_for, monkeypatch):
    monkeypatch.setattr(hold, "_HEARTBEAT_S", 3600)
    lab.serve()
    proxy = proxy_for(lab.daemon)
    client = lab.client(lab.cluster(proxy.url, n_workers=1))
    client.wait_for_workers(1, 90)
    held, results = [], []

    def hang(method, path):
        held.append(path)
        until(lambda: results)

    proxy.fault = hang
    until(lambda: held)
    assert client.submit(abs, -3).result(60) == 3
    assert len(held) == 1, "the answer came only once the request had timed out"
    results.append(3)


def test_async_cluster(lab):
    pool = lab.serve()

    async def session():
        async with (
            PodPoolCluster(lab.daemon.url, asynchronous=True, **lab.own_scheduler()) as cluster,
            distributed.Client(cluster, asynchronous=True) as client,
        ):
            cluster.scale(1)
            assert await client.submit(abs, -3) == 3
            await cluster.adapt(minimum=2)
            assert (await cluster.pool_status())["target"] == 2

    asyncio.run(asyncio.wait_for(session(), 90))
    pool.settle(0)


def test_a_script_that_forgets_to_close_gives_its_pods_back(lab, tmp_path):
    pool = lab.serve(command=SLEEPER)
    code = f"from podpool.dask import *\nc = PodPoolCluster(n_workers=2, **{lab.own_scheduler()})"
    run_python(code, tmp_path, PODPOOL_URL=lab.daemon.url)
    assert (pool.created(), pool.status()["target"]) == (2, 0)


def test_closing_outlasts_a_failover_and_leaves_no_ttl(lab, proxy_for):
    pool = lab.serve(command=SLEEPER)
    proxy = proxy_for(lab.daemon)
    cluster = lab.cluster(proxy.url, n_workers=1)
    assert pool.status()["ttlSeconds"] == 300
    proxy.fail("/scale", 503, 503, 503)
    cluster.close()
    assert (pool.status()["target"], pool.status()["ttlSeconds"]) == (0, 0)


def test_only_the_cluster_that_set_the_size_gives_it_up(lab):
    pool = lab.serve(command=SLEEPER)
    first = lab.cluster(n_workers=2)
    lab.cluster(scheduler_address=lab.address).close()
    assert pool.status()["target"] == 2

    lab.cluster(scheduler_address=lab.address, n_workers=3).close()
    until(lambda: "podpool-dask" not in first.scheduler.plugins)
    assert (pool.status()["target"], pool.status()["ttlSeconds"]) == (0, 0)
    first.scale(1)
    pool.settle(1)


def test_a_scheduler_without_the_package_is_not_sent_the_token(lab, tmp_path):
    # Stands in for the package: the preload finds it, and the plugin's module is missing.
    (tmp_path / "podpool").mkdir()
    (tmp_path / "podpool/__init__.py").touch()
    (tmp_path / "podpool/dask.py").touch()
    with preloaded_scheduler(tmp_path, "127.0.0.1", lab.port, PYTHONPATH=str(tmp_path)):
        lab.client().close()
        with pytest.raises(ConfigurationError, match=r"needs podpool\[dask\] installed"):
            lab.cluster(f"127.0.0.1:{free_port()}", scheduler_address=lab.address, token="s3cret")
    log = (tmp_path / "scheduler.log").read_text()
    assert "podpool.dask.plugin" in log
    assert "s3cret" not in log


def test_the_user_is_told_why_workers_do_not_come(lab):
    lab.serve(command=["sh", "-c", "echo no licence left; exit 7"])
    cluster = lab.cluster()
    client = lab.client(cluster)
    with pytest.warns(UserWarning, match="pods missing: WorkersFailing") as warnings:
        cluster.scale(2)
        until(lambda: any("WorkersFailing" in str(w.message) for w in warnings))

    def explained():
        with pytest.raises(TimeoutError) as error:
            client.wait_for_workers(1, timeout=0.1)
        return "no licence left" in str(error.value)

    until(explained)


def test_pods_that_run_but_never_connect_are_pointed_out(lab):
    pool = lab.serve(command=SLEEPER)
    cluster = lab.cluster(n_workers=1)
    (pod,) = pool.settle(1)
    with pytest.raises(TimeoutError, match=f"{pod}, have no worker connected"):
        cluster.wait_for_workers(1, timeout=3)


def test_mistakes_are_raised_at_once(lab):
    lab.serve(command=SLEEPER)
    with pytest.raises(Refused, match="there is no pool 'typo'"):
        lab.cluster(pool="typo")
    cluster = lab.cluster()
    with pytest.raises(ConfigurationError, match="n: must be a whole number"):
        cluster.scale(-1)
    with pytest.raises(ConfigurationError, match="maximum: 1 is less than the minimum"):
        cluster.adapt(minimum=2, maximum=1)
    with pytest.raises(ConfigurationError, match="target_duration: must be a duration"):
        cluster.adapt(target_duration="soon")


def test_rides_out_a_daemon_restart(lab):
    pool = lab.serve()
    cluster = lab.cluster()
    cluster.adapt(**QUICK)
    client = lab.client(cluster)
    with pytest.warns(UserWarning, match="waiting for the daemon") as warnings:
        lab.daemon.kill()
        future = client.submit(abs, -3)
        until(lambda: any("waiting for the daemon" in str(each.message) for each in warnings))
    lab.daemon.start()
    assert future.result(90) == 3
    future.release()
    pool.settle(0)


def test_preload_waits_for_the_daemon_and_a_dead_scheduler_leaves_no_workers(lab, tmp_path):
    pool = lab.serve(command=SLEEPER, max=2)
    lab.daemon.stop()
    variables = {"PODPOOL_URL": lab.daemon.url, "PODPOOL_TTL": "4s"}
    with preloaded_scheduler(tmp_path, "127.0.0.1", lab.port, **variables) as scheduler:
        client = lab.client()
        futures = client.map(abs, range(100))
        until(lambda: "waiting for the daemon" in (tmp_path / "scheduler.log").read_text())
        lab.daemon.start()
        pods = pool.settle(2)
        two_ttls = time.monotonic() + 8
        until(lambda: time.monotonic() > two_ttls or list(pool.workers()) != pods)
        assert list(pool.workers()) == pods
        scheduler.kill()
        pool.settle(0)
        until(lambda: "the TTL ran out" in lab.daemon.log())
        del futures


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("PODPOOL_TTL", "soon", "PODPOOL_TTL): must be a duration"),
        ("PODPOOL_TOKEN_FILE", "/missing/token", "cannot read /missing/token"),
    ],
)
def test_a_malformed_setting_stops_the_scheduler(tmp_path, name, value, message):
    variables = {"PODPOOL_URL": f"127.0.0.1:{free_port()}", name: value}
    with preloaded_scheduler(tmp_path, "127.0.0.1", free_port(), **variables) as scheduler:
        assert scheduler.wait(90) != 0
    assert message in (tmp_path / "scheduler.log").read_text()


def test_a_refused_setting_reaches_the_log_and_the_clients(lab, tmp_path):
    lab.serve()
    variables = {"PODPOOL_URL": lab.daemon.url, "PODPOOL_POOL": "typo"}
    with (
        preloaded_scheduler(tmp_path, "127.0.0.1", lab.port, **variables),
        pytest.warns(UserWarning, match="there is no pool 'typo'") as warnings,
    ):
        client = lab.client()
        until(lambda: any("typo" in str(w.message) for w in warnings))
        client.close()
    assert "ERROR - podpool pool typo: cannot scale" in (tmp_path / "scheduler.log").read_text()


def test_a_client_that_is_slow_to_listen_still_hears_what_is_wrong(lab, monkeypatch):
    lab.serve()
    cluster = lab.cluster(n_workers=0)
    lab.daemon.kill()
    monkeypatch.setattr(distributed.Client, "_default_event_handlers", {})
    client, heard = lab.client(cluster), []
    until(lambda: client.get_events("warn"))
    client.subscribe_topic("warn", heard.append)
    until(lambda: "waiting for the daemon" in str(heard), 30)
    lab.daemon.start()


def test_a_cluster_borrows_a_preloaded_scheduler_and_hands_it_back(lab, tmp_path):
    pool = lab.serve(command=SLEEPER)
    variables = {"PODPOOL_URL": lab.daemon.url, "DASK_DISTRIBUTED__ADAPTIVE__MINIMUM": "1"}
    with preloaded_scheduler(tmp_path, "127.0.0.1", lab.port, **variables) as scheduler:
        pool.settle(1)
        with lab.cluster(scheduler_address=lab.address) as cluster:
            cluster.scale(3)
            pool.settle(3)
        pool.settle(1)
        scheduler.terminate()
        pool.settle(0)
