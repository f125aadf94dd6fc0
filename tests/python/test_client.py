import datetime
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from podpool import Client, ConfigurationError, Refused, Unavailable
from support.daemon import free_port, write_atomically
from support.group import local_group, with_users
from support.local import local_config
from support.waiting import until

TOKEN = "a-token-that-is-long-enough"
POOLS = {
    "pool": {"max": 5, "worker": {"command": ["sleep", "600"]}},
    "blocks": {"mode": "blocks", "max": 5, "worker": {"namePrefix": "block-"}},
}


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return tmp_path / "token"


@pytest.fixture
def config(token_file):
    return {"backend": "local", "pools": POOLS, "auth": {"tokens": [{"file": str(token_file)}]}}


@pytest.fixture
def daemon(start_daemon, config):
    return start_daemon(config, token=TOKEN)


def test_scales_a_pool_with_settings_from_the_environment(daemon, monkeypatch):
    monkeypatch.setenv("PODPOOL_URL", daemon.address)
    monkeypatch.setenv("PODPOOL_POOL", "pool")
    monkeypatch.setenv("PODPOOL_TOKEN", TOKEN)
    with Client() as client:
        assert client.ready()
        assert client.scale_up(3)["target"] == 3
        first, second, third = daemon.pool().settle(3)
        assert [worker["name"] for worker in client.workers()] == [first, second, third]
        status = client.scale(busy={second}, ttl_seconds=600)
        assert (status["target"], status["busy"], status["ttlSeconds"]) == (3, 1, 600)
        reply = client.scale_down([first, "stranger"], target=0)
        assert (reply["removed"], reply["unknown"]) == ([first], ["stranger"])
        assert daemon.pool().settle(1) == [second]
        assert client.scale(busy=[], ttl_seconds=0)["ttlSeconds"] == 0
        daemon.pool().settle(0)
        assert sorted(pool["name"] for pool in client.pools()) == ["blocks", "pool"]
        assert 'podpool_target_workers{pool="pool"} 0' in client.metrics()
        assert TOKEN not in repr(client)


def test_ids_stay_text(daemon):
    client = Client(daemon.url, "blocks", token=TOKEN)
    id = "../a/b?c=%2F#d"
    assert client.submit_block(id, "sleep 600")["id"] == id
    assert client.cancel_block(id)["state"] == "cancelled"
    assert client.blocks() == [client.block(id)]


def test_a_refusal_carries_the_daemons_detail_and_is_not_repeated(daemon, proxy_for):
    proxy = proxy_for(daemon)
    with pytest.raises(Refused) as error:
        Client(proxy.url, "typo").status()
    assert (error.value.status, error.value.detail) == (404, "there is no pool 'typo'")
    assert len(proxy.requests) == 1


def test_a_rotated_token_file_is_picked_up(daemon, tmp_path):
    mine = tmp_path / "mine"
    mine.write_text("an-old-token")
    client = Client(daemon.url, "pool", token_file=mine)
    with pytest.raises(Refused, match="HTTP 401"):
        client.status()
    write_atomically(mine, TOKEN + "\n")
    assert client.status()["name"] == "pool"


def test_repeats_after_503_and_lost_replies(daemon, proxy_for):
    proxy = proxy_for(daemon)
    proxy.fail("/scale", 503, "lose reply", 502, "lose reply")
    assert Client(proxy.url, "pool").scale(2)["target"] == 2
    assert len(proxy.requests) == 5

    proxy.fault = lambda *_: 503
    with pytest.raises(Unavailable, match="injected fault"):
        Client(proxy.url, "pool", retry_for=0.2).status()
    assert not Client(proxy.url).ready()


def test_a_replacing_submit_is_sent_once_even_if_its_reply_is_lost(daemon, proxy_for):
    proxy = proxy_for(daemon)
    client = Client(proxy.url)
    client.pools()  # Leaves a connection open.
    proxy.fail("/key", "lose reply")
    with pytest.raises(Unavailable):
        client.submit_job("plan", "key", replace=True)
    assert len(proxy.bodies("/key")) == 1


def test_waits_for_a_daemon_that_restarts(daemon):
    patient = Client(daemon.url, "pool", token=TOKEN, retry_for=60)
    hasty = Client(daemon.url, "pool", token=TOKEN, retry_for=0)
    patient.scale(2)
    hasty.status()
    daemon.kill()
    with ThreadPoolExecutor() as threads:
        answer = threads.submit(patient.status)
        until(answer.running)
        daemon.start()
        assert answer.result()["target"] == 2
    assert hasty.status()["target"] == 2, "a stale connection is no failure"


