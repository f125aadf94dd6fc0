"""Pools that users make, on the local backend."""

import json
import re

import pytest
from support.daemon import ROOT, podpool
from support.group import local_group, make, pool_names, with_users
from support.local import is_alive, local_pool, output_of, pid_of
from support.waiting import until

PARAMETERS = {"word": {"default": "hello"}, "size": {"type": "integer", "default": 1, "max": 4}}


@pytest.fixture
def serve(start_daemon, tmp_path):
    def start(config):
        return start_daemon(with_users(config, tmp_path, "ann", "bob"), token="admin")

    return start


def test_a_pool_is_kept_through_a_kill_and_then_deleted_without_a_trace(serve):
    script = 'echo $$$$; cat "$PODPOOL_SECRETS/key"; echo " $WORD"; exec sleep 600'
    worker = {"env": {"WORD": "{{word}}"}}
    daemon = serve(local_group(script=script, worker=worker, parameters=PARAMETERS))
    order = {"secrets": {"key": "sesame"}, "word": "$(POD_NAME); `id`"}
    made = make(daemon, "mine", "ann", **order)
    assert (made.status, made.json["profile"], made.json["owner"]) == (201, "work", "ann")
    pool = daemon.pool("mine")
    pool.scale(1)
    daemon.kill()
    daemon.start()

    assert make(daemon, "mine", "ann", **order).status == 200
    assert make(daemon, "mine", "ann", **order | {"secrets": {"key": "other"}}).status == 409
    [name] = pool.settle(1)
    assert output_of(daemon, name, 2)[1] == "sesame $(POD_NAME); `id`"
    assert "sesame" not in (daemon.state_dir / "mine.json").read_text() + json.dumps(pool.status())

    pool.scale(busy=[name])
    assert daemon.cli("delete", "mine").stdout == "Pool mine is deleted.\n"
    assert not is_alive(pid_of(daemon, name))
    assert {path.name for path in daemon.state_dir.iterdir()} <= {"records"}
    assert make(daemon, "mine", "bob").status == 201


def test_a_pool_expires_with_no_call_from_its_owner_however_much_it_is_watched(serve):
    daemon = serve(local_group(expireAfter="2s", min=1))
    assert make(daemon, "mine", "ann").status == 201
    [name] = daemon.pool("mine").settle(1)
    until(lambda: daemon.get("/v1/pools/mine").status == 404)
    assert not is_alive(pid_of(daemon, name))


def test_no_route_lets_a_user_reach_what_is_anothers(serve):
    daemon = serve(local_group() | {"pools": {"fixed": local_pool()}})
    for name, user in (("of-ann", "ann"), ("of-bob", "bob"), ("of-admin", "admin")):
        assert make(daemon, name, user).status == 201
    table = re.findall(
        r'{"([A-Z]+)", "(/\S*)",\s+Access::(\w+)', (ROOT / "lib/api/routes.cpp").read_text()
    )
    assert len(table) > 25
    before = daemon.get("/v1/pools").ok["pools"]
    for method, path, access in table:
        for pool in ("of-ann", "of-admin", "fixed"):
            target = re.sub(r"{\w+}", "x", path.replace("{pool}", pool))
            body = {"profile": "work"} if method in ("PUT", "POST") else None
            reply = daemon.request(method, target, body, token="bob")
            if "{" not in path and access != "everything":
                assert reply.status == 200 and not re.search("of-ann|of-admin", reply.text), target
            elif access == "pool":
                assert (reply.status, reply.json["detail"]) == (404, f"there is no pool '{pool}'")
            else:
                assert reply.status == (409 if access == "new_pool" else 403), (method, target)
    assert daemon.get("/v1/pools").ok["pools"] == before
    assert pool_names(daemon, "bob") == ["of-bob"]
    assert make(daemon, "new", "reader").status == 403
    assert daemon.request("DELETE", "/v1/pools/fixed").status == 409


def test_metrics_go_by_profile_and_outlast_a_pool(serve):
    daemon = serve(local_group(min=1) | {"budget": {"pods": 9}})
    series = daemon.get("/metrics").text.count('profile="work"')
    for user in ("ann", "bob"):
        make(daemon, f"of-{user}", user)
        daemon.pool(f"of-{user}").settle(1)
    text = daemon.get("/metrics").text
    assert not re.search(r"\bann\b|\bbob\b", text)
    assert text.count('profile="work"') == series
    assert daemon.metric("podpool_workers", profile="work", state="running") == 2
    assert daemon.metric("podpool_budget_used", resource="pods") == 2
    daemon.cli("delete", "of-ann")
    assert daemon.metric("podpool_pools", profile="work") == 1
    assert daemon.metric("podpool_workers_created_total", profile="work") == 2


def test_the_command_line(serve):
    daemon = serve(local_group(parameters=PARAMETERS, users=["ann"]))

    def as_user(user, *arguments):
        return podpool(*arguments, env={"PODPOOL_URL": daemon.url, "PODPOOL_TOKEN": user})

    assert re.search(r"size +1 +a whole number, at most 4", as_user("ann", "profiles").stdout)
    assert as_user("bob", "profiles").stdout == "No profiles.\n"
    assert as_user("bob", "create", "mine", "--profile", "work").returncode == 2
    wrong = as_user("ann", "create", "mine", "--profile", "work", "--set", "size=5")
    assert wrong.returncode == 2
    assert "parameters.size: must be a whole number, at most 4" in wrong.stderr
    settings = "--set", "word=[a,b=c]", "--set", "size=2"
    assert as_user("ann", "create", *settings, "mine", "--profile", "work").returncode == 0
    assert make(daemon, "mine", "ann", word="[a,b=c]", size=2).status == 200
    assert re.search(r"mine .* work +ann", daemon.cli("status").stdout)
    assert as_user("bob", "delete", "mine").returncode == 1


def test_two_users_settle_at_equal_shares_and_both_read_why(serve):
    daemon = serve(local_group() | {"budget": {"pods": 8}})
    anns = [daemon.pool(name) for name in ("a1", "a2", "a3")]
    for pool, size in zip(anns, (3, 3, 2), strict=True):
        make(daemon, pool.name, "ann")
        pool.scale(size)
        pool.scale(busy=pool.settle(size) if pool.name != "a1" else [])
    make(daemon, "b", "bob")
    bobs = daemon.pool("b")
    bobs.scale(10)

    bobs.settle(1)  # From the pool whose workers are idle.
    until(lambda: sum(len(pool.status()["leaving"]) for pool in anns) == 3)
    assert {each["reason"] for pool in anns for each in pool.status()["leaving"]} == {"Budget"}
    assert sum(len(pool.workers("running")) for pool in anns) == 7
    for pool in anns:
        pool.scale(busy=[])
    bobs.settle(4)
    assert sum(pool.status()["workers"]["running"] for pool in anns) == 4
    assert "fair share of the budget of 8 pods is 4 pods" in bobs.await_shortfall("Budget", 6)
    assert "fair share" in anns[1].await_shortfall("Budget")


def test_a_users_error_names_no_file_of_the_daemons(start_daemon, tmp_path):
    config = local_group(parameters={"team": {}}, worker={"labels": {"team": "{{team}}"}})
    daemon = start_daemon(with_users(config, tmp_path, "ann"), token="admin")
    refusal = make(daemon, "a", "ann", team="no label")
    assert refusal.status == 400
    assert "valid pool: profiles.work.worker.labels.team: " in refusal.json["detail"]
