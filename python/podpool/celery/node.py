"""What is known of one Celery worker, from its answers. No I/O and no clock."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from celery.utils.time import rate

from .policy import Report

# Beyond a rate limit's interval, for the next task to have begun.
_RATE_MARGIN_S = 2.0


@dataclass
class Node:
    """A worker shows no task that waits for its rate limit, but starts one in each interval."""

    slots: int = 0  # Until it has told them.
    is_solo: bool = False
    intervals_s: dict[str, float] | None = None  # By the name of a task that has a rate limit.
    started: dict[str, int] = field(default_factory=dict)
    may_hold_tasks_until: float = -math.inf

    def note_registered(self, tasks: Iterable[str]) -> None:
        limits = (re.fullmatch(r"(.*) \[rate_limit=(.*)\]", task) for task in tasks)
        rates = {limit[1]: rate(limit[2]) for limit in limits if limit}
        self.intervals_s = {name: 1 / each for name, each in rates.items() if each}

    def note_stats(self, stats: Mapping[str, Any], now: float) -> None:
        pool = stats["pool"]
        self.slots = stats.get("autoscaler", {}).get("max") or pool.get("max-concurrency", 1)
        self.is_solo = "solo" in pool.get("implementation", "")
        for name, interval_s in (self.intervals_s or {}).items():
            if stats["total"].get(name, 0) != self.started.get(name, 0):
                until = now + interval_s + _RATE_MARGIN_S
                self.may_hold_tasks_until = max(self.may_hold_tasks_until, until)
        self.started = stats["total"]

    def report(self, answers: Mapping[str, Any], now: float, wall_time: float) -> Report:
        """`answers` are by question."""
        held = {task["id"] for task in [*answers.get("reserved", []), *answers["active"]]}
        return Report(
            queues=frozenset(queue["name"] for queue in answers["active_queues"]),
            tasks=max(len(held), now < self.may_hold_tasks_until),
            etas={
                task["request"]["id"]: now
                + datetime.fromisoformat(task["eta"]).timestamp()
                - wall_time
                for task in answers.get("scheduled", [])
            },
            slots=self.slots,
            is_solo=self.is_solo,
        )
