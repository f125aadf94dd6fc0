"""Reads a scheduler's unfinished work, at a cost that grows with its workers and not its tasks."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from distributed import Scheduler
from distributed.core import Status
from distributed.scheduler import (
    TaskGroup,
    TaskPrefix,
    TaskState,
    WorkerState,
    heartbeat_interval,
)

from ..model.offer import PLAIN, Needs
from ..model.work import Stage
from .restricted import UNFINISHED, Restricted, is_bound, needs_of

_DEPTHS_TOLD_APART = 8
_FROZEN_AFTER_S = 10


@dataclass
class Census:
    stages: dict[Needs, list[Stage]] = field(default_factory=dict)
    prefixes: set[TaskPrefix] = field(default_factory=set)
    # The workers that cannot start a task, those of them that are silent, and those that run one.
    unable: set[WorkerState] = field(default_factory=set)
    frozen: set[WorkerState] = field(default_factory=set)
    running: dict[WorkerState, list[Needs]] = field(default_factory=dict)
    # The addresses and hosts that tasks are bound to, and those that ready tasks wait for in vain.
    bound_to: set[str] = field(default_factory=set)
    missed_workers: set[str] = field(default_factory=set)
    missed_hosts: set[str] = field(default_factory=set)


@dataclass
class _Tally:
    running: list[float] = field(default_factory=list)
    # By state. Those that are processing include the running ones.
    counts: Counter[str] = field(default_factory=Counter)


def take_census(
    scheduler: Scheduler,
    restricted: Restricted,
    newcomers: Mapping[str, float],
    listening_since: float,
) -> Census:
    """`newcomers` may have sent no heartbeat yet. Each has the time when it began to work."""
    census = Census()
    tallies: dict[tuple[TaskGroup, Needs], _Tally] = defaultdict(_Tally)
    for group in scheduler.task_groups.values():
        states = group.states
        if states["waiting"] or states["queued"] or states["processing"] or states["no-worker"]:
            tallies[group, PLAIN].counts.update({state: states[state] for state in UNFINISHED})
            census.prefixes.add(group.prefix)
    _count_restricted(restricted, tallies, census)
    _count_started(scheduler, newcomers, listening_since, tallies, census)
    census.missed_workers -= scheduler.workers.keys()
    census.missed_hosts -= scheduler.host_info.keys()

    depths = _depths({group for group, _ in tallies if group.states["waiting"]})
    for (group, needs), tally in tallies.items():
        waiting = tally.counts["waiting"]
        ready = max(0, tally.counts.total() - waiting - len(tally.running))
        if tally.running or ready or waiting:
            stage = Stage(group.prefix.name, tally.running, ready, waiting, depths.get(group))
            census.stages.setdefault(needs, []).append(stage)
    return census


def _count_restricted(
    restricted: Restricted, tallies: dict[tuple[TaskGroup, Needs], _Tally], census: Census
) -> None:
    """A task that is bound to a worker or a host is no work for a new pod."""
    for (group, needs, place, state), tasks in restricted.counts.items():
        tallies[group, PLAIN].counts[state] -= tasks
        if place is None:
            tallies[group, needs].counts[state] += tasks
            continue
        census.bound_to.update(*place)
        if state == "no-worker":
            census.missed_workers.update(place.workers)
            census.missed_hosts.update(place.hosts)


def _count_started(
    scheduler: Scheduler,
    newcomers: Mapping[str, float],
    listening_since: float,
    tallies: dict[tuple[TaskGroup, Needs], _Tally],
    census: Census,
) -> None:
    now = time.time()
    frozen_after_s = max(_FROZEN_AFTER_S, 3 * heartbeat_interval(len(scheduler.workers)))

    def leave_out(tasks: Iterable[TaskState]) -> None:
        for task in tasks:
            if not is_bound(task):
                tallies[task.group, needs_of(task)].counts["processing"] -= 1

    for worker in scheduler.workers.values():
        seceded = worker.long_running
        if seceded:
            leave_out(seceded)
        is_frozen = now - max(worker.last_seen, listening_since) > frozen_after_s
        if is_frozen:
            census.frozen.add(worker)
        # One that is still connecting will work in a moment.
        if is_frozen or worker.status not in (Status.running, Status.init):
            # Other workers can steal only the rest.
            leave_out(islice((t for t in worker.processing if t not in seceded), worker.nthreads))
            census.unable.add(worker)
            continue
        executing = worker.executing
        if not executing and worker.address in newcomers:
            # The next wave of pods waits on whether these first tasks prove long.
            first = islice(worker.processing, worker.nthreads)
            seconds = worker.last_seen - newcomers[worker.address]
            executing = {task: seconds for task in first if not task.prefix.state_counts["memory"]}
        for task, seconds in executing.items():
            if task.processing_on is worker and task not in seceded:
                needs = needs_of(task)
                tally = tallies[task.group, needs]
                tally.running.append(seconds + now - worker.last_seen)
                tally.counts["processing"] += is_bound(task)
                census.running.setdefault(worker, []).append(needs)


def _depths(waiting: Collection[TaskGroup]) -> dict[TaskGroup, int]:
    depths: dict[TaskGroup, int] = {}
    left = set(waiting)
    for depth in range(1, _DEPTHS_TOLD_APART + 1):
        level = [group for group in left if left.isdisjoint(group.dependencies)]
        depths |= dict.fromkeys(level, depth)
        left.difference_update(level)
    return depths
