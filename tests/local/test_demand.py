"""Pools that follow a figure, from sources that fail in every way."""

import json
import ssl

import pytest
from support.certificates import make_certificate
from support.daemon import free_port, podpool
from support.group import with_users
from support.local import local_config, local_pool
from support.source import Source
from support.waiting import until


@pytest.fixture
def source():
    with Source() as server:
        yield server


def await_reason(pool, reason, words=""):
    def told():
        status = pool.status()
        assert status["demand"]["reason"] == reason and words in status["problem"], status
        return status

    return until(told)


def test_the_pool_follows_the_figure_and_shows_it(source, start_daemon):
    source.answers["/q"] = {"items": "9"}
    daemon = start_daemon(
        local_config(demand=source.demand("/q", pointer="/items") | {"perWorker": 4})
    )
    pool = daemon.pool()
    pool.settle(3)
    demand = pool.status()["demand"]
    assert (demand["figure"], demand["target"], demand["reason"]) == (9, 3, None)
    assert daemon.metric("podpool_demand_items", pool="pool") == 9
    assert "demand was 9 items" in daemon.cli("status").stdout
    assert (
        "9 items, which take 3 workers" in podpool("check", "--config", daemon.config_file).stdout
    )

    refused = daemon.cli("scale", "pool", "0")
    assert refused.returncode != 0 and "podpool goal pool" in refused.stderr
    assert daemon.cli("goal", "pool", "0", "2").returncode == 0
    pool.settle(2)
    source.answers["/q"] = {"items": 0}
    pool.settle(0)

    assert daemon.reload(local_config())
    assert "demand" not in pool.scale(1)


def hang(exchange):
    exchange.server.closed.wait()


def trickle(exchange):
    exchange.reply(200, **{"Content-Length": 10**6})
    while not exchange.server.closed.wait(0.1):
        exchange.wfile.write(b" ")


def flood(exchange):
    exchange.send_response_only(200)
    exchange.end_headers()
    exchange.close_connection = True
    while True:
        exchange.wfile.write(b"0" * 65536)


def cut_short(exchange):
    exchange.reply(200, "1", **{"Content-Length": 3})
    exchange.close_connection = True


FAULTS = [
    (hang, "TimedOut", "no answer came in 2s"),
    (flood, "TooLarge", "over 1 MiB"),
    (trickle, "TimedOut", "no answer came in 2s"),
    (cut_short, "Unreachable", "the connection was closed"),
    (lambda e: e.reply(500, "0"), "BadStatus", "it answered 500"),
    (lambda e: e.reply(302, "0", Location="/elsewhere"), "BadStatus", "no redirect is followed"),
    (lambda e: e.reply(401, e.headers["Authorization"]), "Credentials", "it answered 401"),
    (lambda e: e.reply(200, "<html>"), "NoNumber", "not JSON"),
    (-1, "NoNumber", "is -1"),
    (2**64 - 1, "NoNumber", "counts nothing"),
    (None, "NoNumber", "is missing"),
]


def test_no_fault_changes_the_pool_or_holds_up_another(source, start_daemon, tmp_path):
    (tmp_path / "token").write_text("\ufeffhush-token\r\n")
    path = "/q?key=hush-key"
    source.answers |= {path: 2, "/other": 0}
    config = local_config(demand=source.demand(path, tokenFile=str(tmp_path / "token")))
    config["pools"]["pool"]["demand"]["timeout"] = "2s"
    config["pools"]["other"] = local_pool(demand=source.demand("/other"))
    daemon = start_daemon(config, args=["--log-level=debug"])
    pool = daemon.pool()
    workers = pool.settle(2)
    for number, (answer, reason, words) in enumerate(FAULTS):
        source.answers |= {path: answer, "/other": number % 3}
        status = await_reason(pool, reason, words)
        assert (status["target"], status["demand"]["figure"]) == (2, 2)
        assert "hush" not in str(status)
        until(lambda r=reason: daemon.metric("podpool_demand_unknown_pools", reason=r) == 1)
        daemon.pool("other").settle(number % 3)
    checked = podpool("check", "--config", daemon.config_file)
    assert checked.returncode == 1 and "is missing" in checked.stdout
    assert pool.settle(2) == workers
    assert {asked for asked, _ in source.requests} == {path, "/other"}
    assert "DemandUnknown" in daemon.log() and "hush" not in daemon.log() + checked.stdout

    source.answers[path] = 1
    pool.settle(1)
    assert pool.status()["problem"] is None


