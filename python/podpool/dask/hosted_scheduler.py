"""A scheduler that runs in its pool, and so can outlive this process."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import Any, TypeVar

from distributed import Security
from distributed.comm.addressing import get_address_host
from distributed.comm.core import connect

from ..client import Client
from ..endings import end_reason, require_alive
from ..errors import ConfigurationError, PodPoolError, Refused, Unavailable
from ..own_pool import with_fresh_key
from ..shapes import PoolStatus
from .call_thread import CallThread
from .comm import Target, address_of, remember, say
from .dashboard_link import private_dashboard_link
from .listing import hosts_dask
from .own_scheduler import FIRST_POOL_PATIENCE_S
from .place import Place, Request
from .plugin_client import PluginClient
from .port_forward import PortForward
from .scheduler.notices import Announcer, scheduler_notices

T = TypeVar("T")

logger = logging.getLogger("distributed.podpool")

_GLANCE_TIMEOUT_S = 2
_DELETE_PATIENCE_S = 10
# Questions come ever more slowly, by this part of the time that has passed.
_PAUSE_PER_SECOND, _SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.02, 0.03, 2
_SHORTEST_CONNECT_S, _LONGEST_CONNECT_S = 0.2, 10
_UNREACHED_WORTH_TELLING_S = 30
# The daemon hears of a pod's end a moment after its connections do.
_END_SHOWS_WITHIN_S = 5


class _Stage(Enum):
    NOT_MADE = auto()
    # Perhaps. Nobody would know of it if the cluster object never came to be.
    MADE = auto()
    CONNECTED = auto()
    CLOSED = auto()


def is_hosted(request: Request) -> bool:
    """It blocks. A pool of the configuration is usable while the daemon is away."""
    if request.profile:
        with Client(request.endpoint, retry_for=FIRST_POOL_PATIENCE_S) as client:
            kinds = {each["name"]: each.get("schedulerKind") for each in client.profiles()}
        if kinds.get(request.profile) not in ("dask", None):
            raise ConfigurationError(f"profile: the scheduler of {request.profile!r} is not Dask's")
        return kinds.get(request.profile) == "dask"
    if len(request.pools) > 1:
        return False
    client = Client(request.endpoint, request.pool, timeout=_GLANCE_TIMEOUT_S, retry_for=0)
    with client, suppress(PodPoolError):
        return hosts_dask(client.status())
    return False


class HostedScheduler(Place):
    def __init__(self, request: Request, off_loop: CallThread) -> None:
        super().__init__(request)
        made_here, told = bool(request.profile), request.shutdown_on_close
        self.shutdown_on_close = made_here if told is None else told
        self._key = with_fresh_key(request.endpoint) if made_here else None
        self.endpoint = self._key or request.endpoint
        self._off_loop = off_loop
        self._target = Target(request.endpoint, request.pool, self._key)
        self._dashboard = PortForward()
        self._connection_lost: asyncio.Future[None] | None = None
        self._stage = _Stage.NOT_MADE

    @property
    def security(self) -> Security:
        return self._target.route.security if self._target.route else Security()

    async def start(self) -> str:
        request = self._request
        if ignored := request.own_scheduler_settings:
            say(f"this scheduler is hosted, so {' and '.join(ignored)} can have no effect")
        if request.profile:
            self._stage = _Stage.MADE
        await self._off_loop(self._make_pool if request.profile else self._require_hosted)
        if size := request.size:
            # The workers then start as soon as the scheduler has an address.
            await self._call(lambda client: client.set_goal(size.minimum, size.maximum))
        await self._wait_for_scheduler()
        remember(self._target)
        return address_of(request.pool)

    async def install_plugin(self, comm: Any, pool: str) -> None:
        """It has its own."""

    async def on_connected(self, identity: Mapping[str, Any]) -> None:
        self._stage = _Stage.CONNECTED
        port, route = identity.get("services", {}).get("dashboard"), self._target.route
        if port and route and not route.dashboard_link:
            await self._dashboard.lead_to(get_address_host(identity["address"]), port)

    async def wait_for_end(self, connection_lost: "asyncio.Future[None]") -> str | None:
        self._connection_lost = connection_lost
        await asyncio.shield(connection_lost)
        with suppress(PodPoolError):
            await self._off_loop(self._target.look_up)
        return self._target.end.detail if self._target.end else None

    async def close(self, plugins: PluginClient) -> None:
        stage, self._stage = self._stage, _Stage.CLOSED
        self._dashboard.close()
        if self._connection_lost and self._connection_lost.done():
            await self._learn_of_end()
        if stage is _Stage.MADE or (stage is _Stage.CONNECTED and self.shutdown_on_close):
            await self._delete_pool()

    def dashboard_link(self, port: int) -> str | None:
        route, local_port = self._target.route, self._dashboard.port
        if not (route and local_port):
            return route.dashboard_link if route else None
        return private_dashboard_link(local_port, route.dashboard_path)

    def _make_pool(self) -> None:
        request = self._request
        with Client(request.endpoint, request.pool, retry_for=FIRST_POOL_PATIENCE_S) as client:
            try:
                key = self._key.key if self._key else None
                client.create_pool(request.profile or "", request.parameters, key=key)
            except (Refused, ConfigurationError):
                self._stage = _Stage.NOT_MADE
                raise

    def _require_hosted(self) -> None:
        with Client(self.endpoint, self._request.pool) as client:
            if not hosts_dask(require_alive(client.status())):
                raise Refused(f"pool '{client.pool}' hosts no Dask scheduler")

    async def _call(self, call: Callable[[Client], T], retry_for: float = 30) -> T:
        def run() -> T:
            with Client(self.endpoint, self._request.pool, retry_for=retry_for) as client:
                return call(client)

        return await self._off_loop(run)

    async def _wait_for_scheduler(self) -> None:
        """For as long as the pool lasts, which says meanwhile what it waits for."""
        announcer, began = Announcer(), time.monotonic()
        running_since = None
        while self._stage is not _Stage.CLOSED:
            now = time.monotonic()
            try:
                status = require_alive(await self._call(Client.status, retry_for=0))
                notices = scheduler_notices(status)
                if _runs(status):
                    running_since = running_since or now
                    if await self._answers(now - running_since):
                        return
                    notices = self._unreached_notices(status, now - running_since)
            except PodPoolError as error:
                if not (isinstance(error, Unavailable) or getattr(error, "retry_after", None)):
                    raise
                notices = {"away": f"waiting for the daemon: {error}"}
            for text in announcer.due(notices, now).values():
                say(f"pool {self._request.pool}: {text}")
            pause_s = _SHORTEST_PAUSE_S + (now - began) * _PAUSE_PER_SECOND
            await asyncio.sleep(min(pause_s, _LONGEST_PAUSE_S))
        raise RuntimeError("the cluster was closed before its scheduler ran")

    async def _answers(self, waited_s: float) -> bool:
        """Its pod runs a while before it listens."""
        timeout_s = min(_SHORTEST_CONNECT_S + waited_s / 10, _LONGEST_CONNECT_S)
        with suppress(OSError, Unavailable):
            route = await self._off_loop(self._target.look_up)
            await (await connect(address_of(self._request.pool), timeout_s, route=route)).close()
            return True
        return False

    def _unreached_notices(self, status: PoolStatus, waited_s: float) -> dict[str, str]:
        if waited_s < _UNREACHED_WORTH_TELLING_S:
            return {}
        if route := self._target.route:
            fault = f"{route.address} does not answer"
        elif status["ttlSeconds"]:
            fault = "the daemon does not give out its credentials"
        else:
            fault = "it has not called the daemon"
        return {
            "unreached": f"the scheduler's pod runs, but {fault}; "
            f"see `podpool logs {self._request.pool} scheduler`, and network policies"
        }

    async def _learn_of_end(self) -> None:
        """So that a program which the loss has ended still says why."""
        deadline = time.monotonic() + _END_SHOWS_WITHIN_S
        with suppress(PodPoolError):
            while time.monotonic() < deadline:
                await self._off_loop(self._target.look_up)
                await asyncio.sleep(_SHORTEST_CONNECT_S)

    async def _delete_pool(self) -> None:
        pool = self._request.pool
        self._target.expect_end(f"pool '{pool}' was closed")
        try:
            await self._call(lambda client: client.delete_pool(), _DELETE_PATIENCE_S)
        except PodPoolError as error:
            if not end_reason(error):
                logger.warning("Pool %s was not deleted: %s", pool, error)


def _runs(status: PoolStatus) -> bool:
    return status["scheduler"] is not None and status["scheduler"]["state"] == "running"
