import asyncio
import logging
import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, cast

from distributed import Scheduler, Security
from distributed.core import Status, rpc
from distributed.deploy.cluster import Cluster
from distributed.utils import Log, Logs, silence_logging_cmgr
from tornado.ioloop import PeriodicCallback

from ..endpoint import Endpoint, FilePath
from ..errors import ConfigurationError
from ..options import profile_of
from ..own_pool import OwnPool, fresh_name
from ..parameters import copied
from ..shapes import PoolStatus
from . import privacy, view
from .call_thread import CallThread
from .dashboard_link import private_dashboard_link, with_link
from .goal import Inherit
from .lifetime import close_at_exit, spare_workers_after_a_stall
from .orders import GoalFor, Orders
from .own_pool_plugin import OwnPoolPlugin
from .plugin import PoolPlugin
from .plugin_client import PluginClient
from .pod_logs import pod_logs
from .settings import Bytes, Duration, adaptive_goal, fixed_goal, pools_given, ttl_seconds
from .worker_wait import WorkersMissing, wait_for_workers

__all__ = ["PodPoolCluster", "WorkersMissing"]

_REFRESH_MS = 1000
_FIRST_POOL_PATIENCE_S = 30


class PodPoolCluster(Cluster):
    """A Dask cluster whose workers are the pods of a podpool pool, or of several. Sizes count pods.

    It starts a scheduler in this process at `host` and `port`, where the pool's template must
    send its workers, or uses the one at `scheduler_address`.

    With `profile`, it makes a pool of its own, and deletes it on close. Other keywords, and
    `parameters`, are the profile's parameters; `env` is its mapping of variables, by any name.
    """

    scheduler_comm: Any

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
        **more_parameters: object,
    ) -> None:
        profile = profile or profile_of(parameters)
        self._parameters = copied({**(parameters or {}), **more_parameters})
        if self._parameters and not profile:
            raise TypeError(f"{min(self._parameters)!r} is a parameter, and so needs a profile")
        if profile and (pools is not None or scheduler_address):
            raise ConfigurationError("profile: cannot go with pools or scheduler_address")
        if scheduler_address and (host or scheduler_options):
            raise ConfigurationError("scheduler_address: cannot go with host or scheduler_options")
        endpoint = Endpoint.find(url, token, token_file, ca_file)
        offered = pools_given(pool or (profile and fresh_name(profile)), pools)
        self.pool = next(iter(offered))
        self._profile = profile
        self._own_pool = OwnPool(endpoint, self.pool, ttl_seconds(ttl))
        self._endpoint = self._own_pool.endpoint if profile else endpoint
        self.security, self._secrets = privacy.credentials(security, can_deliver=bool(profile))
        dashboard_address = f"{host or ''}:8787"
        if profile:
            host = host or privacy.address_towards(endpoint.url)
            dashboard_address = f"{privacy.DASHBOARD_HOST}:0"
        self.scheduler: Scheduler | None = None
        if scheduler_address:
            endpoint = endpoint.portable()
        self._plugins = PluginClient(
            {
                name: OwnPoolPlugin(self._own_pool, self._make_pool, resources, ttl_seconds(ttl))
                if profile
                else PoolPlugin(endpoint, name, resources, ttl_seconds(ttl), own_goal=None)
                for name, resources in offered.items()
            }
        )
        self._orders = Orders(self._plugins, None if scheduler_address else Inherit())
        if n_workers is not None:
            self._orders.goals[self.pool] = fixed_goal(n_workers)
        self._existing_scheduler = scheduler_address
        self._scheduler_options = {
            "host": host,
            "port": port if port is not None else 0 if profile else 8786,
            "security": self.security,
            "protocol": "tls" if self.security.require_encryption else None,
            "dashboard": True,
            "dashboard_address": dashboard_address,
            **(scheduler_options or {}),
        }
        self._silence_logs = silence_logs
        self._undo_at_close = ExitStack()
        # Started now, since no thread can be once the interpreter is exiting.
        self._off_loop = CallThread()
        self._starting: asyncio.Future[None] | None = None
        self._closing: asyncio.Future[None] | None = None
        self._pid = os.getpid()
        super().__init__(asynchronous=asynchronous, name=name)
        if not asynchronous:
            self._loop_runner.start()
            try:
                self.sync(self._started)
            except BaseException:
                self.close()
                raise
            close_at_exit(self)

    def __await__(self) -> Generator[Any, None, "PodPoolCluster"]:
        return self._started().__await__()

    def __repr__(self) -> str:
        if self.status != Status.running:
            return f"{type(self).__name__}({self.name}, {self.status.name})"
        return f"{super().__repr__()[:-1]}; {view.as_text(self._plugins.reports)})"

    @property
    def dashboard_link(self) -> str:
        port = self.scheduler_info.get("services", {}).get("dashboard")
        if port and self._scheduler_options["dashboard_address"] == f"{privacy.DASHBOARD_HOST}:0":
            return private_dashboard_link(port)
        return cast(str, super().dashboard_link)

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
    ) -> Any:
        """Follows the load, in `pool` or in all. Then a minimum is the first pool's alone."""
        given = adaptive_goal(minimum, maximum, target_duration, interval, wait_count)
        pools = [pool] if pool else self._plugins.pools
        most = {"maximum_cores": maximum_cores, "maximum_memory": maximum_memory}
        least = {"minimum_cores": minimum_cores, "minimum_memory": minimum_memory}
        return self._set_goals(pools, self._orders.adaptive(given, least, most, pools[0]))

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

    async def _started(self) -> "PodPoolCluster":
        self._starting = self._starting or asyncio.ensure_future(self._start())
        await self._starting
        return self

    async def _start(self) -> None:
        self.status = Status.starting
        try:
            address = self._existing_scheduler or await self._start_scheduler()
            self._parameters = {"scheduler": address, **self._parameters}
            await self._make_pool(_FIRST_POOL_PATIENCE_S)
            connection_args = self.security.get_connection_args("client")
            self.scheduler_comm = rpc(address, connection_args=connection_args)
            await self._plugins.connect(self.scheduler_comm, self.scheduler)
            for pool, goal in self._orders.goals.items():
                await self._plugins.order(pool, goal)
            self.periodic_callbacks["podpool"] = PeriodicCallback(
                self._plugins.refresh, _REFRESH_MS
            )
            await super()._start()
            self._watch = asyncio.ensure_future(self._close_with_scheduler())
        except BaseException:
            await self._close()
            raise

    async def _start_scheduler(self) -> str:
        self._undo_at_close.enter_context(silence_logging_cmgr(self._silence_logs))
        self.scheduler = Scheduler(**self._scheduler_options)
        spare_workers_after_a_stall(self.scheduler)
        await self.scheduler
        return self.scheduler.address

    async def _make_pool(self, patience_s: float) -> None:
        if profile := self._profile:
            create = self._own_pool.create
            await self._off_loop(
                lambda: create(profile, self._parameters, self._secrets, patience_s)
            )

    async def _close_with_scheduler(self) -> None:
        """Dask's idle-timeout closes it, and so does `shutdown` of any client."""
        if self.scheduler:
            await self.scheduler.finished()
            await self._close()

    async def _close(self) -> None:
        self._closing = self._closing or asyncio.ensure_future(self._close_once())
        await asyncio.shield(self._closing)

    async def _close_once(self) -> None:
        if self._existing_scheduler and self.scheduler_comm and self.status != Status.closed:
            await self._plugins.release()
        self.status = Status.closing
        # First, so that an impatient caller does not leave pods behind.
        if self.scheduler:
            await self.scheduler.close()
        if self._profile:
            self._profile = None
            await self._off_loop(lambda: self._own_pool.delete("SchedulerClosed"))
        self._off_loop.close()
        await super()._close()
        self._undo_at_close.close()

    def _set_goals(self, pools: list[str], goal_for: GoalFor) -> Any:
        if self.status in (Status.closing, Status.closed):
            raise RuntimeError("the cluster is closed")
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
            found = await asyncio.to_thread(pod_logs, self._endpoint, pool)
            logs.update({pod: Log(text) for pod, text in found.items()})
        return logs

    def _scaling_status(self) -> str:
        mode = "Adaptive" if self._orders.adapt else "Manual"
        return f"<p>Scaling mode: {mode}</p>{view.as_html(self._plugins.reports)}"

    def _repr_html_(self, cluster_status: str | None = None) -> str:
        html = super()._repr_html_(cluster_status)
        html = with_link(html, self.scheduler_info, self.dashboard_link)
        return f"{html}{view.as_html(self._plugins.reports)}"
