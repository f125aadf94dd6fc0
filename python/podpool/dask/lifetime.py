"""What a cluster needs because its scheduler shares a process with the user's code."""

import asyncio
import atexit
import time
import weakref
from collections.abc import Awaitable
from contextlib import suppress
from typing import cast

from distributed import Scheduler
from distributed.deploy.cluster import Cluster

_EXIT_PATIENCE_S = 15
_LISTEN_S = 1.0

_open_clusters: "weakref.WeakValueDictionary[int, Cluster]" = weakref.WeakValueDictionary()


def close_at_exit(cluster: Cluster) -> None:
    _open_clusters[id(cluster)] = cluster


@atexit.register
def _close_open_clusters() -> None:
    for cluster in list(_open_clusters.values()):
        with suppress(asyncio.TimeoutError):
            cluster.close(_EXIT_PATIENCE_S)


def spare_workers_after_a_stall(scheduler: Scheduler) -> None:
    """After the GIL was held for `worker-ttl`, Dask drops workers whose heartbeats lie unread."""
    periodic = scheduler.periodic_callbacks.get("worker-ttl")
    if periodic is None:
        return
    check = periodic.callback

    async def check_after_listening() -> None:
        while True:
            started = time.monotonic()
            await asyncio.sleep(_LISTEN_S)
            if time.monotonic() - started < 2 * _LISTEN_S:
                return await cast(Awaitable[None], check())

    periodic.callback = check_after_listening
