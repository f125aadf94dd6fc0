"""The sizes that a cluster object was asked for, on their way to its plugins."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from ..errors import ConfigurationError
from .goal import Bounds, Goal
from .plugin_client import PluginClient
from .settings import fixed_goal
from .sizes import Amounts, Sizes

GoalFor = Callable[[str], Awaitable[Bounds]]


class Orders:
    """They take effect in the order given, though each must first ask what a pod offers."""

    def __init__(self, plugins: PluginClient) -> None:
        self.goals: dict[str, Goal | None] = dict.fromkeys(plugins.pools)
        self._plugins = plugins
        self._in_turn = asyncio.Lock()
        self._running: set[asyncio.Future[None]] = set()

    @property
    def adapt(self) -> bool:
        """A stored goal may be another process's."""
        stored = (r["status"] and r["status"].get("goal") for r in self._plugins.reports.values())
        goals = [Bounds(**goal) for goal in stored if goal] or self.goals.values()
        return any(isinstance(goal, Bounds) and goal.adapts for goal in goals)

    def known(self, pool: str) -> str:
        if pool not in self.goals:
            raise ConfigurationError(f"pool: {pool!r} is not one of {', '.join(self.goals)}")
        return pool

    def fixed(self, least: int, amounts: Amounts) -> GoalFor:
        return lambda pool: Sizes(self._plugins, pool).fixed(least, amounts)

    def as_it_is(self) -> GoalFor:
        async def goal_for(pool: str) -> Bounds:
            status = (await self._plugins.ask(pool))["status"]
            return fixed_goal(status["target"] if status else 0)

        return goal_for

    def adaptive(self, given: Bounds, least: Amounts, most: Amounts, first_pool: str) -> GoalFor:
        async def goal_for(pool: str) -> Bounds:
            sizes = Sizes(self._plugins, pool)
            goal = await sizes.with_maximum(given, most)
            if pool != first_pool:
                return goal
            return await sizes.with_minimum(goal, given.minimum, least)

        return goal_for

    async def send(
        self, started: Callable[[], Awaitable[object]], pools: Iterable[str], goal_for: GoalFor
    ) -> None:
        async with self._in_turn:
            await started()
            goals = {pool: await goal_for(pool) for pool in pools}
            self.goals |= goals
            for pool, goal in goals.items():
                await self._plugins.order(pool, goal)

    def in_background(self, sending: Awaitable[None]) -> "asyncio.Future[None]":
        """As with Dask's own clusters, awaiting the result is optional."""
        order = asyncio.ensure_future(sending)
        self._running.add(order)
        order.add_done_callback(self._running.discard)
        return order
