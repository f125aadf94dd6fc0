"""The plugin of a scheduler that its pool hosts. It follows the goal that the daemon stores."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...endpoint import Endpoint
from ...errors import PodPoolError, Refused
from ...shapes import PoolStatus
from ..goal import Bounds
from ..protocol import Report
from .plugin import PoolPlugin

_BAD_REQUEST = 400


def goal_of(status: PoolStatus, last_order: Bounds) -> Bounds:
    """With no goal, a user's pool keeps its size, and one that people share adapts."""
    if goal := status["goal"]:
        return replace(last_order, minimum=goal["minimum"], maximum=goal["maximum"])
    return Bounds(status["target"], status["target"]) if status["profile"] else Bounds(0, None)


class HostedPlugin(PoolPlugin):
    def __init__(self, endpoint: Endpoint, pool: str, ttl_s: int) -> None:
        super().__init__(endpoint, pool, {}, ttl_s, own_goal=None)
        self._last_order = Bounds(0, None)  # The daemon stores only its minimum and maximum.
        self._unstored: Bounds | None = None

    async def before_close(self) -> None:
        """Otherwise the goal would replace the workers as they close."""
        status = self._scaler.status
        if status and status["profile"]:
            await self._scaler.save_timings()
            with suppress(PodPoolError):
                await self._scaler.hold.end_pool()
        await super().before_close()

    async def _handle_order(
        self,
        sender: str,
        goal: dict[str, Any] | None = None,
        inherit: bool = False,
        release: bool = False,
    ) -> Report:
        """A goal outlasts whoever set it, so there is nothing to release."""
        if goal:
            self._unstored = self._last_order = Bounds(**goal)
        await self._next_pass()
        return self._report()

    async def _scale(self, now: float) -> None:
        await self._store_goal()
        status = self._scaler.status or await self._scaler.observe(now)
        self._goal = goal_of(status, self._last_order)
        await super()._scale(now)
        if self._scaler.status and self._scaler.status["goal"] != status["goal"]:
            self._shared.activity.note_new_work()
            self.wake()

    def _notices(self, silent_pods: list[str]) -> dict[str, str]:
        """Whoever emptied a shared pool may be long gone."""
        found = super()._notices(silent_pods)
        status = self._scaler.status
        shared_goal = status["goal"] if status and not status["profile"] else None
        if shared_goal and shared_goal["maximum"] == 0 and self._shared.activity.is_busy:
            found["goal"] = "tasks wait, but the pool's goal is 0 workers; call adapt() or scale()"
        return found

    async def _store_goal(self) -> None:
        if not (goal := self._unstored):
            return
        try:
            await self._scaler.store_goal(goal)
        except Refused as error:
            if error.status == _BAD_REQUEST:
                self._unstored = None
            raise
        if goal.minimum:
            self._shared.activity.note_new_work()
        if self._unstored is goal:
            self._unstored = None
