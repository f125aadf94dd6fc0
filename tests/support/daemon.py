import itertools
import json
import os
import re
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from .http import request
from .waiting import until

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("PODPOOL_BINARY", str(ROOT / "build" / "podpool"))
_PORT_NUMBERS = itertools.count(os.getpid() * 97)  # So that two runs start far apart.


def podpool(*arguments, env=None, timeout=120, **options):
    """Runs the command line to its end."""
    return subprocess.run(
        [BINARY, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )


def free_port():
    """It stays free however long a server takes to bind it: the kernel gives out none this low,
    and each of pytest's processes has a range of its own.
    """
    process = int(os.environ.get("PYTEST_XDIST_WORKER", "gw9").removeprefix("gw")) % 10
    for number in itertools.islice(_PORT_NUMBERS, 1000):
        port = 20_000 + 1000 * process + number % 1000
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("", port))
            return port
    raise RuntimeError("no port is free")


@contextmanager
def podpool_running(*arguments, env=None):
    """The command line as a process whose output can be read as it comes."""
    with subprocess.Popen(
        [BINARY, *map(str, arguments)],
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        # Ends the output, so that a test that reads it cannot hang.
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def write_atomically(path, text):
    draft = path.with_name(path.name + ".draft")
    draft.write_text(text)
    draft.replace(path)


class Daemon:
    """A `podpool serve` process. It can be started again, on the same port and state."""

    def __init__(
        self, folder, config, *, args=(), env=None, token=None, tls=None, host="127.0.0.1", via=()
    ):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.config_file = folder / "podpool.yaml"
        self.state_dir = folder / "state"
        self.token = token
        self.tls = tls
        self.via = via  # A command that execs its arguments.
        self.env = os.environ | (env or {})
        self.address = f"{host}:{free_port()}"
        self.args = ["--state-dir", self.state_dir, *args]
        self.process = None
        self.url = None
        self.ended_on_purpose = False
        if config is not None:
            self.write_config(config)
            self.args += ["--config", self.config_file]

    def write_config(self, config):
        write_atomically(
            self.config_file, config if isinstance(config, str) else json.dumps(config)
        )

    def start(self, wait=True):
        known = len(self.log())
        with open(self.folder / "log", "a") as log:
            command = [*self.via, BINARY, "serve", "--listen", self.address, *self.args]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        self.ended_on_purpose = False

        def announced():
            if self.process.poll() is not None:
                raise RuntimeError(f"the daemon ended at start:\n{self.log()}")
            return re.search(r'listening.*?url\W+(https?://([^\s"]+))', self.log()[known:])

        self.url, self.address = until(announced).groups()
        if wait:
            self.wait_ready()

    def wait_ready(self):
        until(lambda: self.get("/readyz").status == 200, what="/readyz")

    def stop(self):
        """SIGTERM; returns the exit status."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.ended_on_purpose = True
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.ended_on_purpose = True
        self.process.kill()
        self.process.wait()

    def reload(self, config):
        """Writes a configuration and sends SIGHUP; returns whether it was accepted."""
        before = self.metric("podpool_config_reloads_total")
        self.write_config(config)
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self.metric("podpool_config_reloads_total") > before, what="the reload")
        return self.metric("podpool_config_last_reload_successful") == 1

    def set_idle_timeout(self, timeout):
        """For one so short that it must not run while a test sets up."""
        config = json.loads(self.config_file.read_text())
        for profile in config["profiles"].values():
            profile["idleTimeout"] = timeout
        assert self.reload(config)

    def log(self):
        path = self.folder / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def request(self, method, path, body=None, headers=None, token=None):
        token = self.token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return request(method, self.url + path, body, headers, self.tls)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def cli(self, *arguments):
        return podpool(*arguments, env={"PODPOOL_URL": self.url, "PODPOOL_TOKEN": self.token or ""})

    def metric(self, name, **labels):
        """The sum of the series of this name that have these labels."""
        total = 0.0
        for line in self.get("/metrics").text.splitlines():
            series, _, value = line.rpartition(" ")
            wanted = (f'{key}="{text}"' in series for key, text in labels.items())
            if series.partition("{")[0] == name and all(wanted):
                total += float(value)
        return total

    def pool(self, name="pool"):
        return Pool(self, name)


class Pool:
    """One pool, through the HTTP API."""

    def __init__(self, daemon, name):
        self.daemon = daemon
        self.name = name
        self.path = f"/v1/pools/{name}"

    def status(self):
        return self.daemon.get(self.path).ok

    def scale(self, target=None, **fields):
        if target is not None:
            fields["target"] = target
        return self.daemon.request("PUT", self.path + "/scale", fields).ok

    def scale_up(self, n):
        return self.daemon.request("POST", self.path + "/scale_up", {"n": n}).ok

    def scale_down(self, *workers, **fields):
        body = {"workers": workers, **fields}
        return self.daemon.request("POST", self.path + "/scale_down", body).ok

    def workers(self, state=None):
        workers = self.daemon.get(self.path + "/workers").ok["workers"]
        return {w["name"]: w for w in workers if state in (None, w["state"])}

    def shortfall(self):
        return {entry["reason"]: entry for entry in self.status()["shortfall"]}

    def await_shortfall(self, reason, workers=None, timeout=90):
        """Waits for this reason, for this many workers if that is given; returns its message."""

        def reported():
            shortfall = self.shortfall()
            assert reason in shortfall and workers in (None, shortfall[reason]["workers"]), (
                shortfall
            )
            return shortfall[reason]

        return until(reported, timeout, reason)["message"]

    def created(self):
        return self.daemon.metric("podpool_workers_created_total", pool=self.name)

    def deleted(self, **labels):
        return self.daemon.metric("podpool_workers_deleted_total", pool=self.name, **labels)

    def settle(self, running=0, pending=0, terminating=0, timeout=90):
        """Waits for exactly these counts, and returns the sorted names of the live workers."""
        wanted = {"running": running, "pending": pending, "terminating": terminating}

        def reached():
            status = self.status()
            assert status["workers"] == wanted, status
            return True

        until(reached, timeout, wanted)
        return sorted(n for n, w in self.workers().items() if w["state"] in ("running", "pending"))
