"""Knows the workers that are silent because they are being set up, which can take minutes."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from distributed import Scheduler

from . import internals


class SetUp:
    def __init__(self, scheduler: Scheduler, on_ready: Callable[[], None]) -> None:
        # Those that have registered, and run plugins before their first heartbeat.
        self.new_workers: set[str] = set()
        self._scheduler = scheduler
        self._on_ready = on_ready
        self._calls_open = 0
        self._last_call_ended_at = -math.inf

    def note_worker(self, address: str) -> None:
        if internals.sets_workers_up(self._scheduler):
            self.new_workers.add(address)

    def forget(self, address: str) -> None:
        self.new_workers.discard(address)

    def heartbeat(self, handler: Callable[..., Any], *comm: Any, **beat: Any) -> Any:
        if self.new_workers and (at := internals.sender(self._scheduler, beat)) in self.new_workers:
            self.forget(at)
            self._on_ready()
        return handler(*comm, **beat)

    async def during(
        self, handler: Callable[..., Awaitable[Any]], *comm: Any, **request: Any
    ) -> Any:
        """Wraps a call that runs the user's code on the event loop of every worker."""
        self._calls_open += 1
        try:
            return await handler(*comm, **request)
        finally:
            self._calls_open -= 1
            self._last_call_ended_at = time.time()

    def silence_excused_until(self, now: float) -> float:
        return now if self._calls_open else self._last_call_ended_at
