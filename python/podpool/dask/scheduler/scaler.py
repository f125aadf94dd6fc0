"""One pass of keeping a pool in step with a scheduler."""

import logging
import math
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace

from distributed import Scheduler
from distributed.scheduler import WorkerState

from ...endings import ended_status
from ...errors import Refused
from ...shapes import Leaver, PoolStatus
from ...sizing import RecentPeak, due_leavers, within_limits, within_share
from ..goal import Bounds, Goal, Inherit
from ..model.offer import Needs, Offer, Resources
from ..settings import offer_of
from .activity import Told
from .drain import Drains
from .hold import Hold
from .members import Members
from .memory import Memory
from .notices import ORDINARY_DELAYS
from .policy import choose_leavers
from .pool_demand import PoolDemand
from .pool_model import PoolModel
from .shared_plugin import SharedPlugin
from .snapshot import Snapshot

logger = logging.getLogger("distributed.podpool")

# Renews the TTL, fetches the shortfall, and gives a restarted daemon its busy list.
_REPORT_EVERY_S = 1.0
_LIST_EVERY_S = 10.0
# The pods of a scheduler that died wait this long for its clients to come back with their work.
_INHERITED_WAIT_S = 60.0
_FOUND_WAIT_S = 3.0
# A special pod that is kept this long for its results alone has a plain one take them.
_STORES_RESULTS_S = 10.0
# The wait for a new node is most of a slow start.
_PARTS_OF_A_START = (*ORDINARY_DELAYS, "Unschedulable")


