"""Waiting for workers, and saying why they did not come."""

import asyncio
import time
from typing import Any

import distributed.exceptions
from dask.utils import parse_timedelta

from .plugin_client import PluginClient
from .settings import Duration

_WORKER_POLL_S = 0.1

# Before 2025.9.1, Dask raises a plain TimeoutError.
_DasksTimeout: Any = getattr(distributed.exceptions, "WorkerStartTimeoutError", TimeoutError)


class WorkersMissing(_DasksTimeout):  # type: ignore[misc]
    """Dask's time-out, with podpool's reasons."""

    def __init__(self, running: int, wanted: int, timeout: float, *reasons: str) -> None:
        super().__init__(running, wanted, timeout)
        self.reasons = reasons
        self._summary = f"Only {running}/{wanted} workers arrived after {timeout}"

    def __str__(self) -> str:
        return "; ".join((self._summary, *self.reasons))


async def wait_for_workers(
    scheduler_comm: Any, plugins: PluginClient, n_workers: int, timeout: Duration | None
) -> None:
    """The wait is itself demand, for a pool that adapts."""
    patience = parse_timedelta(timeout)
    started = time.monotonic()
    while (running := await _running_workers(scheduler_comm)) < n_workers:
        if patience and time.monotonic() - started > patience:
            reports = [await plugins.ask(pool) for pool in plugins.pools]
            reasons = (notice for report in reports for notice in report["notices"])
            raise WorkersMissing(running, n_workers, patience, *reasons)
        await plugins.refresh(awaited_workers=n_workers)
        await asyncio.sleep(_WORKER_POLL_S)
    await plugins.refresh()


async def _running_workers(scheduler_comm: Any) -> int:
    threads = await scheduler_comm.ncores_running()  # None from a Dask that no longer has it.
    return len(await scheduler_comm.ncores() if threads is None else threads)
