"""A scheduler that someone else runs, and to which the plugins are sent."""

from typing import Any

from distributed import Security
from distributed.protocol.pickle import dumps

from ..errors import ConfigurationError
from . import privacy
from .place import Place, Request
from .plugin import PoolPlugin, plugin_name
from .plugin_client import PluginClient


class ExistingScheduler(Place):
    def __init__(self, request: Request, address: str) -> None:
        super().__init__(request)
        if request.shutdown_on_close:
            raise ConfigurationError("shutdown_on_close: cannot go with scheduler_address")
        self._address = address
        self._security = privacy.credentials(request.security, can_deliver=False)[0]
        self._plugins = {
            pool: PoolPlugin(request.endpoint.portable(), pool, resources, request.ttl_s, None)
            for pool, resources in request.pools.items()
        }

    @property
    def security(self) -> Security:
        return self._security

    async def start(self) -> str:
        return self._address

    async def install_plugin(self, comm: Any, pool: str) -> None:
        # A scheduler logs a pickle that it cannot load, so one without the token goes first.
        try:
            await comm.run_function(function=dumps(plugin_name), args=dumps(("",)))
        except ImportError as error:
            raise ConfigurationError(
                f"scheduler_address: that scheduler needs podpool[dask] installed: {error}"
            ) from None
        plugin, name = dumps(self._plugins[pool]), plugin_name(pool)
        await comm.register_scheduler_plugin(plugin=plugin, name=name, idempotent=True)

    async def close(self, plugins: PluginClient) -> None:
        await plugins.release()