def test_the_target_outlasts_a_kill_while_the_source_is_down(source, start_daemon):
    source.answers["/q"] = 3
    daemon = start_daemon(local_config(demand=source.demand("/q")))
    daemon.pool().settle(3)
    daemon.kill()
    daemon.write_config(local_config(demand={"http": {"url": f"http://localhost:{free_port()}"}}))
    daemon.start()
    assert await_reason(daemon.pool(), "Unreachable", "refused")["demand"]["figure"] is None
    daemon.pool().settle(3)


def test_tls_and_a_token_that_is_rotated(start_daemon, tmp_path):
    certificate, key = make_certificate(tmp_path, "source")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    token = tmp_path / "token"
    token.write_text("old")
    with Source(context) as source:
        source.answers["/q"] = lambda e: e.reply(
            200 if e.headers["Authorization"] == "Bearer new" else 403, "1"
        )
        config = local_config(demand=source.demand("/q", tokenFile=str(token)))
        daemon = start_daemon(config)
        await_reason(daemon.pool(), "Unreachable", "certificate is not trusted")
        assert source.requests == []
        config["pools"]["pool"]["demand"]["http"]["caFile"] = str(certificate)
        assert daemon.reload(config)
        await_reason(daemon.pool(), "Credentials", "403")
        token.unlink()
        await_reason(daemon.pool(), "Credentials", str(token))
        token.write_text("new")
        daemon.pool().settle(1)


@pytest.mark.parametrize("text", [b"", b"two\nlines", "wide".encode("utf-16"), None])
def test_a_bad_password_file_is_named_and_stops_no_other_pool(text, source, start_daemon, tmp_path):
    file = tmp_path / "password"
    if text is not None:
        file.write_bytes(text)
    daemon = start_daemon(
        local_config(demand=source.demand("/", username="u", passwordFile=str(file)))
    )
    await_reason(daemon.pool(), "Credentials", str(file))
    assert str(file) in podpool("check", "--config", daemon.config_file).stdout
    assert source.requests == []


def test_each_pool_of_a_profile_follows_its_owners_queue(source, start_daemon, tmp_path):
    source.answers |= {"/ann/a%2Fb": 2, "/bob/a%2Fb": 50}
    profile = local_pool(demand=source.demand("/{{owner}}/{{queue}}"))
    profile["parameters"] = {"queue": {"default": "a/b", "pattern": ".*"}}
    config = {"backend": "local", "profiles": {"work": profile}, "budget": {"pods": 5}}
    daemon = start_daemon(with_users(config, tmp_path, "ann", "bob"), token="admin")
    for user in "ann", "bob":
        assert daemon.request("PUT", f"/v1/pools/{user}", {"profile": "work"}, token=user).ok
    daemon.pool("ann").settle(2)
    daemon.pool("bob").settle(3)
    assert daemon.metric("podpool_demand_items", profile="work") == 52


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"demand": {"perWorker": 2}}, "demand: needs one source"),
        ({"demand": {"http": {"url": "broker:1"}}}, "http.url: must be a URL"),
        ({"demand": {"http": {"url": "http://u:hush@b/"}}}, "give `username` and `passwordFile`"),
        ({"demand": {"http": {"url": "http://b", "pointer": "n"}}}, "must be a JSON pointer"),
        ({"demand": {"prometheus": {"url": "http://b/api/v1/query"}}}, "must end before"),
        ({"busyProbe": None}, "busyProbe: has no value"),
        ({"busyProbe": {"exec": ["test", "-e", "$(HOME)/busy"]}}, "only $(POD_NAME) and"),
        ({"scheduler": {"kind": "celery", "app": ""}}, "app: must not be empty"),
        ({"demand": {"http": {"url": "http://b"}, "perWorker": 0}}, "perWorker: must be a number"),
        ({"demand": {"http": {"url": "http://b"}, "every": "0s"}}, "every: must be at least"),
        ({"demand": {"prometheus": {"url": "http://b"}}}, "query: is required"),
        ({"demand": {}, "scheduler": {"kind": "dask"}}, "sizes the pool itself"),
        ({"busyProbe": {"exec": "test -e /busy"}}, "exec: must be a command as a list"),
        ({"busyProbe": {"httpGet": {"path": "/"}}}, "port: is required"),
        ({"busyProbe": {"exec": ["true"]}, "mode": "blocks"}, "busyProbe: a blocks pool"),
        ({"scheduler": {"kind": "celery"}}, "scheduler.app: is required"),
    ],
)
def test_a_mistake_is_named(keys, words, tmp_path):
    (tmp_path / "config").write_text(json.dumps(local_config(**keys)))
    result = podpool("check", "--offline", "--config", tmp_path / "config")
    assert result.returncode == 2 and words in result.stderr and "hush" not in result.stderr
