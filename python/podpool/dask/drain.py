"""Empties pods of tasks and results, so that deleting them loses nothing."""

import asyncio
import logging
from collections.abc import Callable, Collection

from distributed import Scheduler
from distributed.core import Status
from distributed.scheduler import WorkerState

from .members import Members

logger = logging.getLogger("distributed.podpool")

# After this long a pod goes back to work, and may be chosen again.
_DEADLINE_S = 600
_POLL_S = 0.2
_REST_AFTER_FAILURE_S = 5
_STIMULUS = "podpool-drain"


class _CannotDrain(Exception):
    pass


class Drains:
    """The pods that are on their way out. Their workers stay connected until they are deleted.

    A worker that left earlier would end its pod, and the daemon would replace it.
    """

    def __init__(self, scheduler: Scheduler, members: Members, on_end: Callable[[], None]) -> None:
        self._scheduler = scheduler
        self._members = members
        self._on_end = on_end
        self._running: dict[str, asyncio.Task[None]] = {}
        self._failed: set[str] = set()
        self._emptied: set[str] = set()
        # These may have been named to the daemon, so new work does not bring them back.
        self._condemned: set[str] = set()

    @property
    def leaving(self) -> set[str]:
        return self._running.keys() - self._failed | self._emptied | self._condemned

    @property
    def resting(self) -> Collection[str]:
        """Pods that could not be drained a moment ago."""
        return self._failed

    def start(self, pod: str) -> None:
        self._cordon(pod)
        self._running[pod] = asyncio.create_task(self._drain(pod))

    def call_off(self, count: int) -> None:
        """Puts up to `count` pods back to work."""
        for pod in sorted(self.leaving - self._condemned)[: max(count, 0)]:
            if task := self._running.pop(pod, None):
                task.cancel()
            self._emptied.discard(pod)
            self._uncordon(pod)

    def stop(self) -> None:
        for task in self._running.values():
            task.cancel()

    def condemn_emptied(self) -> list[str]:
        """The pods to name to the daemon. Looks again, as another worker may have died since."""
        candidates = self._emptied | self._condemned
        self._emptied = set()
        self._condemned = set(filter(self._is_empty, candidates))
        for pod in candidates - self._condemned:
            self._uncordon(pod)
        return sorted(self._condemned)

    def reprieve(self) -> None:
        """The daemon has refused the names, so those pods may go back to work."""
        self._emptied |= self._condemned
        self._condemned.clear()

    async def dismiss(self, pods: list[str]) -> None:
        """Drops the workers of pods that the daemon is deleting: a hung one would linger."""
        for pod in pods:
            for worker in self._members.workers_of(pod):
                await self._scheduler.remove_worker(
                    worker.address, expected=True, stimulus_id=_STIMULUS
                )
            self._condemned.discard(pod)

    async def _drain(self, pod: str) -> None:
        try:
            await asyncio.wait_for(self._empty(pod), _DEADLINE_S)
            self._emptied.add(pod)
        except Exception as error:
            timed_out = isinstance(error, asyncio.TimeoutError)
            cause = f"it is still in use after {_DEADLINE_S} s" if timed_out else error
            logger.warning("Pod %s stays for now: %s", pod, cause)
            self._uncordon(pod)
            self._failed.add(pod)
            await asyncio.sleep(_REST_AFTER_FAILURE_S)
            self._failed.discard(pod)
        self._running.pop(pod, None)
        self._on_end()

    async def _empty(self, pod: str) -> None:
        # Dask's own retirement does not wait for tasks, and stops a worker from starting those
        # it already has. So until they are done, only the scheduler's side is closed.
        while any(worker.processing for worker in self._cordon(pod)):
            await asyncio.sleep(_POLL_S)

        # Dask is content with any second copy, even one on another worker that is leaving.
        while not self._is_empty(pod):
            workers = self._cordon(pod)
            if any(worker.processing for worker in workers):
                raise _CannotDrain("it was given another task")
            addresses = [worker.address for worker in workers]
            retired = await self._scheduler.retire_workers(addresses, remove=False)
            if len(retired) < len(addresses):
                raise _CannotDrain("no other worker can take its results")
            await asyncio.sleep(_POLL_S)

    def _is_empty(self, pod: str) -> bool:
        def stays(worker: WorkerState) -> bool:
            return worker.status in (Status.running, Status.paused)

        return all(
            worker.status == Status.closing_gracefully
            and not worker.processing
            and all(any(map(stays, task.who_has or ())) for task in worker.has_what)
            for worker in self._members.workers_of(pod)
        )

    def _cordon(self, pod: str) -> list[WorkerState]:
        """Repeated often: a worker that starts, pauses or resumes overwrites its status."""
        workers = self._members.workers_of(pod)
        for worker in workers:
            self._scheduler.handle_worker_status_change(
                Status.closing_gracefully, worker, _STIMULUS
            )
        return workers

    def _uncordon(self, pod: str) -> None:
        # The worker reports its new status back. One that is short of memory pauses again.
        message = {"op": "worker-status-change", "status": "running", "stimulus_id": _STIMULUS}
        for worker in self._members.workers_of(pod):
            self._scheduler.worker_send(worker.address, message)
            self._scheduler.handle_worker_status_change(Status.running, worker, _STIMULUS)
