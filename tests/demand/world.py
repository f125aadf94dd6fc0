"""Plays a session on simulated pods, under a rule that says how many there should be."""

import heapq
import itertools
import math
import random
from collections import Counter, deque
from dataclasses import dataclass, field

EXIT_S = 0.4


@dataclass(eq=False)
class Pod:
    asked_at: float
    up: bool = False
    running: dict = field(default_factory=dict)  # When each (step, task) started.


class World:
    """Any free thread takes the next ready task, and moving results costs nothing."""

    def __init__(self, session, start_s, seed):
        self.session, self.start_s, self.rng = session, start_s, random.Random(seed)
        self.now = self.pod_seconds = 0.0
        self.ended_at = None
        self.pods, self.steps, self.ready = [], [], deque()
        self.unready, self.unfinished = [], []
        self._cells = deque(session.cells)
        self._events, self._order = [], itertools.count()

    def run(self, rule):
        """Returns the seconds until the last result, and the pod-seconds until the last pod."""
        self.rule = rule
        self._next_cell()
        self._after(self.rng.uniform(0, rule.interval_s), self._tick)
        while self.ended_at is None or self.pods:
            self.now, _, action = heapq.heappop(self._events)
            action()
            assert self.now < 1e5, "the session does not end"
        return self.ended_at, self.pod_seconds

    @property
    def up(self):
        return [pod for pod in self.pods if pod.up]

    @property
    def holds_results(self):
        is_half_done = 0 < sum(self.unfinished) < sum(len(step.seconds) for step in self.steps)
        keeps = self.session.keeps_results and self.ended_at is None
        return bool(self.up) and (keeps or is_half_done)

    def waiting(self, step):
        return 0 if self.steps[step].at_once else self.unready[step]

    def ready_by_step(self):
        return Counter(step for step, _ in self.ready)

    def resize(self, target):
        """Starting pods go first, and busy ones never. Results keep one."""
        target = max(target, self.holds_results)
        while len(self.pods) < min(target, self.session.max_pods):
            self.pods.append(pod := Pod(self.now))
            self._after(self.start_s * self.rng.uniform(0.9, 1.1), lambda p=pod: self._arrive(p))
        idle = sorted((p for p in self.pods if not p.running), key=lambda p: (p.up, -p.asked_at))
        for pod in idle[: max(0, len(self.pods) - target)]:
            self.pods.remove(pod)
            self.pod_seconds += self.now - pod.asked_at + EXIT_S

    def _after(self, seconds, action):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def _tick(self):
        self.rule.decide(self)
        self._after(self.rule.interval_s, self._tick)

    def _arrive(self, pod):
        if pod in self.pods:
            pod.up = True
            self.rule.on_start(self.now - pod.asked_at)
            self._dispatch()

    def _next_cell(self):
        if not self._cells:
            self.ended_at = self.now
            return
        pause_s, steps = self._cells.popleft()
        self._after(pause_s, lambda: self._submit(steps))

    def _submit(self, steps):
        self.steps = steps
        self.unready = [len(step.seconds) for step in steps]
        self.unfinished = list(self.unready)
        self._release(0, range(steps[0].at_once or self.unready[0]))
        self._dispatch()
        self.rule.on_submit(self)

    def _release(self, step, tasks):
        self.unready[step] -= len(tasks)
        self.ready.extend((step, task) for task in tasks)

    def _dispatch(self):
        free = [pod for pod in self.pods if pod.up and len(pod.running) < self.session.threads]
        while self.ready and free:
            pod = min(free, key=lambda pod: len(pod.running))
            step, number = task = self.ready.popleft()
            pod.running[task] = self.now
            self._after(self.steps[step].seconds[number], lambda p=pod, t=task: self._finish(p, t))
            if len(pod.running) == self.session.threads:
                free.remove(pod)

    def _finish(self, pod, task):
        step, number = task
        self.rule.on_finish(self.steps[step].kind, self.now - pod.running.pop(task))
        self.unfinished[step] -= 1
        submits = self.steps[step].at_once and self.unready[step]
        if submits:
            self._release(step, [len(self.steps[step].seconds) - self.unready[step]])
        elif step + 1 < len(self.steps) and self.steps[step + 1].follows_one:
            self._release(step + 1, [number])
        elif step + 1 < len(self.steps) and not self.unfinished[step]:
            self._release(step + 1, range(self.unready[step + 1]))
        self._dispatch()
        if submits:
            self.rule.on_submit(self)
        if not any(self.unfinished):
            self._next_cell()


def clairvoyant_bound(session, start_s, seed):
    """No rule ends sooner than with every pod throughout, or pays for less than the work."""
    world = World(session, start_s, seed)
    seconds, _ = world.run(EveryPod())
    work_s = math.fsum(sum(step.seconds) for _, steps in session.cells for step in steps)
    return seconds, work_s / session.threads + start_s + EXIT_S


class Rule:
    interval_s = 1.0

    def on_start(self, seconds):
        pass

    def on_finish(self, kind, seconds):
        pass

    def on_submit(self, world):
        pass


class EveryPod(Rule):
    def decide(self, world):
        world.resize(world.session.max_pods if world.ended_at is None else 0)

    on_submit = decide