def test_threads_get_their_own_answers(daemon):
    client = Client(daemon.url, "pool", token=TOKEN)
    with ThreadPoolExecutor(8) as threads:
        replies = threads.map(lambda n: client.scale_down([f"w{n}"])["unknown"], range(100))
        assert list(replies) == [[f"w{n}"] for n in range(100)]


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = Client(f"127.0.0.1:{server.getsockname()[1]}", timeout=0.1, retry_for=0)
        with pytest.raises(Unavailable, match="timed out"):
            client.pools()


def test_another_kind_of_server_is_called_out():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer():
            with server.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>")

        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(Unavailable, match="not as podpool does"):
            Client(f"127.0.0.1:{server.getsockname()[1]}").pools()


def test_tls_is_verified(start_daemon, config, tmp_path, monkeypatch):
    cert, key = str(tmp_path / "tls.crt"), str(tmp_path / "tls.key")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    daemon = start_daemon(config | {"tls": {"certFile": cert, "keyFile": key}}, wait=False)
    with pytest.raises(ConfigurationError, match="is not trusted"):
        Client(daemon.url, token=TOKEN).pools()
    monkeypatch.setenv("PODPOOL_CA_FILE", cert)
    assert len(Client(daemon.url, token=TOKEN).pools()) == 2
    with pytest.raises(ConfigurationError, match="is not trusted"):
        Client(daemon.url.replace("127.0.0.1", "localhost"), token=TOKEN).pools()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "ftp://127.0.0.1"}, "url"),
        ({"url": "http://127.0.0.1:port"}, "url"),
        ({"url": "http://user:secret@127.0.0.1"}, "url"),
        ({"token": "secret\r\nX-Other: 1"}, "token"),
        ({"token_file": "/missing"}, "token_file.*cannot read /missing"),
        ({"url": "https://127.0.0.1", "ca_file": __file__}, "ca_file"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_shown(settings, message):
    with pytest.raises(ConfigurationError, match=f"^{message}") as error:
        Client(**settings)
    assert "secret" not in str(error.value)


def test_wrong_arguments_fail_before_any_request():
    url = f"127.0.0.1:{free_port()}"
    with pytest.raises(ConfigurationError, match="PODPOOL_POOL"):
        Client(url).status()
    with pytest.raises(ConfigurationError, match="not one string"):
        Client(url, "pool").scale_down("worker-1")
    with pytest.raises(ConfigurationError, match="cannot be a name"):
        Client(url, "pool").block("")


def test_a_named_client_holds_the_pool_and_numbers_its_calls(start_daemon, proxy_for):
    proxy = proxy_for(start_daemon(local_config()))
    first, second = (Client(proxy.url, "pool", caller=name) for name in ("first", "second"))
    first.scale(2)
    assert first.scale_up(3)["holder"]["caller"] == "first"
    with pytest.raises(Refused, match="held by first"):
        second.scale_down([], target=0)
    replayed = proxy.podpool.request("PUT", "/v1/pools/pool/scale", proxy.bodies("/scale")[0]).ok
    assert (replayed["superseded"], replayed["target"]) == (True, 3)
    assert first.scale(release=True)["holder"] is None
    assert second.scale(1)["target"] == 1


def test_a_connection_that_gave_503_is_not_used_again(start_daemon, proxy_for):
    proxy = proxy_for(start_daemon(local_config()))
    proxy.fail("/scale", 503, 503)
    Client(proxy.url, "pool").scale(1)
    assert len(proxy.connections) == 3


def test_calling_too_often_is_waited_out_but_a_full_quota_is_not(daemon, proxy_for):
    proxy = proxy_for(daemon)
    proxy.fail("/pool", 429, 429)
    client = Client(proxy.url, "pool")
    assert client.status()["name"] == "pool"
    proxy.fail("/blocks/a", 429)
    with pytest.raises(Refused, match="HTTP 429"):
        Client(proxy.url, "blocks").submit_block("a", "true")


def test_a_key_outlasts_its_pool_to_say_why_it_ended(start_daemon, tmp_path):
    daemon = start_daemon(with_users(local_group(expireAfter="2s"), tmp_path, "ann"))
    Client(daemon.url, "mine", token="ann").create_pool("work", key=TOKEN)
    assert Client(daemon.url, "mine", token=TOKEN).scale(working=True)["owner"] == "ann"
    onlooker = Client(daemon.url, "mine", token=TOKEN, passive=True)
    with pytest.raises(Refused) as error:
        until(lambda: not onlooker.status())
    assert (error.value.status, error.value.ended["reason"]) == (404, "Expired")


def test_usage_is_asked_for_by_day(daemon, proxy_for):
    proxy = proxy_for(daemon)
    assert Client(proxy.url).usage(datetime.datetime(2020, 1, 2, 3), "2020-01-31") == []
    assert proxy.requests[0][1] == "/v1/usage?since=2020-01-02&until=2020-01-31"
