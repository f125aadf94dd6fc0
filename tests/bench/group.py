"""Many users with pools of their own."""

import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.daemon import Daemon
from support.group import pool_names, with_users
from support.waiting import until

from .footprint import ON_A_NODE
from .rig import CONTAINER, Link, Observer, cpu_seconds, memory_mib, ready_made, rounds

USERS = [f"user-{number}" for number in range(200)]
ORDER = {"profile": "work", "parameters": {"memory": "1Gi"}, "secrets": {"key": "k" * 3000}}


def serve(rig, full=False):
    container = CONTAINER | {"resources": {"limits": {"memory": "{{memory}}"}}}
    profile = {
        "max": 100,
        "parameters": {"memory": {"type": "quantity"}},
        "template": {"spec": {"containers": [container]}},
    }
    config = {"namespace": rig.ns.name, "profiles": {"work": profile}, "budget": {"pods": 5000}}
    if full:
        container["env"] = [{"name": "HOME", "value": "/home/{{owner.slug}}"}]
        profile["idleTimeout"] = "1h"
        profile["parameters"] |= {
            "vars": {"type": "env"},
            "size": {"default": "small", "choices": {"small": {"max": 50}}},
        }
        profile["template"]["spec"]["nodeName"] = ON_A_NODE["nodeName"]  # So that usage counts.
        config["budget"]["overrides"] = [{"users": USERS[::2], "weight": 3}]
    daemon = Daemon(rig.folder / "group", with_users(config, rig.folder, *USERS), token="admin")
    rig.daemons.append(daemon)
    daemon.start()
    return daemon


def call(method, number, route="", body=None):
    return ready_made(method, f"/v1/pools/pool-{number}{route}", body, USERS[number % len(USERS)])


def beat(link, requests, done, sent):
    """Each request once a second, spread evenly."""
    due = time.perf_counter()
    while not done.is_set():
        for request in requests:
            due += 1 / len(requests)
            time.sleep(max(0, due - time.perf_counter()))
            link.exchange(request)
            sent.append(None)


def group(rig, count=1000, full=False):
    """`full` adds owners' names, a choice, variables, keys, weights, idleTimeout and usage."""
    daemon = serve(rig, full)

    def order(number):
        if not full:
            return call("PUT", number, body=ORDER)
        parameters = ORDER["parameters"] | {"vars": {"CLOUD_KEY": "secret"}}
        return call("PUT", number, body=ORDER | {"parameters": parameters, "key": f"{number:032}"})

    links = [Link(daemon.url) for _ in range(8)]
    rig.flood([order(number) for number in range(count)], links)
    beats = [
        call("PUT", n, "/scale", {"target": 1, "busy": [], "ttlSeconds": 300, "caller": "dask"})
        for n in range(count)
    ]
    rig.flood(beats, links)
    until(lambda: daemon.metric("podpool_workers", state="pending") == count, 300)

    observer, link, done, sent = Observer(rig), Link(daemon.url), threading.Event(), []
    until(lambda: len(observer.times[b"ADDED"]) == count)
    with ThreadPoolExecutor(4) as threads:
        beating = [threads.submit(beat, links[i], beats[i::4], done, sent) for i in range(4)]
        start, cpu = time.perf_counter(), cpu_seconds(daemon)
        times = []
        for number in (count + each for each in rounds(60)):
            steps = order(number), call("PUT", number, "/scale", {"target": 1})
            times.append(observer.time(lambda s=steps: list(map(link.exchange, s)), "ADDED", 1))
            time.sleep(0.5)
        span, cpu = time.perf_counter() - start, cpu_seconds(daemon) - cpu
        done.set()
        for each in beating:
            each.result()
    print(f"{count} pools of {len(USERS)} users, with {len(sent) / span:.0f} heartbeats a second")
    print(f"  a new pool's first pod: {statistics.median(times) * 1e3:.0f} ms", end="")
    print(f" (at most {max(times) * 1e3:.0f})")
    print(f"  {memory_mib(daemon, 'VmHWM'):.1f} MiB at peak, {cpu / span:.3f} of a core")


def turnover(rig, total=10_000, batch=500):
    daemon = serve(rig)
    print("pools made and deleted, each with a Secret and a pod   resident memory")
    for first in range(0, total, batch):
        links, numbers = [Link(daemon.url) for _ in range(8)], range(first, first + batch)
        rig.flood([call("PUT", number, body=ORDER) for number in numbers], links)
        rig.flood([call("PUT", number, "/scale", {"target": 1}) for number in numbers], links)
        rig.flood([call("DELETE", number) for number in numbers], links)
        until(lambda: pool_names(daemon) == [], 300)
        if (first + batch) % 1000 == 0:
            print(f"{first + batch:52}{memory_mib(daemon, 'VmRSS'):14.1f} MiB", flush=True)
    left = [*rig.ns.pods(), *rig.ns.list("secrets"), *rig.ns.list("configmaps", "podpool/made-by")]
    assert not left, json.dumps(left)
