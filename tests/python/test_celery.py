"""podpool.celery with the real Celery, on Redis and on RabbitMQ."""

import fractions
import json
import os
import re
import signal
import time

import pytest
from support.brokers import PASSWORD, RabbitMq, Redis
from support.celery_site import CelerySite
from support.group import with_users
from support.local import local_pool
from support.manual import example
from support.shell import Shell
from support.waiting import throughout, until

LATE = {"task_acks_late": True, "worker_prefetch_multiplier": 1}
on_redis = pytest.mark.parametrize("broker", ["redis"], indirect=True)


@pytest.fixture(scope="module")
def rabbitmq(tmp_path_factory):
    with RabbitMq(tmp_path_factory.mktemp("rabbitmq")) as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture(params=["redis", pytest.param("rabbitmq", marks=pytest.mark.xdist_group("amqp"))])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def serve(broker, start_daemon, tmp_path, request):
    """A site and its pool, which a scheduler outside the daemon sizes."""

    def start(*options, pool=None, scheduler=("--shrink-delay=0",), **settings):
        site = CelerySite(tmp_path, broker, **settings)
        request.addfinalizer(site.close)
        spec = {"max": 3, "worker": site.worker(*options)} | (pool or {})
        daemon = start_daemon({"backend": "local", "pools": {"pool": spec}})
        site.start_scheduler(daemon, *scheduler)
        return site, daemon.pool()

    return start


@pytest.mark.parametrize("kind", ["prefork", "threads", "solo"])
def test_it_grows_from_zero_and_only_empty_workers_go(serve, kind):
    site, pool = serve(f"--pool={kind}", "--concurrency=1", **LATE)
    site.send("long", until="late")
    site.await_started("long")
    site.send("a", "b", until="soon")
    [busy, *others] = site.await_started("long", "a", "b")
    assert len({busy, *others}) == 3
    site.let_end("soon")
    assert pool.settle(1) == [busy]

    assert pool.daemon.cli("goal", "pool", "0", "0").returncode == 0
    throughout(3, lambda: list(pool.workers("running")) == [busy])
    site.let_end("late")
    pool.settle(0)
    site.await_each_ran_once("long", "a", "b")
    assert (pool.created(), pool.deleted(reason="retired")) == (3, 3)


def test_priorities_and_several_queues_count_and_a_burst_does_not_overshoot(serve, tmp_path):
    first, second = (f"{tmp_path.name}-{number}" for number in (1, 2))
    site, pool = serve(
        "--pool=threads",
        "--concurrency=3",
        f"--queues={first},{second}",
        pool={"max": 20},
        scheduler=[f"--queues={first},{second}", "--shrink-delay=0"],
        task_queue_max_priority=9,
        **LATE,
    )
    names = [f"task-{number}" for number in range(6)]
    for number, name in enumerate(names):
        site.send(name, until="go", queue=(first, second)[number % 2], priority=3 + number)
    site.await_started(*names)
    site.let_end("go")
    pool.settle(0)
    site.await_each_ran_once(*names)
    assert pool.created() == 2


def test_a_drained_worker_finishes_what_it_prefetched_and_takes_no_more(serve):
    site, pool = serve("--pool=threads", "--concurrency=1", pool={"max": 1})
    site.send("running", "prefetched", until="go")
    [leaver] = site.await_started("running")
    assert pool.daemon.cli("drain", "pool", leaver).returncode == 0
    until(lambda: site.consumes(leaver) is False)
    site.send("later")
    site.let_end("go")
    site.await_each_ran_once("running", "prefetched", "later")
    assert [pod == leaver for pod in site.await_started("prefetched", "later")] == [True, False]


def test_a_task_with_an_eta_holds_no_pod_and_is_not_lost(serve, broker):
    site, pool = serve("--pool=solo" if isinstance(broker, Redis) else "--concurrency=2")
    site.send("tonight", "tomorrow", countdown=86400)
    until(pool.created)
    pool.settle(0)
    throughout(2, lambda: not pool.status()["target"])
    due = time.time() + 20
    site.send("soon", countdown=20)
    site.send("now")
    site.await_each_ran_once("now", "soon")
    assert next(e["time"] for e in site.events("start") if e["name"] == "soon") >= due
    pool.settle(0)
    throughout(2, lambda: not pool.status()["target"])
    with site.app.connection() as connection:
        assert connection.channel().queue_declare(site.queue, passive=True).message_count == 2


def test_a_broker_that_is_down_is_no_empty_queue(serve, broker):
    site, pool = serve(
        "--pool=threads", "--concurrency=1", pool={"max": 1}, worker_prefetch_multiplier=1
    )
    site.send("first", "second", "third", until="go")
    workers = site.await_started("first")
    for harm, heal in (
        (lambda: broker.signal(signal.SIGSTOP), lambda: broker.signal(signal.SIGCONT)),
        (broker.stop, broker.start),
    ):
        harm()
        try:
            until(lambda: "no answer from the broker" in (pool.status()["problem"] or ""))
            assert pool.daemon.metric("podpool_demand_unknown_pools", reason="Scheduler") == 1
            throughout(1, lambda: pool.status()["target"] == 1 and pool.settle(1) == workers)
        finally:
            heal()
        until(lambda: pool.status()["problem"] is None)
    site.let_end("go")
    until(lambda: {e["name"] for e in site.events("end")} == {"first", "second", "third"}, 120)
    pool.settle(0)
    assert PASSWORD not in site.log()


