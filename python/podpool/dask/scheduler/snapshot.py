"""Reads a scheduler's unfinished work, at a cost that grows with its workers and not its tasks."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from distributed import Scheduler
from distributed.core import Status
from distributed.scheduler import TaskGroup, TaskPrefix, TaskState, WorkerState

from ..model.offer import PLAIN, Needs
from ..model.work import Stage
from . import internals
from .restricted import UNFINISHED, Restricted, is_bound, needs_of
from .set_up import SetUp

_DEPTHS_TOLD_APART = 8
_FROZEN_AFTER_S = 10


@dataclass
class Snapshot:
    stages: dict[Needs, list[Stage]] = field(default_factory=dict)
    prefixes: set[TaskPrefix] = field(default_factory=set)
    # The workers that cannot start a task, those that send no heartbeats, and those that run one.
    unable: set[WorkerState] = field(default_factory=set)
    silent: set[WorkerState] = field(default_factory=set)
    running: dict[WorkerState, list[Needs]] = field(default_factory=dict)
    # The addresses and hosts that tasks are bound to, and those that ready tasks wait for in vain.
    bound_to: set[str] = field(default_factory=set)
    missed_workers: set[str] = field(default_factory=set)
    missed_hosts: set[str] = field(default_factory=set)


@dataclass
class _TaskCounts:
    running: list[float] = field(default_factory=list)
    # By state. Those that are processing include the running ones.
    counts: Counter[str] = field(default_factory=Counter)


def take_snapshot(
    scheduler: Scheduler,
    restricted: Restricted,
    new_workers: Mapping[str, float],
    listening_since: float,
    set_up: SetUp,
) -> Snapshot:
    """`new_workers` may have sent no heartbeat yet. Each has the time when it began to work."""
    snapshot = Snapshot()
    by_group: dict[tuple[TaskGroup, Needs], _TaskCounts] = defaultdict(_TaskCounts)
    for group in scheduler.task_groups.values():
        states = group.states
        if states["waiting"] or states["queued"] or states["processing"] or states["no-worker"]:
            by_group[group, PLAIN].counts.update({state: states[state] for state in UNFINISHED})
            snapshot.prefixes.add(group.prefix)
    _count_restricted(restricted, by_group, snapshot)
    _count_started(scheduler, new_workers, listening_since, set_up, by_group, snapshot)
    snapshot.missed_workers -= scheduler.workers.keys()
    snapshot.missed_hosts -= scheduler.host_info.keys()

    depths = _depths({group for group, _ in by_group if group.states["waiting"]})
    for (group, needs), counted in by_group.items():
        waiting = counted.counts["waiting"]
        ready = max(0, counted.counts.total() - waiting - len(counted.running))
        if counted.running or ready or waiting:
            stage = Stage(group.prefix.name, counted.running, ready, waiting, depths.get(group))
            snapshot.stages.setdefault(needs, []).append(stage)
    return snapshot


def _count_restricted(
    restricted: Restricted, by_group: dict[tuple[TaskGroup, Needs], _TaskCounts], snapshot: Snapshot
) -> None:
    """A task that is bound to a worker or a host is no work for a new pod."""
    for (group, needs, place, state), tasks in restricted.counts.items():
        by_group[group, PLAIN].counts[state] -= tasks
        if place is None:
            by_group[group, needs].counts[state] += tasks
            continue
        snapshot.bound_to.update(*place)
        if state == "no-worker":
            snapshot.missed_workers.update(place.workers)
            snapshot.missed_hosts.update(place.hosts)


def _count_started(
    scheduler: Scheduler,
    new_workers: Mapping[str, float],
    listening_since: float,
    set_up: SetUp,
    by_group: dict[tuple[TaskGroup, Needs], _TaskCounts],
    snapshot: Snapshot,
) -> None:
    now = time.time()
    frozen_after_s = max(_FROZEN_AFTER_S, 3 * internals.heartbeat_interval_s(scheduler))
    silent_before = now - frozen_after_s
    may_be_silent = listening_since < silent_before
    may_be_frozen = set_up.silence_excused_until(now) < silent_before

    def leave_out(tasks: Iterable[TaskState]) -> None:
        for task in tasks:
            if not is_bound(task):
                by_group[task.group, needs_of(task)].counts["processing"] -= 1

    for worker in scheduler.workers.values():
        seceded = worker.long_running
        if seceded:
            leave_out(seceded)
        is_silent = may_be_silent and worker.last_seen < silent_before
        if is_silent:
            snapshot.silent.add(worker)
        if worker.address in set_up.new_workers:
            snapshot.unable.add(worker)
            continue
        is_frozen = is_silent and may_be_frozen
        # One that is still connecting will work in a moment.
        if is_frozen or worker.status not in (Status.running, Status.init):
            # Other workers can steal only the rest.
            leave_out(islice((t for t in worker.processing if t not in seceded), worker.nthreads))
            snapshot.unable.add(worker)
            continue
        executing = worker.executing
        if not executing and worker.address in new_workers:
            # The next wave of pods waits on whether these first tasks prove long.
            first = islice(worker.processing, worker.nthreads)
            seconds = worker.last_seen - new_workers[worker.address]
            executing = {task: seconds for task in first if not task.prefix.state_counts["memory"]}
        for task, seconds in executing.items():
            if task.processing_on is worker and task not in seceded:
                needs = needs_of(task)
                counted = by_group[task.group, needs]
                counted.running.append(seconds + now - worker.last_seen)
                counted.counts["processing"] += is_bound(task)
                snapshot.running.setdefault(worker, []).append(needs)


def _depths(waiting: Collection[TaskGroup]) -> dict[TaskGroup, int]:
    depths: dict[TaskGroup, int] = {}
    left = set(waiting)
    for depth in range(1, _DEPTHS_TOLD_APART + 1):
        level = [group for group in left if left.isdisjoint(group.dependencies)]
        depths |= dict.fromkeys(level, depth)
        left.difference_update(level)
    return depths
