"""Scales as Dask's own Adaptive would, on a Dask whose internals have changed."""

import asyncio
import math
from functools import cached_property

from distributed.scheduler import WorkerState

from ...sizing import due_leavers, within_limits, within_share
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
        self._begin_moves(within_share(wanted, self.status))
        if pods := self._emptied():
            self.status = await self.hold.retire(pods, within_limits(wanted, self.status))
            self.workers_changed()
            for pod in pods:
                del self._moves[pod]
        return []

    def admit_worker(self, address: str) -> None:
        pass

    def staying(self) -> list[str]:
        pods = super().staying()
        return [pod for pod in pods if not (pod in self._moves or self.members.is_deleted(pod))]

    def close(self) -> None:
        for move in self._moves.values():
            move.cancel()
        super().close()

    @cached_property
    def _moves(self) -> dict[str, asyncio.Task[bool]]:
        """By pod. Dask gives its workers no more work, so it stays here until the daemon knows."""
        return {}

    def _note_listing(self, now: float) -> None:
        pass

    def _dasks_target(self, goal: Goal, now: float) -> int:
        if isinstance(goal, Inherit):
            return self._inherited
        in_all = self._scheduler.adaptive_target(goal.target_duration_s)
        in_all = max(in_all, self._shared.workers_awaited())
        workers = in_all - self.members.other_working_workers()
        pods = goal.clamp(math.ceil(workers / (self.offer or Offer()).processes))
        delay_s = (goal.shrink_delay_s or _SHRINK_DELAY_S) if goal.adapts else 0
        return goal.clamp(self._peak.update(pods, now, delay_s))

    def _begin_moves(self, target: int) -> None:
        """Of the results on idle pods that must leave or are surplus."""
        leavers = due_leavers(self.status)
        staying = self.staying()
        if len(staying) <= target and not leavers:
            return
        pods = self.members.pods
        pod_of = {worker: pod for pod, workers in pods.items() for worker in workers}
        idle = set(self._scheduler.workers_to_close(key=lambda w: pod_of.get(w, w.address)))

        def is_idle(pod: str) -> bool:
            return pod in pods and all(worker.address in idle for worker in pods[pod])

        surplus = list(filter(is_idle, staying))[: max(0, len(staying) - target)]
        for pod in {*filter(is_idle, leavers), *surplus} - self._moves.keys():
            self._moves[pod] = asyncio.create_task(self._move_results(pods[pod]))
            self._moves[pod].add_done_callback(lambda _: self._wake())

    def _emptied(self) -> list[str]:
        for pod, move in list(self._moves.items()):
            if move.done() and (move.exception() or not move.result()):
                del self._moves[pod]
        return [pod for pod, move in self._moves.items() if move.done()]

    async def _move_results(self, workers: list[WorkerState]) -> bool:
        addresses = [worker.address for worker in workers]
        return len(await self._scheduler.retire_workers(addresses, remove=False)) == len(addresses)
