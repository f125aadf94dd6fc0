"""Evictions, lost nodes and variants, on the real control plane and kubelet."""

from datetime import UTC, datetime, timedelta

import pytest
from support.blocks import Blocks
from support.kube import drain_pods, kubectl, pod_spec, unscheduled_spec
from support.waiting import throughout, until

# Tells of its SIGTERM, and then takes a second to end.
TIDY = ["sh", "-c", "trap 'echo TERM; sleep 1; exit 0' TERM; while :; do sleep 0.1; done"]
KEPT = {"finalizers": ["example.com/kept"]}


def leaving(pool):
    return {entry["name"]: entry for entry in pool.status()["leaving"]}


def got_sigterm(ns, pod):
    return "TERM" in kubectl("-n", ns.name, "logs", pod)


def exit_code(ns, pod):
    state = ns.get("pods", pod)["status"]["containerStatuses"][0]["state"]
    return state.get("terminated", {}).get("exitCode")


@pytest.mark.sanitize
def test_an_evicted_worker_is_held_while_it_is_busy_through_a_restart(ns, serve):
    daemon = serve(pod_spec(TIDY), drainTimeout="10m", settings={"leaderElection": False})
    pool = daemon.pool()
    pool.scale(1)
    (pod,) = pool.settle(1)
    pool.scale(busy=[pod])
    with drain_pods(ns) as drain:
        entry = until(lambda: leaving(pool).get(pod))
        assert entry["reason"] == "Evicted"
        pool.settle(1, terminating=1)
        assert (pool.status()["busy"], pool.status()["busyTerminating"]) == (0, 1)
        daemon.kill()
        daemon.start()
        assert until(lambda: leaving(pool).get(pod)) == entry
        throughout(3, lambda: not got_sigterm(ns, pod))
        pool.scale(busy=[])
        assert drain.wait(60) == 0
    assert (pool.status()["target"], pool.status()["problem"], leaving(pool)) == (1, None, {})


def test_at_its_deadline_and_in_a_shrink_a_worker_gets_sigterm_and_its_grace(ns, serve):
    spec = pod_spec(TIDY, terminationGracePeriodSeconds=600)
    pool = serve(None, drainTimeout="3s", template={"metadata": KEPT, "spec": spec}).pool()
    pool.scale(1)
    (evicted,) = pool.settle(1)
    pool.scale(busy=[evicted])
    ns.delete("pods", evicted)
    until(lambda: exit_code(ns, evicted) == 0)
    ns.patch("pods", evicted, {"metadata": {"finalizers": None}})

    config = {"max": 1, "drainTimeout": "1h", "template": {"metadata": KEPT, "spec": spec}}
    pool.scale(0, busy=[])
    assert pool.daemon.reload({"namespace": ns.name, "pools": {"pool": config}})
    for pod in set(ns.pods()) - {evicted}:
        ns.patch("pods", pod, {"metadata": {"finalizers": None}})
    pool.settle(0)
    pool.scale(1)
    (shrunk,) = pool.settle(1)
    pool.scale(0)
    until(lambda: exit_code(ns, shrunk) == 0)
    ns.patch("pods", shrunk, {"metadata": {"finalizers": None}})


def test_the_owner_takes_no_pod_with_it(ns, serve):
    pool = serve(unscheduled_spec(), drainTimeout="1m").pool()
    pool.scale(1)
    pods = pool.settle(pending=1)
    # This one shows that the garbage collector has been at work.
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": "none"}
    ns.add_pod("orphan", {}, ownerReferences=[owner])
    ns.delete("configmaps", "podpool-state-pool")
    until(lambda: "orphan" not in ns.pods())
    throughout(2, lambda: list(ns.pods()) == pods)


def test_without_the_right_to_exec_a_shrink_is_bounded_and_the_status_says_so(ns, serve, tmp_path):
    rules = [{"apiGroups": ["", "coordination.k8s.io"], "verbs": ["*"]}]
    rules[0]["resources"] = ["pods", "configmaps", "events", "leases"]
    user = {"token": ns.account_token("podpool", rules)}
    args = ["--kubeconfig", ns.kubeconfig(tmp_path / "kubeconfig", user)]
    pool = serve(
        pod_spec(TIDY, terminationGracePeriodSeconds=15), drainTimeout="1h", args=args
    ).pool()
    pool.scale(1)
    pool.settle(1)
    pool.scale(0)
    until(lambda: "pods/exec" in (pool.status()["problem"] or ""))
    pool.settle(0)


def test_a_drained_block_fails_as_evicted(ns, serve):
    daemon = serve(
        pod_spec(), mode="blocks", drainTimeout="1h", settings={"auth": {"disabled": True}}
    )
    blocks = Blocks(daemon, "pool")
    blocks.put("one", "sleep 600")
    until(lambda: blocks.get("one")["state"] == "running")
    with drain_pods(ns) as drain:
        assert drain.wait(60) == 0
    until(lambda: blocks.get("one")["reason"] == "the pod was evicted")


