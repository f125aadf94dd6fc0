"""Clusters whose scheduler runs in their pool, on the local backend."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import distributed
import pytest
from podpool import Client, ConfigurationError, Refused
from podpool.dask import PodPoolCluster, list_clusters
from support.dask_workers import Gate
from support.group import make, pool_names
from support.hosted import end_of, hosted_pool
from support.http import request
from support.manual import assert_reads_like, example, fit
from support.python_package import environment, run_python
from support.waiting import throughout, until

NOTEBOOK = """
import sys, time
from distributed import Client
from podpool.dask import PodPoolCluster

def work(number, folder):
    with open(f"{folder}/runs", "a") as runs:
        print(number, file=runs)
    while number == 3 and not __import__("os").path.exists(f"{folder}/go"):
        time.sleep(0.05)
    return number * number

cluster = PodPoolCluster(profile="dask", n_workers=1, shutdown_on_close=False)
client = Client(cluster)
client.publish_dataset(squares=client.map(work, range(6), folder=sys.argv[1]))
print(cluster.pool)
sys.stdin.read()
"""


def test_work_outlives_a_killed_notebook_and_only_its_owner_gets_at_it(site, tmp_path):
    daemon = site.serve(expireAfter="4s")
    command = sys.executable, "-u", "-c", NOTEBOOK, tmp_path
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(**site.variables()), **pipes) as notebook:
        name = notebook.stdout.readline().strip()
        until(lambda: (tmp_path / "runs").exists() and "3" in (tmp_path / "runs").read_text())
        notebook.kill()
    throughout(6, lambda: not end_of(daemon, name))
    (tmp_path / "go").touch()

    [found] = list_clusters()
    assert (found.name, found.state, found.workers) == (name, "running", 1)
    assert found.goal == {"minimum": 1, "maximum": 1}
    client = site.client(found.address)
    assert client.gather(client.get_dataset("squares")) == [0, 1, 4, 9, 16, 25]
    assert sorted((tmp_path / "runs").read_text().split()) == list("012345")
    assert ".zip" in client.run_on_scheduler(lambda: __import__("podpool").__file__)

    assert list_clusters(token="bob") == []
    for token, words in ("bob", "there is no pool"), ("reader", "read-only"):
        with pytest.raises(Refused, match=words):
            PodPoolCluster.from_name(name, token=token)
    stranger = f"""
import distributed, podpool.dask
try:
    distributed.Client({found.address!r})
except OSError as error:
    print(error)
