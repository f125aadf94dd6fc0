from dataclasses import replace

from distributed import Scheduler

from ..endpoint import Endpoint
from ..errors import ConfigurationError
from .scheduler.plugin import PoolPlugin
from .settings import adaptive_goal, pools_given, ttl_seconds


def dask_setup(scheduler: Scheduler) -> None:
    try:
        endpoint, ttl_s, goal = Endpoint.find(), ttl_seconds(), adaptive_goal()
        for pool, resources in pools_given().items():
            plugin = PoolPlugin(endpoint, pool, resources, ttl_s, goal)
            scheduler.add_plugin(plugin, name=plugin.name)
            goal = replace(goal, minimum=0)  # The first pool's alone.
    except ConfigurationError as error:
        # Dask would only log an ordinary exception, and run on with no workers for ever.
        raise SystemExit(f"podpool.dask: {error}") from None
