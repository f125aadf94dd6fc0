"""How many pods there are to be, and which go. No I/O and no clock; times are monotonic."""

import math
import statistics
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..shapes import PoolStatus, Worker
from ..sizing import RecentPeak, due_leavers, within_limits, within_share
from .postponed import Postponed

_FIRST_START_S = 10.0
_SHRINK_DELAY_S = (5.0, 300.0)
# In a trickle of tasks, every one would otherwise wait for a start.
_LAST_POD_DELAY_S = 20.0
# A short queue is often taken by the workers that there are, before a new one could start.
_SHORT_QUEUE_PATIENCE_S = 2.0
# From saying that it is online, a worker takes a second or two to consume and to answer.
_SETTLING_S = 5.0
# A task that is due sooner could start between the worker's answer and its SIGTERM.
_ETA_MARGIN_S = 5.0
_SILENCE_WORTH_TELLING_S = 120.0


@dataclass(frozen=True)
class Settings:
    queues: frozenset[str]
    per_worker: int | None = None
    shrink_delay_s: float | None = None


@dataclass(frozen=True)
class Report:
    """What the workers in one pod have answered."""

    queues: frozenset[str]  # That they consume.
    tasks: int = 0  # Running or prefetched.
    etas: Mapping[str, float] = field(default_factory=dict)  # By the id of a task that waits.
    slots: int = 1
    is_solo: bool = False

    def __add__(self, other: "Report") -> "Report":
        return Report(
            self.queues | other.queues,
            self.tasks + other.tasks,
            {**self.etas, **other.etas},
            self.slots + other.slots,
            self.is_solo or other.is_solo,
        )

    def due_by(self, when: float) -> int:
        return self.tasks + sum(eta <= when for eta in self.etas.values())


@dataclass
class Steps:
    stop: dict[str, frozenset[str]] = field(default_factory=dict)  # Queues, by pod.
    resume: dict[str, frozenset[str]] = field(default_factory=dict)
    retire: list[str] = field(default_factory=list)


@dataclass
class _Pod:
    seen_at: float
    state: str = "pending"
    up_at: float = math.inf  # From when its silence means work, and not a start.
    silent_since: float = math.inf
    report: Report | None = None  # From the last survey alone.
    queues: frozenset[str] = frozenset()  # All that it was ever seen to consume.
    stopped: frozenset[str] = frozenset()  # Of those, the ones that it was told to leave.


