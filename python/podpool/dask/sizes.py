"""Turns the cores and the memory that a user asks for into pods."""

import math
from collections.abc import Mapping
from dataclasses import replace

from ..errors import ConfigurationError, Unavailable
from .goal import Bounds
from .model.offer import Offer
from .plugin_client import PluginClient
from .settings import Bytes, fixed_goal, pods_for

# By the name of the argument, which ends in `cores` or `memory`.
Amounts = Mapping[str, Bytes | None]


class Sizes:
    """Of one pool. Its plugin is asked what a pod offers only if an amount is given."""

    def __init__(self, plugins: PluginClient, pool: str) -> None:
        self._plugins = plugins
        self._pool = pool

    async def fixed(self, least: int, amounts: Amounts) -> Bounds:
        return fixed_goal(max([least, *map(math.ceil, await self._pods_for(amounts))]))

    async def with_maximum(self, goal: Bounds, amounts: Amounts) -> Bounds:
        """The result has no minimum."""
        most = await self._pods_for(amounts)
        if 0 < min(most, default=0) < 1:
            raise ConfigurationError(f"the maximum is less than one pod of pool '{self._pool}'")
        most += [] if goal.maximum is None else [goal.maximum]
        return replace(goal, minimum=0, maximum=min(map(math.floor, most), default=None))

    async def with_minimum(self, goal: Bounds, least: int, amounts: Amounts) -> Bounds:
        pods = max([least, *map(math.ceil, await self._pods_for(amounts))])
        if goal.clamp(pods) < pods:
            raise ConfigurationError(
                f"the maximum, {goal.maximum} pods, is less than the minimum, {pods}"
            )
        return replace(goal, minimum=pods)

    async def _pods_for(self, amounts: Amounts) -> list[float]:
        given = {name: amount for name, amount in amounts.items() if amount is not None}
        if not given:
            return []
        report = await self._plugins.ask(self._pool)
        if report["offer"] is None:
            raise Unavailable("; ".join(["the size of a pod is not known", *report["notices"]]))
        return [pods_for(Offer(**report["offer"]), *entry) for entry in given.items()]
