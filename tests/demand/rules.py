"""The two contenders, as rules for a simulated world."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

from podpool.dask.model.demand import Supply, demand_of
from podpool.dask.model.durations import Durations
from podpool.dask.model.openings import Openings
from podpool.dask.model.sizer import Sizer
from podpool.dask.model.work import Stage

from .world import Rule

UNKNOWN_TASK_S = 0.5


def elapsed_by_step(world):
    elapsed = defaultdict(list)
    for pod in world.pods:
        for (step, _), started_at in pod.running.items():
            elapsed[step].append(world.now - started_at)
    return elapsed


class DaskAdaptive(Rule):
    """What Adaptive does with its default settings."""

    def __init__(self):
        self.average, self.longest, self.low_checks = {}, Counter(), 0

    def on_finish(self, kind, seconds):
        self.average[kind] = (seconds + self.average.get(kind, seconds)) / 2

    def decide(self, world):
        tasks = world.ready_by_step()
        for step, elapsed in elapsed_by_step(world).items():
            kind = world.steps[step].kind
            tasks[step] += len(elapsed)
            self.longest[kind] = max(self.longest[kind], *elapsed)
            if max(elapsed) > 2 * self.average.get(kind, math.inf):
                del self.average[kind]
        work_s = sum(count * self.duration(world.steps[s].kind) for s, count in tasks.items())
        target = min(tasks.total(), math.ceil(work_s / 5))
        if world.up:
            target = math.ceil(target / world.session.threads)
        if target < len(world.up):
            target = sum(1 for pod in world.up if pod.running)
        self.low_checks = self.low_checks + 1 if target < len(world.pods) else 0
        if self.low_checks in (0, 3):
            self.low_checks = 0
            world.resize(target)

    def duration(self, kind):
        return self.average.get(kind, 2 * self.longest[kind] or UNKNOWN_TASK_S)


class PodPool(Rule):
    def __init__(self, interval_s, start_s=None, remembered=()):
        self.interval_s = interval_s
        self.durations, self.sizer = Durations(UNKNOWN_TASK_S), Sizer()
        self.finished, self.total_s = Counter(), Counter()
        self.on_start = self.sizer.note_start
        if start_s:
            self.sizer.note_start(start_s)
        self.memory = dict(remembered)
        self.openings = Openings(self.memory.get)

    def remembered(self):
        return self.durations.take_news() | self.openings.take_news()

    def on_finish(self, kind, seconds):
        self.finished[kind] += 1
        self.total_s[kind] += seconds

    def decide(self, world):
        for kind, finished in self.finished.items():
            self.durations.note(kind, finished, self.total_s[kind])
        elapsed, ready, stages, depth = elapsed_by_step(world), world.ready_by_step(), [], 0
        for number, step in enumerate(world.steps):
            if step.kind in self.memory:
                self.durations.recall(step.kind, self.memory[step.kind])
            waiting = world.waiting(number)
            depth += waiting > 0
            stages.append(Stage(step.kind, elapsed[number], ready[number], waiting, depth))
        self.durations.forget_outgrown(stages)
        up, ages_s = world.up, [world.now - pod.asked_at for pod in world.pods if not pod.up]
        arrivals_s = self.sizer.arrivals_s(ages_s)
        supply = Supply(
            world.session.threads, len(up), arrivals_s, self.sizer.start_s, max(ages_s, default=0)
        )
        demand = demand_of(stages, self.durations, supply, None).within(world.session.max_pods)
        demand = self.openings.widen(demand, stages, supply, world.now)
        demand = replace(demand, holds_results=world.holds_results)
        world.resize(self.sizer.target(demand, len(up), ages_s, world.now))

    def on_submit(self, world):
        if self.finished:
            self.sizer.note_round(world.now)
        self.decide(world)
