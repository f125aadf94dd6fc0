"""Saves what can be saved from a pod that is going whatever the scheduler wants."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection

from distributed import Scheduler
from distributed.core import Status
from distributed.scheduler import TaskState, WorkerState

from .members import Members
from .shared_plugin import SharedPlugin
from .waiting import wait_at_most

_POLL_S = 0.1
_MOVE_PATIENCE_S = 10
# A heartbeat can overtake the news that a task has ended, or miss one that has just begun.
_NEWS_LAG_S = 0.3


def has_sole_copies(workers: Collection[WorkerState]) -> bool:
    """Dask is content with any second copy, even one on another worker that is leaving."""

    def keeps(holder: WorkerState) -> bool:
        return holder.status in (Status.running, Status.paused) and holder not in workers

    return not all(any(map(keeps, task.who_has or ())) for w in workers for task in w.has_what)


class ForcedDrain:
    """Results move first, as the pod may not last until its tasks end. No further task starts."""

    def __init__(
        self, scheduler: Scheduler, shared: SharedPlugin, members: Members, pod: str
    ) -> None:
        self._scheduler = scheduler
        self._shared = shared
        self._members = members
        self._pod = pod
        self._stopped: set[WorkerState] = set()
        self._tasks: set[TaskState] = set()
        self._changed_at = self._quiet_since = 0.0

    async def until_empty(self, ask_daemon: Callable[[], Awaitable[None]]) -> None:
        """Ends just after `ask_daemon`, which is where a recall that was not heard yet shows."""
        was_empty = False
        while True:
            # First, because a worker that is just connecting must get its answer.
            await (ask_daemon() if was_empty else asyncio.sleep(_POLL_S))
            workers = self._members.workers_of(self._pod)
            if self._is_lost(workers):
                return
            is_empty = await self._step(workers)
            if is_empty and (was_empty or self._members.is_deleted(self._pod)):
                return
            was_empty = is_empty

    async def _step(self, workers: Collection[WorkerState]) -> bool:
        """Returns whether they are empty."""
        if self._must_work_on(workers):
            self._resume()
            return False
        self._stop(workers)
        if has_sole_copies(workers):
            await self._move_results(workers)
            return False
        return self._runs_nothing(workers)

    def _is_lost(self, workers: Collection[WorkerState]) -> bool:
        return self._members.is_deleted(self._pod) and self._shared.last_snapshot.silent.issuperset(
            workers
        )

    def _must_work_on(self, workers: Collection[WorkerState]) -> bool:
        """A shuffle or an actor would stall without it. So would all work, if no pod can follow."""
        if self._members.pinned([self._pod], self._shared.last_snapshot):
            return True
        is_alone = self._scheduler.running.issubset(workers)
        return is_alone and not self._members.is_deleted(self._pod) and has_sole_copies(workers)

    def _stop(self, workers: Collection[WorkerState]) -> None:
        for worker in set(workers) - self._stopped:
            self._shared.cordons.stop(worker)
            self._changed_at = time.time()
        self._stopped.update(workers)

    def _resume(self) -> None:
        for worker in self._members.workers_of(self._pod):
            self._shared.cordons.uncordon(worker)
        self._stopped.clear()

    async def _move_results(self, workers: Collection[WorkerState]) -> None:
        if self._scheduler.running:
            # Its node may die meanwhile. Copies that are under way go on.
            await wait_at_most(_MOVE_PATIENCE_S, self._shared.cordons.move_results(workers))
        else:
            self._shared.await_workers(1)

    def _runs_nothing(self, workers: Collection[WorkerState]) -> bool:
        """Tasks that it was sent and has not started go elsewhere when it is dropped."""
        now, tasks = time.time(), {task for worker in workers for task in worker.processing}
        if tasks != self._tasks:
            self._tasks, self._changed_at = tasks, now
        if tasks:
            self._shared.await_workers(1)
        heard = all(w.last_seen > self._changed_at + _NEWS_LAG_S for w in workers)
        if not heard or any(worker.executing for worker in workers):
            self._quiet_since = now
        return not tasks or now - self._quiet_since > _NEWS_LAG_S
