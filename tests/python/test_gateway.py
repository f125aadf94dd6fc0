"""The gateway's protocol, spoken as Dask Gateway's client speaks it, and podpool's own client."""

import asyncio
import base64
import os
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import dask
import pytest
from distributed.comm import connect
from podpool.dask import PodPoolCluster, list_clusters
from podpool.dask.privacy import security_from
from support.certificates import make_certificate
from support.daemon import podpool
from support.gateway import Gateway
from support.group import pool_names
from support.hosted import end_of, hosted_pool
from support.http import request
from support.waiting import until

pytestmark = pytest.mark.sanitize

REPORT = {"name", "status", "options", "dashboard_route", "start_time", "stop_time"}
REPORT |= {"tls_cert", "tls_key"}
PARAMETERS = {
    "cores": {"type": "integer", "default": 1, "min": 1, "max": 4, "description": "<Cores>"},
    "size": {"choices": ["small", "large"], "default": "small"},
    "environment": {"type": "env"},
}
USES_THEM = {"env": {"CORES": "{{cores}}", "SIZE": "{{size}}"}}


def open_to(gateway, report, name=None):
    """A connection to the scheduler, which speaks first."""
    security = security_from(report["tls_cert"], report["tls_key"])
    context = security.get_connection_args("client")["ssl_context"]
    plain = socket.create_connection((gateway.host, gateway.port), 30)
    with plain:
        opened = context.wrap_socket(plain, server_hostname=name or f"daskgateway-{report['name']}")
    assert opened.recv(1)
    return opened


def test_a_clusters_life_as_the_old_client_sees_it(site):
    daemon = site.serve(parameters=PARAMETERS, worker=USES_THEM)
    gateway = site.gateway()
    assert gateway.get("/services/dask-gateway/api/version").ok["backend"] == "podpool"
    anonymous = gateway.get("/api/v1/options")
    assert anonymous.status == 401 and "Basic" not in anonymous.headers["WWW-Authenticate"]
    basic = {"Authorization": "Basic " + base64.b64encode(b"anyone:ann").decode()}
    fields = gateway.get("/api/v1/options", headers=basic).ok["cluster_options"]
    assert {each["field"]: (each["label"], each["default"], each["spec"]) for each in fields} == {
        "cores": ("&lt;Cores>", 1, {"type": "int", "min": 1, "max": 4}),
        "size": ("size", "small", {"type": "select", "options": ["small", "large"]}),
        "environment": ("environment", {}, {"type": "mapping"}),
    }

    report = gateway.new_cluster(cores=2, environment={"CLOUD_KEY": "hush-hush", "THREADS": 1})
    name, path = report["name"], f"/clusters/{report['name']}"
    assert set(report) == REPORT and report["options"]["cores"] == 2
    assert gateway.api("GET", "/clusters/?status=running").ok == {name: report}
    assert gateway.api("GET", "/clusters/", user="bob").ok == {}
    assert gateway.api("GET", path, user="bob").status == 404
    assert gateway.api("DELETE", path, user="bob").status == 204 and pool_names(daemon) == [name]
    open_to(gateway, report).close()

    assert gateway.api("POST", f"{path}/scale", {"count": 1}).ok == {"ok": True, "msg": None}
    daemon.pool(name).settle(1)
    assert gateway.api("POST", f"{path}/adapt", {"active": False}).ok["ok"]
    assert daemon.pool(name).status()["goal"] == {"minimum": 1, "maximum": 1}
    capped = gateway.api("POST", f"{path}/adapt", {"minimum": None, "maximum": 9}).ok
    assert not capped["ok"] and "this cluster may have 3" in capped["msg"]
    daemon.pool(name).settle(0)

    assert gateway.api("DELETE", path).status == 204
    until(lambda: gateway.api("GET", path).ok["status"] == "STOPPED")
    assert "hush-hush" not in gateway.log() and report["dashboard_route"] not in gateway.log()


def test_every_refusal_names_its_cause(site):
    site.serve({"pods": 2, "perUser": {"pools": 1}}, parameters=PARAMETERS, worker=USES_THEM)
    gateway, impatient = site.gateway(), site.gateway("--start-timeout=1s")

    def refusal(*call, at=gateway, **options):
        reply = at.api(*call, **options)
        assert reply.status in (404, 409, 422, 500), "the client shows no other's words"
        return reply.json["error"]

    for options, words in ({"cores": 9}, "cores"), ({"gpus": 1}, "size"), ([], "mapping"):
        assert words in refusal("POST", "/clusters/", {"cluster_options": options})
    assert "token is not valid" in refusal("GET", "/clusters/", user="nobody")
    name = gateway.new_cluster()["name"]
    assert name in refusal("POST", "/clusters/", {})
    assert "count" in refusal("POST", f"/clusters/{name}/scale", {"count": "many"})
    assert "Budget" in gateway.api("POST", f"/clusters/{name}/scale", {"count": 3}).ok["msg"]

    waiting = gateway.api("POST", "/clusters/", {}, "bob").ok["name"]
    why = refusal("GET", f"/clusters/{waiting}?wait", user="bob", at=impatient)
    assert "no room for one more" in why

    os.kill(site.client(f"podpool://{name}").run_on_scheduler(os.getpid), signal.SIGKILL)
    until(lambda: gateway.api("GET", f"/clusters/{name}").ok["status"] == "FAILED")
    assert "exit code 137" in refusal("POST", f"/clusters/{name}/scale", {"count": 1})
    assert gateway.metric("podpool_gateway_refusals_total", reason="bad_token") == 1
    assert gateway.log().count("refused") >= gateway.metric("podpool_gateway_refusals_total") == 7