def test_an_unschedulable_or_refused_variant_falls_back_and_the_pool_moves_back(ns, serve, cluster):
    label = f"example.com/{ns.name}"
    quota = {
        "metadata": {"name": "none"},
        "spec": {"hard": {"pods": "0"}, "scopes": ["NotBestEffort"]},
    }
    ns.create("resourcequotas", quota)
    until(lambda: ns.get("resourcequotas", "none")["status"].get("hard"))
    sized = {"containers": [{"name": "worker", "resources": {"requests": {"cpu": "1m"}}}]}
    variants = [
        {"name": "refused", "template": {"spec": sized}},
        {"name": "spot", "template": {"spec": {"nodeSelector": {label: "yes"}}}},
        {"name": "on-demand"},
    ]
    pool = serve(pod_spec(), variants=variants, fallbackAfter="2s").pool()
    pool.scale(1)
    old = until(lambda: pool.workers("running"))
    assert [worker["variant"] for worker in old.values()] == ["on-demand"]
    assert [v["reason"] for v in pool.status()["variants"]] == [
        "QuotaExceeded",
        "Unschedulable",
        None,
    ]
    pool.scale(busy=list(old))

    cluster.request("PATCH", "/api/v1/nodes/lab", {"metadata": {"labels": {label: "yes"}}})
    until(lambda: any(e["due"] and e["reason"] == "Variant" for e in leaving(pool).values()), 180)
    assert set(old) < set(pool.workers("running"))
    pool.scale(busy=[])
    until(lambda: [w["variant"] for w in pool.workers().values()] == ["spot"])


def test_a_failing_readiness_probe_is_not_a_lost_node(ns, serve):
    spec = pod_spec()
    probe = {"exec": {"command": ["test", "!", "-e", "/tmp/busy"]}, "periodSeconds": 1}
    spec["containers"][0]["readinessProbe"] = probe | {"failureThreshold": 1}
    pool = serve(spec).pool()
    pool.scale(1)
    (pod,) = pool.settle(1)
    until(lambda: pool.workers()[pod]["ready"])
    kubectl("-n", ns.name, "exec", pod, "--", "touch", "/tmp/busy")
    until(lambda: not pool.workers()[pod]["ready"])
    assert (pool.settle(1), pool.shortfall()) == ([pod], {})


class PlayedNodes:
    """Nodes with no kubelet. The test says how they are, and the real controllers act on it."""

    def __init__(self, cluster, ns):
        self.cluster, self.ns = cluster, ns
        self.names = [f"{ns.name}-{number}" for number in range(3)]
        for name in self.names:
            node = {"metadata": {"name": name}, "spec": {"unschedulable": True}}
            assert cluster.request("POST", "/api/v1/nodes", node).status == 201
            self.report(name, "True")

    def report(self, node, ready):
        now = datetime.now(UTC).strftime("%FT%TZ")
        conditions = [{"type": "Ready", "status": ready, "lastHeartbeatTime": now}]
        self.cluster.request(
            "PATCH", f"/api/v1/nodes/{node}/status", {"status": {"conditions": conditions}}
        )

    def run(self, pod, node):
        binding = {"metadata": {"name": pod}, "target": {"name": node}}
        assert self.ns.request("POST", "pods", f"{pod}/binding", binding).status == 201
        conditions = [{"type": kind, "status": "True"} for kind in ("Ready", "ContainersReady")]
        self.ns.patch(
            "pods", f"{pod}/status", {"status": {"phase": "Running", "conditions": conditions}}
        )

    def backdate_loss(self, pod):
        conditions = self.ns.get("pods", pod)["status"]["conditions"]
        then = (datetime.now(UTC) - timedelta(minutes=1)).strftime("%FT%TZ")
        changed = [each | {"lastTransitionTime": then} for each in conditions]
        self.ns.patch("pods", f"{pod}/status", {"status": {"conditions": changed}})


@pytest.fixture
def nodes(cluster, ns):
    played = PlayedNodes(cluster, ns)
    yield played
    for name in played.names:
        cluster.request("DELETE", f"/api/v1/nodes/{name}")


def test_one_node_of_three_is_lost_and_another_is_drained(ns, serve, nodes):
    spec = unscheduled_spec(tolerations=[{"operator": "Exists"}])
    daemon = serve(spec, drainTimeout="10m")
    pool = daemon.pool()
    pool.scale(3)
    lost, drained, kept = pods = pool.settle(pending=3)
    for pod, node in zip(pods, nodes.names, strict=True):
        nodes.run(pod, node)
    pool.settle(3)
    pool.scale(busy=pods)

    def silence():
        for node in nodes.names[1:]:
            nodes.report(node, "True")
        return "NotReady" in pool.shortfall()

    until(silence, 180)
    assert (pool.status()["workers"]["running"], pool.created()) == (2, 3)
    assert daemon.cli("scale", "pool", 3, "--wait", "--timeout", "1s").returncode != 0
    nodes.backdate_loss(lost)
    assert until(lambda: leaving(pool).get(lost))["reason"] == "NodeLost"
    pool.settle(2, pending=1)

    # With no kubelet to end the pod, it gives up waiting.
    kubectl("drain", nodes.names[1], "--timeout=5s", check=False)
    pool.settle(1, pending=2, terminating=1)
    assert leaving(pool)[drained]["reason"] == "Evicted"
    for pod in pool.workers("pending"):
        nodes.run(pod, nodes.names[2])
    until(lambda: pool.deleted(reason="left") == 1)
    assert (kept in pool.workers("running"), pool.status()["target"]) == (True, 3)
