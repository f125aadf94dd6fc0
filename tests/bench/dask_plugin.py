"""The plugin's part of a large scheduler's processor time, with simulated workers."""

import asyncio
import logging
import multiprocessing
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from distributed import Client, Scheduler, wait
from distributed.batched import BatchedSend
from distributed.comm import connect
from distributed.core import ConnectionPool
from podpool.dask.goal import Bounds
from podpool.dask.scheduler.plugin import PoolPlugin
from podpool.endpoint import Endpoint
from support.daemon import ROOT, Daemon

WORKERS, TASKS, TASK_S = 1000, 100_000, 0.5
PACKAGE = str(ROOT / "python")
# What runs below these is Dask's own handler. That of `register` serves the worker for its life.
PASS_ON = ("heartbeat", "register")


async def pretend_worker(scheduler, calls, number, name):
    """Speaks the worker's side of the protocol, and takes its time over each task."""
    address, started, queue = (
        f"tcp://127.9.{number // 250}.{number % 250 + 1}:1",
        {},
        asyncio.Queue(),
    )
    metrics = {"managed_bytes": 0, "spilled_bytes": {"memory": 0, "disk": 0}, "memory": 0}
    metrics |= {"bandwidth": {"total": 1e8, "workers": {}, "types": {}}}
    metrics |= {"digests_total_since_heartbeat": {}}
    hello = {"op": "register-worker", "reply": False, "address": address, "status": "running"}
    hello |= {"nthreads": 1, "name": name, "now": time.time(), "resources": {}, "metrics": metrics}
    hello |= {"memory_limit": 2**30, "services": {}, "local_directory": "", "nanny": None}
    hello |= {"versions": {}, "extra": {}, "server_id": name, "stimulus_id": name}
    comm = await connect(scheduler, deserialize=False)
    await comm.write(hello)
    await comm.read()
    stream = BatchedSend(interval="2ms")
    stream.start(comm)

    async def beat():
        await asyncio.sleep(random.Random(number).uniform(0, 5))
        while True:
            executing = {key: time.time() - at for key, at in started.items()}
            reply = await calls.heartbeat_worker(
                address=address, now=time.time(), metrics=metrics, executing=executing
            )
            await asyncio.sleep(reply.get("heartbeat-interval", 5))

    async def work():
        while task := await queue.get():
            start = started[task["key"]] = time.time()
            await asyncio.sleep(TASK_S)
            del started[task["key"]]
            done = {"op": "task-finished", "key": task["key"], "run_id": task["run_id"]}
            done |= {"nbytes": 28, "type": b"", "typename": "int", "metadata": {}, "status": "OK"}
            done |= {"startstops": [{"action": "compute", "start": start, "stop": time.time()}]}
            stream.send(done | {"thread": 1, "stimulus_id": name})

    async with asyncio.TaskGroup() as group:
        group.create_task(beat())
        group.create_task(work())
        while True:
            for message in await comm.read():
                if message["op"] == "compute-task":
                    queue.put_nowait(message)


def pretend_workers(scheduler, names):
    logging.disable(logging.ERROR)

    async def all_of_them():
        calls = (await ConnectionPool(limit=16))(scheduler)
        await asyncio.gather(
            *(pretend_worker(scheduler, calls, *each) for each in enumerate(names))
        )

    asyncio.run(all_of_them())


def submit_and_wait(scheduler):
    with Client(scheduler) as client:
        wait(client.map(abs, range(TASKS)))


class Profile:
    """The main thread is sampled. The plugin's other threads run nothing else, and count whole."""

    def __enter__(self):
        self.samples, self.before = Counter(), self.clocks()
        signal.signal(signal.SIGPROF, self.sample)
        signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
        return self

    def __exit__(self, *failure):
        signal.setitimer(signal.ITIMER_PROF, 0)
        self.all_s, main_s, threads_s = (
            b - a for a, b in zip(self.before, self.clocks(), strict=True)
        )
        ours = self.samples.total() - self.samples[None]
        self.plugin_s = threads_s + main_s * ours / self.samples.total()

    def sample(self, _, frame):
        inner = frame
        while frame and not frame.f_code.co_filename.startswith(PACKAGE):
            frame = frame.f_back
        passing = frame and frame is not inner and frame.f_code.co_name in PASS_ON
        self.samples[frame.f_code.co_qualname if frame and not passing else None] += 1

    @staticmethod
    def clocks():
        ours = (t for t in threading.enumerate() if t.name.startswith("podpool"))
        threads_s = sum(time.clock_gettime(time.pthread_getcpuclockid(t.ident)) for t in ours)
        return time.process_time(), time.thread_time(), threads_s


async def measure(daemon):
    spawn = multiprocessing.get_context("spawn").Process
    options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Scheduler(**options) as scheduler:
        plugin = PoolPlugin(Endpoint.find(daemon.url), "dask", {}, 300, Bounds(WORKERS, None))
        await scheduler.register_scheduler_plugin(plugin, plugin.name, idempotent=True)
        pods = await asyncio.to_thread(daemon.pool("dask").settle, WORKERS)
        workers = spawn(target=pretend_workers, args=(scheduler.address, pods), daemon=True)
        workers.start()
        while len(scheduler.running) < len(pods):
            assert workers.is_alive()
            await asyncio.sleep(0.5)
        client = spawn(target=submit_and_wait, args=(scheduler.address,), daemon=True)
        started = time.monotonic()
        with Profile() as profile:
            client.start()
            await asyncio.to_thread(client.join)
        assert client.exitcode == 0
        workers.kill()
        print(f"{len(pods)} workers ran {TASKS} tasks in {time.monotonic() - started:.0f} s")
        print(
            f"  the scheduler used {profile.all_s:.1f} s, and the plugin {profile.plugin_s:.2f} s",
            end="",
        )
        print(f" of that: {profile.plugin_s / profile.all_s:.2%}")
        print("  samples:", dict(profile.samples.most_common(12)), flush=True)


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    pool = {"max": WORKERS, "worker": {"command": ["sleep", "3600"]}}
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), {"backend": "local", "pools": {"dask": pool}})
        daemon.start()
        try:
            asyncio.run(measure(daemon))
        finally:
            daemon.stop()
