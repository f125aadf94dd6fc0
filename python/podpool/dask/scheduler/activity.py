"""Whether a scheduler has work, for a profile's idleTimeout. Results that it holds are none."""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Scheduler

from ...shapes import PoolStatus
from . import internals

# The daemon stores each change of `working`, so short pauses are not told.
_LONGEST_UNTOLD_PAUSE_S = 10
_UNTOLD_PART_OF_LIMIT = 0.1


class Activity:
    def __init__(self, scheduler: Scheduler) -> None:
        # How often someone has asked for work or for workers.
        self.arrivals = 0
        self._scheduler = scheduler
        self._calls = self._calls_open = 0

    def note_new_work(self) -> None:
        self.arrivals += 1

    async def during(
        self, handler: Callable[..., Awaitable[Any]], *comm: Any, **request: Any
    ) -> Any:
        """Wraps a call that uses the workers with no task."""
        self._calls += 1
        self._calls_open += 1
        try:
            return await handler(*comm, **request)
        finally:
            self._calls_open -= 1

    @property
    def events(self) -> int:
        """Rises with work that is over before anyone looks."""
        return self.arrivals + self._calls + internals.transitions(self._scheduler)

    @property
    def is_busy(self) -> bool:
        """An actor counts, since its calls do not pass through the scheduler."""
        scheduler = self._scheduler
        return bool(
            self._calls_open
            or internals.has_unplaced_work(scheduler)
            or any(worker.processing or worker.actors for worker in scheduler.workers.values())
        )


class PlainActivity(Activity):
    """For a Dask whose internals have changed. Results that are held count as work."""

    @property
    def events(self) -> int:
        return self.arrivals

    @property
    def is_busy(self) -> bool:
        return self._scheduler.adaptive_target() > 0


class Told:
    """What one pool has heard of the activity."""

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._events = self._arrivals = 0
        self._working = False
        self._worked_at = -math.inf

    @property
    def has_new_work(self) -> bool:
        """Since the last call that the pool lived to take."""
        return self._activity.arrivals != self._arrivals

    def forget_new_work(self) -> None:
        self._arrivals = self._activity.arrivals

    def is_stale(self, status: PoolStatus | None) -> bool:
        """That work has begun cannot wait for the next report. That it is over can."""
        return _listens(status) and not self._working and self._activity.events != self._events

    @contextmanager
    def telling(self, status: PoolStatus | None, now: float) -> Iterator[bool | None]:
        """Gives `working` for a scale call, or None for a pool that has no use for it."""
        events, arrivals = self._activity.events, self._activity.arrivals
        if events != self._events or self._activity.is_busy:
            self._worked_at = now
        limit_s = (status and status.get("idleTimeoutSeconds")) or math.inf
        untold_s = min(limit_s * _UNTOLD_PART_OF_LIMIT, _LONGEST_UNTOLD_PAUSE_S)
        working = now - self._worked_at < untold_s
        yield working if _listens(status) else None
        self._events, self._arrivals, self._working = events, arrivals, working


def _listens(status: PoolStatus | None) -> bool:
    """Only a user's pool can be idle, and an older daemon refuses the field."""
    return bool(status and status["profile"] and "idleSeconds" in status)
