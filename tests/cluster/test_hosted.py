"""A hosted scheduler as the cluster sees it. The test is its kubelet, unless it has an image."""

import json
from base64 import b64decode

import pytest
from support.group import make
from support.hosted import end_of
from support.kube import IDLE, drain_pods, unscheduled_spec
from support.waiting import until

PLAYED = {"max": 5, "scheduler": {"kind": "dask"}, "template": {"spec": unscheduled_spec()}}


def scheduler_of(pool, **wanted):
    def reached():
        scheduler = pool.status()["scheduler"]
        assert wanted.items() <= scheduler.items(), scheduler
        return scheduler

    return until(reached)


def variables_of(pod):
    return {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}


def start(ns, daemon, name="mine", workers=2):
    """Ann's pool, whose scheduler runs at 10.9.1.1."""
    assert make(daemon, name, "ann").status == 201
    pool = daemon.pool(name)
    assert daemon.request("PUT", f"{pool.path}/goal", {"minimum": workers}, token="ann").ok
    [pod] = until(lambda: ns.pods(f"podpool/scheduler={name}"))
    assert "waiting for the scheduler" in pool.await_shortfall("Starting", workers)
    assert list(ns.pods()) == [pod]
    ns.set_status(pod, ip="10.9.1.1")
    pool.settle(pending=workers)
    return pool, pod


@pytest.mark.sanitize
def test_credentials_and_the_key_outlast_a_takeover_and_show_nowhere(ns, serve_group):
    config = {"profiles": {"work": PLAYED}}
    leader, standby = serve_group(config), serve_group(config)
    pool, pod = start(ns, standby)
    path = f"{pool.path}/credentials"
    credentials = standby.get(path, token="ann").ok
    assert credentials["address"] == "tls://10.9.1.1:8786"
    assert [standby.get(path, token=name).status for name in ("bob", "reader")] == [404, 403]
    for worker in ns.pods("podpool/pool=mine").values():
        assert variables_of(worker)["PODPOOL_SCHEDULER"] == credentials["address"]
        assert "pool-key" not in json.dumps(worker)
    [secret] = ns.list("secrets").values()
    key = b64decode(secret["data"]["pool-key"]).decode()
    shown = json.dumps([ns.pods(), ns.list("configmaps"), pool.status()]) + leader.log()
    assert key not in shown and credentials["key"].splitlines()[1] not in shown

    pods = set(ns.pods())
    leader.kill()
    until(lambda: standby.get(pool.path, token=key).status == 200)
    assert standby.get(path, token="ann").ok == credentials
    assert standby.get("/v1/usage", token=key).ok["usage"] == []
    assert make(standby, "other", key).status == 401
    assert scheduler_of(pool, state="running")["pod"] == pod and set(ns.pods()) == pods


def test_a_scheduler_that_runs_out_of_memory_ends_the_pool_and_leaves_nothing(ns, serve_group):
    daemon = serve_group({"profiles": {"work": PLAYED}})
    _, pod = start(ns, daemon)
    ended = {"exitCode": 137, "reason": "OOMKilled", "message": "reading 90 GB"}
    statuses = [{"name": "worker", "state": {"terminated": ended}}]
    ns.set_status(pod, "Failed", ready=False, containerStatuses=statuses)

    end = until(lambda: end_of(daemon, "mine", "ann"))
    assert end["detail"] == "OOMKilled, exit code 137; its last words were\nreading 90 GB"
    assert not ns.pods() and not ns.list("secrets")
    until(lambda: "90 GB" in json.dumps(ns.list("configmaps")))
    daemon.stop()
    daemon.start()
    until(lambda: "90 GB" in daemon.get("/v1/pools/mine", token="ann").text)
    assert "90 GB" not in daemon.get("/v1/pools/mine", token="bob").text


@pytest.mark.parametrize(
    ("worker", "reason"),
    [({"cpu": 900}, "Unschedulable"), ({"image": "lab/none:1"}, "ImagePull")],
)
def test_why_a_scheduler_does_not_come_is_told_and_a_mended_profile_helps(
    ns, serve_group, worker, reason
):
    scheduler = {"port": 9000, "worker": {"command": IDLE, "gracePeriod": "1s"}}
    profile = {"max": 1, "worker": {"image": "busybox:1"}, "scheduler": scheduler}
    broken = profile | {"scheduler": scheduler | {"worker": scheduler["worker"] | worker}}
    daemon = serve_group({"profiles": {"work": broken}})
    make(daemon, "mine", "ann")
    pool = daemon.pool("mine")
    scheduler_of(pool, state="pending", reason=reason)
    assert f"the scheduler: {reason}" in daemon.cli("status", "mine").stdout

    config = json.loads(daemon.config_file.read_text())
    assert daemon.reload(config | {"profiles": {"work": profile}})
    assert scheduler_of(pool, state="running")["address"].endswith(":9000")
    assert len(ns.pods()) == 1


def test_a_node_drain_ends_the_pool_and_says_so(ns, serve_group):
    scheduler = {"port": 9000, "worker": {"command": IDLE}}
    profile = {"max": 1, "drainTimeout": "5m", "worker": {"image": "busybox:1"}}
    daemon = serve_group({"profiles": {"work": profile | {"scheduler": scheduler}}})
    make(daemon, "mine", "ann")
    scheduler_of(daemon.pool("mine"), state="running")
    with drain_pods(ns) as drain:
        assert drain.wait(60) == 0
    assert until(lambda: end_of(daemon, "mine", "ann"))["detail"].startswith("Evicted")


def test_without_the_right_to_secrets_the_status_says_so(serve_group):
    def released_role(rules):
        return [rule for rule in rules if rule["resources"] != ["secrets"]]

    daemon = serve_group({"pools": {"pool": PLAYED}}, released_role)
    message = scheduler_of(daemon.pool(), state="waiting", reason="Forbidden")["message"]
    assert "cannot store its credentials" in message and "secrets" in message