class Policy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pods: dict[str, _Pod] = {}
        self._retired: set[str] = set()  # The daemon may have heard, so they never resume.
        self._postponed = Postponed()
        self._starts: deque[float] = deque(maxlen=5)
        self._slots = settings.per_worker
        self._peak, self._last_pod = RecentPeak(), RecentPeak()
        self._first_listed_at: float | None = None
        self._has_tasks = False
        self._are_solo = False
        self._waiting_since = math.inf

    def note_listing(self, listing: Sequence[Worker], now: float) -> None:
        is_first = self._first_listed_at is None
        if is_first:
            self._first_listed_at = now
        states = {each["name"]: each["state"] for each in listing}
        self._pods = {
            name: self._pods.get(name)
            or _Pod(now, up_at=now if is_first and state != "pending" else math.inf)
            for name, state in states.items()
            if state not in ("succeeded", "failed")
        }
        for name, pod in self._pods.items():
            pod.state = states[name]
        self._retired &= self._pods.keys()

    def to_survey(self) -> list[str]:
        return [n for n, p in self._pods.items() if p.state != "pending" and n not in self._retired]

    def pods(self) -> list[str]:
        return list(self._pods)

    def note_online(self, name: str, now: float) -> None:
        if pod := self._pods.get(name):
            self._note_up(pod, now, now + _SETTLING_S)

    def note_survey(self, reports: Mapping[str, Report], began_at: float, now: float) -> None:
        for name in self.to_survey():
            pod = self._pods[name]
            pod.report = reports.get(name)
            pod.silent_since = math.inf if pod.report else min(pod.silent_since, now)
            if pod.report:
                self._are_solo = pod.report.is_solo
                self._note_up(pod, now, now)
                pod.queues |= pod.report.queues
                self._postponed.note_taken(pod.report.etas)
                self._slots = self._settings.per_worker or pod.report.slots
            elif pod.up_at + _SETTLING_S <= began_at:
                self._slots = self._slots or 1  # Only a solo worker is silent at work.

    def target(self, queued: int, status: PoolStatus, now: float) -> int:
        """`queued` must have been counted after the last survey, or a task could count twice."""
        tasks = self._tasks(queued, due_leavers(status), now)
        self._has_tasks = tasks > 0
        if self._slots:
            pods = math.ceil(tasks / self._slots)
        else:
            # One pod will show how many tasks each can take.
            pods = max(min(tasks, 1), len(self._staying(status)))
        given = self._settings.shrink_delay_s
        delay_s = self._shrink_delay_s()
        last_pod_delay_s = max(delay_s, _LAST_POD_DELAY_S) if given is None else given
        return within_limits(
            max(
                self._peak.update(pods, now, delay_s),
                self._last_pod.update(min(pods, 1), now, last_pod_delay_s),
            ),
            status,
        )

    def is_working(self) -> bool:
        waits = any(pod.report and pod.report.due_by(math.inf) for pod in self._pods.values())
        return self._has_tasks or waits or self.has_postponed_tasks()

    def steps(self, target: int, status: PoolStatus, now: float) -> Steps:
        """Once after each survey. They must reach the workers before the next one does."""
        staying = sorted(self._staying(status), key=lambda name: self._worth(name, now))
        surplus = max(0, len(staying) - within_share(target, status))
        going = {*staying[:surplus], *due_leavers(status)}
        steps = Steps()
        for name in self.to_survey():
            pod = self._pods[name]
            report, usual = pod.report, pod.queues or self._settings.queues
            if name not in going and pod.state == "running":
                # One that consumes nothing may have been stopped by an earlier scheduler.
                missing = report and (pod.stopped - report.queues if report.queues else usual)
                if missing:
                    steps.resume[name] = missing
                elif report:
                    pod.stopped = frozenset()
            elif not report or report.queues:
                # A solo worker obeys between two tasks.
                steps.stop[name] = report.queues if report else usual
                pod.stopped |= steps.stop[name]
            elif not report.due_by(now + _ETA_MARGIN_S):
                self._retired.add(name)
                self._postponed.note_given_back(report.etas, now)
        leavers = due_leavers(status)
        steps.retire = sorted(
            n for n in self._retired if self._pods[n].state == "running" or n in leavers
        )
        return steps

    def has_postponed_tasks(self) -> bool:
        return bool(self._postponed)

    def problem(self, now: float) -> str:
        for name in self.to_survey():
            pod = self._pods[name]
            is_at_work = self._are_solo and pod.up_at <= now
            if (
                not is_at_work
                and now > pod.silent_since + self._start_s() + _SILENCE_WORTH_TELLING_S
            ):
                return (
                    f"pod {name} is kept, since no Celery worker with its name answers; unless "
                    "it is a solo worker at work, look at its log and at its --hostname"
                )
        consumed = self._consumed()
        if consumed and (unserved := self._settings.queues - consumed):
            return f"no worker consumes {', '.join(sorted(unserved))}; look at their --queues"
        return ""

    def uncounted_queues(self) -> list[str]:
        return sorted(self._consumed() - self._settings.queues)

    def _consumed(self) -> frozenset[str]:
        return frozenset().union(*(pod.queues for pod in self._pods.values()))

    def _note_up(self, pod: _Pod, now: float, up_at: float) -> None:
        if pod.up_at == math.inf and pod.seen_at != self._first_listed_at:
            self._starts.append(now - pod.seen_at)
        pod.up_at = min(pod.up_at, up_at)

    def _staying(self, status: PoolStatus) -> list[str]:
        leavers = {leaver["name"] for leaver in status["leaving"]}
        return [
            n for n in self.to_survey() if self._pods[n].state == "running" and n not in leavers
        ]

    def _worth(self, name: str, now: float) -> tuple[float, ...]:
        pod = self._pods[name]
        if not pod.report:
            return (math.inf if pod.up_at <= now else -1,)
        tasks = pod.report.due_by(now + self._lead_s())
        return tasks > 0, bool(pod.report.queues), tasks, len(pod.report.etas), -pod.seen_at

    def _tasks(self, queued: int, due: set[str], now: float) -> int:
        """Those that more pods could take, and those that occupy the ones that there are."""
        if not self._retired:  # Otherwise some are yet to come back.
            self._postponed.note_queued(queued)
        waiting = self._postponed.tasks_among(queued, now, self._lead_s())
        self._waiting_since = min(self._waiting_since, now) if waiting else math.inf
        slots, tasks = self._slots or 1, 0
        # Giving a task back is worth it only if the pod is gone for longer than a start takes.
        soon = now + self._lead_s() + self._start_s() + self._shrink_delay_s()
        for name in self.to_survey():
            pod = self._pods[name]
            if name in due or pod.state != "running":
                continue
            if pod.report:
                tasks += min(slots, pod.report.due_by(soon))
            elif pod.up_at <= now:
                tasks += slots
        patience_s = min(self._start_s(), _SHORT_QUEUE_PATIENCE_S)
        is_passing = waiting <= tasks and now < self._waiting_since + patience_s
        return tasks if is_passing else tasks + waiting

    def _start_s(self) -> float:
        return statistics.median(self._starts or [_FIRST_START_S])

    def _lead_s(self) -> float:
        """How long before a task is due a pod is asked for."""
        return 2 * self._start_s() + _SETTLING_S

    def _shrink_delay_s(self) -> float:
        if self._settings.shrink_delay_s is not None:
            return self._settings.shrink_delay_s
        shortest, longest = _SHRINK_DELAY_S
        return max(shortest, min(self._start_s(), longest))
