"""How many threads to start for tasks of a kind that has not run yet.

If they prove trivial, those threads idle. If they prove long and the threads were not asked for,
the user waits for another start. So the longer that wait, the longer the tasks are taken to be.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from .durations import Durations
from .forecast import price_of
from .work import Stage

# Threads are asked for if their tasks may be ready within this many starts.
_STARTS_AHEAD = 1.5


def threads_for_untried(
    stages: Sequence[Stage], durations: Durations, width: int, start_s: float, head_start_s: float
) -> float:
    """Threads asked for now are `head_start_s` sooner than those that wait for a first try."""
    levels: dict[int, list[tuple[Stage, int]]] = defaultdict(list)
    for stage in stages:
        if stage.running or stage.ready:
            levels[0].append((stage, stage.ready))
        if stage.waiting and stage.depth is not None:
            levels[stage.depth].append((stage, stage.waiting))
    most = ahead_s = 0.0
    for _, level in sorted(levels.items()):
        lost_s = min(start_s, head_start_s + ahead_s)
        threads = sum(
            tasks * min(1, durations.untried_s(stage, width, lost_s) / price_of(start_s))
            for stage, tasks in level
        )
        most = max(most, threads)
        ahead_s += max((durations.least_s(stage) for stage, _ in level), default=0)
        if ahead_s > _STARTS_AHEAD * start_s:
            break
    return math.floor(most)
