"""The same Celery workers on RabbitMQ, under KEDA's rule and under podpool."""

import os
import random
import statistics
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support.brokers import RabbitMq
from support.celery_site import CelerySite
from support.daemon import Daemon
from support.http import request
from support.waiting import until

from .keda_rule import KedaRule, KedaSettings
from .rig import rounds

MOST = 6
GRACE_S = 30
WORKER = "--pool=threads", "--concurrency=1"
# Races overlap, but their pods start at different times.
BETWEEN_WORKLOADS_S, BETWEEN_CONTENDERS_S = 120, 17


def bursts(chance):
    starts = [70 * number + chance.uniform(0, 15) for number in range(3)]
    return [(at, chance.uniform(2, 6)) for at in starts for _ in range(18)]


def trickle(chance):
    return [(chance.uniform(0, 180), chance.uniform(1, 4)) for _ in range(30)]


def long_tasks(chance):
    return [(chance.uniform(0, 120), chance.uniform(40, 70)) for _ in range(8)]


class Race:
    """One contender on one workload, with a queue of its own."""

    def __init__(self, rig, rabbit, name, chance):
        self.rig, self.rabbit, self.name, self.chance = rig, rabbit, name, chance
        (rig.folder / name).mkdir()
        self.site = CelerySite(
            rig.folder / name, rabbit, task_acks_late=True, worker_prefetch_multiplier=1
        )
        rabbit.declare(self.site.queue)
        self.done = threading.Event()

    def waiting(self):
        with self.site.app.connection() as connection:
            return connection.channel().queue_declare(self.site.queue, passive=True).message_count

    def waiting_or_running(self):
        return self.rabbit.api("GET", f"/queues/%2f/{self.site.queue}").ok.get("messages", 0)

    def deploy(self, settings, figure, grace_s):
        labels = {"race": self.name}
        template = self.site.template(*WORKER, grace_s=grace_s) | {"metadata": {"labels": labels}}
        spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
        self.rig.ns.create("deployments", {"metadata": {"name": self.name}, "spec": spec})
        rule = KedaRule(settings, MOST, figure, self.chance)

        def follow():
            while not self.done.wait(0.1):
                before = rule.replicas
                if rule.advance(time.monotonic()) != before:
                    self.rig.ns.patch(
                        "deployments", self.name, {"spec": {"replicas": rule.replicas}}
                    )

        threading.Thread(target=follow, daemon=True).start()

    def serve(self, **keys):
        template = self.site.template(*WORKER, grace_s=GRACE_S)
        pool = {"max": MOST, "selector": f"race={self.name}", "template": template} | keys
        config = {"namespace": self.rig.ns.name, "leaseName": self.name, "pools": {self.name: pool}}
        config |= {"auth": {"disabled": True}}
        daemon = Daemon(self.site.folder / "daemon", config, host=self.rig.cluster.ip)
        self.rig.daemons.append(daemon)
        daemon.start()
        return daemon.pool(self.name)

    def run(self, tasks, meter):
        """Returns the tasks' waits, the pod-seconds, and how many starts were in vain."""
        began, sent = time.monotonic(), {}
        for number, (at, seconds) in enumerate(sorted(tasks)):
            time.sleep(max(0, began + at - time.monotonic()))
            sent[number] = time.time()
            self.site.send(number, seconds=seconds)
        until(lambda: {event["name"] for event in self.site.events("end")} == set(sent), 900)
        until(lambda: not meter.pods[self.name], 900)
        self.done.set()
        starts = self.site.events("start")
        last_start = {event["name"]: event["time"] for event in starts}
        waits = [last_start[number] - sent[number] for number in sent]
        return waits, meter.seconds[self.name], len(starts) - len(sent)


def keda_defaults(race):
    race.deploy(KedaSettings(), race.waiting, GRACE_S)


def keda_tuned(race):
    settings = KedaSettings(polling_s=1, cooldown_s=30, stabilization_s=0, limits_growth=False)
    race.deploy(settings, race.waiting_or_running, grace_s=600)


def podpool_celery(race):
    pool = race.serve(scheduler={"kind": "celery", "app": "tasks"})
    until(lambda: pool.status()["holder"], 120)


def podpool_demand(race):
    probe = {"exec": ["sh", "-c", 'test -e "$FOLDER/busy-$POD_NAME"']}
    demand = {"http": race.rabbit.source(race.site.queue), "keepLast": "20s"}
    race.serve(demand=demand, busyProbe=probe)


class PodMeter:
    """From a pod's creation until it is gone."""

    def __init__(self, rig):
        self.pods, self.seconds = Counter(), Counter()
        threading.Thread(target=self.sample, args=(rig,), daemon=True).start()

    def sample(self, rig):
        accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        headers = {"Authorization": f"Bearer {rig.cluster.token}", "Accept": accept}
        url = f"{rig.cluster.url}{rig.pods}?labelSelector=race&resourceVersion=0"
        last = time.monotonic()
        while True:
            time.sleep(0.5)
            items = request("GET", url, None, headers, rig.cluster.tls).ok["items"] or []
            self.pods = Counter(item["metadata"]["labels"]["race"] for item in items)
            step, last = time.monotonic() - last, time.monotonic()
            for name, count in self.pods.items():
                self.seconds[name] += count * step


WORKLOADS = bursts, trickle, long_tasks
CONTENDERS = keda_defaults, keda_tuned, podpool_celery, podpool_demand


def queues(rig):
    first_seed = int(os.environ.get("PODPOOL_BENCH_SEED", "1"))
    meter, results = PodMeter(rig), defaultdict(list)

    def race(rabbit, turn, seed, workload, contender):
        order = random.Random(turn).sample(CONTENDERS, len(CONTENDERS))
        time.sleep(turn * BETWEEN_WORKLOADS_S + order.index(contender) * BETWEEN_CONTENDERS_S)
        name = f"{workload.__name__}-{contender.__name__}-{seed}".replace("_", "-")
        entry = Race(rig, rabbit, name, random.Random(name))
        contender(entry)
        waits, pod_s, in_vain = outcome = entry.run(workload(random.Random(seed)), meter)
        print(
            f"  {name:36}{statistics.mean(waits):6.1f} s{pod_s:7.0f} pod-s{in_vain:3}", flush=True
        )
        results[workload, contender].append(outcome)

    turns = [(first_seed + number, workload) for number in rounds(2) for workload in WORKLOADS]
    with (
        RabbitMq(rig.folder / "rabbitmq", rig.cluster.ip, statistics_ms=5000) as rabbit,
        ThreadPoolExecutor(len(turns) * len(CONTENDERS)) as threads,
    ):
        races = [partial(race, rabbit, n, *t, c) for n, t in enumerate(turns) for c in CONTENDERS]
        for future in [threads.submit(each) for each in races]:
            future.result()

    print("\nmean wait, mean pod-seconds, and tasks that were interrupted or ran twice")
    for workload in WORKLOADS:
        for contender in CONTENDERS:
            waits, pod_s, in_vain = zip(*results[workload, contender], strict=True)
            wait_s = statistics.mean(wait for each in waits for wait in each)
            print(
                f"  {workload.__name__:12}{contender.__name__:16}{wait_s:6.1f} s"
                f"{statistics.mean(pod_s):7.0f} pod-s{sum(in_vain):3}"
            )