@on_redis
def test_a_killed_scheduler_leaves_busy_workers_and_the_next_resumes_them(serve):
    site, pool = serve("--pool=threads", "--concurrency=2", pool={"max": 1})
    site.send("long", until="go")
    [worker] = site.await_started("long")
    pool.daemon.cli("goal", "pool", "0", "0")
    until(lambda: site.consumes(worker) is False)
    site.schedulers[0].kill()
    pool.daemon.cli("goal", "pool", "0", "1")
    site.send("next")
    site.start_scheduler(pool.daemon)
    assert site.await_started("next") == [worker]
    site.let_end("go")
    site.await_each_ran_once("long", "next")


@on_redis
def test_what_a_dead_worker_held_comes_back_with_no_worker_to_see_to_it(serve):
    options = {"broker_transport_options": {"visibility_timeout": 10}}
    site, pool = serve("--pool=threads", "--concurrency=1", **LATE, **options)
    site.send("unlucky", until="go")
    [worker] = site.await_started("unlucky")
    pool.scale_down(worker)
    until(lambda: worker not in pool.workers())
    site.let_end("go")
    until(lambda: site.events("end"))


@on_redis
def test_a_users_pool_hosts_it_and_outlasts_it(broker, start_daemon, tmp_path, request):
    site = CelerySite(tmp_path, broker, **LATE)
    request.addfinalizer(site.close)
    scheduler = {"kind": "celery", "app": "tasks", "perWorker": 1, "shrinkDelay": "0s"}
    profile = {"max": 3, "scheduler": scheduler, "worker": site.worker("--pool=solo")}
    config = with_users({"backend": "local", "profiles": {"work": profile}}, tmp_path, "ann")
    daemon = start_daemon(config, token="admin", env={"PYTHONPATH": ""})
    assert daemon.request("PUT", "/v1/pools/mine", {"profile": "work"}, token="ann").ok
    pool = daemon.pool("mine")
    site.send("long", until="go")
    [worker] = site.await_started("long")
    first = pool.status()["scheduler"]["pod"]
    os.kill(int(re.search(r"-pid(\d+)-", pool.status()["holder"]["caller"])[1]), signal.SIGKILL)
    until(lambda: pool.status()["scheduler"]["pod"] not in (first, None))
    site.send("short")
    assert site.await_started("short") != [worker]
    site.let_end("go")
    pool.settle(0)
    site.await_each_ran_once("long", "short")


@on_redis
def test_the_budget_gets_a_worker_back_once_its_task_has_ended(serve):
    site, pool = serve("--pool=threads", "--concurrency=1", pool={"max": 2}, **LATE)
    site.send("a", "b", until="go")
    site.await_started("a", "b")
    site.send("c", "d", until="later")
    config = json.loads(pool.daemon.config_file.read_text()) | {"budget": {"pods": 2}}
    config["pools"]["other"] = local_pool(initial=1)
    assert pool.daemon.reload(config)
    workers = pool.workers()
    until(lambda: sorted(map(site.consumes, workers), key=bool) == [False, True])
    site.let_end("go")
    pool.daemon.pool("other").settle(1)
    site.let_end("later")
    site.await_each_ran_once("a", "b", "c", "d")


@on_redis
def test_a_worker_is_kept_while_tasks_may_wait_for_its_rate_limit(serve):
    site, pool = serve(
        "--pool=threads", "--concurrency=2", pool={"max": 1}, task_default_rate_limit="12/m"
    )
    site.send("a", "b", "c")
    site.await_each_ran_once("a", "b", "c")
    pool.settle(0)
    assert pool.created() == 1


@on_redis
def test_arguments_that_json_cannot_hold_do_not_silence_a_worker(serve):
    site, pool = serve(
        "--pool=threads",
        "--concurrency=1",
        pool={"max": 1},
        accept_content=["json", "pickle"],
        **LATE,
    )
    site.app.send_task("work", ("odd", fractions.Fraction(0), "go"), serializer="pickle")
    [worker] = site.await_started("odd")
    throughout(3, lambda: site.consumes(worker) is not False)
    site.let_end("go")
    site.await_each_ran_once("odd")
    pool.settle(0)


@on_redis
@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"BROKER": "redis://:hush/x@127.0.0.1:1/0"}, "percent-encode its password"),
        ({"SETTINGS": '{"worker_enable_remote_control": false}'}, "worker_enable_remote_control"),
        ({"SETTINGS": "{"}, "cannot load the app tasks"),
    ],
)
def test_an_app_that_cannot_work_is_refused(serve, variables, words):
    site, pool = serve()
    site.env |= variables
    assert site.start_scheduler(pool.daemon).wait(60) == 2
    assert words in site.log() and "hush" not in site.log()


@on_redis
def test_the_manuals_command(broker, start_daemon, tmp_path, request):
    site = CelerySite(tmp_path, broker, task_default_queue="celery")
    request.addfinalizer(site.close)
    pool = {"max": 1, "worker": site.worker("--pool=threads")}
    with Shell(tmp_path) as shell:
        shell.use(start_daemon({"backend": "local", "pools": {"tasks": pool}}))
        (shell.folder / "maps").mkdir()
        shell.write("maps/tasks.py", (tmp_path / "tasks.py").read_text())
        shell.run(example("celery.md", "sh").strip() + " &", **site.env)
        site.send("first")
        site.await_each_ran_once("first")


@on_redis
def test_a_queue_that_no_worker_consumes_is_named(serve):
    site, pool = serve("--pool=threads", scheduler=["--queue=maps"], pool={"max": 1})
    site.send("lost", queue="maps")
    until(lambda: "no worker consumes maps" in (pool.status()["problem"] or ""))


@on_redis
@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--app=nothing", "cannot load the app nothing"),
        ("--pool=nothing", "no pool 'nothing'"),
        ("--per-worker=0", "at least 1"),
    ],
)
def test_a_mistake_ends_it_at_once(serve, option, words):
    site, _ = serve(scheduler=[option])
    assert site.schedulers[0].wait(60) == 2
    assert words in site.log() and "Traceback" not in site.log()
