"""What it costs to reach a scheduler through the gateway."""

import os
import resource
import socket
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

from distributed import Client
from podpool.dask import PodPoolCluster
from podpool.dask.privacy import security_from
from support.gateway import Gateway
from support.hosted import hosted_pool

from .hosted import serve
from .rig import memory_mib, report, rounds, shuffled

PARTS, PART_BYTES = 16, 64 << 20


def gather_s(client, parts):
    start = time.perf_counter()
    for part in parts:
        client.gather(client.get_dataset(part))
    return time.perf_counter() - start


def round_trip_s(client):
    def once():
        start = time.perf_counter()
        client.submit(abs, -1, pure=False).result()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(100))


def hold_connections(daemon, gateway, pool, count=2000):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    found = daemon.get(f"/v1/pools/{pool}/credentials").ok
    security = security_from(found["certificate"], found["key"])
    context = security.get_connection_args("client")["ssl_context"]
    with ExitStack() as held:
        for _ in range(count):
            plain = socket.create_connection((gateway.host, gateway.port))
            held.enter_context(context.wrap_socket(plain, server_hostname=f"daskgateway-{pool}"))
        still_open = gateway.metric("podpool_gateway_connections")
        print(f"{still_open:.0f} connections: {memory_mib(gateway, 'VmHWM'):.1f} MiB at peak")


def gateway(rig):
    daemon = serve(rig, {"dask": hosted_pool({"image": "lab/python:1"})})
    front = Gateway(rig.folder, daemon.url, "--max-owner-connections=4096")
    with ExitStack() as stack:
        stack.callback(front.finish)
        made = PodPoolCluster(daemon.url, token="admin", profile="dask", n_workers=1)
        direct = stack.enter_context(Client(stack.enter_context(made), set_as_default=False))
        parts = [f"part-{number}" for number in range(PARTS)]
        for part in parts:
            direct.publish_dataset(direct.submit(os.urandom, PART_BYTES, pure=False), name=part)
        gather_s(direct, parts)

        # One process knows one way to a pool at a time.
        urls = {"directly": daemon.url, "through the gateway": front.url}
        gathers, trips = defaultdict(list), defaultdict(list)
        for number in rounds(5):
            for name in shuffled(urls, number):
                cluster = PodPoolCluster.from_name(made.pool, urls[name], token="admin")
                with cluster, Client(cluster, set_as_default=False) as client:
                    gathers[name].append(gather_s(client, parts))
                    trips[name].append(round_trip_s(client))
        report("gathering 1 GiB", dict(sorted(gathers.items())), "s", "directly")
        report("a small task's round trip", dict(sorted(trips.items())), "ms", "directly")
        passed = front.metric("podpool_gateway_bytes_total", direction="to_client") / 2**30
        print(f"{passed:.1f} GiB passed through the gateway")
        hold_connections(daemon, front, made.pool)
