"""A scheduler in the user's process, and the pool that a profile gives it."""

import asyncio
from contextlib import ExitStack, nullcontext
from functools import cached_property
from typing import Any

from distributed import Scheduler, Security
from distributed.utils import silence_logging_cmgr

from ..errors import ConfigurationError
from ..own_pool import OwnPool
from . import privacy
from .call_thread import CallThread
from .dashboard_link import private_dashboard_link
from .goal import Inherit
from .lifetime import spare_workers_after_a_stall
from .own_pool_plugin import OwnPoolPlugin
from .place import Place, Request
from .plugin import PoolPlugin
from .plugin_client import PluginClient

FIRST_POOL_PATIENCE_S = 30
_PRIVATE_DASHBOARD = f"{privacy.DASHBOARD_HOST}:0"


class OwnScheduler(Place):
    first_goal = Inherit()
    shutdown_on_close = True

    def __init__(self, request: Request, off_loop: CallThread) -> None:
        super().__init__(request)
        self._off_loop = off_loop
        self._profile = request.profile  # Until it is closed.
        self._own_pool = OwnPool(request.endpoint, request.pool, request.ttl_s)
        self._undo_at_close = ExitStack()
        self._options: dict[str, Any] = {}
        if request.profile:
            self.endpoint = self._own_pool.endpoint
        self._plugins = {
            pool: OwnPoolPlugin(self._own_pool, self._make_pool, resources, request.ttl_s)
            if request.profile
            else PoolPlugin(request.endpoint, pool, resources, request.ttl_s, own_goal=None)
            for pool, resources in request.pools.items()
        }

    @cached_property
    def _credentials(self) -> tuple[Security, dict[str, str]]:
        """Made late, since a hosted scheduler has its own."""
        return privacy.credentials(self._request.security, bool(self._request.profile))

    @property
    def security(self) -> Security:
        return self._credentials[0]

    async def start(self) -> str:
        request = self._request
        if request.shutdown_on_close is False:
            raise ConfigurationError(
                "shutdown_on_close: this scheduler would run in this process, and end with it; "
                "take a profile that hosts its scheduler"
            )
        self._options = {
            "host": request.host,
            "port": 8786 if request.port is None else request.port,
            "security": self.security,
            "protocol": "tls" if self.security.require_encryption else None,
            "dashboard": True,
            "dashboard_address": f"{request.host or ''}:8787",
        }
        if request.profile:
            host = request.host or privacy.address_towards(request.endpoint.url)
            self._options.update(host=host, port=request.port or 0)
            self._options.update(dashboard_address=_PRIVATE_DASHBOARD)
        self._options.update(request.scheduler_options)
        self._undo_at_close.enter_context(silence_logging_cmgr(request.silence_logs))
        with privacy.dashboard_without_tls() if self._has_private_dashboard else nullcontext():
            self.scheduler = Scheduler(**self._options)
        spare_workers_after_a_stall(self.scheduler)
        await self.scheduler
        await self._make_pool(FIRST_POOL_PATIENCE_S)
        return self.scheduler.address

    async def install_plugin(self, comm: Any, pool: str) -> None:
        if self.scheduler:
            plugin = self._plugins[pool]
            await self.scheduler.register_scheduler_plugin(plugin, plugin.name, idempotent=True)

    async def wait_for_end(self, connection_lost: "asyncio.Future[None]") -> str:
        """Dask's idle-timeout closes it, and so does `shutdown` of any client."""
        if self.scheduler:
            await self.scheduler.finished()
        return ""

    async def close(self, plugins: PluginClient) -> None:
        # First, so that an impatient caller does not leave pods behind.
        if self.scheduler:
            await self.scheduler.close()
        self._profile = None
        await self._off_loop(lambda: self._own_pool.delete("SchedulerClosed"))
        self._undo_at_close.close()

    def dashboard_link(self, port: int) -> str | None:
        return private_dashboard_link(port) if self._has_private_dashboard else None

    @property
    def _has_private_dashboard(self) -> bool:
        return self._options.get("dashboard_address") == _PRIVATE_DASHBOARD

    async def _make_pool(self, patience_s: float) -> None:
        if (profile := self._profile) and self.scheduler:
            parameters = {"scheduler": self.scheduler.address, **self._request.parameters}
            create, files = self._own_pool.create, self._credentials[1]
            await self._off_loop(lambda: create(profile, parameters, files, patience_s))
