import asyncio
import logging
import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from typing import Any, cast

from distributed import Scheduler, Security
from distributed.core import Status, rpc
from distributed.deploy.cluster import Cluster
from distributed.objects import SchedulerInfo
from distributed.utils import Log, Logs
from tornado.ioloop import PeriodicCallback

from ..endpoint import Endpoint, FilePath
from ..errors import ConfigurationError
from ..options import profile_of
from ..own_pool import fresh_name
from ..parameters import copied
from ..shapes import PoolStatus
from . import privacy, view
from .adapting import Adapting
from .call_thread import CallThread
from .dashboard_link import with_link
from .existing_scheduler import ExistingScheduler
from .goal import Bounds
from .hosted_scheduler import HostedScheduler, is_hosted
from .joblib_backend import register_joblib_backend
from .lifetime import close_at_exit
from .orders import GoalFor, Orders
from .own_scheduler import OwnScheduler
from .place import Place, Request
from .plugin_client import PluginClient
from .pod_logs import pod_logs
from .settings import Bytes, Duration, adaptive_goal, fixed_goal, pools_given, ttl_seconds
from .worker_wait import WorkersMissing, wait_for_workers

__all__ = ["PodPoolCluster", "WorkersMissing"]

_REFRESH_MS = 1000
_RECONNECT_PAUSE_S = 0.5


