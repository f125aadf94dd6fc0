"""One pool's part of a scheduler's work, as demand."""

import math
from collections.abc import Sequence
from dataclasses import replace

from distributed import Scheduler
from distributed.scheduler import WorkerState

from ..model.demand import Demand, Supply, demand_of, pods_for_memory
from ..model.offer import PLAIN, Needs, Offer, pools_for
from .shared_plugin import SharedPlugin
from .snapshot import Snapshot


class PoolDemand:
    """Good for one pass."""

    def __init__(
        self, scheduler: Scheduler, shared: SharedPlugin, pool: str, snapshot: Snapshot
    ) -> None:
        self._scheduler = scheduler
        self._shared = shared
        self._pool = pool
        self._snapshot = snapshot
        self._offers = {n: p.offer or Offer() for n, p in shared.pools.items() if p.scales}
        self._offer = self._offers.setdefault(pool, shared.pools[pool].offer or Offer())
        self._own = shared.pools[pool].workers()
        self._outside = set(scheduler.workers.values()) - snapshot.unable - self._own
        self.threads_per_pod = self._offer.slots(PLAIN)
        self.takes_plain_work = pool in pools_for(PLAIN, self._offers)
        self.plain_stages = snapshot.stages.get(PLAIN, []) if self.takes_plain_work else []

    def occupies(self, pod: Sequence[WorkerState]) -> bool:
        """Plain tasks that Dask gave to a special pod are no reason to keep it."""
        for worker in pod:
            for task in worker.processing:
                if self.takes_plain_work or task.resource_restrictions:
                    return True
        return False

    def demand(self, own: Supply, target_s: float | None) -> Demand:
        total = Demand()
        for asked, stages in self._snapshot.stages.items():
            needs = PLAIN if asked.optional and self._is_unmet(asked) else asked
            if self._pool in pools_for(needs, self._offers):
                before = self._before(needs)
                supply = replace(
                    own,
                    per_pod=self._offer.slots(needs),
                    others=self._slots_elsewhere(asked, needs, before),
                    others_to_come=sum(
                        (self._shared.pools[p].room or 0) * self._offers[p].slots(needs)
                        for p in before
                    ),
                )
                total += demand_of(stages, self._shared.durations, supply, target_s)
        has_results = self.takes_plain_work and any(worker.has_what for worker in self._own)
        return replace(total.at_least(self._pods_awaited()), holds_results=has_results)

    def pods_for_results(self, pods: int) -> int:
        """A special pool neither grows for results nor is counted on to hold them."""
        if not self.takes_plain_work or not self._offer.memory:
            return 0
        lasting = self._outside - self._temporary_workers(self._before(PLAIN))
        if not all(worker.memory_limit for worker in lasting):
            return 0
        # Not by worker, where a result that is being moved or was broadcast counts many times.
        held = sum(
            group.nbytes_total
            for group in self._scheduler.task_groups.values()
            if group.states["memory"]
        )
        return pods_for_memory(
            min(held, sum(worker.nbytes for worker in self._own | lasting)),
            self._offer.memory * self._offer.processes,
            pods,
            sum(worker.memory_limit for worker in lasting)
            + sum(
                (self._shared.pools[pool].room or 0)
                * (self._offers[pool].memory or 0)
                * self._offers[pool].processes
                for pool in self._before(PLAIN)
            ),
        )

    def unmet(self) -> dict[Needs, int]:
        """How many ready tasks need what neither a pool nor a worker has. One pool tells."""
        pools = self._shared.pools
        if self._pool != next(iter(self._offers)) or not all(pools[p].offer for p in self._offers):
            return {}
        return {
            needs: ready
            for needs, stages in self._snapshot.stages.items()
            if (ready := sum(stage.ready for stage in stages))
            and not needs.optional
            and self._is_unmet(needs)
        }

    def _is_unmet(self, needs: Needs) -> bool:
        workers = self._scheduler.workers.values()
        return not pools_for(needs, self._offers) and not any(_slots(w, needs) for w in workers)

    def _before(self, needs: Needs) -> list[str]:
        order = pools_for(needs, self._offers)
        return order[: order.index(self._pool)]

    def _temporary_workers(self, before: Sequence[str]) -> set[WorkerState]:
        """The workers of the pools that would not grow for this work, and so will shrink."""
        temporary: set[WorkerState] = set()
        for name, pool in self._shared.pools.items():
            if name != self._pool and name not in before and pool.room is not None:
                temporary |= pool.workers()
        return temporary

    def _slots_elsewhere(self, asked: Needs, needs: Needs, before: Sequence[str]) -> int:
        temporary = self._temporary_workers(before)
        slots = 0
        for worker in self._outside:
            running = self._snapshot.running.get(worker, [])
            alike = running.count(asked)
            free = max(0, min(_slots(worker, needs) - alike, worker.nthreads - len(running)))
            slots += alike if worker in temporary else alike + free
        return slots

    def _pods_awaited(self) -> int:
        if not self.takes_plain_work:
            return 0
        before = self._before(PLAIN)
        coming = sum((self._shared.pools[p].room or 0) * self._offers[p].processes for p in before)
        missing = self._shared.workers_awaited() - len(self._outside) - coming
        return max(0, math.ceil(missing / self._offer.processes))


def _slots(worker: WorkerState, needs: Needs) -> int:
    return needs.slots(worker.nthreads, worker.resources)
