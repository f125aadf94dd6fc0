import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import distributed
import pytest
from podpool.dask import PodPoolCluster
from support.bare_hub import Hub
from support.daemon import free_port
from support.group import example_group, with_users
from support.python_package import environment, worker_command
from support.site import Site


@pytest.fixture(autouse=True)
def no_podpool_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PODPOOL_")]:
        monkeypatch.delenv(name)


class FaultyProxy(ThreadingHTTPServer):
    """Stands before a real daemon. `fault(method, path)` gives None, a status or "lose reply"."""

    def __init__(self, daemon):
        super().__init__(("127.0.0.1", 0), Relay)
        self.podpool = daemon
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda method, path: None
        self.edit_answer = lambda text: text
        self.requests = []
        self.connections = set()

    def fail(self, suffix, *faults):
        """The next requests whose path ends so meet these faults, one each."""
        left = list(faults)
        self.fault = lambda _, path: left.pop(0) if left and path.endswith(suffix) else None

    def bodies(self, suffix):
        return [body for _, path, body in self.requests if path.endswith(suffix)]


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, body))
        self.server.connections.add(self.client_address)
        fault = self.server.fault(self.command, self.path)
        if isinstance(fault, int):
            status, text = fault, '{"detail": "injected fault"}'
        else:
            reply = self.server.podpool.request(self.command, self.path, body or None)
            status, text = reply.status, self.server.edit_answer(reply.text)
        if fault == "lose reply":
            self.close_connection = True
            return
        self.send_response_only(status)
        if status == 429:
            self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def proxy_for(start_daemon):
    proxies = []

    def start(daemon):
        proxies.append(FaultyProxy(daemon))
        threading.Thread(target=proxies[-1].serve_forever, args=[0.05], daemon=True).start()
        return proxies[-1]

    yield start
    for proxy in proxies:
        proxy.shutdown()
        proxy.server_close()


class DaskLab:
    """A daemon whose pools hold Dask workers for a scheduler on `port`."""

    def __init__(self, start_daemon, request):
        self.port = free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.start_daemon = start_daemon
        self.at_end = request.addfinalizer

    def serve(self, *options, pools=("dask",), command=None, **settings):
        worker = {"command": command or worker_command("127.0.0.1", self.port, *options)}
        pool = {"max": 3, "worker": worker | {"gracePeriod": "3s"}} | settings
        self.daemon = self.start_daemon({"backend": "local", "pools": dict.fromkeys(pools, pool)})
        return self.daemon.pool(pools[0])

    def serve_each(self, **options):
        """A pool for each keyword, whose workers get those options."""
        usual = ("--no-nanny", "--name", "$(POD_NAME)")
        commands = {
            n: worker_command("127.0.0.1", self.port, *usual, *o) for n, o in options.items()
        }
        pools = {name: {"max": 2, "worker": {"command": each}} for name, each in commands.items()}
        self.daemon = self.start_daemon({"backend": "local", "pools": pools})
        return map(self.daemon.pool, pools)

    def own_scheduler(self):
        options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        return {"host": "127.0.0.1", "port": self.port, "scheduler_options": options}

    def cluster(self, url=None, **options):
        if "scheduler_address" not in options:
            options |= self.own_scheduler()
        cluster = PodPoolCluster(url or self.daemon.url, **options)
        self.at_end(cluster.close)
        return cluster

    def client(self, cluster=None):
        client = distributed.Client(cluster or self.address, timeout=90, set_as_default=False)
        self.at_end(client.close)
        return client


@pytest.fixture
def lab(start_daemon, proxy_for, request):
    return DaskLab(start_daemon, request)


@pytest.fixture(scope="session")
def shared_hub(tmp_path_factory):
    hub = Hub(tmp_path_factory.mktemp("hub"))
    hub.start()
    yield hub
    hub.stop()


class HubUser:
    """Ann of a real hub, and a daemon with the example's profiles."""

    def __init__(self, hub, start_daemon, folder, request):
        self.hub = hub
        self.token = hub.token_for("ann")
        self.start_daemon = start_daemon
        self.folder = folder
        self.at_end = request.addfinalizer

    def serve(self, budget=None, **profile):
        config = example_group() | {"backend": "local", "budget": budget or {"pods": 9}}
        config["auth"] = {"jupyterhub": {"url": self.hub.url}}
        config["profiles"]["dask"]["worker"]["args"].append("--no-nanny")
        for each in config["profiles"].values():
            each |= profile
        self.config = with_users(config, self.folder)
        self.daemon = self.start_daemon(self.config, token="admin")
        return self.daemon

    def cluster(self, **options):
        options["scheduler_options"] = {"dashboard": False} | options.get("scheduler_options", {})
        cluster = PodPoolCluster(self.daemon.url, token=self.token, profile="dask", **options)
        self.at_end(cluster.close)
        return cluster

    def client(self, cluster):
        client = distributed.Client(cluster, timeout=90, set_as_default=False)
        self.at_end(client.close)
        return client

    def kernel(self, code, **variables):
        """A program that leads a process group, as a notebook's kernel does."""
        variables |= {"PODPOOL_URL": self.daemon.url, "JUPYTERHUB_API_TOKEN": self.token}
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", code],
            cwd=self.folder,
            env=environment(**variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

        def end():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

        self.at_end(end)
        return process

    def end_reason(self, pool):
        """Once it is gone. The question keeps no pool alive."""
        headers = {"Podpool-Passive": "true"}
        reply = self.daemon.get(f"/v1/pools/{pool}", token=self.token, headers=headers)
        return reply.status == 404 and json.loads(reply.text)["ended"]["reason"]


@pytest.fixture
def ann(shared_hub, start_daemon, tmp_path, request):
    return HubUser(shared_hub, start_daemon, tmp_path, request)


@pytest.fixture
def site(start_daemon, tmp_path, request, monkeypatch):
    return Site(start_daemon, tmp_path, request, monkeypatch)
