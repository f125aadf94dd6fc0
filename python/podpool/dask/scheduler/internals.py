"""All that the plugin uses of a scheduler beyond what Dask's own Adaptive does.

Any release of Dask may change these, so `changed_parts` is asked before any is used.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import partial, update_wrapper
from typing import Any, NamedTuple

import distributed.active_memory_manager
import distributed.scheduler
from distributed import Scheduler, SchedulerPlugin
from distributed.core import Status
from distributed.scheduler import WorkerState

_STIMULUS = "podpool-drain"
_DASKS_OWN_WORKER_PLUGINS = {"shuffle"}


class _Call(NamedTuple):
    is_async: bool
    parameters: str = ""  # Those that are read or passed here.


_HANDLERS = {
    "broadcast": _Call(True),
    "gather": _Call(True),
    "heartbeat_worker": _Call(False, "address"),
    "ncores_running": _Call(False, "workers"),
    "register-worker": _Call(True, "address name versions"),
    "register_nanny_plugin": _Call(True),
    "register_scheduler_plugin": _Call(True),
    "register_worker_plugin": _Call(True),
    "restart": _Call(True),
    "restart_workers": _Call(True),
    "scatter": _Call(True),
}
_STREAM_HANDLERS = {"worker-status-change": _Call(False, "status worker")}
_METHODS = {
    "coerce_address": _Call(False, "resolve"),
    "handle_worker_status_change": _Call(False, "status worker stimulus_id"),
    "remove_worker": _Call(True, "expected close stimulus_id"),
    "worker_send": _Call(False),
}
_OF_THE_SCHEDULER = (
    "extensions host_info queued running task_groups tasks transition_counter unrunnable "
    "worker_plugins"
)
_OF_ITS_EXTENSIONS = {"amm": "policies", "stealing": "balance"}
# What is read of the scheduler's records, by class.
_OF_ITS_RECORDS = {
    "WorkerState": "actors executing has_what host last_seen long_running nbytes processing status",
    "TaskState": "group host_restrictions loose_restrictions prefix processing_on "
    "resource_restrictions state who_has worker_restrictions",
    "TaskGroup": "dependencies nbytes_total prefix states",
    "TaskPrefix": "all_durations duration_average name state_counts",
}


def changed_parts(scheduler: Scheduler) -> list[str]:
    return list(_changed_parts(scheduler))


def _changed_parts(scheduler: Scheduler) -> Iterator[str]:
    for table, calls in ("handlers", _HANDLERS), ("stream_handlers", _STREAM_HANDLERS):
        for name, call in calls.items():
            if not _fits(getattr(scheduler, table, {}).get(name), call):
                yield f"the handler {name}"
    for name, call in _METHODS.items():
        if not _fits(getattr(scheduler, name, None), call):
            yield f"Scheduler.{name}"
    yield from _missing("Scheduler", scheduler, _OF_THE_SCHEDULER)
    for record, names in _OF_ITS_RECORDS.items():
        yield from _missing(record, getattr(distributed.scheduler, record), names)
    yield from _missing("scheduler", distributed.scheduler, "heartbeat_interval")
    yield from _missing("SchedulerPlugin", SchedulerPlugin, "valid_workers_downscaling")
    retiring = getattr(distributed.active_memory_manager, "RetireWorker", None)
    if not _fits(retiring, _Call(False, "address")):
        yield "RetireWorker"
    for name, part in _OF_ITS_EXTENSIONS.items():
        if extension := getattr(scheduler, "extensions", {}).get(name):
            yield from _missing(name, extension, part)


def _missing(label: str, owner: object, names: str) -> list[str]:
    return [f"{label}.{name}" for name in names.split() if not hasattr(owner, name)]


def _fits(function: Callable[..., Any] | None, call: _Call) -> bool:
    if function is None or inspect.iscoroutinefunction(inspect.unwrap(function)) != call.is_async:
        return False
    return inspect.signature(function).parameters.keys() >= set(call.parameters.split())


class Hooks:
    """Wraps the scheduler's handlers, where Dask has no hook for plugins."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._replaced: list[tuple[dict[str, Any], str, Any]] = []

    def wrap(self, name: str, wrapper: Callable[..., Any]) -> None:
        """`wrapper` gets the handler, and then its arguments."""
        assert name in _HANDLERS | _STREAM_HANDLERS, "it was not checked"
        table = self._scheduler.handlers if name in _HANDLERS else self._scheduler.stream_handlers
        self._replace(table, name, wrapper)

    def wrap_subscriptions(self, wrapper: Callable[..., Any]) -> None:
        """Scaling does not depend on this one, so it has a check of its own."""
        table, name = getattr(self._scheduler, "stream_handlers", {}), "subscribe-topic"
        if _fits(table.get(name), _Call(False, "topic client")):
            self._replace(table, name, wrapper)

    def _replace(self, table: dict[str, Any], name: str, wrapper: Callable[..., Any]) -> None:
        self._replaced.append((table, name, table[name]))
        table[name] = update_wrapper(partial(wrapper, table[name]), table[name])

    def undo(self) -> None:
        while self._replaced:
            table, name, original = self._replaced.pop()
            table[name] = original


def heartbeat_interval_s(scheduler: Scheduler) -> float:
    return distributed.scheduler.heartbeat_interval(len(scheduler.workers))


def sender(scheduler: Scheduler, heartbeat: dict[str, Any]) -> str:
    """A worker may give its host by name, and the scheduler knows it by its IP."""
    return scheduler.coerce_address(heartbeat["address"], heartbeat.get("resolve_address", True))


def transitions(scheduler: Scheduler) -> int:
    return scheduler.transition_counter


def has_unplaced_work(scheduler: Scheduler) -> bool:
    is_reading_a_graph = getattr(scheduler, "_active_graph_updates", 0)  # Newer Dasks only.
    return bool(scheduler.queued or scheduler.unrunnable or is_reading_a_graph)


def sets_workers_up(scheduler: Scheduler) -> bool:
    """Whether a worker that has registered must still run the user's plugins."""
    return bool(scheduler.worker_plugins.keys() - _DASKS_OWN_WORKER_PLUGINS)


def steal_now(scheduler: Scheduler) -> None:
    if "stealing" in scheduler.periodic_callbacks:
        scheduler.extensions["stealing"].balance()


def regard_as(scheduler: Scheduler, worker: WorkerState, status: Status) -> None:
    """Only on the scheduler's side."""
    scheduler.handle_worker_status_change(status, worker, _STIMULUS)


def tell_status(scheduler: Scheduler, worker: WorkerState, status: Status) -> None:
    message = {"op": "worker-status-change", "status": status.name, "stimulus_id": _STIMULUS}
    scheduler.worker_send(worker.address, message)


async def remove_silently(scheduler: Scheduler, worker: WorkerState) -> None:
    await scheduler.remove_worker(worker.address, expected=True, close=False, stimulus_id=_STIMULUS)


def stop_moving_results(scheduler: Scheduler, worker: WorkerState) -> None:
    """Dask's policy outlives `retire_workers`, and would go on to move every new result."""
    if manager := scheduler.extensions.get("amm"):
        retiring = distributed.active_memory_manager.RetireWorker
        for policy in list(manager.policies):
            if isinstance(policy, retiring) and policy.address == worker.address:
                manager.policies.remove(policy)
