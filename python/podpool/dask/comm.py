"""Dask's `podpool://NAME` addresses, which lead to the scheduler that a pool hosts."""

import asyncio
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed.comm.addressing import get_address_host_port, parse_address
from distributed.comm.core import Comm, Connector, FatalCommClosedError
from distributed.comm.registry import backends
from distributed.comm.tcp import TLSBackend, TLSConnector

from ..client import Client
from ..endings import require_alive
from ..endpoint import Endpoint
from ..errors import PodPoolError, Refused, Unavailable
from .route import Route, choose_route

_SCHEME = "podpool"
_REQUEST_TIMEOUT_S = 10
# A pod that is gone refuses nothing, so a slow connection is a reason to ask the daemon.
_SLOW_CONNECTION_S = 1
# Dask tries again ten times a second. After this long, the name may be another pool's.
_END_HOLDS_S = 5
_NOT_FOUND = 404


def address_of(pool: str) -> str:
    return f"{_SCHEME}://{pool}"


class Target:
    """What this process knows of one pool's scheduler. Its methods block."""

    def __init__(self, endpoint: Endpoint, pool: str, key: Endpoint | None = None) -> None:
        self.endpoint = endpoint
        self._key = key  # It outlasts the user's token, but is for no later pool of this name.
        self.pool = pool
        self.route: Route | None = None
        self.end: Refused | None = None
        self._ended_at = 0.0

    @property
    def is_forgotten(self) -> bool:
        return self.end is not None and time.monotonic() > self._ended_at + _END_HOLDS_S

    def look_up(self) -> Route:
        """Raises Refused if the pool has ended, or is not the caller's."""
        if self.end:
            raise self.end
        endpoint = self._key or self.endpoint
        with Client(endpoint, self.pool, timeout=_REQUEST_TIMEOUT_S, retry_for=0) as client:
            try:
                status = require_alive(client.status())
                scheduler = status.get("scheduler")
                address = scheduler and scheduler["address"]
                if not (self.route and address == self.route.pod_address):
                    listens = bool(status["ttlSeconds"])  # It has called the daemon.
                    self.route = choose_route(client.credentials(), endpoint.url, listens=listens)
            except Refused as error:
                if error.ended or error.status == _NOT_FOUND:
                    self._note_end(error)
                raise
        return self.route

    def expect_end(self, reason: str) -> None:
        """This process is ending the pool, and needs no warning."""
        self.end, self._ended_at = self.end or Refused(reason), time.monotonic()

    def _note_end(self, error: Refused) -> None:
        is_news = self.route and not self.end
        self.end, self._ended_at = error, time.monotonic()
        if is_news:
            say(error.detail)


def say(text: str) -> None:
    with suppress(UserWarning):  # A filter that raises it must not end what is under way.
        warnings.warn(f"podpool: {text}", stacklevel=1)


_targets: dict[str, Target] = {}


def remember(target: Target) -> None:
    """Its address then leads there, whatever the environment says of the daemon."""
    _targets[target.pool] = target


def _target_for(pool: str) -> Target:
    known = _targets.get(pool)
    if known and not known.is_forgotten and known.route:
        return known
    _targets[pool] = Target(known.endpoint if known and known.route else Endpoint.find(), pool)
    return _targets[pool]


class PoolConnector(Connector):
    async def connect(
        self, address: str, deserialize: bool = True, route: Route | None = None, **_: Any
    ) -> Comm:
        """A caller that gives the route follows the pool itself."""
        if route:
            with _opening(route, deserialize) as attempt:
                await asyncio.wait([attempt])
                return attempt.result()
        try:
            return await self._connect(_target_for(address), deserialize)
        except Unavailable as error:
            raise ConnectionError(str(error)) from None
        except PodPoolError as error:
            if isinstance(error, Refused) and error.retry_after:
                raise ConnectionError(str(error)) from None
            raise FatalCommClosedError(f"{address_of(address)}: {error}") from None

    async def _connect(self, target: Target, deserialize: bool) -> Comm:
        known = None if target.end else target.route
        route = known if known else await asyncio.to_thread(target.look_up)
        with _opening(route, deserialize) as attempt:
            await asyncio.wait([attempt], timeout=_SLOW_CONNECTION_S)
            if not attempt.done() or attempt.exception():
                # At the interpreter's exit there are no threads to be had.
                with suppress(PodPoolError, RuntimeError):
                    await asyncio.to_thread(target.look_up)
                if target.end:
                    raise target.end
            await asyncio.wait([attempt])
            return attempt.result()


@contextmanager
def _opening(route: Route, deserialize: bool) -> Iterator["asyncio.Future[Comm]"]:
    """Not to be cancelled: Tornado would finish the handshake, and keep the connection for good."""
    place = parse_address(route.address)[1]
    attempt = asyncio.ensure_future(
        TLSConnector().connect(place, deserialize, **route.connection_args)
    )
    try:
        yield attempt
    except BaseException:
        attempt.add_done_callback(_close_unwanted)
        raise


def _close_unwanted(attempt: "asyncio.Future[Comm]") -> None:
    if not (attempt.cancelled() or attempt.exception()):
        attempt.result().abort()


class PoolBackend(TLSBackend):
    _connector_class = PoolConnector  # type: ignore[assignment]

    def get_address_host_port(self, loc: str) -> tuple[str, int]:
        target = _target_for(loc)
        return get_address_host_port((target.route or target.look_up()).address)

    def get_address_host(self, loc: str) -> str:
        return self.get_address_host_port(loc)[0]

    def resolve_address(self, loc: str) -> str:
        return loc


# For a package that is imported but not installed. Otherwise its entry point does this.
backends[_SCHEME] = PoolBackend()
