"""The plugin for a pool that the cluster object has made, and can make again."""

import logging
import math
import time
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from distributed import Scheduler

from ..endings import because, end_reason
from ..errors import PodPoolError, Refused
from ..own_pool import OwnPool
from .model.offer import Resources
from .protocol import Report
from .scheduler.plugin import PoolPlugin

# Someone meant these. Making the pool again for the work that it had would undo them at once.
_ON_PURPOSE = ("Deleted", "Idle")
_NAME_IN_USE = 409
_PAUSE_AFTER_REFUSAL_S = 5
# Bounds the churn, should something end the pool as fast as it is made.
_LEAST_LIFE_S = 1


class OwnPoolPlugin(PoolPlugin):
    """It runs in the user's process, and is never pickled. An ended pool costs it no calls."""

    def __init__(
        self,
        pool: OwnPool,
        make_pool: Callable[[float], Awaitable[None]],
        resources: Resources,
        ttl_s: int,
    ) -> None:
        super().__init__(pool.endpoint, pool.name, resources, ttl_s, own_goal=None)
        self._own_pool = pool
        self._make_pool = make_pool
        self._ended: str | None = None
        self._try_at = -math.inf

    def update_graph(self, scheduler: Scheduler, *args: Any, **kwargs: Any) -> None:
        # The GIL may be gone before the next pass, with the tasks already on the workers.
        self._own_pool.renew_with(caller=self._scaler.hold.caller, working=True)

    async def _handle_order(
        self,
        sender: str,
        goal: dict[str, Any] | None = None,
        inherit: bool = False,
        release: bool = False,
    ) -> Report:
        self._try_at = -math.inf
        return await super()._handle_order(sender, goal, inherit, release)

    async def _pass(self, released: bool) -> None:
        if self._ended and not await self._make_again():
            return
        await super()._pass(released)
        is_busy = self._shared.activity.is_busy
        self._own_pool.renew_with(caller=self._scaler.hold.caller, working=is_busy)
        if reason := end_reason(self._error):
            self._note_end(reason)
            if await self._make_again():
                self.wake()

    def _note_end(self, reason: str) -> None:
        self._ended, self._error = reason, None
        self._scaler.note_pool_ended(reason)
        self._own_pool.rest()
        if not self._is_wanted():
            lost = self._ended in _ON_PURPOSE and self._cancel_futures()
            loss = "; its futures and persisted data are lost" if lost else ""
            self._say(logging.WARNING, f"{self._ended_notice()}{loss}")

    def _ended_notice(self) -> str:
        return f"ended {because(self._ended or '')}, and is made again for new work"

    def _cancel_futures(self) -> bool:
        """As a restart does. Otherwise they would wait for ever to be computed again."""
        scheduler = self._scheduler
        wanted = {
            name: [task.key for task in client.wants_what]
            for name, client in scheduler.clients.items()
            if client.wants_what
        }
        for name, keys in wanted.items():
            scheduler.client_releases_keys(keys, name, stimulus_id="podpool-pool-ended")
            scheduler.client_send(name, {"op": "restart"})
        return bool(wanted)

    def _is_wanted(self) -> bool:
        if self._scaler.told.has_new_work:
            return True
        return self._ended not in _ON_PURPOSE and self._shared.activity.is_busy

    async def _make_again(self) -> bool:
        if not self._is_wanted():
            self._error = None
        if not self._is_wanted() or time.monotonic() < self._try_at:
            return False
        try:
            await self._make_pool(0)
        except PodPoolError as error:
            self._note_failure(error)
            return False
        text = f"made again for new work; it had ended {because(self._ended or '')}"
        self._ended = self._error = None
        self._try_at = time.monotonic() + _LEAST_LIFE_S
        self._scaler.told.forget_new_work()
        self._say(logging.WARNING, text)
        if not self._scheduler.client_comms:
            with suppress(UserWarning):  # A filter that raises it must not end the scaling.
                warnings.warn(f"podpool pool {self._pool}: {text}", stacklevel=1)
        return True

    def _note_failure(self, error: PodPoolError) -> None:
        if error.status == _NAME_IN_USE:
            self._error = None  # Its last pods are still going.
            self._try_at = time.monotonic() + self._scaler.report_every_s / 4
            return
        self._error = error
        if isinstance(error, Refused):
            self._try_at = time.monotonic() + _PAUSE_AFTER_REFUSAL_S
            if not self._shared.activity.is_busy:
                # A `scale` that has raised must not bring pods some time later.
                self._scaler.told.forget_new_work()
        for text in self._announcer.due(self._notices([]), time.monotonic()).values():
            self._say(logging.WARNING, text)

    def _notices(self, silent_pods: list[str]) -> dict[str, str]:
        if not self._ended:
            return {} if end_reason(self._error) else super()._notices(silent_pods)
        if self._error:
            text = f"ended {because(self._ended)}, and cannot be made again: {self._error}"
            return {"not made again": text}
        return {"ended": self._ended_notice()}
