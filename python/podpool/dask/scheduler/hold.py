"""A scheduler's hold on its pool."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ...client import Client, unique_caller
from ...endings import require_alive
from ...endpoint import Endpoint
from ...errors import PodPoolError, Refused
from ...shapes import Holder, PoolStatus, TemplateOffer, Timings, Worker
from ..call_thread import CallThread

T = TypeVar("T")

REQUEST_TIMEOUT_S = 10
_HEARTBEAT_S = 2
_CONFLICT = 409


class HeldByAnother(Refused):
    def __init__(self, pool: str, holder: Holder) -> None:
        super().__init__(f"pool '{pool}' is held by {holder['caller']}", _CONFLICT)
        self.holder = holder


class Hold:
    """Makes a scheduler's calls to the daemon, under one name and in order.

    None gets through while a request hangs, or while the scheduler digests a large graph. A
    heartbeat with a thread and a connection of its own keeps the pool meanwhile, for one TTL.
    """

    def __init__(self, endpoint: Endpoint, pool: str, ttl_s: int) -> None:
        name = unique_caller("dask")
        self.pool = pool
        self.caller = name
        self.taken = False
        self._client = Client(endpoint, pool, timeout=REQUEST_TIMEOUT_S, retry_for=0, caller=name)
        self._ttl_s = ttl_s
        self._renewed_at = 0.0
        self._call = CallThread()
        self._closed = threading.Event()
        self._beating = threading.Lock()
        client = Client(endpoint, pool, timeout=_HEARTBEAT_S, retry_for=0, caller=name)
        threading.Thread(target=self._beat, args=[client], name="podpool-hold", daemon=True).start()

    async def status(self) -> PoolStatus:
        status = await self._call(self._client.status)
        if "share" not in status:
            raise Refused("the daemon is older than this Python package; upgrade it first")
        return require_alive(status)

    async def workers(self) -> list[Worker]:
        return await self._call(self._client.workers)

    async def offer(self) -> TemplateOffer:
        return await self._call(self._client.offer)

    async def timings(self) -> Timings:
        return await self._call(self._client.timings)

    async def note_timings(self, starts: list[float], tasks: dict[str, float]) -> None:
        await self._call(lambda: self._client.note_timings(starts, tasks))

    async def set_goal(self, minimum: int, maximum: int | None) -> PoolStatus:
        return await self._call(lambda: self._client.set_goal(minimum, maximum))

    async def end_pool(self) -> None:
        await self._call(lambda: self._client.delete_pool(reason="SchedulerClosed"))

    def require_free(self, status: PoolStatus) -> None:
        holder = status["holder"]
        if holder and holder["caller"] != self._client.caller:
            raise HeldByAnother(self.pool, holder)

    async def scale(self, target: int, busy: list[str], working: bool | None) -> PoolStatus:
        return await self._as_holder(
            lambda: self._client.scale(target, busy=busy, ttl_seconds=self._ttl_s, working=working)
        )

    async def retire(self, pods: list[str], target: int) -> PoolStatus:
        return await self._as_holder(lambda: self._client.scale_down(pods, target=target))

    async def release(self) -> None:
        """Empties the pool, unless it is another's by now. A TTL would undo the next size."""

        def give_up() -> None:
            # A heartbeat that came after it would take the pool again.
            with self._beating:
                try:
                    self._client.scale(0, busy=[], ttl_seconds=0, release=True)
                except Refused as error:
                    if error.status != _CONFLICT and not error.ended:
                        raise
                self.taken = False

        await self._call(give_up)

    def close(self) -> None:
        self.taken = False
        self._closed.set()
        self._call.close()
        self._client.close()

    async def _as_holder(self, call: Callable[[], T]) -> T:
        try:
            answer = await self._call(call)
        except Refused as error:
            self.taken = self.taken and error.status != _CONFLICT
            raise
        self.taken = True
        self._renewed_at = time.monotonic()
        return answer

    def _beat(self, client: Client) -> None:
        with client:
            while not self._closed.wait(_HEARTBEAT_S / 2):
                silence_s = time.monotonic() - self._renewed_at
                with self._beating, suppress(PodPoolError):
                    if self.taken and _HEARTBEAT_S < silence_s < self._ttl_s:
                        client.renew()
