"""Keeps work from workers that are leaving, and lets them go."""

import asyncio
import time
from collections.abc import Callable, Collection
from typing import Any

from distributed import Scheduler
from distributed.core import Status
from distributed.scheduler import WorkerState

from . import internals

# A worker with no nanny hangs for good if SIGTERM comes while it is closing. So it learns that it
# was dropped only after this long, by when its pod's SIGTERM has nearly always ended it.
_SIGTERM_FIRST_S = 1.5
_HEARTBEAT_S = 0.25


class Cordons:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._cordoned: set[str] = set()
        self._dropped_at: dict[str, float] = {}

    def cordon(self, worker: WorkerState) -> None:
        self._cordoned.add(worker.address)
        internals.regard_as(self._scheduler, worker, Status.closing_gracefully)

    def stop(self, worker: WorkerState) -> None:
        """It does not even start the tasks that it was sent."""
        self.cordon(worker)
        internals.tell_status(self._scheduler, worker, Status.closing_gracefully)

    async def move_results(self, workers: Collection[WorkerState]) -> bool:
        """Of those that are still cordoned. False if some results have nowhere to go."""
        addresses = [worker.address for worker in workers if worker.address in self._cordoned]
        retired = await self._scheduler.retire_workers(addresses, remove=False)
        return len(retired) == len(addresses)

    def uncordon(self, worker: WorkerState) -> None:
        if worker.address not in self._cordoned:
            return
        self._cordoned.remove(worker.address)
        internals.stop_moving_results(self._scheduler, worker)
        # The worker reports its new status back. One that is short of memory pauses again.
        internals.tell_status(self._scheduler, worker, Status.running)
        internals.regard_as(self._scheduler, worker, Status.running)

    async def drop(self, worker: WorkerState) -> None:
        """At once, so that no shuffle counts on it, and because a hung one would linger."""
        now = time.monotonic()
        self._dropped_at = {
            address: at for address, at in self._dropped_at.items() if now - at < _SIGTERM_FIRST_S
        } | {worker.address: now}
        await internals.remove_silently(self._scheduler, worker)

    async def let_sigterm_come_first(self, workers: Collection[WorkerState]) -> None:
        """Before the scheduler closes them itself, once their pods were given back."""
        deadline = time.monotonic() + _SIGTERM_FIRST_S
        while time.monotonic() < deadline and any(w.status != Status.closed for w in workers):
            await asyncio.sleep(_HEARTBEAT_S / 5)

    def forget(self, address: str) -> None:
        self._cordoned.discard(address)

    def admits(self, address: str, status: str) -> bool:
        """A worker that starts, pauses or resumes would lift its own cordon."""
        return address not in self._cordoned or status not in ("running", "paused")

    def heartbeat(self, handler: Callable[..., Any], *comm: Any, **beat: Any) -> Any:
        dropped_at = None
        if self._dropped_at:
            dropped_at = self._dropped_at.get(internals.sender(self._scheduler, beat))
        if dropped_at is None or time.monotonic() - dropped_at > _SIGTERM_FIRST_S:
            return handler(*comm, **beat)
        return {"status": "OK", "time": time.time(), "heartbeat-interval": _HEARTBEAT_S}
