"""What the pools of one scheduler share: its events, a snapshot of its work, and cordons."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol

import dask.config
from dask.typing import Key
from dask.utils import parse_timedelta
from distributed import Scheduler, SchedulerPlugin
from distributed.scheduler import WorkerState

from ..model.durations import Durations
from ..model.offer import Offer
from . import internals
from .activity import Activity, PlainActivity
from .cordons import Cordons
from .restricted import Restricted
from .set_up import SetUp
from .snapshot import Snapshot, take_snapshot
from .versions import Misfits

_NAME = "podpool.shared"
_GUESS_SETTING, _DASKS_GUESS = "distributed.scheduler.unknown-task-duration", "500ms"
# A costly snapshot is used again, so that taking them is a small part of the scheduler's time.
_REUSE_PER_COST = 200
_LONGEST_REUSE_S = 2.0
_COST_WORTH_SAVING_S = 0.0005
# After this long with no snapshot the loop was blocked, and heard no heartbeats either.
_BLOCKED_S = 5
# Those who wait for a worker ask again well within this time.
_WAIT_LASTS_S = 1.0
# In a longer gap between two passes the loop may have been blocked, so that nobody could ask.
_LONGEST_GAP_S = 0.25
_NEW_S = 1.0
_FEW_WORKERS = 50
_PLUGIN_CALLS = ("register_worker_plugin", "register_nanny_plugin", "register_scheduler_plugin")
_RESTART_CALLS = ("restart", "restart_workers")


class Pool(Protocol):
    """One pool, as the shared plugin and the other pools see it."""

    def wake(self) -> None: ...
    def on_round(self) -> None: ...
    def on_workers_changed(self) -> None: ...
    def on_new_set_up(self) -> None: ...
    def on_new_listener(self) -> None: ...
    async def admit_worker(self, address: str) -> None: ...
    def recall(self, kind: str) -> float | None: ...

    @property
    def offer(self) -> Offer | None:
        """None until the daemon was asked."""

    @property
    def room(self) -> int | None:
        """How many more pods it would start for work. None unless it adapts."""

    @property
    def scales(self) -> bool: ...

    def workers(self) -> set[WorkerState]: ...


class SharedPlugin(SchedulerPlugin):
    def __init__(self, scheduler: Scheduler) -> None:
        self.pools: dict[str, Pool] = {}
        self.changed_parts = internals.changed_parts(scheduler)
        self.activity = (PlainActivity if self.changed_parts else Activity)(scheduler)
        self.cordons = Cordons(scheduler)
        self.durations = Durations(parse_timedelta(dask.config.get(_GUESS_SETTING, _DASKS_GUESS)))
        self.set_up = SetUp(scheduler, self._note_workers_changed)
        self.misfits = Misfits(self._wake_pools)
        self._scheduler = scheduler
        self._restricted = Restricted()
        self.last_snapshot = Snapshot()
        self._snapshot_until = self._asked_at = self._listening_since = -math.inf
        self._pools_are_awake = self._some_task_finished = False
        self._waits: dict[int, float] = {}  # Seconds left, by the number of workers.
        self._pass_at = time.monotonic()
        self._new_workers: dict[str, float] = {}
        self._calls_open: Counter[str] = Counter()
        self._hooks = internals.Hooks(scheduler)

    @classmethod
    def join(cls, scheduler: Scheduler, name: str, pool: Pool) -> "SharedPlugin":
        shared = scheduler.plugins.get(_NAME)
        if not isinstance(shared, SharedPlugin):
            shared = SharedPlugin(scheduler)
            if not shared.changed_parts:
                shared._hook_in()
            shared._hooks.wrap_subscriptions(shared._subscribe)
            scheduler.add_plugin(shared, name=_NAME)
        shared.pools[name] = pool
        return shared

    def leave(self, name: str) -> None:
        del self.pools[name]
        if not self.pools:
            self._hooks.undo()
            self._scheduler.remove_plugin(_NAME)

    def snapshot(self) -> Snapshot:
        now = time.time()
        if now - self._asked_at > _BLOCKED_S:
            self._listening_since = now
        self._asked_at = now
        if time.monotonic() >= self._snapshot_until:
            started = time.thread_time()
            self._take_snapshot()
            cost_s = time.thread_time() - started
            if cost_s > _COST_WORTH_SAVING_S:
                self._snapshot_until = time.monotonic() + min(
                    _REUSE_PER_COST * cost_s, _LONGEST_REUSE_S
                )
        return self.last_snapshot

    @property
    def needs_every_worker(self) -> bool:
        """Dask waits for each to come back from a restart, or to set a plugin up."""
        return any(self._calls_open[call] for call in (*_RESTART_CALLS, *_PLUGIN_CALLS))

    def listen(self) -> None:
        """The next change of a task wakes every pool. Those after it cost next to nothing."""
        self._pools_are_awake = False
        before, self._pass_at = self._pass_at, time.monotonic()
        gap_s = min(self._pass_at - before, _LONGEST_GAP_S)
        self._waits = {count: left - gap_s for count, left in self._waits.items() if left > gap_s}

    def await_workers(self, count: int) -> None:
        self._waits[count] = _WAIT_LASTS_S
        self.activity.note_new_work()
        self._wake_pools()

    def workers_awaited(self) -> int:
        return max(
            [
                *self._waits,
                int(bool(self._calls_open["scatter"] or self.last_snapshot.missed_hosts)),
            ]
        )

    def transition(
        self, key: Key, start: str, finish: str, *args: Any, stimulus_id: str, **kwargs: Any
    ) -> None:
        if not self._pools_are_awake:
            self._wake_pools()
        if self.changed_parts:
            return
        if finish == "memory":
            self._some_task_finished = True
        task = self._scheduler.tasks[key]
        is_restricted = (
            task.worker_restrictions or task.resource_restrictions or task.host_restrictions
        )
        if is_restricted or (self._restricted.counts and task in self._restricted):
            self._restricted.note(task)

    def restart(self, scheduler: Scheduler) -> None:
        self._restricted, self._snapshot_until = Restricted(), -math.inf

    def update_graph(self, *args: Any, **kwargs: Any) -> None:
        self.activity.note_new_work()
        if self._some_task_finished:
            self._some_task_finished = False
            for pool in self.pools.values():
                pool.on_round()

    def add_worker(self, scheduler: Scheduler, worker: str) -> Awaitable[Any]:
        """The worker gets no task before the result is done.

        It is no coroutine, since a pass that ran before that began would take it for a stranger.
        """
        if not self.changed_parts:
            self.set_up.note_worker(worker)
        self._note_workers_changed()
        return asyncio.gather(*(pool.admit_worker(worker) for pool in self.pools.values()))

    def remove_worker(self, scheduler: Scheduler, worker: str, **kwargs: Any) -> None:
        self.cordons.forget(worker)
        self.set_up.forget(worker)
        self._note_workers_changed()

    def _hook_in(self) -> None:
        for task in self._scheduler.tasks.values():
            self._restricted.note(task)
        wrap = self._hooks.wrap
        for call in ("scatter", *_RESTART_CALLS, *_PLUGIN_CALLS):
            wrap(call, partial(self._note_call, call))
        for call in ("scatter", "gather", "broadcast", *_PLUGIN_CALLS):
            wrap(call, self.activity.during)
        for call in ("broadcast", *_PLUGIN_CALLS):
            wrap(call, self.set_up.during)
        wrap("ncores_running", self._ncores_running)
        wrap("heartbeat_worker", self.set_up.heartbeat)
        wrap("heartbeat_worker", self.cordons.heartbeat)
        wrap("register-worker", self.misfits.register)
        wrap("worker-status-change", self._status_change)

    def _note_workers_changed(self) -> None:
        for pool in self.pools.values():
            pool.on_workers_changed()

    def _wake_pools(self) -> None:
        self._pools_are_awake = True
        for pool in self.pools.values():
            pool.wake()

    def _take_snapshot(self) -> None:
        before = self.last_snapshot.prefixes
        self._new_workers = {
            a: at for a, at in self._new_workers.items() if time.time() - at < _NEW_S
        }
        self.last_snapshot = take_snapshot(
            self._scheduler, self._restricted, self._new_workers, self._listening_since, self.set_up
        )
        for prefix in before | self.last_snapshot.prefixes:
            if finished := prefix.state_counts["memory"]:
                self.durations.note(prefix.name, finished, prefix.all_durations["compute"])
            elif prefix.duration_average > 0:
                self.durations.assume(prefix.name, prefix.duration_average)
            elif (seconds := self._recall(prefix.name)) is not None:
                self.durations.recall(prefix.name, seconds)
        for stages in self.last_snapshot.stages.values():
            self.durations.forget_outgrown(stages)

    def _recall(self, kind: str) -> float | None:
        return next((s for p in self.pools.values() if (s := p.recall(kind)) is not None), None)

    async def _note_call(
        self, call: str, handler: Callable[..., Awaitable[Any]], *comm: Any, **request: Any
    ) -> Any:
        self._calls_open[call] += 1
        if call == "scatter":
            self.activity.note_new_work()
        self._wake_pools()
        try:
            return await handler(*comm, **request)
        finally:
            self._calls_open[call] -= 1
            for pool in self.pools.values() if call in _PLUGIN_CALLS else ():
                pool.on_new_set_up()

    def _subscribe(self, handler: Callable[..., None], **request: Any) -> None:
        """A client hears warnings only from here on, a moment after it has connected."""
        handler(**request)
        if request["topic"] == "warn" and not request["client"].startswith("Client-worker-"):
            for pool in self.pools.values():
                pool.on_new_listener()

    def _ncores_running(self, handler: Callable[..., dict[str, int]], **request: Any) -> Any:
        """A client that scatters directly asks this until there is a worker."""
        workers = handler(**request)
        if not workers and request.get("workers") is None:
            self.await_workers(1)
        return workers

    def _status_change(self, handler: Callable[..., None], **report: Any) -> None:
        if not self.cordons.admits(report["worker"], report["status"]):
            return
        handler(**report)
        self._new_workers[report["worker"]] = time.time()
        self._wake_pools()
        # It would idle until Dask's next round of stealing, beside a worker with tasks to spare.
        if len(self._scheduler.workers) <= _FEW_WORKERS:
            internals.steal_now(self._scheduler)
