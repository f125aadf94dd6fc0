"""Pools that serve a queue, on real pods: probes, the manual's recipes, and Celery."""

import json
import subprocess

import pytest
import redis
import rq
import yaml
from support.brokers import RabbitMq, Redis
from support.celery_site import CelerySite
from support.group import make
from support.kube import drain_pods, kubectl, pod_spec, unscheduled_spec
from support.manual import example, fit
from support.source import Source
from support.waiting import throughout, until

BUSY_FILE = {"exec": ["test", "-e", "/tmp/busy"]}


@pytest.fixture
def broker(cluster, tmp_path, request):
    with getattr(request, "param", Redis)(tmp_path / "broker", cluster.ip) as server:
        yield server


def run_in(ns, pod, script):
    return kubectl("-n", ns.name, "exec", pod, "--", "sh", "-c", script)


@pytest.mark.sanitize
def test_the_charts_role_can_probe_for_a_shrink_and_an_eviction(ns, serve_group):
    spec = {"max": 4, "initial": 3, "template": {"spec": pod_spec()}, "busyProbe": BUSY_FILE}
    pool = serve_group({"pools": {"pool": spec | {"drainTimeout": "5m"}}}).pool()
    busy = pool.settle(3)[0]
    run_in(ns, busy, "touch /tmp/busy")
    pool.scale(1)
    assert pool.settle(1) == [busy]

    with drain_pods(ns) as drain:
        until(lambda: pool.status().get("busyTerminating") == 1)
        throughout(3, lambda: run_in(ns, busy, "echo alive"))
        run_in(ns, busy, "rm /tmp/busy")
        assert drain.wait(120) == 0
    assert pool.settle(1) != [busy]


def test_pods_from_before_the_container_was_renamed_are_probed_read_and_released(ns, serve):
    spec = pod_spec(["sh", "-c", "trap exit TERM; echo hello; sleep 600 & wait"])
    daemon = serve(spec, initial=2, busyProbe=BUSY_FILE, drainTimeout="10m")
    pool = daemon.pool()
    evicted, _ = pool.settle(2)
    assert daemon.stop() == 0
    # As a webhook would have made it that puts its sidecar first.
    busy, injected = "injected", ns.pods()[evicted]
    injected["spec"]["containers"].insert(0, pod_spec()["containers"][0] | {"name": "sidecar"})
    marks = {key: injected["metadata"][key] for key in ("labels", "annotations")}
    ns.add_pod(busy, spec=injected["spec"], **marks)
    until(lambda: ns.pods()[busy]["status"]["phase"] == "Running")
    kubectl("-n", ns.name, "exec", busy, "-c", "worker", "--", "touch", "/tmp/busy")
    config = json.loads(daemon.config_file.read_text())
    config["pools"]["pool"]["template"]["spec"]["containers"][0]["name"] = "renamed"
    daemon.write_config(config)
    ns.delete("pods", evicted)
    daemon.start()

    until(lambda: daemon.get(f"{pool.path}/workers/{busy}/logs").text == "hello\n")
    pool.scale(0)
    until(lambda: evicted not in ns.pods())
    assert pool.settle(1) == [busy]


def test_a_users_pool_follows_their_queue_and_asks_its_pods_over_http(ns, serve_group):
    script = "echo false >/tmp/busy; trap exit TERM; httpd -f -p 8080 -h /tmp & wait"
    spec = pod_spec(["sh", "-c", script])
    probe = {"port": 8080, "path": "/busy"}
    spec["containers"][0]["readinessProbe"] = {"httpGet": probe, "periodSeconds": 1}
    with Source() as source:
        source.answers["/ann"] = 2
        profile = {"max": 4, "template": {"spec": spec}, "busyProbe": {"httpGet": probe}}
        daemon = serve_group(
            {"profiles": {"work": profile | {"demand": source.demand("/{{owner}}")}}}
        )
        assert make(daemon, "mine", "ann").status == 201
        pool = daemon.pool("mine")
        busy = pool.settle(2)[0]
        run_in(ns, busy, "echo true >/tmp/busy")
        source.answers["/ann"] = 0
        assert pool.settle(1) == [busy]
        throughout(2, lambda: pool.settle(1) == [busy] and not pool.status()["problem"])
        run_in(ns, busy, "echo false >/tmp/busy")
        pool.settle(0)


def test_a_pod_that_cannot_start_is_not_kept_for_giving_no_answer(serve):
    spec = pod_spec()
    spec["containers"][0] |= {"image": "absent:1", "imagePullPolicy": "Never"}
    pool = serve(spec, initial=1, busyProbe=BUSY_FILE).pool()
    pool.await_shortfall("ImagePull")
    pool.scale(0)
    pool.settle(0)


def test_a_command_that_the_image_lacks_is_no_clear_answer(serve):
    pool = serve(pod_spec(), initial=1, busyProbe={"exec": ["no-such-program"]}).pool()
    workers = pool.settle(1)
    pool.scale(0)
    assert "no clear answer" in until(lambda: pool.status()["problem"])
    assert pool.settle(1) == workers


