"""What one user cannot do to the others."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.fault_proxy import hold_until
from support.group import make, pool_names
from support.kube import unscheduled_spec
from support.waiting import until

WORK = {"max": 9, "template": {"spec": unscheduled_spec()}}


def test_a_user_who_keeps_writing_a_large_state_waits_and_is_then_refused(serve_group):
    daemon = serve_group({"profiles": {"work": WORK | {"mode": "blocks", "max": 0}}})
    make(daemon, "a", "ann")
    make(daemon, "b", "bob")

    def put(pool, user, id, command="true"):
        path = f"/v1/pools/{pool}/blocks/{id}"
        return daemon.request("PUT", path, {"command": command}, token=user)

    start = time.monotonic()
    for number in range(8):
        assert put("a", "ann", f"large-{number}", "#" * 64_000).ok
    for number in range(12):
        assert put("a", "ann", number).ok
    # That wrote over 8 MiB, of which 4 may go at once, and the last write is yet to be waited for.
    assert time.monotonic() - start > 3

    body = {"command": "true", "unknown": "#" * 1_000_000}
    refused, enough = [], threading.Event()

    def flood():
        while not enough.is_set():
            reply = daemon.request("PUT", "/v1/pools/a/blocks/x", body, token="ann")
            if reply.status == 429:
                refused.append(reply)

    with ThreadPoolExecutor(48) as threads:
        floods = [threads.submit(flood) for _ in range(48)]
        try:
            until(lambda: refused)
            assert put("b", "bob", "1").ok
        finally:
            enough.set()
    for each in floods:
        each.result()
    assert all(int(reply.headers["Retry-After"]) >= 1 for reply in refused)


def test_one_users_log_reads_hold_up_nobody_elses(serve_group, proxy):
    daemon = serve_group({"profiles": {"work": WORK}}, server=proxy.url)
    paths = {}
    for user in ("ann", "bob"):
        make(daemon, user, user)
        daemon.pool(user).scale(1)
        (pod,) = daemon.pool(user).settle(pending=1)
        paths[user] = f"/v1/pools/{user}/workers/{pod}/logs"

    answered = threading.Event()
    hold = hold_until(answered)
    proxy.on("get", "pods", lambda e: hold(e) if "/ann-" in e.path else e.relay())
    with ThreadPoolExecutor(80) as threads:
        for _ in range(80):
            threads.submit(daemon.get, paths["ann"], token="ann")
        try:
            until(lambda: len(proxy.calls("get")) >= 4)
            assert daemon.get(paths["bob"], token="bob").status == 200
            assert len(proxy.calls("get")) == 5
        finally:
            answered.set()


def test_retries_against_a_quota_on_config_maps_cause_no_list(ns, serve_group, proxy):
    hard = {"configmaps": "0"}
    ns.create("resourcequotas", {"metadata": {"name": "team"}, "spec": {"hard": hard}})
    until(lambda: ns.get("resourcequotas", "team")["status"].get("used"))
    daemon = serve_group({"profiles": {"work": WORK}}, server=proxy.url)
    for attempt in range(30):
        assert "exceeded quota" in make(daemon, f"a{attempt % 12}", "ann").json["detail"]
    assert len(proxy.calls("list")) == 1


def test_a_pool_whose_secret_is_refused_leaves_nothing(ns, serve_group):
    def without_secrets(rules):
        return [rule for rule in rules if rule["resources"] != ["secrets"]]

    config = {"profiles": {"work": WORK}, "budget": {"perUser": {"pools": 1}}}
    daemon = serve_group(config, rules=without_secrets)
    for name in ("a", "a", "b"):
        assert "secrets is forbidden" in make(daemon, name, "ann", secrets={"k": "v"}).text
    assert pool_names(daemon) == []
    assert ns.list("configmaps", "podpool/state-of") == {}
    assert make(daemon, "c", "ann").status == 201
