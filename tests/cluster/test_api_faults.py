"""A hostile API server: the daemon stays up, never overshoots, and converges unaided."""

import json
import threading
from itertools import pairwise

import pytest
from support.fault_proxy import (
    FaultProxy,
    hold_until,
    let_through,
    lose_reply,
    lose_request,
    refuse,
    with_query,
)
from support.kube import unscheduled_spec
from support.waiting import until

EXPIRED = '{"type":"ERROR","object":{"kind":"Status","reason":"Expired","code":410}}\n'


def forbidden(message):
    return {"reason": "Forbidden", "message": f'pods "a" is forbidden: {message}'}


def stored_creates(proxy):
    return sum(call.status == 201 for call in proxy.calls("create"))


def test_a_silent_watch_is_noticed(ns, proxy, serve_via_proxy, monkeypatch):
    monkeypatch.setenv("PODPOOL_TEST_WATCH", "3s")
    pool = serve_via_proxy(initial=1).pool()
    [worker] = pool.settle(pending=1)
    proxy.calls("watch")[-1].silenced = True
    ns.delete("pods", worker)
    until(lambda: len(proxy.calls("watch")) > 1)
    until(lambda: pool.settle(pending=1) != [worker])
    assert len(proxy.calls("list")) == 1


# Early in the file that sorts first, so that its long wait overlaps the other tests.
def test_overdue_creates_are_looked_up_and_a_stray_is_taken_back(ns, proxy, serve_via_proxy):
    proxy.on("create", "pods", relabelled(then=lose_reply), times=1)
    proxy.on("delete", "pods", refuse(503, "away"), times=1)
    pool = serve_via_proxy(initial=1).pool()
    [stray] = until(ns.pods)
    [worker] = pool.settle(pending=1)
    assert list(ns.pods()) == [worker] != [stray]
    asked = [call.query.get("fieldSelector") for call in proxy.calls("list")]
    assert asked == [None, f"metadata.name={stray}", f"metadata.name={stray}"]