@pytest.mark.sanitize
def test_only_the_leader_polls_and_a_takeover_keeps_the_target(ns, serve):
    with Source() as source:
        source.answers |= {"/first": 3, "/second": None}
        leader = serve(unscheduled_spec(), demand=source.demand("/first"))
        workers = leader.pool().settle(pending=3)
        standby = serve(unscheduled_spec(), demand=source.demand("/second"))
        throughout(1, lambda: {path for path, _ in source.requests} == {"/first"})
        assert leader.stop() == 0
        until(lambda: standby.pool().status()["demand"]["reason"] == "NoNumber")
        assert standby.pool().settle(pending=3) == workers
        source.answers["/second"] = 1
        standby.pool().settle(pending=1)


SHELL_TASKS = r"""
mkdir /tmp/bin && PATH=/tmp/bin:$PATH && cd /tmp/bin
echo 'test -e /tmp/tasks && echo task' >next-task
echo 'echo start; sleep 4; echo end; echo >>/tmp/done' >do-task
chmod +x *
"""


def test_the_shell_recipe_frees_a_worker_that_never_runs_out_of_tasks(ns, start_daemon):
    config = yaml.safe_load(
        fit(example("demand.md", "yaml", "next-task"), ("example/thumbs:2", "busybox:1"))
    )
    config["pools"]["shell"]["worker"] |= {"initScript": SHELL_TASKS, "gracePeriod": "1s"}
    pool = start_daemon(config | {"namespace": ns.name}).pool("shell")
    pool.scale(1)
    [worker] = pool.settle(1)
    command = ["kubectl", "-n", ns.name, "logs", "-f", worker]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as log:
        run_in(ns, worker, "touch /tmp/tasks")
        assert log.stdout.readline() == "start\n"
        pool.scale(0)
        pool.settle(0)
        lines = ["start", *log.stdout.read().split()]
    assert lines.count("start") == lines.count("end")


def test_the_rq_recipe(ns, start_daemon, broker):
    config = fit(
        example("demand.md", "yaml", "RQ_REDIS_URL"),
        ("example/jobs:2", "lab/python:1"),
        ("redis://redis:6379/0", broker.url),
    )
    pool = start_daemon(yaml.safe_load(config) | {"namespace": ns.name}).pool("rq")
    queue = rq.Queue(connection=redis.from_url(broker.url))
    job = queue.enqueue("os.system", "until [ -e /tmp/go ]; do sleep 0.2; done", job_timeout=600)
    pool.scale(2)
    until(lambda: job.get_status() == "started" and rq.Worker.count(queue=queue) == 2, 120)
    job.refresh()
    pool.scale(0)
    assert pool.settle(1) == [job.worker_name]
    throughout(2, lambda: pool.settle(1) == [job.worker_name])

    run_in(ns, job.worker_name, "touch /tmp/go")
    pool.settle(0)
    assert job.get_status() == "finished"


@pytest.mark.parametrize("broker", [Redis, RabbitMq], indirect=True)
def test_celery_loses_no_task_to_an_eviction_or_a_roll(ns, cluster, start_daemon, broker, tmp_path):
    site = CelerySite(tmp_path, broker, task_acks_late=True, worker_prefetch_multiplier=1)

    def config(*options):
        pool = {"max": 3, "min": 1, "drainTimeout": "5m", "replaceOutdated": True}
        pool["template"] = site.template("--concurrency=1", *options)
        pool["scheduler"] = {"kind": "celery", "app": "tasks", "shrinkDelay": "0s"}
        return {"namespace": ns.name, "auth": {"disabled": True}, "pools": {"pool": pool}}

    daemon = start_daemon(config(), host=cluster.ip)
    pool = daemon.pool()
    for name, disturb in (
        ("evicted", lambda pod: ns.delete("pods", pod)),
        ("rolled", lambda _: daemon.reload(config("--loglevel=info"))),
    ):
        site.send(name, until=name)
        [pod] = site.await_started(name)
        until(lambda pod=pod: pod in pool.workers("running"))
        assert disturb(pod)
        until(lambda pod=pod: site.consumes(pod) is False, 120)
        site.send(f"after-{name}")
        assert site.await_started(f"after-{name}") != [pod]
        site.let_end(name)
        until(lambda pod=pod: pod not in pool.workers(), 120)
    site.await_each_ran_once("evicted", "after-evicted", "rolled", "after-rolled")


def test_a_users_celery_pool_needs_only_the_charts_role(cluster, serve_group, broker, tmp_path):
    site = CelerySite(tmp_path, broker, task_acks_late=True, worker_prefetch_multiplier=1)
    profile = {"max": 2, "template": site.template("--pool=threads", "--concurrency=1")}
    profile["scheduler"] = {"kind": "celery", "app": "tasks", "shrinkDelay": "0s"}
    daemon = serve_group({"profiles": {"work": profile}}, host=cluster.ip)
    assert make(daemon, "mine", "ann").status == 201
    site.send("first", until="go")
    site.await_started("first")
    site.let_end("go")
    daemon.pool("mine").settle(0)
    site.await_each_ran_once("first")