class PodPoolCluster(Cluster):
    """A Dask cluster whose workers are the pods of a podpool pool, or of several. Sizes count pods.

    With `profile`, it makes a pool of its own. Other keywords, and `parameters`, are the profile's
    parameters; `env` is its mapping of variables, by any name. Closing deletes that pool, unless it
    hosts its scheduler and `shutdown_on_close` is False.

    If the pool hosts no scheduler, this starts one in this process at `host` and `port`, where the
    pool's template must send its workers, or uses the one at `scheduler_address`.
    """

    scheduler_comm: Any
    _watch_worker_status_task: Any

    def __init__(
        self,
        url: str | None = None,
        pool: str | None = None,
        *,
        pools: Iterable[str] | None = None,
        profile: str | None = None,
        parameters: Mapping[str, object] | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        ca_file: FilePath | None = None,
        n_workers: int | None = None,
        ttl: Duration | None = None,
        scheduler_address: str | None = None,
        host: str | None = None,
        port: int | None = None,
        scheduler_options: dict[str, Any] | None = None,
        security: Security | bool | None = None,
        silence_logs: int = logging.WARNING,
        asynchronous: bool = False,
        name: str | None = None,
        shutdown_on_close: bool | None = None,
        _known_to_be_hosted: bool = False,
        **more_parameters: object,
    ) -> None:
        profile = profile or profile_of(parameters)
        parameters = copied({**(parameters or {}), **more_parameters})
        if parameters and not profile:
            raise TypeError(f"{min(parameters)!r} is a parameter, and so needs a profile")
        if profile and (pools is not None or scheduler_address):
            raise ConfigurationError("profile: cannot go with pools or scheduler_address")
        if scheduler_address and (host or scheduler_options):
            raise ConfigurationError("scheduler_address: cannot go with host or scheduler_options")
        privacy.check_security(security, can_deliver=bool(profile))
        self._request = Request(
            Endpoint.find(url, token, token_file, ca_file),
            pools_given(pool or (profile and fresh_name(profile)), pools),
            profile,
            parameters,
            None if n_workers is None else fixed_goal(n_workers),
            ttl_seconds(ttl),
            host,
            port,
            scheduler_options or {},
            security,
            silence_logs,
            shutdown_on_close,
        )
        self.pool = self._request.pool
        self._plugins = PluginClient(self._request.pools)
        self._orders = Orders(self._plugins)
        # Started now, since no thread can be once the interpreter is exiting.
        self._off_loop = CallThread()
        self._place: Place
        if _known_to_be_hosted:
            self._place = HostedScheduler(self._request, self._off_loop)
        elif scheduler_address:
            self._place = ExistingScheduler(self._request, scheduler_address)
        else:
            self._place = OwnScheduler(self._request, self._off_loop)
        self._why_ended: str | None = None
        self._watch: asyncio.Future[None] | None = None
        self._orders_given = 0
        self._starting: asyncio.Future[None] | None = None
        self._closing: asyncio.Future[None] | None = None
        self._pid = os.getpid()
        with suppress(ImportError):
            register_joblib_backend()
        super().__init__(asynchronous=asynchronous, name=name)
        if not asynchronous:
            self._loop_runner.start()
            try:
                self.sync(self._started)
            except BaseException:
                self.close()
                raise
            close_at_exit(self)

    @classmethod
    def from_name(
        cls, name: str, url: str | None = None, *, shutdown_on_close: bool = False, **options: Any
    ) -> "PodPoolCluster":
        """The cluster in a pool that hosts its scheduler. `options` are as for the constructor."""
        pool = name.removeprefix("podpool://")
        return cls(
            url, pool, shutdown_on_close=shutdown_on_close, _known_to_be_hosted=True, **options
        )

    def __await__(self) -> Generator[Any, None, "PodPoolCluster"]:
        return self._started().__await__()

    def __repr__(self) -> str:
        if self.status != Status.running:
            return f"{type(self).__name__}({self.name}, {self.status.name})"
        return f"{super().__repr__()[:-1]}; {view.as_text(self._plugins.reports)})"

    @property
    def dashboard_link(self) -> str:
        port = self.scheduler_info.get("services", {}).get("dashboard")
        return (port and self._place.dashboard_link(port)) or cast(str, super().dashboard_link)

    @property
    def scheduler(self) -> Scheduler | None:
        """None unless it runs in this process."""
        return self._place.scheduler

    @property
    def security(self) -> Security:
        return self._place.security

    @property
    def shutdown_on_close(self) -> bool:
        """Whether closing ends the scheduler. For a hosted one, it can be changed."""
        return self._place.shutdown_on_close

    @shutdown_on_close.setter
    def shutdown_on_close(self, ends: bool) -> None:
        if ends != self.shutdown_on_close and not isinstance(self._place, HostedScheduler):
            raise ConfigurationError("shutdown_on_close: can be chosen only for a hosted scheduler")
        self._place.shutdown_on_close = ends

    @property
    def workers(self) -> dict[str, list[str]]:
        """The pods that are starting or running, each with the names of its workers."""
        return {
            p: list(names) for r in self._plugins.reports.values() for p, names in r["pods"].items()
        }

    @property
    def plan(self) -> set[str]:
        return set().union(*(view.planned_names(*entry) for entry in self._plugins.reports.items()))

    @property
    def requested(self) -> set[str]:
        reports = self._plugins.reports.values()
        return self.plan.union(*(view.worker_names(each, list(each["pods"])) for each in reports))

    def scale(
        self,
        n: int = 0,
        memory: Bytes | None = None,
        cores: int | None = None,
        *,
        pool: str | None = None,
    ) -> Any:
        """Keeps enough pods for all that is given, in the first pool or in `pool`.

        That ends its adapting. Surplus pods go once nothing is lost by it.
        """
        goal_for = self._orders.fixed(fixed_goal(n).minimum, {"memory": memory, "cores": cores})
        return self._set_goals([pool or self.pool], goal_for)

    def adapt(  # type: ignore[override]
        self,
        *,
        minimum: int | None = None,
        maximum: float | None = None,
        minimum_cores: int | None = None,
        maximum_cores: int | None = None,
        minimum_memory: Bytes | None = None,
        maximum_memory: Bytes | None = None,
        target_duration: Duration | None = None,
        interval: Duration | None = None,
        wait_count: int | None = None,
        pool: str | None = None,
    ) -> Adapting:
        """Follows the load, in `pool` or in all. Then a minimum is the first pool's alone."""
        given = adaptive_goal(minimum, maximum, target_duration, interval, wait_count)
        pools = [pool] if pool else self._plugins.pools
        most = {"maximum_cores": maximum_cores, "maximum_memory": maximum_memory}
        least = {"minimum_cores": minimum_cores, "minimum_memory": minimum_memory}
        order = self._set_goals(pools, self._orders.adaptive(given, least, most, pools[0]))
        number = self._orders_given

        def bounds() -> Bounds:
            goal = self._orders.goals[pools[0]]
            is_in_force = number == self._orders_given and (order is None or order.done())
            return goal if is_in_force and isinstance(goal, Bounds) else given

        def stop() -> None:
            if number == self._orders_given and self.status == Status.running:
                self._set_goals(pools, self._orders.as_it_is())

        return Adapting(bounds, stop, order)

    def pool_status(self, pool: str | None = None) -> Any:
        """The pool's status as last heard, or None if the daemon has never answered."""
        name = self._orders.known(pool or self.pool)

        async def fetch() -> PoolStatus | None:
            return (await self._plugins.ask(name))["status"]

        return self.sync(fetch)

    def close(self, timeout: float | None = None) -> Any:
        if os.getpid() != self._pid:
            return None  # In a fork, the cluster is still the parent's.
        closing = super().close(timeout)
        if not self.asynchronous:
            self._loop_runner.stop()
        return closing

    def shutdown(self) -> Any:
        """Closes, and ends a hosted scheduler whatever `shutdown_on_close` says."""
        self.shutdown_on_close = True
        return self.close()

    async def _started(self) -> "PodPoolCluster":
        self._starting = self._starting or asyncio.ensure_future(self._start())
        await self._starting
        return self

    async def _start(self) -> None:
        self.status = Status.starting
        try:
            await self._find_place()
            address = await self._place.start()
            connection_args = self.security.get_connection_args("client")
            self.scheduler_comm = rpc(address, connection_args=connection_args)
            await self._plugins.connect(self.scheduler_comm, self._place.install_plugin)
            self._orders.goals = dict.fromkeys(self._orders.goals, self._place.first_goal)
            self._orders.goals[self.pool] = self._request.size or self._place.first_goal
            for pool, goal in self._orders.goals.items():
                await self._plugins.order(pool, goal)
            self.periodic_callbacks["podpool"] = PeriodicCallback(
                self._plugins.refresh, _REFRESH_MS
            )
            await super()._start()
            await self._place.on_connected(self.scheduler_info)
            self._watch = asyncio.ensure_future(self._close_with_scheduler())
        except BaseException:
            await self._close()
            raise

    async def _find_place(self) -> None:
        """Only the daemon knows whether the pool hosts its scheduler."""
        may_be_hosted = isinstance(self._place, OwnScheduler)
        if may_be_hosted and await self._off_loop(lambda: is_hosted(self._request)):
            self._place = HostedScheduler(self._request, self._off_loop)
        if self._closing:
            raise RuntimeError("the cluster is closed")

    async def _close_with_scheduler(self) -> None:
        while not self._closing:
            why = await self._place.wait_for_end(self._watch_worker_status_task)
            if why is not None:
                self._why_ended = why
                return await self._close()
            with suppress(OSError):
                await self._watch_workers_again()
            await asyncio.sleep(_RECONNECT_PAUSE_S)

    async def _watch_workers_again(self) -> None:
        """As Dask does at the start. A lost connection must not end a cluster that lives."""
        comm = await self.scheduler_comm.live_comm()
        await comm.write({"op": "subscribe_worker_status"})
        identity = await comm.read()
        if self._closing:
            return comm.abort()  # type: ignore[no-any-return]
        self.scheduler_info, self._watch_worker_status_comm = SchedulerInfo(identity), comm
        self._watch_worker_status_task = asyncio.ensure_future(self._watch_worker_status(comm))
        await self._place.on_connected(identity)

    async def _close(self) -> None:
        self._closing = self._closing or asyncio.ensure_future(self._close_once())
        await asyncio.shield(self._closing)

    async def _close_once(self) -> None:
        self.status = Status.closing
        for callback in self.periodic_callbacks.values():
            callback.stop()
        if self._watch and self._why_ended is None:
            self._watch.cancel()
        await self._place.close(self._plugins)
        self._off_loop.close()
        await super()._close()

    def _set_goals(self, pools: list[str], goal_for: GoalFor) -> Any:
        if self.status in (Status.closing, Status.closed):
            raise RuntimeError(": ".join(filter(None, ("the cluster is closed", self._why_ended))))
        self._orders_given += 1
        order = (self._started, list(map(self._orders.known, pools)), goal_for)
        if self.asynchronous:
            return self._orders.in_background(self._orders.send(*order))
        return self.sync(self._orders.send, *order)

    async def _wait_for_workers(self, n_workers: int = 0, timeout: Duration | None = None) -> None:
        await wait_for_workers(self.scheduler_comm, self._plugins, n_workers, timeout)

    async def _get_logs(
        self, cluster: bool = True, scheduler: bool = True, workers: bool | Iterable[str] = True
    ) -> Logs:
        """With all workers, it adds the output of each pod under the pod's name."""
        logs: Logs = await super()._get_logs(cluster, scheduler, workers)
        for pool in self._plugins.pools if workers is True else ():
            found = await asyncio.to_thread(pod_logs, self._place.endpoint, pool)
            logs.update({pod: Log(text) for pod, text in found.items()})
        return logs

    def _scaling_status(self) -> str:
        mode = "Adaptive" if self._orders.adapt else "Manual"
        return f"<p>Scaling mode: {mode}</p>{view.as_html(self._plugins.reports)}"

    def _repr_html_(self, cluster_status: str | None = None) -> str:
        html = super()._repr_html_(cluster_status)
        html = with_link(html, self.scheduler_info, self.dashboard_link)
        return f"{html}{view.as_html(self._plugins.reports)}"
