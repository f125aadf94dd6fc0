"""Tokens, TLS, and the checks that keep web pages out."""

import ssl

import pytest
from support.certificates import make_certificate
from support.daemon import podpool, write_atomically
from support.http import request
from support.local import local_config, local_pool
from support.waiting import until


@pytest.fixture
def guarded(start_daemon, tmp_path):
    """Pools `pool` and `other`. Each token's text is its file's name."""
    grants = {"admin": {}, "scoped": {"pools": ["pool"]}, "reader": {"readOnly": True}}
    for name in grants:
        (tmp_path / name).write_text(name + "\n")
    tokens = [{"file": name} | grant for name, grant in grants.items()]
    config = local_config(settings={"auth": {"tokens": tokens}})
    config["pools"]["other"] = local_pool()
    return start_daemon(config, folder=tmp_path)


def scale_status(daemon, pool="pool", **options):
    return daemon.request("PUT", f"/v1/pools/{pool}/scale", {"target": 1}, **options).status


def test_only_probes_and_metrics_need_no_token(guarded):
    assert [guarded.get(path).status for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
    for header in ("", "Bearer", "Bearer admi", "Bearer admin2", "Basic admin", "admin"):
        assert scale_status(guarded, headers={"Authorization": header}) == 401, header
    refusal = guarded.get("/v1/pools/no-such-pool")
    assert (refusal.status, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert guarded.get("/v1/pools/pool", token="admin").ok["target"] == 0
    assert scale_status(guarded, headers={"Authorization": "bearer admin"}) == 200


def test_a_token_limited_to_a_pool_reaches_nothing_else(guarded):
    assert scale_status(guarded, token="scoped") == 200
    assert scale_status(guarded, "other", token="scoped") == 403
    for path in ("other", "other/workers", "no-such-pool", "pool%2F..%2Fother"):
        assert guarded.get(f"/v1/pools/{path}", token="scoped").status == 403
    assert [p["name"] for p in guarded.get("/v1/pools", token="scoped").ok["pools"]] == ["pool"]


def test_a_read_only_token_only_reads(guarded):
    assert scale_status(guarded, token="reader") == 403
    assert [p["target"] for p in guarded.get("/v1/pools", token="reader").ok["pools"]] == [0, 0]


def test_tokens_follow_their_files_even_under_a_broken_configuration(guarded):
    assert not guarded.reload("pools: [")
    write_atomically(guarded.folder / "admin", "rotated")
    (guarded.folder / "scoped").unlink()
    until(lambda: scale_status(guarded, token="rotated") == 200)
    until(lambda: scale_status(guarded, token="scoped") == 401)
    assert scale_status(guarded, token="admin") == scale_status(guarded) == 401


def test_tls_takes_up_a_new_certificate_only_with_its_key(start_daemon, tmp_path):
    certificate, key = make_certificate(tmp_path, "tls")
    new_certificate, new_key = make_certificate(tmp_path, "new")
    old_trust = ssl.create_default_context(cafile=certificate)
    new_trust = ssl.create_default_context(cafile=new_certificate)
    config = local_config(settings={"tls": {"certFile": "tls.crt", "keyFile": "tls.key"}})
    daemon = start_daemon(config, folder=tmp_path, tls=old_trust)
    assert podpool("status", "--server", daemon.url, "--ca-file", certificate).returncode == 0
    untrusted = podpool("status", "--server", daemon.url, "--ca-file", new_certificate)
    assert untrusted.returncode == 1 and "not trusted" in untrusted.stderr
    with pytest.raises(ConnectionError):
        request("GET", f"http://{daemon.address}/healthz")

    new_certificate.replace(certificate)
    until(lambda: "keeping the old certificate" in daemon.log())
    assert daemon.get("/healthz").status == 200

    new_key.replace(key)
    until(lambda: "configuration reloaded" in daemon.log())
    assert request("GET", daemon.url + "/healthz", tls=new_trust).status == 200


def test_without_tokens_a_web_page_cannot_drive_the_daemon(start_daemon):
    daemon = start_daemon(local_config(settings={"auth": {"allowedHosts": ["Pools.example"]}}))
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
    ):
        assert scale_status(daemon, headers=headers) == 403, headers
    assert daemon.pool().status()["target"] == 0
    for headers in (
        {"Origin": daemon.url},
        {"Host": "localhost:8780"},
        {"Host": "[::1]:8780"},
        {"Host": "pools.example"},
    ):
        assert scale_status(daemon, headers=headers) == 200, headers
