"""Runs a Scaler inside the scheduler, woken by its events."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from typing import Any

from distributed import Scheduler, SchedulerPlugin
from distributed.scheduler import WorkerState

from ...endpoint import Endpoint
from ...errors import PodPoolError, Refused, Unavailable
from ..goal import Bounds, Goal, Inherit
from ..model.offer import PLAIN, Offer, Resources
from ..protocol import MOST_THREADS, Report, plugin_name, report_handler
from . import notices
from .hold import REQUEST_TIMEOUT_S, HeldByAnother, Hold
from .plain_scaler import PlainScaler
from .scaler import Scaler
from .shared_plugin import SharedPlugin
from .versions import VersionNotice
from .waiting import wait_at_most

logger = logging.getLogger("distributed.podpool")

_RETRY_PAUSE_S = 0.5
_RELEASE_PATIENCE_S = 5
_ADMISSION_PATIENCE_S = 2
# The first event after a pause is acted on at once. A stream of them is taken in passes, spaced
# so that a large cluster's scheduler spends little of its time here.
_PAUSE_PER_WORKER_S = 0.001
_SHORTEST_PAUSE_S = 0.01
# Time alone changes the demand: tasks prove long, and idle pods have waited enough.
_TICK_S = 0.2


class PoolPlugin(SchedulerPlugin):
    """Follows the goal that a cluster object sets, or else `own_goal`.

    Once released with no goal of its own, it drains the pool and removes itself.
    """

    def __init__(
        self, endpoint: Endpoint, pool: str, resources: Resources, ttl_s: int, own_goal: Goal | None
    ) -> None:
        endpoint.tls_context()  # Fails here, where the mistake was made.
        self.name = plugin_name(pool)
        self._endpoint = endpoint
        self._pool = pool
        self._resources = resources
        self._ttl_s = ttl_s
        self._own_goal = own_goal
        self._goal = own_goal
        # The cluster object that set the goal. No other may give it up.
        self._owner: str | None = None
        self._error: PodPoolError | None = None
        self._announcer = notices.Announcer()

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._released = False
        self._woken = asyncio.Event()
        self._next_pass_done = asyncio.Event()
        self._shared = SharedPlugin.join(scheduler, self._pool, self)
        hold = Hold(self._endpoint, self._pool, self._ttl_s)
        self._scaler = (PlainScaler if self._shared.changed_parts else Scaler)(
            scheduler, self._shared, hold, self._resources, self._ttl_s, self.wake, self._next_pass
        )
        self._versions = VersionNotice(self._shared.misfits, self._scaler.members)
        self._task = asyncio.create_task(self._run())
        scheduler.handlers[self.name] = self._handle_order
        scheduler.handlers[report_handler(self._pool)] = self._report
        logger.info("Scaling pool %s through podpool at %s", self._pool, self._endpoint.url)

    async def before_close(self) -> None:
        self._task.cancel()
        try:
            if self._scaler.hold.taken:
                await asyncio.wait_for(self._release_pods(), REQUEST_TIMEOUT_S)
                await self._shared.cordons.let_sigterm_come_first(self.workers())
        except (PodPoolError, asyncio.TimeoutError) as error:
            logger.warning("Pool %s empties only when its TTL runs out: %s", self._pool, error)
        finally:
            self._scaler.close()

    def on_new_listener(self) -> None:
        self._announcer.say_all_again()

    def wake(self) -> None:
        self._woken.set()

    def on_round(self) -> None:
        self._scaler.model.sizer.note_round(time.monotonic())

    def on_new_set_up(self) -> None:
        self._scaler.model.connections.note_new_set_up(time.monotonic())

    def recall(self, kind: str) -> float | None:
        return self._scaler.memory.recall(kind)

    def on_workers_changed(self) -> None:
        self._scaler.workers_changed()
        self.wake()

    async def admit_worker(self, address: str) -> None:
        """A pass finds out whether a new worker's pod is already being deleted."""
        if not self._error:
            await self._next_pass(_ADMISSION_PATIENCE_S)
        self._scaler.admit_worker(address)

    @property
    def offer(self) -> Offer | None:
        return self._scaler.offer

    @property
    def scales(self) -> bool:
        return self._goal is not None and not self._released

    @property
    def room(self) -> int | None:
        status, goal = self._scaler.status, self._goal
        if not (isinstance(goal, Bounds) and goal.adapts):
            return None
        if status is None or self._error:
            return 0
        causes = [e for e in status["shortfall"] if e["reason"] not in notices.ORDINARY_DELAYS]
        stuck = sum(entry["workers"] for entry in causes)
        most = status["target"] - stuck if stuck else min(status["max"], goal.clamp(status["max"]))
        return max(0, most - len(self._scaler.staying()))

    def workers(self) -> set[WorkerState]:
        return set(chain.from_iterable(self._scaler.members.pods.values()))

    async def _release_pods(self) -> None:
        await self._scaler.save_timings()
        deadline = time.monotonic() + _RELEASE_PATIENCE_S
        while time.monotonic() < deadline:
            with suppress(Unavailable):
                return await self._scaler.hold.release()
            await asyncio.sleep(_RETRY_PAUSE_S)
        await self._scaler.hold.release()

    async def _handle_order(
        self,
        sender: str,
        goal: dict[str, Any] | None = None,
        inherit: bool = False,
        release: bool = False,
    ) -> Report:
        """Takes a new goal or gives the last one up, and answers once the daemon was asked."""
        if goal or inherit:
            self._owner, self._released = sender, False
            self._goal = Bounds(**goal) if goal else Inherit()
            if goal and goal["minimum"]:
                self._shared.activity.note_new_work()
        elif release and self._owner in (None, sender):
            self._owner, self._released = None, self._own_goal is None
            self._goal = self._own_goal or (self._goal and Bounds(0, 0))
        await self._next_pass()
        return self._report()

    def _report(self, awaited_workers: int = 0) -> Report:
        if awaited_workers:
            self._shared.await_workers(awaited_workers)
        scaler, error = self._scaler, self._error
        connected = scaler.members.pods
        live = (p["name"] for p in scaler.members.listing if p["state"] in ("pending", "running"))
        return {
            "status": scaler.status,
            "notices": list(self._notices(scaler.never_connected()).values()),
            "refusal": (error.detail, error.status) if error and _is_refusal(error) else None,
            "holder": error.holder if isinstance(error, HeldByAnother) else None,
            "offer": asdict(scaler.offer) if scaler.offer else None,
            "pods": {pod: [str(w.name) for w in connected.get(pod, ())] for pod in live},
            "leaving": list(connected.keys() - scaler.staying()),
        }

    async def _next_pass(self, patience_s: float = REQUEST_TIMEOUT_S) -> None:
        self.wake()
        await wait_at_most(patience_s, self._next_pass_done.wait())

    async def _run(self) -> None:
        while True:
            self._woken.clear()
            self._shared.listen()
            done, self._next_pass_done = self._next_pass_done, asyncio.Event()
            released = self._released
            await self._pass(released)
            done.set()
            if released and self._released and self._holds_nothing():
                break
            pause = _SHORTEST_PAUSE_S + len(self._scheduler.workers) * _PAUSE_PER_WORKER_S
            pause = min(pause, self._scaler.report_every_s)
            await asyncio.sleep(_RETRY_PAUSE_S if self._error else pause)
            if not self._error:
                await self._next_event()
        self._next_pass_done.set()
        del self._scheduler.handlers[self.name]
        del self._scheduler.handlers[report_handler(self._pool)]
        self._scheduler.remove_plugin(self.name)
        self._shared.leave(self._pool)
        self._scaler.close()

    async def _next_event(self) -> None:
        status, wait_s = self._scaler.status, self._scaler.report_every_s
        if status and status["target"]:
            wait_s = min(wait_s, _TICK_S)
        # Not wait_for, which before Python 3.12 can swallow a cancellation.
        tick = asyncio.get_running_loop().call_later(wait_s, self.wake)
        await self._woken.wait()
        tick.cancel()

    def _holds_nothing(self) -> bool:
        status = self._scaler.status
        if status is None or not self._scaler.hold.taken:
            return True
        return not self._error and len(self._scaler.members.pods) <= status["min"]

    async def _pass(self, released: bool) -> None:
        now = time.monotonic()
        try:
            await self._scale(now)
            if self._error:
                logger.info("Pool %s is in reach again", self._pool)
            self._error = None
            if released and self._scaler.hold.taken and self._holds_nothing():
                await self._scaler.hold.release()
        except PodPoolError as error:
            self._error = error
        except Exception as error:
            # Whatever it was, it must not end the scaling for good.
            if str(self._error) != repr(error):
                logger.exception("Scaling pool %s failed, and will be tried again", self._pool)
            self._error = Unavailable(repr(error))
        try:
            self._tell_clients(now)
        except Exception:
            logger.debug("Telling the clients of pool %s failed", self._pool, exc_info=True)

    def _tell_clients(self, now: float) -> None:
        self._scheduler.set_metadata([MOST_THREADS, self._pool], self._most_threads())
        silent = self._announcer.long_silent(self._scaler.never_connected(), now)
        for kind, text in self._announcer.due(self._notices(silent), now).items():
            self._say(logging.ERROR if kind == "refused" else logging.WARNING, text)

    async def _scale(self, now: float) -> None:
        if self._goal is None:
            await self._scaler.observe(now)
        elif replaced := await self._scaler.step(self._goal, now):
            self._say(logging.WARNING, notices.replaced_notice(replaced))

    def _most_threads(self) -> int:
        status, goal = self._scaler.status, self._goal
        if not (status and isinstance(goal, Bounds) and self.offer):
            return 0
        return min(status["max"], goal.clamp(status["max"])) * self.offer.slots(PLAIN)

    def _say(self, level: int, text: str) -> None:
        message = f"podpool pool {self._pool}: {text}"
        logger.log(level, "%s", message)
        # Every connected client shows this topic as a Python warning.
        self._scheduler.log_event("warn", message)

    def _notices(self, silent_pods: list[str]) -> dict[str, str]:
        if isinstance(self._error, HeldByAnother):
            return {"held": f"waiting for its turn: {self._error.detail}"}
        if self._error and _is_refusal(self._error):
            return {"refused": f"cannot scale: {self._error}"}
        if self._error:
            return {"away": f"waiting for the daemon: {self._error}"}
        found = notices.shortfall_notices(self._scaler.status) if self._scaler.status else {}
        if silent_pods:
            found["silent"] = notices.silence_notice(silent_pods)
        if (
            missed := self._shared.last_snapshot.missed_workers
            | self._shared.last_snapshot.missed_hosts
        ):
            found["missed"] = notices.missed_notice(missed)
        if self._shared.changed_parts:
            found["dask"] = notices.changed_dask_notice(self._shared.changed_parts)
        found |= notices.joblib_notices(self._shared.last_snapshot.stages.get(PLAIN, []))
        return self._versions.current() | found | notices.unmet_notices(self._scaler.unmet)


def _is_refusal(error: PodPoolError) -> bool:
    is_too_soon = isinstance(error, Refused) and error.retry_after
    return not (isinstance(error, Unavailable) or is_too_soon)