class Scaler:
    """Every request states absolute values, so any pass may fail and the next makes up for it."""

    def __init__(
        self,
        scheduler: Scheduler,
        shared: SharedPlugin,
        hold: Hold,
        resources: Resources,
        ttl_s: int,
        wake: Callable[[], None],
        next_pass: Callable[[], Awaitable[None]],
    ) -> None:
        self.members = Members(scheduler)
        self.memory = Memory(hold)
        self.model = PoolModel(self.memory)
        self.status: PoolStatus | None = None
        self.offer: Offer | None = None
        self.unmet: dict[Needs, int] = {}
        self.hold = hold
        self.told = Told(shared.activity)
        self.report_every_s = min(_REPORT_EVERY_S, ttl_s / 4)
        self._scheduler = scheduler
        self._shared = shared
        self._resources = resources
        self._wake = wake
        self._next_pass = next_pass
        self._template_offer: Offer | None = None
        self._connections = self.model.connections
        self._drains = Drains(scheduler, shared, self.members, self._report_soon, self._ask_daemon)
        self._peak = RecentPeak()
        self._is_special = False
        self._surplus_since = math.inf
        self._inherited = 0
        self._found, self._found_until = 0, -math.inf
        self._reported: tuple[int, list[str]] | None = None
        self._must_report = False
        self._report_at = self._list_at = self._offer_at = -math.inf
        # The earliest that a pod which is not listed yet can have been asked for.
        self._unlisted_since: float | None = None

    def workers_changed(self) -> None:
        self.members.workers_changed()
        self._list_at = -math.inf

    def admit_worker(self, address: str) -> None:
        """One of a deleted pod gets no work. It goes by the last listing, so needs no daemon."""
        for pod in self.members.deleted_pods():
            for worker in self.members.workers_of(pod):
                if worker.address == address:
                    self._drains.force(pod)
                    self._shared.cordons.cordon(worker)

    def staying(self) -> list[str]:
        leaving = self._drains.leaving | {leaver["name"] for leaver in self._leavers()}
        return [pod for pod in self.members.pods if pod not in leaving]

    def never_connected(self) -> list[str]:
        return self._connections.never_connected(self.members.silent_pods())

    async def observe(self, now: float) -> PoolStatus:
        status = await self.hold.status()
        self._set_status(status)
        await self._refresh(now)
        await self._take_back_recalled(now)
        return status

    async def step(self, goal: Goal, now: float) -> list[str]:
        """Returns the pods that it replaced for having no worker."""
        if not self.hold.taken:
            await self._await_turn(goal, now)
        try:
            await self._refresh(now)
        finally:
            # Work that arrives during an outage gets its pods back too.
            snapshot = self._shared.snapshot()
            wanted = self._wanted(goal, snapshot, now)
            self._cancel_drains(within_share(wanted, self.status))
        await self._report(wanted, now)
        await self._take_back_recalled(now)

        kept = within_share(wanted, self.status)
        self._cancel_drains(kept)  # The share may just have grown.
        self._drain_leavers(kept, now)
        self._start_drains(kept, snapshot, now)
        silent = [] if self._shared.needs_every_worker else self.members.silent_pods()
        overdue = self._connections.overdue(silent, now)
        if pods := self._drains.begin_retiring() + overdue:
            await self._retire(pods, within_limits(wanted, self.status))
        self.memory.note(figures=self._shared.durations.take_news())
        await self.memory.save_if_due(now)
        return overdue

    async def save_timings(self) -> None:
        self.memory.note(figures=self._shared.durations.take_news())
        await self.memory.save()

    def close(self) -> None:
        self._drains.stop()
        self.hold.close()

    def note_pool_ended(self, reason: str) -> None:
        """Its pods go whatever they have, and a pool of the same name starts with none."""
        self.hold.taken = False
        self._drains.cancel(len(self._drains.leaving))
        self.members.set_listing([])
        self._list_at = self._offer_at = -math.inf
        self.status = self.status and ended_status(self.status, reason)

    def _report_soon(self) -> None:
        """Before a pod is given up, since the last answer may be a second old."""
        self._must_report = True
        self._wake()

    async def _ask_daemon(self) -> None:
        """Returns once the answer was acted on, or none came."""
        self._report_soon()
        await self._next_pass()

    def _leavers(self) -> list[Leaver]:
        return self.status["leaving"] if self.status else []

    def _set_status(self, status: PoolStatus) -> None:
        before = self.status or status
        if any(status.get(key) != before.get(key) for key in ("workers", "target", "leaving")):
            self._list_at = -math.inf
        self.status = status

    async def _await_turn(self, goal: Goal, now: float) -> None:
        """Raises while another scheduler holds the pool."""
        self._reported = self._unlisted_since = None
        self._drains.cancel(len(self._drains.leaving))
        status = await self.observe(now)
        self.hold.require_free(status)
        # A scheduler that ends well clears its TTL.
        self._inherited = status["target"] if status["ttlSeconds"] else 0
        delay_s = goal.shrink_delay_s if isinstance(goal, Bounds) else None
        wait_s = max(delay_s or _FOUND_WAIT_S, _INHERITED_WAIT_S if self._inherited else 0)
        self._found, self._found_until = status["target"], now + wait_s

    async def store_goal(self, goal: Bounds) -> None:
        self._set_status(await self.hold.set_goal(goal.minimum, goal.maximum))

    def _wanted(self, goal: Goal, snapshot: Snapshot, now: float) -> int:
        pool_demand = PoolDemand(self._scheduler, self._shared, self.hold.pool, snapshot)
        self.unmet = pool_demand.unmet()
        self._is_special = not pool_demand.takes_plain_work
        if isinstance(goal, Inherit):
            return self._inherited
        staying = [self.members.pods[pod] for pod in self.staying()]
        able = sum(1 for workers in staying if not snapshot.unable.issuperset(workers))
        most = within_limits(goal.clamp(sys.maxsize), self.status)
        pods, is_needed = self.model.pods(goal, pool_demand, able, most, now)
        if is_needed:
            # Pods that are paused or frozen keep their places, and do nothing.
            pods += max(0, sum(map(self._is_set_up, staying)) - able)
        if is_needed and able:
            self._found = 0
        pods = max(
            pods,
            self.status["target"] if self._shared.needs_every_worker and self.status else 0,
            self._found if now < self._found_until else 0,
            pool_demand.pods_for_results(len(staying)),
            sum(map(pool_demand.occupies, staying)),
        )
        return goal.clamp(self._peak.update(goal.clamp(pods), now, goal.shrink_delay_s or 0))

    async def _refresh(self, now: float) -> None:
        if now >= self._offer_at:
            self._adopt(offer_of(await self.hold.offer()))
            self._offer_at = now + _LIST_EVERY_S
        if start_s := await self.memory.load(now):
            self.model.sizer.note_start(start_s)
        if now < self._list_at:
            return
        # Set first: a worker that arrives during the request must cause another.
        self._list_at = now + _LIST_EVERY_S
        try:
            self.members.set_listing(await self.hold.workers())
        except Exception:
            self._list_at = -math.inf
            raise
        self._note_listing(now)
        if (seen := self.members.offer()) and self.offer:
            self.offer = replace(seen, processes=max(seen.processes, self.offer.processes))

    def _note_listing(self, now: float) -> None:
        pods, listing = self.members.pods, self.members.listing
        nannies = {pod: bool(each[0].nanny) for pod, each in pods.items() if self._is_set_up(each)}
        starts = self._connections.update(listing, nannies, self._unlisted_since, now)
        self.model.note_starts(starts)
        for pod in self.members.deleted_pods():
            self._drains.force(pod)

    def _is_set_up(self, pod: list[WorkerState]) -> bool:
        new = self._shared.set_up.new_workers
        return not new or any(worker.address not in new for worker in pod)

    def _adopt(self, offer: Offer) -> None:
        """What workers have shown holds until the template changes."""
        if offer != self._template_offer:
            self._template_offer = offer
            self.offer = replace(offer, resources=self._resources or offer.resources)

    async def _report(self, wanted: int, now: float) -> None:
        target, busy = within_limits(wanted, self.status), self.members.busy_list()
        is_due = now >= self._report_at or self._must_report or self.told.is_stale(self.status)
        if (target, busy) == self._reported and not is_due:
            return
        self._reported, self._must_report = None, False
        with self.told.telling(self.status, now) as working:
            status = await self.hold.scale(wanted, busy, working)
        before = self.status or status
        if status["target"] != before["target"]:
            logger.info("The target of pool %s is now %d", status["name"], status["target"])
        self._set_status(status)
        if status["target"] > before["target"] or self._list_at > now:
            self._unlisted_since = now
        if any(entry["reason"] not in _PARTS_OF_A_START for entry in status["shortfall"]):
            self._connections.discount_starts()
        self._reported = (target, busy)
        self._report_at = now + self.report_every_s

    async def _retire(self, pods: list[str], target: int) -> None:
        try:
            self.status = await self.hold.retire(pods, target)
        except Refused:
            self._drains.note_retiring_refused()
            raise
        logger.info("Retired pods of pool %s: %s", self.hold.pool, ", ".join(pods))
        self._list_at = -math.inf
        for pod in pods:
            await self._drains.drop(pod)

    def _cancel_drains(self, target: int) -> None:
        """It helps least to keep a pod that the daemon wants gone."""
        leavers = {leaver["name"] for leaver in self._leavers()}
        self._drains.cancel(target - len(self.staying()), last=leavers)

    async def _take_back_recalled(self, now: float) -> None:
        if self._recalled():
            # A pod also ends its leaving by being deleted, which only a newer listing shows.
            await self._refresh(now)
        for pod in self._recalled():
            logger.info("Pod %s need not leave after all, and goes back to work", pod)
            self._drains.put_back(pod)

    def _recalled(self) -> list[str]:
        due = due_leavers(self.status)
        return [
            pod
            for pod in self._drains.forced
            if pod not in due and pod in self.members.pods and not self.members.is_deleted(pod)
        ]

    def _drain_leavers(self, target: int, now: float) -> None:
        """To the daemon a replacement works once it runs. Here it must have connected too."""
        leavers = self._leavers()
        going = self._drains.leaving
        working = [
            each
            for each in leavers
            if each["name"] in self.members.pods and each["name"] not in going
        ]
        ready = sum(self._is_set_up(self.members.pods[pod]) for pod in self.staying())
        expected = min(len(self._connections.ages_s(now)), target - ready)
        for leaver in [each for each in working if each["due"]][: max(0, len(working) - expected)]:
            self._drains.force(leaver["name"])

    def _start_drains(self, target: int, snapshot: Snapshot, now: float) -> None:
        staying = self.staying()
        if len(staying) <= target or self._shared.needs_every_worker:
            self._surplus_since = math.inf
            return
        self._surplus_since = min(self._surplus_since, now)
        backing_off = self._drains.backing_off
        variants = [variant["name"] for variant in self.status["variants"]] if self.status else []
        loads = self.members.loads(
            [pod for pod in staying if pod not in backing_off], snapshot, variants
        )
        elsewhere = self.members.other_working_workers() + len(staying) - len(loads)
        for pod in choose_leavers(loads, len(staying) - target, elsewhere):
            self._drains.start(pod)
        only_stores = not elsewhere and not any(
            load.pinned or load.tasks for load in loads.values()
        )
        if self._is_special and only_stores and now - self._surplus_since > _STORES_RESULTS_S:
            self._shared.await_workers(len(self._scheduler.running) + 1)
