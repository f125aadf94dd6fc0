"""How many pods a pool makes, and which ones it removes. The tests play the kubelet."""

import json
import threading

from support.fault_proxy import hold_until, refuse
from support.kube import unscheduled_spec
from support.waiting import until

# A finalizer keeps a pod terminating, as an unreachable node would.
STUCK = {"metadata": {"finalizers": ["example.com/hold"]}}
RELEASED = {"metadata": {"finalizers": None}}


def test_a_shrink_takes_pending_pods_then_unready_ones_and_never_a_busy_one(ns, serve):
    pool = serve(unscheduled_spec(), initial=6).pool()
    busy, ready, unready, *_ = pool.settle(pending=6)
    ns.set_status(busy, ready=False)
    ns.set_status(ready)
    ns.set_status(unready, ready=False)
    pool.settle(3, pending=3)

    pool.scale(3, busy=[busy])
    assert pool.settle(3) == [busy, ready, unready]
    pool.scale(2)
    assert pool.settle(2) == [busy, ready]
    pool.scale(0)
    assert pool.settle(1) == [busy]


def test_a_victim_that_turns_busy_before_its_delete_lands_survives(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy(initial=2).pool()
    workers = ns.run_pods(pool, 2)
    proxy.on("delete", "pods", refuse(429, "Too many requests", retry_after=1))
    pool.scale(1)
    [refused] = until(lambda: proxy.calls("delete")[:1])
    uid = refused.body["preconditions"]["uid"]
    [victim] = [name for name in workers if ns.get("pods", name)["metadata"]["uid"] == uid]
    pool.scale(busy=[victim])
    # One that was already on its way cannot be called back, so it must be refused too.
    tries = len(proxy.calls("delete"))
    until(lambda: len(proxy.calls("delete")) > tries)
    proxy.heal()
    until(lambda: list(ns.pods()) == [victim])


def test_a_create_in_flight_when_the_target_drops_leaves_no_pod(ns, proxy, serve_via_proxy):
    release = threading.Event()
    proxy.on("create", "pods", hold_until(release))
    pool = serve_via_proxy(initial=100).pool()
    until(lambda: len(proxy.calls("create")) == 4, what="the first, small window of creates")
    pool.scale(0)
    release.set()
    until(lambda: pool.deleted() == 4)
    assert (ns.pods(), len(proxy.calls("create"))) == ({}, 4)


def test_a_retired_worker_that_exits_before_its_delete_is_not_replaced(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy(initial=2).pool()
    retired, other = ns.run_pods(pool, 2)
    release = threading.Event()
    proxy.on("delete", "pods", hold_until(release))
    pool.scale_down(retired)
    ns.end_pod(retired, 0)
    release.set()
    assert pool.settle(1) == [other]
    assert len(proxy.calls("create")) == 2


def test_a_worker_named_after_it_left_counts_once(ns, serve):
    pool = serve(unscheduled_spec(), initial=3).pool()
    gone, *rest = ns.run_pods(pool, 3)
    ns.end_pod(gone, 0)
    pool.settle(2, pending=1)
    assert [pool.scale_down("10.9.0.1:4121")["target"] for _ in range(2)] == [2, 2]
    assert pool.settle(2) == rest


def test_a_repeated_retirement_deletes_only_the_named_pods(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy(initial=6).pool()
    names = ns.run_pods(pool, 6)
    uids = {ns.get("pods", name)["metadata"]["uid"] for name in names[:2]}
    for _ in range(2):
        pool.scale_down(*names[:2], target=4)
    assert pool.settle(4) == names[2:]
    deletes = [call.body["preconditions"]["uid"] for call in proxy.calls("delete")]
    assert sorted(deletes) == sorted(uids)


def test_pods_stuck_terminating_are_not_counted_and_block_nothing(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy(initial=5, min=2, max=5).pool()
    names = ns.run_pods(pool, 5)
    for name in names:
        ns.patch("pods", name, STUCK)
    try:
        assert pool.scale_down(*names[:2])["target"] == 3
        pool.settle(3, terminating=2)
        pool.scale(5)
        pool.settle(3, pending=2, terminating=2)
        pool.scale(0)
        pool.settle(2, terminating=3)
        assert (len(proxy.calls("create")), len(proxy.calls("delete"))) == (7, 5)
    finally:
        for name in names:
            ns.patch("pods", name, RELEASED)


def test_evictions_and_deletions_are_not_held_against_the_template(ns, serve):
    pool = serve(unscheduled_spec(), initial=12).pool()
    names = ns.run_pods(pool, 12)
    for name in names[:6]:
        ns.set_status(name, "Failed", reason="Evicted", message="The node was low on memory.")
    for name in names[6:]:
        ns.delete("pods", name)
    until(lambda: not set(names) & set(ns.pods()))
    pool.settle(pending=12)
    assert {failure["reason"] for failure in pool.status()["failures"]} == {"Evicted"}
    # A pool that backed off would send one probe, and wait for it to run.
    assert list(pool.shortfall()) == ["Starting"]


def test_a_changed_template_replaces_pending_workers_and_spares_running_ones(ns, serve):
    daemon = serve(unscheduled_spec(), initial=3)
    pool = daemon.pool()
    running, *pending = pool.settle(pending=3)
    ns.set_status(running)
    pool.settle(1, pending=2)
    config = json.loads(daemon.config_file.read_text())
    config["pools"]["pool"]["template"]["spec"] = unscheduled_spec(image="busybox:2")
    assert daemon.reload(config)

    until(lambda: not set(pending) & set(ns.pods()))
    fresh = sorted(set(pool.settle(1, pending=2)) - {running})
    assert [name for name, worker in pool.workers().items() if worker["outdated"]] == [running]
    for name in fresh:
        assert ns.set_status(name)["spec"]["containers"][0]["image"] == "busybox:2"
    pool.settle(3)
    pool.scale(2)
    assert pool.settle(2) == fresh


def test_each_pod_costs_one_call_each_way_on_kept_connections(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy().pool()
    pool.scale(100)
    for _ in range(3):
        assert pool.scale_up(100)["target"] == 100
    pool.settle(pending=100)
    pool.scale(0)
    until(lambda: pool.deleted() == 100)
    counts = [len(proxy.calls(verb)) for verb in ("create", "delete", "list", "get")]
    assert counts == [100, 100, 1, 0]
    assert len(proxy.calls("create", "configmaps") + proxy.calls("update", "configmaps")) == 2
    assert len({call.connection for call in proxy.log}) < 50
    assert pool.daemon.metric("podpool_kube_requests_total", verb="delete", code=200) == 100
