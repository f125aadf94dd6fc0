"""What it costs that a pool hosts its scheduler."""

import time
from collections import defaultdict

from distributed import Client
from podpool.dask import PodPoolCluster
from support.daemon import Daemon
from support.group import with_users
from support.hosted import WORKER_ARGS, hosted_pool
from support.waiting import until

from .footprint import ON_A_NODE
from .group import USERS, call
from .rig import Link, memory_mib, report, rounds, shuffled


def serve(rig, profiles, *users):
    config = {"namespace": rig.ns.name, "profiles": profiles, "budget": {"pods": 5000}}
    config = with_users(config, rig.folder, *users)
    daemon = Daemon(rig.folder / "hosted", config, token="admin", host=rig.cluster.ip)
    rig.daemons.append(daemon)
    daemon.start()
    return daemon


def first_result(rig):
    """With real pods, whose workers have a nanny, as they do by default."""
    args = [each for each in WORKER_ARGS if each != "--no-nanny"]
    worker = {"image": "lab/python:1", "args": args, "gracePeriod": "1s"}
    in_process = {
        "max": 3,
        "parameters": {"scheduler": {"type": "address"}},
        "worker": worker
        | {"args": [each.replace("$(PODPOOL_SCHEDULER)", "{{scheduler}}") for each in args]},
    }
    profiles = {"in-process": in_process, "hosted": hosted_pool(worker)}
    daemon = serve(rig, profiles | {"hosted-initial": hosted_pool(worker, initial=1)})

    def measure(profile, n_workers):
        start = time.perf_counter()
        cluster = PodPoolCluster(daemon.url, token="admin", profile=profile, n_workers=n_workers)
        with cluster, Client(cluster, set_as_default=False) as client:
            if not n_workers:
                cluster.adapt()
            client.submit(abs, -1).result(120)
            took = time.perf_counter() - start
        until(lambda: not rig.ns.pods())
        return took

    contenders = {
        "in process, n_workers=1": ("in-process", 1),
        "hosted, n_workers=1": ("hosted", 1),
        "in process, adapt()": ("in-process", None),
        "hosted, adapt()": ("hosted", None),
        "hosted, initial: 1, adapt()": ("hosted-initial", None),
    }
    measure("hosted", 1)
    samples = defaultdict(list)
    for number in rounds(7):
        for name in shuffled(contenders, number):
            samples[name].append(measure(*contenders[name]))
    ordered = {name: samples[name] for name in contenders}
    report("from the constructor to the first result", ordered, "s", "in process, n_workers=1")


def many(rig, count=1000):
    """Each with its scheduler and one worker. The benchmark is their kubelet."""
    profile = {
        "max": 9,
        "initial": 1,
        "scheduler": {"kind": "dask"},
        "template": {"spec": ON_A_NODE},
    }
    daemon = serve(rig, {"work": profile}, *USERS)
    links = [Link(daemon.url) for _ in range(8)]
    rig.flood([call("PUT", n, body={"profile": "work"}) for n in range(count)], links)

    def run_all(selector):
        until(lambda: len(rig.ns.pods(selector)) == count, 300)
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        rig.flood(
            [
                rig.api("PATCH", f"{rig.pods}/{name}/status", {"status": status | {"podIP": ip}})
                for number, name in enumerate(rig.ns.pods(selector))
                for ip in [f"10.9.{number // 250}.{number % 250 + 1}"]
            ]
        )

    run_all("podpool/scheduler")
    run_all("podpool/pool,!podpool/scheduler")
    until(lambda: daemon.metric("podpool_workers", state="running") == count, 300)
    print(f"{count} hosted pools: {memory_mib(daemon, 'VmHWM'):.1f} MiB at peak")
    daemon.stop()
    daemon.start()
    until(lambda: daemon.metric("podpool_schedulers", state="running") == count, 300)
    until(lambda: daemon.metric("podpool_workers", state="running") == count, 300)
    print(f"  after a restart: {memory_mib(daemon, 'VmHWM'):.1f} MiB at peak")
