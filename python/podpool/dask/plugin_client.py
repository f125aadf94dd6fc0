"""A cluster object's calls to the plugins in its scheduler."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any, cast

from ..errors import Refused
from .goal import Bounds, Goal, Inherit
from .protocol import Report, plugin_name, report_handler


class PluginClient:
    """Installs each pool's plugin, sends it orders, and keeps its last report."""

    def __init__(self, pools: Iterable[str]) -> None:
        self.pools = list(pools)
        self.reports: dict[str, Report] = {}
        self._id = uuid.uuid4().hex
        self._in_turn = asyncio.Lock()
        self._comm: Any = None

    async def connect(self, comm: Any, install: Callable[[Any, str], Awaitable[None]]) -> None:
        self._comm, self._install = comm, partial(install, comm)
        for pool in self.pools:
            await self._install(pool)

    async def order(self, pool: str, goal: Goal | None) -> None:
        bounds = asdict(goal) if isinstance(goal, Bounds) else None
        report = await self.ask(pool, goal=bounds, inherit=isinstance(goal, Inherit))
        # A holder that has died loses the pool within seconds. One that calls meanwhile is alive.
        # Times are taken before a question, since its answer may be long on its way.
        first_asked_at = asked_at = time.monotonic()
        while (
            report["holder"] and report["holder"]["silentSeconds"] + 1 > asked_at - first_asked_at
        ):
            asked_at = time.monotonic()
            report = await self.ask(pool)
        if report["refusal"]:
            raise Refused(*report["refusal"])

    async def ask(self, pool: str, **request: object) -> Report:
        """The answer comes after the plugin's next pass."""
        async with self._in_turn:
            handler = getattr(self._comm, plugin_name(pool))
            report = await handler(sender=self._id, **request)
            if report is None and not request.get("release"):
                # Another cluster object has released the plugin.
                await self._install(pool)
                report = await handler(sender=self._id, **request)
            if report:
                self.reports[pool] = report
            return cast(Report, report)

    async def refresh(self, awaited_workers: int = 0) -> None:
        # A scheduler logs each call for a plugin that has left, so those are not repeated.
        for pool in list(self.reports):
            handler = getattr(self._comm, report_handler(pool))
            with suppress(OSError, RuntimeError):
                if report := await handler(awaited_workers=awaited_workers):
                    self.reports[pool] = report
                else:
                    self.reports.pop(pool, None)

    async def release(self) -> None:
        """Gives up the goals that were set through this object."""
        with suppress(OSError):
            for pool in self.pools if self._comm else ():
                await self.ask(pool, release=True)
