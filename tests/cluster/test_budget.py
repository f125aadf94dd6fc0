"""What the budget assumes of the API server, the scheduler and the kubelet."""

import json

from support.blocks import Blocks
from support.group import make
from support.kube import Namespace, pod_spec, unscheduled_spec
from support.waiting import until
from support.webhook import mutating_webhook

WORK = {"max": 9, "template": {"spec": unscheduled_spec()}}


def grow(daemon, name, user, target):
    assert make(daemon, name, user).status == 201
    daemon.pool(name).scale(target)
    return daemon.pool(name)


def test_pods_on_a_dead_node_stop_counting_and_are_shown(ns, serve_group):
    dead = pod_spec(nodeName="dead") | {"terminationGracePeriodSeconds": 1}
    # With no such Node the pods would be collected, so a finalizer keeps them as a dead one does.
    template = {"metadata": {"finalizers": ["podpool.invalid/test"]}, "spec": dead}
    profiles = {"work": WORK, "doomed": {"max": 9, "template": template}}
    daemon = serve_group({"profiles": profiles, "budget": {"pods": 4, "perUser": {"pools": 1}}})
    assert make(daemon, "a", "ann", profile="doomed").status == 201
    daemon.pool("a").scale(4)
    pods = daemon.pool("a").settle(pending=4)
    assert daemon.request("DELETE", "/v1/pools/a").ok["deleting"]
    bobs = grow(daemon, "b", "bob", 4)
    until(lambda: "held by 4 terminating pods" in bobs.await_shortfall("Budget"))
    assert daemon.metric("podpool_below_share_workers", profile="work") == 4
    assert daemon.metric("podpool_budget_holding_pods", state="terminating") == 4

    bobs.settle(pending=4)
    assert make(daemon, "a2", "ann").status == 201
    assert daemon.pool("a").status()["stuckTerminating"] == 4
    assert daemon.metric("podpool_stuck_terminating_workers", profile="doomed") == 4
    for pod in pods:
        ns.delete("pods", pod, gracePeriodSeconds=0)
        ns.patch("pods", pod, {"metadata": {"finalizers": None}})
    until(lambda: daemon.get("/v1/pools/a").status == 404)


def test_a_limit_ranges_defaults_and_an_injected_sidecar_count(ns, serve_group):
    defaults = {"type": "Container", "defaultRequest": {"cpu": "1"}}
    ns.create("limitranges", {"metadata": {"name": "team"}, "spec": {"limits": [defaults]}})
    sidecar = {"name": "proxy", "image": "busybox:1", "resources": {"requests": {"cpu": "500m"}}}
    with mutating_webhook(ns, [{"op": "add", "path": "/spec/containers/-", "value": sidecar}]):
        daemon = serve_group({"profiles": {"work": WORK}, "budget": {"cpu": 4}})
        pool = grow(daemon, "a", "ann", 9)
        pool.settle(pending=2)
        until(lambda: "fair share of the budget of 4 CPU is 2" in pool.await_shortfall("Budget"))
    assert daemon.metric("podpool_workers_created_total") == 2
    assert daemon.metric("podpool_budget_used", resource="cpu") == 3


def test_blocks_that_cannot_start_give_way_and_stay_pending(ns, serve_group):
    never = {
        "unschedulable": pod_spec(nodeSelector={"no": "such-node"}),
        "imageless": pod_spec(image="lab/missing:1"),
    }
    never["imageless"]["containers"][0]["imagePullPolicy"] = "Never"
    pools = {n: {"mode": "blocks", "max": 9, "template": {"spec": s}} for n, s in never.items()}
    daemon = serve_group({"pools": pools, "profiles": {"work": WORK}, "budget": {"pods": 6}})
    for name in pools:
        for number in range(3):
            Blocks(daemon, name).put(f"b{number}", "true")
    daemon.pool("unschedulable").await_shortfall("Unschedulable", 3)
    daemon.pool("imageless").await_shortfall("ImagePull", 3)

    grow(daemon, "b", "bob", 9).settle(pending=2)
    for name in pools:
        until(lambda name=name: Blocks(daemon, name).get("b2")["code"] == "Budget")
    daemon.pool("b").scale(0)
    for name in pools:
        daemon.pool(name).settle(pending=3)
        assert Blocks(daemon, name).get("b2")["state"] == "pending"


def test_a_namespace_that_cannot_be_listed_holds_up_no_other(cluster, serve_group, request):
    far = Namespace(cluster)
    request.addfinalizer(far.close)
    config = {"profiles": {"work": WORK}, "budget": {"pods": 4}}
    daemon = serve_group(config)
    config = json.loads(daemon.config_file.read_text()) | {
        "profiles": {"work": WORK, "far": WORK | {"namespace": far.name}}
    }
    daemon.stop()
    daemon.write_config(config)
    daemon.start()

    pool = grow(daemon, "a", "ann", 2)
    assert f"users' pools in namespace {far.name}" in pool.await_shortfall("Budget")
    assert "forbidden" in daemon.get("/v1/pools", token="ann").ok["problem"]
    assert make(daemon, "b", "bob", profile="far").status == 503
    pool.settle(pending=2, timeout=60)
