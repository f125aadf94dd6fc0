"""Empties pods of tasks and results, so that deleting them loses nothing."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine
from enum import Enum, auto
from typing import Any

from distributed import Scheduler
from distributed.core import Status
from distributed.scheduler import WorkerState

from .forced_drain import ForcedDrain, has_sole_copies
from .members import Members
from .shared_plugin import SharedPlugin
from .waiting import wait_at_most

logger = logging.getLogger("distributed.podpool")

# After this long a pod goes back to work, and may be chosen again.
_DEADLINE_S = 600
_POLL_S = 0.1
_BACK_OFF_S = 5


class _CannotDrain(Exception):
    pass


class _Stage(Enum):
    DRAINING = auto()
    BACKING_OFF = auto()  # It could not be drained a moment ago, and works.
    EMPTIED = auto()
    RETIRING = auto()  # It may have been named to the daemon, so new work does not bring it back.
    FORCED = auto()  # The daemon or the cluster has decided that it goes.


class Drains:
    """The pods that are on their way out. Their workers stay connected until they are deleted.

    A worker that left earlier would end its pod, and the daemon would replace it.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        shared: SharedPlugin,
        members: Members,
        on_end: Callable[[], None],
        ask_daemon: Callable[[], Awaitable[None]],
    ) -> None:
        self._scheduler = scheduler
        self._shared = shared
        self._members = members
        self._on_end = on_end
        self._ask_daemon = ask_daemon
        self._stages: dict[str, _Stage] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @property
    def leaving(self) -> set[str]:
        return self._stages.keys() - self.backing_off

    @property
    def backing_off(self) -> list[str]:
        return self._at(_Stage.BACKING_OFF)

    @property
    def forced(self) -> list[str]:
        return self._at(_Stage.FORCED)

    def start(self, pod: str) -> None:
        self._run(pod, _Stage.DRAINING, self._drain(pod))

    def force(self, pod: str) -> None:
        """For a pod that must go. Once its workers are dropped, it is no longer listed as busy."""
        if self._stages.get(pod) is not _Stage.FORCED:
            self._run(pod, _Stage.FORCED, self._force(pod))

    def cancel(self, count: int, last: Collection[str] = ()) -> None:
        """Puts up to `count` pods back to work, of those that were chosen here."""
        pods = sorted(self._at(_Stage.DRAINING, _Stage.EMPTIED), key=lambda pod: pod in last)
        for pod in pods[: max(count, 0)]:
            self.put_back(pod)

    def put_back(self, pod: str) -> None:
        self._end_task(pod)
        self._uncordon(pod)

    def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    def begin_retiring(self) -> list[str]:
        """The pods to name to the daemon. Looks again, as much may have changed since."""
        if candidates := self._at(_Stage.EMPTIED, _Stage.RETIRING):
            pinned = self._members.pinned(candidates, self._shared.last_snapshot)
            for pod in candidates:
                if pod in pinned or not self._is_empty(pod):
                    self.put_back(pod)
                else:
                    self._stages[pod] = _Stage.RETIRING
        return self._at(_Stage.RETIRING)

    def note_retiring_refused(self) -> None:
        """The daemon has refused the names, so those pods may go back to work."""
        self._stages |= dict.fromkeys(self._at(_Stage.RETIRING), _Stage.EMPTIED)

    async def drop(self, pod: str) -> None:
        """Drops the workers of a pod that the daemon is deleting."""
        for worker in self._members.workers_of(pod):
            await self._shared.cordons.drop(worker)
        self._stages.pop(pod, None)
        self._tasks.pop(pod, None)

    def _at(self, *stages: _Stage) -> list[str]:
        return sorted(pod for pod, stage in self._stages.items() if stage in stages)

    def _run(self, pod: str, stage: _Stage, work: Coroutine[Any, Any, None]) -> None:
        self._end_task(pod)
        self._cordon(pod)
        self._stages[pod] = stage
        self._tasks[pod] = asyncio.create_task(work)

    def _end_task(self, pod: str) -> None:
        self._stages.pop(pod, None)
        if task := self._tasks.pop(pod, None):
            task.cancel()

    async def _drain(self, pod: str) -> None:
        try:
            await self._empty(pod, time.monotonic() + _DEADLINE_S)
            self._stages[pod] = _Stage.EMPTIED
        except Exception as error:
            logger.warning("Pod %s stays for now: %s", pod, error)
            self._uncordon(pod)
            self._stages[pod] = _Stage.BACKING_OFF
            await asyncio.sleep(_BACK_OFF_S)
            del self._stages[pod]
        del self._tasks[pod]
        self._on_end()

    async def _force(self, pod: str) -> None:
        while True:
            try:
                drain = ForcedDrain(self._scheduler, self._shared, self._members, pod)
                await drain.until_empty(self._ask_daemon)
                return await self.drop(pod)
            except Exception:
                logger.exception("Emptying pod %s failed, and will be tried again", pod)
                await asyncio.sleep(_BACK_OFF_S)

    def _require_drainable(self, pod: str, deadline: float) -> None:
        if time.monotonic() >= deadline:
            raise _CannotDrain(f"it is still in use after {_DEADLINE_S} s")
        # A shuffle that starts now gives outputs to every worker, even to one that is leaving.
        if self._members.pinned([pod], self._shared.last_snapshot):
            raise _CannotDrain("running work needs this very pod")

    async def _empty(self, pod: str, deadline: float) -> None:
        # Dask's own retirement does not wait for tasks, and stops a worker from starting those
        # it already has. So until they are done, only the scheduler's side is closed.
        while any(worker.processing for worker in self._cordon(pod)):
            self._require_drainable(pod, deadline)
            await asyncio.sleep(_POLL_S)

        while not self._is_empty(pod):
            self._require_drainable(pod, deadline)
            workers = self._cordon(pod)
            if any(worker.processing for worker in workers):
                raise _CannotDrain("it was given another task")
            move = self._shared.cordons.move_results(workers)
            if await wait_at_most(deadline - time.monotonic(), move) is False:
                raise _CannotDrain("no other worker can take its results")
            await asyncio.sleep(0 if self._is_empty(pod) else _POLL_S)

    def _is_empty(self, pod: str) -> bool:
        workers = self._members.workers_of(pod)
        works = any(w.processing or w.status in (Status.running, Status.paused) for w in workers)
        return not works and not has_sole_copies(workers)

    def _cordon(self, pod: str) -> list[WorkerState]:
        """Repeated often, since another of the pod's processes may connect."""
        workers = self._members.workers_of(pod)
        for worker in workers:
            self._shared.cordons.cordon(worker)
        return workers

    def _uncordon(self, pod: str) -> None:
        for worker in self._members.workers_of(pod):
            self._shared.cordons.uncordon(worker)
