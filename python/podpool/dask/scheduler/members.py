from collections.abc import Collection, Sequence

from distributed import Scheduler
from distributed.comm.addressing import get_address_host
from distributed.core import Status
from distributed.scheduler import WorkerState

from ...shapes import Worker
from ..model.offer import Offer
from .policy import Load, Process, busy_list, group_by_pod
from .snapshot import Snapshot


class Members:
    """Which of a scheduler's workers run in which of the pool's pods."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.listing: list[Worker] = []
        self._scheduler = scheduler
        self._processes: dict[WorkerState, Process] = {}
        self._unmatched: list[Process] = []
        self._pods: dict[str, list[WorkerState]] = {}
        self._busy_list: list[str] = []
        self._deleted: set[str] = set()
        self._current = False

    def workers_changed(self) -> None:
        self._current = False

    def set_listing(self, listing: list[Worker]) -> None:
        self.listing = listing
        self._deleted = {pod["name"] for pod in listing if pod["state"] == "terminating"}
        self._current = False

    @property
    def pods(self) -> dict[str, list[WorkerState]]:
        """Those with a worker."""
        self._regroup()
        return self._pods

    def workers_of(self, pod: str) -> list[WorkerState]:
        return [worker for worker in self.pods.get(pod, []) if worker.status != Status.closed]

    def is_deleted(self, pod: str) -> bool:
        return pod in self._deleted

    def deleted_pods(self) -> list[str]:
        """Those with a worker."""
        return [pod for pod in self._deleted if pod in self.pods]

    def silent_pods(self) -> list[str]:
        """Those that run, but have no worker connected, nor an unmatched one that may be theirs."""
        pods = self.pods
        hosts = {process.host for process in self._unmatched}
        return [
            pod["name"]
            for pod in self.listing
            if pod["state"] == "running" and pod["name"] not in pods and pod["ip"] not in hosts
        ]

    def other_working_workers(self) -> int:
        """The workers of another pool, or of none, that can take tasks and results."""
        self._regroup()
        workers = (self._scheduler.workers.get(process.address) for process in self._unmatched)
        return sum(1 for worker in workers if worker and worker.status == Status.running)

    def busy_list(self) -> list[str]:
        self._regroup()
        return self._busy_list

    def offer(self) -> Offer | None:
        """That of the largest pod of today's template, since a pod's processes come one by one."""
        pods = self.pods
        current = (pods.get(pod["name"], []) for pod in self.listing if not pod["outdated"])
        if not (workers := max(current, key=len, default=[])):
            return None
        one = workers[0]
        return Offer(len(workers), one.nthreads, one.memory_limit or None, dict(one.resources))

    def pinned(self, pods: Collection[str], snapshot: Snapshot) -> set[str]:
        """Those that something needs just where they are. Plugins, as for shuffles, have a say."""
        free = [
            worker
            for pod in pods
            for worker in self.workers_of(pod)
            if not (worker.actors or worker.long_running)
            and snapshot.bound_to.isdisjoint((worker.address, worker.name, worker.host))
        ]
        for plugin in list(self._scheduler.plugins.values()):
            free = plugin.valid_workers_downscaling(self._scheduler, free)
        allowed = set(free)
        return {pod for pod in pods if not allowed.issuperset(self.workers_of(pod))}

    def loads(
        self, pods: Collection[str], snapshot: Snapshot, variants: Sequence[str]
    ) -> dict[str, Load]:
        pinned = self.pinned(pods, snapshot)
        ranks: dict[str | None, int] = {name: rank for rank, name in enumerate(variants)}
        records = {pod["name"]: pod for pod in self.listing}
        return {
            pod: Load(
                tasks=sum(len(worker.processing) for worker in workers),
                results=sum(len(worker.has_what) for worker in workers),
                result_bytes=sum(worker.nbytes for worker in workers),
                pinned=pod in pinned,
                able=not snapshot.unable.issuperset(workers),
                variant=ranks.get(records[pod]["variant"], len(ranks)),
                outdated=records[pod]["outdated"],
            )
            for pod, workers in zip(pods, map(self.workers_of, pods), strict=True)
        }

    def _regroup(self) -> None:
        if self._current:
            return
        self._current = True
        workers = self._scheduler.workers
        self._processes = {
            worker: self._processes.get(worker)
            or Process(address, str(worker.name), get_address_host(address))
            for address, worker in workers.items()
        }
        groups = group_by_pod(self._processes.values(), self.listing)
        self._pods = {pod: [workers[p.address] for p in group] for pod, group in groups.items()}
        members = {process.address for group in groups.values() for process in group}
        self._unmatched = [p for p in self._processes.values() if p.address not in members]
        self._busy_list = busy_list(groups, self._unmatched)
