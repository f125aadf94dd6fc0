"""Keeps count of the unfinished tasks that cannot run just anywhere. Dask's own counts are by
group alone.
"""

from collections import Counter
from typing import Literal, NamedTuple, get_args

from distributed.scheduler import TaskGroup, TaskState

from ..model.offer import PLAIN, Needs

_Unfinished = Literal["waiting", "no-worker", "queued", "processing"]
UNFINISHED: tuple[_Unfinished, ...] = get_args(_Unfinished)


class Place(NamedTuple):
    workers: frozenset[str]
    hosts: frozenset[str]


_Sort = tuple[TaskGroup, Needs, Place | None, str]


def needs_of(task: TaskState) -> Needs:
    if not task.resource_restrictions:
        return PLAIN
    return Needs(tuple(sorted(task.resource_restrictions.items())), task.loose_restrictions)


def is_bound(task: TaskState) -> bool:
    return not task.loose_restrictions and bool(task.worker_restrictions or task.host_restrictions)


class Restricted:
    def __init__(self) -> None:
        self.counts: Counter[_Sort] = Counter()
        self._sorts: dict[TaskState, _Sort] = {}

    def __contains__(self, task: TaskState) -> bool:
        return task in self._sorts

    def note(self, task: TaskState) -> None:
        """After each change of its state."""
        if old := self._sorts.pop(task, None):
            self.counts[old] -= 1
            if not self.counts[old]:
                del self.counts[old]
        if task.state not in UNFINISHED:
            return
        place = None
        if is_bound(task):
            workers, hosts = task.worker_restrictions or (), task.host_restrictions or ()
            place = Place(frozenset(workers), frozenset(hosts))
        if place or task.resource_restrictions:
            self._sorts[task] = sort = (task.group, needs_of(task), place, task.state)
            self.counts[sort] += 1
