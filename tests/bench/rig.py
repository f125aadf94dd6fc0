"""What the benchmarks share: lean clients that leave the processors to what is measured."""

import json
import os
import random
import socket
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import urlsplit

from support.daemon import Daemon
from support.kube import Cluster, Namespace

CONTAINER = {"name": "worker", "image": "busybox:1", "command": ["sleep", "86400"]}
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


def rounds(default):
    return range(int(os.environ.get("PODPOOL_BENCH_ROUNDS", default)))


def shuffled(contenders, round_number):
    """So that none is always first, or always follows the same one."""
    return random.Random(round_number).sample(list(contenders), len(contenders))


def report(title, samples, unit, baseline):
    """Prints each contender's median and range, and its ratio to the baseline's median."""
    scale = {"s": 1, "ms": 1e3, "us": 1e6, "/s": 1}[unit]
    print(f"\n{title}")
    for name, values in samples.items():
        median = statistics.median(values)
        print(
            f"  {name:34}{median * scale:10.2f} {unit:3}"
            f"{median / statistics.median(samples[baseline]):8.3f} x {baseline}"
            f"   ({min(values) * scale:.2f} to {max(values) * scale:.2f}, n={len(values)})",
            flush=True,
        )


class Link:
    """One kept-alive connection that sends ready-made requests."""

    def __init__(self, url, tls=None):
        parts = urlsplit(url)
        self.socket = socket.create_connection((parts.hostname, parts.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=parts.hostname)

    def exchange(self, request):
        self.socket.sendall(request)
        reply = b""
        while not self.is_whole(reply):
            chunk = self.socket.recv(65536)
            assert chunk, "the connection was closed"
            reply += chunk
        assert reply[9:10] == b"2", reply

    @staticmethod
    def is_whole(reply):
        head, separator, body = reply.partition(b"\r\n\r\n")
        if not separator or b"Content-Length: " not in head:
            return body.endswith(b"\r\n0\r\n\r\n")
        return len(body) >= int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0])


def ready_made(method, path, body=None, token=None, accept="application/json"):
    text = "" if body is None else json.dumps(body)
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    authorization = f"Authorization: Bearer {token}\r\n" if token else ""
    return (
        f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{authorization}Accept: {accept}\r\n"
        f"Content-Type: {kind}\r\nContent-Length: {len(text)}\r\n\r\n{text}"
    ).encode()


class Observer:
    """One watch on a namespace, by which every contender is timed alike."""

    def __init__(self, rig, selector=""):
        self.times = {b"ADDED": [], b"DELETED": []}
        self.changed = threading.Condition()
        self.rig = rig
        self.path = f"{rig.pods}?watch=true&labelSelector={selector}&resourceVersion="
        threading.Thread(target=self.follow, args=(self.open("0"),), daemon=True).start()

    def open(self, version):
        link = self.rig.link()
        token = self.rig.cluster.token
        link.socket.sendall(ready_made("GET", self.path + version, None, token, METADATA_ONLY))
        stream = HTTPResponse(link.socket)
        stream.begin()
        return stream

    def follow(self, stream):
        while True:
            for line in stream:
                assert not line.startswith(b'{"type":"ERROR"'), line
                with self.changed:
                    self.times.get(line.split(b'"', 4)[3], []).append(time.perf_counter())
                    self.changed.notify_all()
            # The server cuts off a watch that falls behind a flood.
            stream = self.open(json.loads(line)["object"]["metadata"]["resourceVersion"])

    def time(self, action, kind, count):
        """The time from the start of the action until that many more such events have come."""
        times = self.times[kind.encode()]
        wanted = len(times) + count
        start = time.perf_counter()
        action()
        while len(times) < wanted - 1:
            assert time.perf_counter() < start + 60, f"only {len(times)} of {wanted} {kind}"
            time.sleep(0.005)
        with self.changed:
            assert self.changed.wait_for(lambda: len(times) >= wanted, 60)
        return times[wanted - 1] - start


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.cluster = Cluster()
        self.ns = Namespace(self.cluster)
        self.pods = f"/api/v1/namespaces/{self.ns.name}/pods"
        self.daemons = []

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for daemon in self.daemons:
            daemon.stop()

    def serve(self, *pools, spec=None, token=None, **settings):
        """A daemon with default settings, and these pools."""
        pool = {"max": 100_000, "template": {"spec": spec or {"containers": [CONTAINER]}}}
        config = {"namespace": self.ns.name, "pools": dict.fromkeys(pools, pool)} | settings
        if token:
            (self.folder / "token").write_text(token)
            config["auth"] = {"tokens": [{"file": str(self.folder / "token")}]}
        daemon = Daemon(self.folder / f"daemon-{len(self.daemons)}", config, token=token)
        self.daemons.append(daemon)
        daemon.start()
        return daemon

    def link(self):
        return Link(self.cluster.url, self.cluster.tls)

    def api(self, method, path, body=None):
        return ready_made(method, path, body, self.cluster.token)

    def flood(self, requests, links=None):
        """Sends them all, over 16 connections."""
        links = links or [self.link() for _ in range(16)]
        queue = iter(requests)

        def work(link):
            for request in queue:
                link.exchange(request)

        with ThreadPoolExecutor(len(links)) as threads:
            list(threads.map(work, links))


def memory_mib(daemon, kind):
    """`kind` is VmRSS for the present, or VmHWM for the peak."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition(f"{kind}:")[2].split()[0]) / 1024


def cpu_seconds(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/schedstat").read_text().split()[0]) / 1e9
