from distributed import Scheduler
from distributed.comm.addressing import get_address_host
from distributed.core import Status
from distributed.scheduler import WorkerState

from ..shapes import Worker
from .policy import Load, PodShape, Process, busy_list, group_by_pod


class Members:
    """Which of a scheduler's workers run in which of the pool's pods."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._listing: list[Worker] = []
        self._strangers: list[Process] = []
        self._groups: dict[str, list[Process]] = {}
        self._current = False
        self.shape = PodShape()

    def workers_changed(self) -> None:
        self._current = False

    def set_listing(self, listing: list[Worker]) -> None:
        self._listing = listing
        self._current = False

    def workers_of(self, pod: str) -> list[WorkerState]:
        self._regroup()
        workers = self._scheduler.workers
        return [workers[p.address] for p in self._groups.get(pod, []) if p.address in workers]

    def connected_pods(self) -> list[str]:
        """Those with a worker, less those that are already being deleted."""
        self._regroup()
        going = {pod["name"] for pod in self._listing if pod["state"] == "terminating"}
        return [pod for pod in self._groups if pod not in going]

    def silent_pods(self) -> list[str]:
        """Those that run, but have no worker connected."""
        self._regroup()
        running = (pod["name"] for pod in self._listing if pod["state"] == "running")
        return [pod for pod in running if pod not in self._groups]

    def working_strangers(self) -> int:
        """The workers of another pool, or of none, that can take tasks and results."""
        self._regroup()
        workers = (self._scheduler.workers.get(process.address) for process in self._strangers)
        return sum(1 for worker in workers if worker and worker.status == Status.running)

    def busy_list(self) -> list[str]:
        self._regroup()
        return busy_list(self._groups, self._strangers)

    def load_of(self, pod: str) -> Load:
        workers = self.workers_of(pod)
        return Load(
            tasks=sum(len(worker.processing) for worker in workers),
            results=sum(len(worker.has_what) for worker in workers),
            result_bytes=sum(worker.nbytes for worker in workers),
            pinned=any(worker.actors or worker.long_running for worker in workers),
        )

    def _regroup(self) -> None:
        if self._current:
            return
        self._current = True
        workers = self._scheduler.workers
        processes = [
            Process(address, str(worker.name), get_address_host(address))
            for address, worker in workers.items()
        ]
        self._groups = group_by_pod(processes, self._listing)
        members = {process.address for group in self._groups.values() for process in group}
        self._strangers = [process for process in processes if process.address not in members]
        # The largest pod so far, since a pod's processes connect one by one.
        for group in self._groups.values():
            threads = sum(workers[process.address].nthreads for process in group)
            self.shape = PodShape(
                max(self.shape.processes, len(group)), max(self.shape.threads, threads)
            )