def test_a_scheduler_that_ends_during_a_report_is_no_refusal(site, proxy_for, request):
    proxy = proxy_for(site.serve())
    name = site.gateway().new_cluster()["name"]
    pid = site.client(f"podpool://{name}").run_on_scheduler(os.getpid)

    def end_scheduler_first(_, path):
        if path.endswith("/credentials"):
            os.kill(pid, signal.SIGKILL)
            until(lambda: end_of(site.daemon, name))

    proxy.fault = end_scheduler_first
    gateway = Gateway(site.folder, proxy.url)
    request.addfinalizer(gateway.finish)
    assert gateway.api("GET", f"/clusters/{name}").ok["status"] == "FAILED"


def test_podpools_client_takes_the_gateway_over_https(site, tmp_path):
    site.serve()
    certificate, key = make_certificate(tmp_path, "gateway")
    trust = ssl.create_default_context(cafile=certificate)
    gateway = site.gateway(f"--tls-cert-file={certificate}", f"--tls-key-file={key}", tls=trust)
    name = gateway.new_cluster()["name"]
    [found] = list_clusters(gateway.url, ca_file=certificate)
    with PodPoolCluster.from_name(found.name, gateway.url, ca_file=certificate) as cluster:
        cluster.scale(1)
        client = site.client(cluster)
        assert len(client.submit(bytes, 20_000_000).result(60)) == 20_000_000
        assert gateway.metric("podpool_gateway_bytes_total", direction="to_client") > 0
        assert cluster.dashboard_link.startswith(f"{gateway.url}/clusters/{name}/")
        assert "Dask Diagnostic UI" in request("GET", cluster.dashboard_link, tls=trust).text
        client.close()


def test_it_leads_only_to_a_scheduler_that_exists_and_only_so_often(site):
    other = hosted_pool(scheduler={"kind": None, "port": 1, "worker": {"args": ["sleep", "999"]}})
    site.serve(pools={"custom": other})
    gateway = site.gateway("--max-owner-connections=2")
    report, bobs = gateway.new_cluster(), gateway.new_cluster("bob")
    for name in "nothing", "custom", "127.0.0.1", bobs["name"]:
        with pytest.raises((OSError, AssertionError)):
            open_to(gateway, report, f"daskgateway-{name}")
    assert gateway.metric("podpool_gateway_refusals_total", reason="no_such_pool") == 3

    with ExitStack() as held:
        for _ in range(40):
            held.enter_context(socket.create_connection((gateway.host, gateway.port)))
        for _ in range(2):
            held.enter_context(open_to(gateway, report))
        with pytest.raises(OSError):
            open_to(gateway, report)
        open_to(gateway, bobs).close()
    until(lambda: gateway.metric("podpool_gateway_connections") == 0)

    gateway.api("DELETE", f"/clusters/{report['name']}")
    until(lambda: end_of(site.daemon, report["name"]))
    with pytest.raises(OSError):
        open_to(gateway, report)


def test_a_stop_gives_open_connections_their_time(site):
    site.serve()
    gateway = site.gateway("--drain-timeout=1h")
    # A call that found the client's one connection in use would need a new one.
    quiet = dask.config.set({"distributed.client.scheduler-info-interval": "1h"})
    with quiet, site.cluster(url=gateway.url) as cluster:
        client = site.client(cluster)
        gateway.process.terminate()
        until(lambda: "stopping" in gateway.log())
        assert client.scheduler_info()["id"] and client.run_on_scheduler(lambda: 1) == 1
        assert gateway.process.poll() is None
        cluster.shutdown_on_close = False
        client.close()
    assert gateway.process.wait(60) == 0


def test_a_start_is_no_refusal_and_a_connection_given_up_is_closed(site):
    site.serve()
    gateway = site.gateway()
    cluster = site.cluster(url=gateway.url, shutdown_on_close=False)
    with cluster, site.client(cluster) as client:
        pid = client.run_on_scheduler(os.getpid)
    assert "refused" not in gateway.log()

    def opened():
        return gateway.metric("podpool_gateway_connections")

    async def give_up_in_the_handshake():
        await asyncio.to_thread(until, lambda: opened() == 0)
        os.kill(pid, signal.SIGSTOP)
        try:
            connecting = asyncio.ensure_future(connect(f"podpool://{cluster.pool}"))
            await asyncio.to_thread(until, opened)
            connecting.cancel()
            await asyncio.wait([connecting])
        finally:
            os.kill(pid, signal.SIGCONT)
        await asyncio.to_thread(until, lambda: opened() == 0)

    asyncio.run(give_up_in_the_handshake())


def test_many_calls_at_once_wait_their_turn(site):
    daemon = site.serve()
    gateway = site.gateway()
    daemon.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(50) as threads:
        calls = [threads.submit(gateway.api, "GET", "/options") for _ in range(50)]
        until(lambda: len(os.listdir(f"/proc/{gateway.process.pid}/fd")) > 50 + 32)
        daemon.process.send_signal(signal.SIGCONT)
    assert {call.result().status for call in calls} == {200}


def test_no_web_page_reaches_a_daemon_without_tokens_through_it(site):
    site.daemon = site.start_daemon({"backend": "local", "profiles": {"dask": hosted_pool()}})
    (site.folder / "reader.token").write_text("any")
    gateway = site.gateway()
    assert gateway.get("/v1/pools").status == 200
    for path in "/v1/pools", "/api/v1/clusters/":
        for header in {"Origin": "null"}, {"Host": "rebound.example"}:
            reply = gateway.get(path, headers=header | {"Authorization": "Basic OmE="})
            assert "asks for no token" in reply.json["error"]


def test_it_will_not_open_a_daemon_without_tokens_to_the_network():
    result = podpool("gateway", "--listen=0.0.0.0:0", "--profile=dask", "--server=127.0.0.1:1")
    assert result.returncode == 2 and "--token-file" in result.stderr