"""
    assert "there is no pool" in run_python(stranger, tmp_path, **site.variables("bob"))

    with PodPoolCluster.from_name(name) as again:
        assert again.scheduler_address == f"podpool://{name}" and again.scheduler is None
        assert len(again.scheduler_info["workers"]) == 1
    assert pool_names(daemon) == [name]
    client.close()
    PodPoolCluster.from_name(name, shutdown_on_close=True).close()
    assert until(lambda: end_of(daemon, name, "ann"))["reason"] == "Deleted"
    assert not list(daemon.state_dir.glob(f"{name}*"))


def test_the_class_does_all_that_it_does_with_its_own_scheduler(site):
    daemon = site.serve(budget={"pods": 3}, parameters={"size": {"type": "integer", "default": 2}})
    cluster = site.cluster(size=3)
    client, pool = site.client(cluster), daemon.pool(cluster.pool)
    assert pool.status()["parameters"] == {"size": 3}
    assert (pool.status()["target"], pool.status()["idleTimeoutSeconds"]) == (0, 3600)

    with pytest.warns(UserWarning, match="1 of 3 pods missing: Budget") as heard:
        cluster.scale(3)
        cluster.wait_for_workers(2, timeout=60)
        until(lambda: any("Budget" in str(each.message) for each in heard))
    assert len(cluster.workers) == 2
    assert client.submit(lambda: distributed.get_client().submit(abs, -1).key).result(60)
    logs = cluster.get_logs()
    assert "Scheduler at" in logs[pool.status()["scheduler"]["pod"]]
    assert "Scheduler at" in daemon.cli("logs", cluster.pool, "scheduler").stdout

    adapting = cluster.adapt(minimum=0, maximum=2)
    assert (adapting.minimum, adapting.maximum) == (0, 2)
    assert pool.status()["goal"] == {"minimum": 0, "maximum": 2}
    pool.settle(0)
    assert client.submit(abs, -3).result(60) == 3

    # With no client's help.
    assert daemon.cli("goal", cluster.pool, 2).returncode == 0
    until(lambda: len(client.nthreads()) == 2)
    until(lambda: "Manual" in cluster._scaling_status())


def test_the_dashboard_opens_by_its_link_alone(site):
    site.serve()
    cluster = site.cluster()
    base = cluster.dashboard_link.removesuffix("/status")
    assert urlsplit(base).hostname == "127.0.0.1"
    assert request("GET", f"{base}/json/identity.json").json["id"] == cluster.scheduler_info["id"]
    host = urlsplit(cluster.scheduler_info["address"]).hostname
    port = cluster.scheduler_info["services"]["dashboard"]
    for path in "/", "/status", "/json/identity.json", f"/{'0' * 32}/json/identity.json":
        assert request("GET", f"http://{host}:{port}{path}").status == 404
    with pytest.raises(OSError):
        distributed.Client(f"tcp://{host}:8786", timeout=1)


def test_it_works_asynchronously(site):
    daemon = site.serve()

    async def main():
        async with (
            PodPoolCluster(profile="dask", asynchronous=True) as cluster,
            distributed.Client(cluster, asynchronous=True, set_as_default=False) as client,
        ):
            adapting = cluster.adapt(maximum=1)
            assert (adapting.minimum, adapting.maximum) == (0, 1)
            future = client.submit(abs, -3)
            assert await future == 3
            adapting.stop()
            async with PodPoolCluster.from_name(cluster.pool, asynchronous=True) as other:
                while (await other.pool_status())["goal"] != {"minimum": 1, "maximum": 1}:
                    await asyncio.sleep(0.05)

    asyncio.run(asyncio.wait_for(main(), 90))
    until(lambda: pool_names(daemon) == [])


def test_a_scheduler_that_dies_ends_the_pool_and_says_why(site):
    daemon = site.serve()
    cluster = site.cluster(n_workers=1)
    client = site.client(cluster)
    client.wait_for_workers(1)
    [worker] = client.run(os.getpid).values()
    client.run_on_scheduler(lambda: print("about to run out of memory", flush=True))
    with pytest.warns(UserWarning, match=r"(?s)exit code 137.*about to run out of memory"):
        os.kill(client.run_on_scheduler(os.getpid), signal.SIGKILL)
        until(lambda: cluster.status.name == "closed")
    with pytest.raises(RuntimeError, match="exit code 137"):
        cluster.scale(1)
    ended = until(lambda: end_of(daemon, cluster.pool, "ann"))
    assert ended["reason"] == "SchedulerFailed" and "out of memory" in ended["detail"]
    assert not os.path.exists(f"/proc/{worker}")
    with pytest.raises(Refused, match="about to run out of memory") as refusal:
        PodPoolCluster.from_name(cluster.pool)
    sample = example("hosted.md", "text", "any more")
    sample = fit(sample, ("dask-3fa1c09b2e", cluster.pool), ("4m", "..."), ("OOMKilled", "..."))
    assert_reads_like(sample, refusal.value.detail)
    assert daemon.metric("podpool_schedulers_failed_total", profile="dask") == 1


def test_a_scheduler_that_cannot_start_is_the_constructors_error(site):
    script = "import sys; sys.exit('No module named distributed')"
    daemon = site.serve(scheduler={"worker": {"args": ["python3", "-c", script]}})
    with pytest.raises(Refused, match=r"(?s)exit code 1.*No module named distributed"):
        site.cluster(n_workers=1)
    until(lambda: pool_names(daemon) == [])


def test_a_user_hears_that_the_budget_holds_their_scheduler_back(site):
    daemon = site.serve(budget={"pods": 3})
    Client(daemon.url, "first", token="bob").create_pool("dask")
    until(lambda: daemon.pool("first").status()["scheduler"]["state"] == "running")

    async def main(heard):
        starting = asyncio.ensure_future(PodPoolCluster(profile="dask", asynchronous=True))
        while not any("one more scheduler" in str(each.message) for each in heard):
            assert not starting.done()
            await asyncio.sleep(0.05)
        Client(daemon.url, "first", token="bob").delete_pool()
        await (await starting).close()

    with pytest.warns(UserWarning, match="waiting for the scheduler: Budget") as heard:
        asyncio.run(asyncio.wait_for(main(heard), 90))


def test_a_forgotten_cluster_ends_but_not_while_it_computes(site, tmp_path):
    daemon = site.serve()
    cluster = site.cluster(n_workers=1, shutdown_on_close=False)
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        [worker], gate = daemon.pool(cluster.pool).settle(1), Gate(tmp_path)
        distributed.fire_and_forget(gate.submit(client, "long", worker))
        until(lambda: daemon.pool(cluster.pool).status()["busy"])
    daemon.set_idle_timeout("4s")
    throughout(7, lambda: not daemon.pool(cluster.pool).status()["deleting"])
    gate.open()
    assert until(lambda: end_of(daemon, cluster.pool, "ann"))["reason"] == "Idle"


def test_a_clients_shutdown_ends_the_pool(site):
    daemon = site.serve()
    cluster = site.cluster(shutdown_on_close=False)
    cluster.close()
    site.client(f"podpool://{cluster.pool}").shutdown()
    assert until(lambda: end_of(daemon, cluster.pool, "ann"))["reason"] == "SchedulerClosed"


def test_a_shared_pool_adapts_and_gets_a_new_scheduler_with_new_workers(site):
    daemon = site.serve(pools={"shared": hosted_pool(min=1)})
    pool = daemon.pool("shared")
    cluster = site.cluster(profile=None, pool="shared", token="admin")
    client = site.client(cluster)
    assert client.submit(abs, -3).result(60) == 3
    [worker], first = pool.settle(1), cluster.scheduler_info["id"]
    os.kill(client.run_on_scheduler(os.getpid), signal.SIGKILL)

    until(lambda: cluster.scheduler_info["id"] != first)
    assert site.client(cluster).submit(abs, -4).result(60) == 4
    assert worker not in pool.settle(1)
    assert "-scheduler-" in pool.status()["failures"][0]["name"]
    cluster.close()
    assert pool.status()["scheduler"]["state"] == "running"


def test_what_needs_a_hosted_scheduler_says_so(site):
    plain = {"max": 1, "worker": {"command": ["sleep", "60"]}}
    site.serve(pools={"plain": plain})
    with pytest.raises(ConfigurationError, match="hosts its scheduler"):
        PodPoolCluster(pool="plain", token="admin", shutdown_on_close=False)
    with pytest.raises(Refused, match="hosts no Dask scheduler"):
        PodPoolCluster.from_name("plain", token="admin")


def test_shutdown_ends_it_in_any_case_and_its_name_then_leads_to_the_next(site):
    daemon = site.serve()
    with pytest.warns(UserWarning, match="ttl can have no effect"):
        cluster = site.cluster(pool="mine", shutdown_on_close=False, ttl="10s")
    first = cluster.scheduler_info["id"]
    cluster.shutdown()
    assert until(lambda: end_of(daemon, "mine", "ann"))["reason"] == "Deleted"
    assert make(daemon, "mine", "ann", "dask").status == 201

    def reached():
        with suppress(OSError):
            return site.client("podpool://mine").scheduler_info()["id"]

    assert until(reached, 60) != first


def test_tasks_that_wait_on_an_emptied_shared_pool_are_told_why(site):
    site.serve(pools={"shared": hosted_pool()})
    options = {"profile": None, "pool": "shared", "token": "admin"}
    site.cluster(**options, n_workers=0).close()
    with pytest.warns(UserWarning, match="host can have no effect"):
        client = site.client(site.cluster(**options, host="127.0.0.1"))
    waiting = client.submit(abs, -1)
    until(lambda: "goal is 0 workers" in str(client.get_events("warn")))
    assert not waiting.done()
