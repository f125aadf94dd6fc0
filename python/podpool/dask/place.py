"""Where a cluster's scheduler runs: in this process, at an address, or in its pool."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from distributed import Scheduler, Security

from ..endpoint import Endpoint
from .goal import Bounds, Goal
from .model.offer import Resources
from .plugin_client import PluginClient
from .settings import ttl_seconds


@dataclass(frozen=True)
class Request:
    """What a cluster object was given."""

    endpoint: Endpoint
    pools: Mapping[str, Resources]
    profile: str | None
    parameters: Mapping[str, object] = field(repr=False)
    size: Bounds | None
    ttl_s: int
    host: str | None
    port: int | None
    scheduler_options: Mapping[str, Any]
    security: object = field(repr=False)
    silence_logs: int
    shutdown_on_close: bool | None

    @property
    def pool(self) -> str:
        return next(iter(self.pools))

    @property
    def own_scheduler_settings(self) -> list[str]:
        """The names of those that only a scheduler in this process can heed."""
        given = {"host": self.host, "port": self.port, "scheduler_options": self.scheduler_options}
        names = [name for name, value in given.items() if value not in (None, {})]
        names += ["ttl"] if self.ttl_s != ttl_seconds() else []
        return names if self.security in (None, True) else [*names, "security"]


class Place(ABC):
    scheduler: Scheduler | None = None
    # For each pool, unless a size was asked for.
    first_goal: Goal | None = None
    # Whether closing ends the scheduler.
    shutdown_on_close = False

    def __init__(self, request: Request) -> None:
        self.endpoint = request.endpoint
        self._request = request

    @property
    @abstractmethod
    def security(self) -> Security: ...

    @abstractmethod
    async def start(self) -> str:
        """Returns the scheduler's address."""

    @abstractmethod
    async def install_plugin(self, comm: Any, pool: str) -> None:
        """A scheduler that already scales this pool keeps its own plugin and settings."""

    async def on_connected(self, identity: Mapping[str, Any]) -> None:
        """With what the scheduler says of itself."""
        return None

    async def wait_for_end(self, connection_lost: "asyncio.Future[None]") -> str | None:
        """Returns why the scheduler has ended, or None if it is worth connecting again."""
        return await asyncio.get_running_loop().create_future()  # type: ignore[no-any-return]

    @abstractmethod
    async def close(self, plugins: PluginClient) -> None: ...

    def dashboard_link(self, port: int) -> str | None:
        """None leaves it to Dask."""
        return None
