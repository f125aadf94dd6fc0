"""Scales as Dask's own Adaptive would, on a Dask whose internals have changed."""

import math

from distributed.scheduler import WorkerState

from ..goal import Goal, Inherit
from ..model.offer import Offer
from .scaler import Scaler

_SHRINK_DELAY_S = 3


class PlainScaler(Scaler):
    async def step(self, goal: Goal, now: float) -> list[str]:
        if not self.hold.taken:
            await self._await_turn(goal, now)
        await self._refresh(now)
        wanted = self._dasks_target(goal, now)
        await self._report(wanted, now)
        if pods := await self._emptied(self._within_share(wanted)):
            self.status = await self.hold.retire(pods, self._within_limits(wanted))
            self.workers_changed()
        return []

    def staying(self) -> list[str]:
        return [pod for pod in super().staying() if not self.members.is_deleted(pod)]

    def _note_listing(self, now: float) -> None:
        pass

    def _dasks_target(self, goal: Goal, now: float) -> int:
        if isinstance(goal, Inherit):
            return self._inherited
        workers = max(self._scheduler.adaptive_target(), self._shared.workers_awaited())
        pods = goal.clamp(math.ceil(workers / (self.offer or Offer()).processes))
        delay_s = (goal.shrink_delay_s or _SHRINK_DELAY_S) if goal.adapts else 0
        return goal.clamp(self._peak.update(pods, now, delay_s))

    async def _emptied(self, target: int) -> list[str]:
        """The idle pods that must leave or are surplus, once their results have moved."""
        leavers = [leaver["name"] for leaver in self._leavers() if leaver["due"]]
        staying = self.staying()
        if len(staying) <= target and not leavers:
            return []
        pods = self.members.pods
        pod_of = {worker: pod for pod, workers in pods.items() for worker in workers}
        idle = set(self._scheduler.workers_to_close(key=lambda w: pod_of.get(w, w.address)))

        def is_idle(pod: str) -> bool:
            return pod in pods and all(worker.address in idle for worker in pods[pod])

        surplus = list(filter(is_idle, staying))[: max(0, len(staying) - target)]
        chosen = {pod: pods[pod] for pod in (*filter(is_idle, leavers), *surplus)}
        # No time limit: a worker that Dask has begun to retire takes no more work.
        return [pod for pod, workers in chosen.items() if await self._move_results(workers)]

    async def _move_results(self, workers: list[WorkerState]) -> bool:
        addresses = [worker.address for worker in workers]
        return len(await self._scheduler.retire_workers(addresses, remove=False)) == len(addresses)
