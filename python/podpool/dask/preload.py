from distributed import Scheduler

from ..endpoint import Endpoint
from ..errors import ConfigurationError
from .plugin import PoolPlugin
from .settings import adaptive_goal, pool_name, ttl_seconds


def dask_setup(scheduler: Scheduler) -> None:
    try:
        plugin = PoolPlugin(Endpoint.find(), pool_name(), ttl_seconds(), adaptive_goal())
    except ConfigurationError as error:
        # Dask would only log an ordinary exception, and run on with no workers for ever.
        raise SystemExit(f"podpool.dask: {error}") from None
    scheduler.add_plugin(plugin, name=plugin.name)