def test_a_lagging_watch_causes_no_extra_create_or_delete(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy().pool()
    proxy.watches_flow.clear()
    until(lambda: pool.scale_up(10) and pool.created() == 10)
    until(lambda: pool.scale_up(11) and pool.created() == 11)
    assert pool.workers() == {}
    proxy.watches_flow.set()
    pool.settle(pending=11)
    assert (len(proxy.calls("create")), proxy.calls("delete")) == (11, [])


@pytest.mark.sanitize
def test_a_cut_watch_resumes_where_it_was(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy(initial=2).pool()
    first, second = pool.settle(pending=2)
    proxy.watches_flow.clear()
    ns.set_status(first)
    ns.delete("pods", second)
    proxy.cut_watches()
    proxy.watches_flow.set()
    assert second not in pool.settle(1, pending=1)
    assert len(proxy.calls("list")) == 1
    assert pool.daemon.metric("podpool_watch_restarts_total") >= 1


@pytest.mark.parametrize(
    "expiry",
    [
        pytest.param(refuse(200, EXPIRED), id="event", marks=pytest.mark.sanitize),
        pytest.param(refuse(410, {"reason": "Gone"}), id="status"),
        pytest.param(refuse(200, "not an event\n"), id="junk"),
    ],
)
def test_an_expired_watch_lists_again_and_finds_what_it_missed(ns, proxy, serve_via_proxy, expiry):
    pool = serve_via_proxy(initial=2).pool()
    kept, lost = ns.run_pods(pool, 2)
    proxy.watches_flow.clear()
    ns.delete("pods", lost)
    proxy.on("watch", "pods", expiry, times=1)
    proxy.cut_watches()
    proxy.watches_flow.set()
    assert kept in pool.settle(1, pending=1)
    assert (len(proxy.calls("list")), len(proxy.calls("create"))) == (2, 3)


def test_a_list_that_fails_midway_or_makes_no_sense_is_started_over(ns, proxy, serve_via_proxy):
    names = [f"old-{number}" for number in range(3)]
    for name in names:
        ns.add_pod(name, {"podpool/pool": "pool"})
    for action in (
        with_query(limit=1),
        refuse(410, {"reason": "Expired"}),
        refuse(200, "<html>Sign in</html>"),
        refuse(200, "{}"),
    ):
        proxy.on("list", "pods", action, times=1)
    assert serve_via_proxy(initial=3).pool().settle(pending=3) == names
    assert not proxy.calls("create")


@pytest.mark.parametrize(
    "loss", [pytest.param(lose_reply, marks=pytest.mark.sanitize), lose_request]
)
def test_a_lost_create_makes_one_pod_even_with_a_lagging_watch(ns, proxy, serve_via_proxy, loss):
    pool = serve_via_proxy().pool()
    proxy.watches_flow.clear()
    proxy.on("create", "pods", loss, times=3)
    pool.scale(3)
    until(lambda: len(proxy.calls("create")) == 6 and stored_creates(proxy) == 3)
    proxy.watches_flow.set()
    assert pool.settle(pending=3) == sorted(ns.pods())
    assert len({call.body["metadata"]["name"] for call in proxy.calls("create")}) == 3


@pytest.mark.parametrize("loss", [lose_reply, lose_request])
def test_a_lost_delete_costs_no_other_worker(ns, proxy, serve_via_proxy, loss):
    pool = serve_via_proxy(initial=3).pool()
    ns.run_pods(pool, 3)
    proxy.watches_flow.clear()
    proxy.on("delete", "pods", loss, times=1)
    pool.scale(2)
    until(lambda: pool.deleted() == 1)
    proxy.watches_flow.set()
    assert pool.settle(2) == sorted(ns.pods())
    assert len(proxy.calls("create")) == 3


def test_a_late_delete_spares_a_new_pod_of_the_same_name(ns, proxy, serve_via_proxy):
    pool = serve_via_proxy(initial=1).pool()
    [name] = pool.settle(pending=1)
    release = threading.Event()
    proxy.on("delete", "pods", hold_until(release))
    pool.scale_down(name)
    [delete] = until(lambda: proxy.calls("delete"))
    ns.delete("pods", name)
    ns.add_pod(name, {"app": "other"})
    release.set()
    assert until(lambda: delete.status) == 409
    assert list(ns.pods()) == [name]


@pytest.mark.parametrize("loss", [lose_reply, lose_request])
def test_a_lost_state_write_counts_a_retirement_once(ns, proxy, serve_via_proxy, loss):
    pool = serve_via_proxy().pool()
    for verb in ("create", "update"):
        proxy.on(verb, "configmaps", loss, times=1)
    until(lambda: pool.scale(3))
    retired, *rest = pool.settle(pending=3)
    assert until(lambda: pool.scale_down(retired))["target"] == 2
    assert pool.settle(pending=2) == rest
    assert '"target":2' in ns.get("configmaps", "podpool-state-pool")["data"]["state.json"]


def test_a_request_that_cannot_be_stored_gets_503_and_is_not_acted_on(proxy, serve_via_proxy):
    daemon = serve_via_proxy()
    proxy.on("create", "configmaps", refuse(500, {"message": "etcdserver: no space"}))
    reply = daemon.request("PUT", "/v1/pools/pool/scale", {"target": 2})
    assert reply.status == 503 and "etcdserver: no space" in reply.json["detail"]
    assert (daemon.pool().status()["target"], proxy.calls("create")) == (0, [])
    proxy.heal()
    until(lambda: daemon.pool().scale(2))
    daemon.pool().settle(pending=2)


REFUSALS = [
    (429, "Too many requests, please try again later.", "Throttled"),
    (429, "The apiserver is shutting down, please try again later.", "Throttled"),
    (403, forbidden("User u cannot create resource pods"), "Forbidden"),
    (403, forbidden("exceeded quota: team, requested: pods=1"), "QuotaExceeded"),
    (403, forbidden("failed quota: team: must specify limits.cpu"), "InvalidTemplate"),
    (403, forbidden("status unknown for quota: team"), "QuotaExceeded"),
    (403, forbidden("namespace n is being terminated"), "Forbidden"),
    (403, forbidden("violates PodSecurity restricted:latest"), "InvalidTemplate"),
    (403, forbidden("error looking up service account n/a"), "InvalidTemplate"),
    (404, {"reason": "NotFound", "message": "namespaces n not found"}, "Forbidden"),
    (409, {"reason": "Conflict", "message": "cannot be fulfilled on resourcequotas"}, "Throttled"),
    (500, {"message": "resource quota evaluation timed out"}, "ApiUnavailable"),
    (400, {"message": "admission webhook w denied the request"}, "InvalidTemplate"),
    (504, {"reason": "Timeout", "message": "request did not complete"}, "ApiUnavailable"),
    (502, "<html>Bad Gateway</html>", "ApiUnavailable"),
]


def test_each_refusal_is_explained_in_the_servers_words_and_passes(proxy, serve_via_proxy):
    pool = serve_via_proxy().pool()
    for target, (status, body, reason) in enumerate(REFUSALS, 1):
        proxy.on("create", "pods", refuse(status, body))
        pool.scale(target)
        assert (body if isinstance(body, str) else body["message"]) in pool.await_shortfall(reason)
        proxy.heal()
        pool.settle(pending=target)
    assert stored_creates(proxy) == len(REFUSALS)


@pytest.mark.parametrize(
    ("verb", "resource"),
    [
        ("get", "leases"),
        ("list", "pods"),
        ("watch", "pods"),
        ("create", "configmaps"),
        ("create", "pods"),
        ("delete", "pods"),
    ],
)
def test_retry_after_is_honoured(proxy, serve_via_proxy, verb, resource):
    proxy.on(verb, resource, refuse(429, "Too many requests", retry_after=2), times=1)
    pool = serve_via_proxy().pool()
    for target in (1, 0):
        until(lambda target=target: pool.scale(target))
        pool.settle(pending=target)
    refused, repeated = until(lambda: next(pairwise(proxy.calls(verb, resource)), None))
    assert repeated.time - refused.time >= 2


@pytest.mark.parametrize("election", [True, False])
def test_a_server_that_is_down_at_the_start_is_waited_for(ns, serve, tmp_path, election):
    with FaultProxy(ns.cluster) as down:
        arguments = ["--kubeconfig", ns.kubeconfig(tmp_path / "kubeconfig", server=down.url)]
        settings = {"leaderElection": election}
        daemon = serve(unscheduled_spec(), args=arguments, settings=settings, wait=False, min=2)
        until(lambda: "Connection refused" in daemon.get("/readyz").text)
        assert daemon.get("/healthz").status == 200
        assert daemon.request("PUT", "/v1/pools/pool/scale", {"target": 5}).status == 503
        down.start()
        daemon.wait_ready()
        daemon.pool().settle(pending=2)
        assert daemon.stop() == 0


def test_a_flood_of_stalled_creates_does_not_starve_the_lease(ns, proxy, serve_via_proxy):
    release = threading.Event()
    proxy.on("create", "pods", let_through, times=60)
    proxy.on("create", "pods", hold_until(release))
    daemon = serve_via_proxy()
    daemon.pool().scale(1000)
    until(lambda: len(proxy.calls("create")) == 60 + 32, what="the full window of creates")
    renewals = len(proxy.calls("update", "leases"))
    until(lambda: len(proxy.calls("update", "leases")) >= renewals + 2)
    assert (daemon.metric("podpool_leader"), len(proxy.calls("create"))) == (1, 92)
    daemon.pool().scale(0)
    release.set()
    until(lambda: daemon.pool().deleted() == 92)


@pytest.mark.sanitize
def test_sigterm_stops_a_daemon_whose_calls_hang(proxy, serve_via_proxy):
    release = threading.Event()
    proxy.on("create", "pods", lambda exchange: release.wait())
    daemon = serve_via_proxy(initial=2)
    until(lambda: len(proxy.calls("create")) == 2)
    assert daemon.stop() == 0
    release.set()


def relabelled(then=let_through):
    """As an admission webhook would."""

    def action(exchange):
        exchange.call.body["metadata"]["labels"] = {"app": "loop"}
        exchange.data = json.dumps(exchange.call.body).encode()
        exchange.headers.replace_header("Content-Length", str(len(exchange.data)))
        then(exchange)

    return action


@pytest.mark.parametrize("passed_before", [0, 5])
def test_a_pod_that_admission_takes_out_of_the_pool_is_deleted_and_explained(
    ns, proxy, serve_via_proxy, passed_before
):
    proxy.on("create", "pods", let_through, times=passed_before)
    proxy.on("create", "pods", relabelled())
    pool = serve_via_proxy(initial=20).pool()
    assert "webhook" in until(lambda: pool.shortfall().get("InvalidTemplate"))["message"]
    proxy.heal()
    workers = pool.settle(pending=20)
    until(lambda: sorted(ns.pods()) == workers)


def test_a_pool_whose_state_is_slow_to_load_delays_no_other_nor_the_list(
    ns, proxy, start_daemon, tmp_path
):
    release = threading.Event()

    def hold_the_slow_pool(exchange):
        (hold_until(release) if exchange.route.endswith("slow") else let_through)(exchange)

    proxy.on("get", "configmaps", hold_the_slow_pool)
    pool = {"max": 5, "initial": 1, "template": {"spec": unscheduled_spec()}}
    config = {"namespace": ns.name, "pools": {"quick": pool, "slow": pool}}
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=proxy.url)
    daemon = start_daemon(config, args=["--kubeconfig", kubeconfig])
    quick, slow = daemon.get("/v1/pools").ok["pools"]
    assert (quick["held"], slow["held"], slow["problem"]) == (False, True, "the pool is starting")
    daemon.pool("quick").settle(pending=1)
    release.set()
    daemon.pool("slow").settle(pending=1)
    assert not proxy.calls("create", "events")


def test_a_worker_that_its_kubelet_has_not_heard_of_has_an_empty_log(proxy, serve_via_proxy):
    daemon = serve_via_proxy(initial=1)
    [pod] = daemon.pool().settle(pending=1)
    unknown = {"reason": "NotFound", "message": "the server could not find the requested resource"}
    proxy.on("get", "pods", refuse(404, unknown))
    reply = daemon.get(f"/v1/pools/pool/workers/{pod}/logs")
    assert (reply.status, reply.text) == (200, "") and proxy.calls("get")
