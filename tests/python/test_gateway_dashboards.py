import inspect
import os
import subprocess
from contextlib import suppress

import pytest
from support.daemon import free_port
from support.gateway import browse
from support.http import request
from support.waiting import until


def add_echo(dask_scheduler):
    """A page that tells what it was sent, and answers as no dashboard should."""
    from tornado.web import RequestHandler

    class Echo(RequestHandler):
        def get(self):
            self.set_cookie("jupyterhub-session-id", "mine")
            self.set_header("Service-Worker-Allowed", "/")
            self.set_header("Location", self.get_argument("to", "status"))
            self.write({"uri": self.request.uri, **self.request.headers})

    dask_scheduler.http_application.add_handlers(".*", [(".*/echo", Echo)])


@pytest.mark.sanitize
def test_a_dashboard_gets_no_credentials_and_sets_none(site):
    site.serve()
    gateway = site.gateway()
    report = gateway.new_cluster()
    client = site.client(f"podpool://{report['name']}")
    source = inspect.getsource(add_echo) + "add_echo(dask_scheduler)"
    client.run_on_scheduler(lambda dask_scheduler: exec(source, locals()))
    page = report["dashboard_route"].replace("/status", "/echo")

    private = {name: "hush" for name in ("Cookie", "Authorization", "Referer", "X-Forwarded-User")}
    reply = gateway.get(f"/any/prefix{page}?token=hush&a=1", headers=private)
    assert reply.ok["uri"].endswith("/echo?a=1") and "hush" not in reply.text
    assert not {"Set-Cookie", "Service-Worker-Allowed"} & set(reply.headers)
    assert reply.headers["Content-Security-Policy"].startswith("sandbox")
    for elsewhere in "//elsewhere.example", "%252e%252E/hub", ".%09./hub":
        assert "Location" not in gateway.get(f"{page}?to={elsewhere}").headers

    guessed = f"/clusters/{report['name']}/{'0' * 32}/status"
    for path in guessed, f"/clusters/{report['name']}/status", "/", page + "/../../../metrics":
        assert gateway.get(path).status == 404


@pytest.mark.tooling
def test_plots_move_in_a_browser_under_a_prefix_behind_the_hubs_proxy(site):
    site.serve()
    gateway, port = site.gateway(), free_port()
    tools = os.environ["LAB_TOOLS"] + "/proxy/bin"
    command = f"{tools}/node", f"{tools}/configurable-http-proxy", "--ip=127.0.0.1"
    command += f"--port={port}", f"--api-port={free_port()}", f"--default-target={gateway.url}"
    url = f"http://127.0.0.1:{port}/services/dask-gateway"
    with subprocess.Popen(command) as proxy:
        try:
            page = url + gateway.new_cluster()["dashboard_route"]

            def answers():
                with suppress(ConnectionError):
                    return request("GET", page).status == 200

            until(answers)
            assert browse("plots", page).split() == [page.replace("/status", "/system"), "null"]
        finally:
            proxy.kill()
