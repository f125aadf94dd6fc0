"""podpool beside what people use in its place: Dask's Adaptive, and a script that polls."""

import asyncio
import json
import logging
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import kubernetes
from distributed import Adaptive, Client, Scheduler, SpecCluster
from kubernetes.stream import stream
from support.daemon import podpool
from support.waiting import until

from .rig import CONTAINER, Observer, report, rounds, shuffled

SCHEDULER = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}


class TimedCluster(SpecCluster):
    """Notes when Adaptive first asks for a worker, and starts none."""

    asked_at = None

    def scale(self, n=0, **options):
        if n and self.asked_at is None:
            self.asked_at = time.perf_counter()


def dask(rig):
    from podpool.dask import PodPoolCluster

    logging.disable(logging.INFO)
    daemon = rig.serve("pool")
    observer = Observer(rig)

    async def time_submission(cluster, phase, finished_at):
        async with Client(cluster, asynchronous=True) as client:
            await asyncio.sleep(0.5 + phase)  # Work arrives at any point of Adaptive's interval.
            start = time.perf_counter()
            future = client.submit(abs, -1)
            while finished_at() is None:
                await asyncio.sleep(0.05)
            await future.cancel()
            return finished_at() - start

    async def own(phase):
        scheduler = {"cls": Scheduler, "options": SCHEDULER}
        async with TimedCluster(scheduler=scheduler, asynchronous=True) as cluster:
            cluster.adapt(Adaptive=Adaptive)
            return await time_submission(cluster, phase, lambda: cluster.asked_at)

    async def ours(phase):
        added = observer.times[b"ADDED"]
        known = len(added)
        options = {"url": daemon.url, "pool": "pool", "scheduler_options": SCHEDULER}
        async with PodPoolCluster(**options, asynchronous=True) as cluster:
            cluster.adapt()
            return await time_submission(cluster, phase, lambda: next(iter(added[known:]), None))

    contenders = {"Adaptive, to its scale call": own, "podpool, to the pod on a watch": ours}
    samples = defaultdict(list)
    for number in rounds(20):
        for name in shuffled(contenders, number):
            samples[name].append(asyncio.run(contenders[name](number / len(rounds(20)))))
            daemon.pool().settle(0)
    report("From submitting work to Dask", samples, "ms", "Adaptive, to its scale call")


def polling_task(namespace, number):
    """A fresh pod, a look each second until it runs, one exec, and a delete."""
    api = kubernetes.client.CoreV1Api(kubernetes.config.new_client_from_config())
    name = f"task-{number}"
    spec = {"containers": [CONTAINER], "terminationGracePeriodSeconds": 0}
    api.create_namespaced_pod(namespace, {"metadata": {"name": name}, "spec": spec})
    while api.read_namespaced_pod(name, namespace).status.phase == "Pending":
        time.sleep(1)
    command = ["/bin/sh", "-c", "echo done"]
    output = stream(
        api.connect_get_namespaced_pod_exec, name, namespace, command=command, stdout=True
    )
    assert output == "done\n", output
    api.delete_namespaced_pod(name, namespace)


def run(rig, tasks=100, lanes=4):
    def polling():
        with ThreadPoolExecutor(lanes) as threads:
            list(threads.map(lambda number: polling_task(rig.ns.name, number), range(tasks)))

    def ours(reuse):
        file = rig.folder / "run.json"
        settings = {"name": "bench", "image": CONTAINER["image"], "ns": rig.ns.name}
        settings |= {"workers_num": lanes, "reusePods": reuse, "tasks": ["echo done"] * tasks}
        file.write_text(json.dumps(settings))
        result = podpool("run", "-j", file, timeout=900)
        assert result.returncode == 0, result.stderr

    contenders = {
        "Python loop": polling,
        "podpool, fresh pods": lambda: ours(False),
        "podpool, reusePods": lambda: ours(True),
    }
    samples = defaultdict(list)
    for number in rounds(3):
        for name in shuffled(contenders, number):
            start = time.perf_counter()
            contenders[name]()
            samples[name].append(time.perf_counter() - start)
            until(lambda: not rig.ns.pods())
            time.sleep(5)  # The kubelet clears up after the pods are gone from the API.
    report(f"{tasks} short tasks, {lanes} at a time", samples, "s", "Python loop")
