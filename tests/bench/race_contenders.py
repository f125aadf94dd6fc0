"""The clusters that race, and how one run is timed."""

import asyncio
import os
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import podpool
from distributed import Client, Scheduler, SpecCluster
from distributed.deploy.spec import ProcessInterface
from podpool.dask import PodPoolCluster
from support.daemon import Daemon, free_port
from support.waiting import until

QUIET = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
# It waits after its imports, so that a busy machine does not lengthen the start.
WORKER = """
import os, sys, time
mark = f"{sys.argv[1]}/{sys.argv[-1]}-{os.getpid()}"
open(mark, "w").close()
from distributed.cli.dask_worker import main
time.sleep(max(0, os.stat(mark).st_mtime + float(sys.argv[2]) - time.time()))
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
main(sys.argv[3:])
"""


@dataclass
class Course:
    folder: Path
    pods: int
    start_s: float
    workload: object
    phase: float  # Work arrives at any point of Adaptive's interval.

    def __post_init__(self):
        self.port = free_port()
        (self.folder / "pods").mkdir()

    def worker(self, name):
        """The same for all. It leaves its process id in the folder, where its life is timed."""
        command = [sys.executable, "-c", WORKER, str(self.folder / "pods"), str(self.start_s)]
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--name", name]
        return [*command, f"tcp://127.0.0.1:{self.port}", *options]

    def run(self, cluster, before=lambda: None, after=lambda: None):
        """The seconds to the last result, the pod-seconds, and how many tasks ran twice."""
        lives, log = Lives(self.folder / "pods"), self.folder / "runs"
        with Client(cluster) as client:
            time.sleep(1 + self.phase)
            start = time.time()
            before()
            self.workload(client, str(log))
            seconds = time.time() - start
            after()
            # The client stays, so that no contender knows that no more work will come.
            until(lambda: not lives.alive, 300)
        lives.ended.set()
        lives.join()
        spans = sorted(lives.spans.values())
        if os.environ.get("PODPOOL_BENCH_TRACE"):
            told = " ".join(f"{born - start:.1f}-{died - start:.1f}" for born, died in spans)
            print(f"    {self.workload.__name__}, done at {seconds:.1f}: {told}", flush=True)
        repeats = sum(n - 1 for n in Counter(log.read_text().split()).values())
        for path in (log, *lives.folder.iterdir()):
            path.unlink()
        return seconds, sum(died - born for born, died in spans), repeats


class Lives(threading.Thread):
    """When each worker's process was first and last seen."""

    def __init__(self, folder):
        super().__init__(daemon=True)
        self.folder, self.spans, self.alive, self.ended = folder, {}, set(), threading.Event()
        self.start()

    def run(self):
        while not self.ended.wait(0.05):
            for mark in self.folder.iterdir():
                if mark.name not in self.spans:
                    self.spans[mark.name] = [mark.stat().st_mtime, time.time()]
                    self.alive.add(mark.name)
            for name in list(self.alive):
                if Path("/proc", name.rpartition("-")[2], "cwd").exists():
                    self.spans[name][1] = time.time()
                else:
                    self.alive.discard(name)


def dasks_cluster(course):
    class Process(ProcessInterface):
        def __init__(self, scheduler, name):
            super().__init__()
            self.command = course.worker(str(name))

        async def start(self):
            self.process = await asyncio.create_subprocess_exec(*self.command)
            await super().start()

        async def close(self):
            if self.process.returncode is None:
                self.process.kill()  # SIGTERM would hang one that Dask has told to close.
            await super().close()

    class Named(SpecCluster):
        def _new_worker_name(self, number):
            return f"worker-{number}"

    scheduler = {"cls": Scheduler, "options": {"host": "127.0.0.1", "port": course.port} | QUIET}
    return Named(scheduler=scheduler, worker={"cls": Process, "options": {}})


def adaptive(course):
    with dasks_cluster(course) as cluster:
        cluster.adapt(maximum=course.pods)
        return {"Adaptive": course.run(cluster)}


def eager_adaptive(course):
    """A worker for each unknown task, and one that idles stays for half a start."""
    with dasks_cluster(course) as cluster:
        wait_count = round(course.start_s / 2)
        cluster.adapt(maximum=course.pods, target_duration="500ms", wait_count=wait_count)
        return {"eager Adaptive": course.run(cluster)}


def fixed_pool(course):
    """Asked for with the first task, and given back with the last result."""
    with dasks_cluster(course) as cluster:
        result = course.run(cluster, lambda: cluster.scale(course.pods), lambda: cluster.scale(0))
        return {"fixed pool": result}


@contextmanager
def serving(course):
    pool = {"max": course.pods, "worker": {"command": course.worker("$(POD_NAME)")}}
    daemon = Daemon(course.folder / "daemon", {"backend": "local", "pools": {"dask": pool}})
    daemon.start()
    try:
        yield daemon.url
    finally:
        daemon.stop()


def run_on(url, course):
    with PodPoolCluster(url, host="127.0.0.1", port=course.port, scheduler_options=QUIET) as own:
        own.adapt(maximum=course.pods)
        return course.run(own)


def new_daemon(course):
    """It has seen neither the work nor a start."""
    with serving(course) as url:
        return {"podpool, new daemon": run_on(url, course)}


def two_runs(course):
    """The daemon knows how long a start takes. Each run has a new scheduler."""
    with serving(course) as url, podpool.Client(url, "dask") as pool:
        pool.note_timings([course.start_s])
        return {f"podpool, {nth} run": run_on(url, course) for nth in ("first", "second")}
