"""How many pods some work should have."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from .durations import Durations
from .forecast import Threads, left_after, price_of, threads_worth
from .untried import threads_for_untried
from .work import Estimate, Stage

# Until a start was measured, a guess at work starts as many pods as Dask would.
_PRICE_BEFORE_FIRST_START_S = 5.0
_WAVES = 8
# Dask's own thresholds: more memory is needed at the first, and can be spared up to the second.
_MEMORY_FULL = 0.6
_MEMORY_ROOMY = 0.5


@dataclass(frozen=True)
class Supply:
    """The threads that can run some work."""

    per_pod: int
    pods: int = 0  # This pool's that can work now.
    arrivals_s: Sequence[float] = ()  # When each of its starting pods is due.
    start_s: float | None = None  # How long its pods take from the request to their first task.
    slowest_s: float = 0  # For how long a pod has been starting.
    others: int = 0  # Threads elsewhere that can work now.
    others_to_come: int = 0  # Threads that other pools would add before this one is asked.


@dataclass(frozen=True)
class Demand:
    """In pods. Parts of a pod add up when a pool has several sorts of work."""

    needed: float = 0  # For the work in hand, given how long a new pod takes.
    usable: float = 0  # Those that would have a use, if they were here now.
    steady: float = 0  # Those that would pay, if work like this kept coming.
    lasts_s: float = 0  # How long the work will take at the least.
    holds_results: bool = False

    def within(self, most: int) -> "Demand":
        return replace(
            self,
            needed=min(self.needed, most),
            usable=min(self.usable, most),
            steady=min(self.steady, most),
        )

    def at_least(self, pods: float) -> "Demand":
        return replace(self, needed=max(self.needed, pods), usable=max(self.usable, pods))

    def __add__(self, other: "Demand") -> "Demand":
        return Demand(
            self.needed + other.needed,
            self.usable + other.usable,
            self.steady + other.steady,
            max(self.lasts_s, other.lasts_s),
        )


def demand_of(
    stages: Sequence[Stage], durations: Durations, supply: Supply, target_duration_s: float | None
) -> Demand:
    """With `target_duration_s`, it is simply enough to do the ready work in that time."""
    if not any(stage.running or stage.ready for stage in stages):
        return Demand()
    sure = durations.estimate(stages, supply.per_pod, optimistic=False)

    def pods_to_end_within(seconds: float) -> float:
        return _own_pods(threads_worth([sure.running + sure.ready], lambda _: seconds, 0), supply)

    def pods_for_untried(head_start_s: float) -> float:
        threads = threads_for_untried(stages, durations, supply.per_pod, stakes_s, head_start_s)
        return _own_pods(threads, supply)

    if target_duration_s:
        pods = pods_to_end_within(target_duration_s)
        return Demand(pods, pods, pods)
    # A start that is late is likely to be as late again.
    usual_s = supply.start_s or _PRICE_BEFORE_FIRST_START_S
    stakes_s = max(usual_s, 2 * supply.slowest_s - usual_s)
    if not supply.start_s:
        pods = pods_to_end_within(_PRICE_BEFORE_FIRST_START_S)
        pods = max(pods, pods_for_untried(stakes_s) if stakes_s > usual_s else 0)
        return Demand(pods, pods, pods)
    optimistic = durations.estimate(stages, supply.per_pod, optimistic=True)
    # A pod that would idle for longer than a start goes, and is asked for again in time.
    threads = threads_worth(
        [optimistic.running + optimistic.ready, *optimistic.later], price_of, supply.start_s
    )
    usable = max(0, threads - supply.others) / supply.per_pod
    needed = _pods_worth_starting(sure, supply, supply.start_s) or min(usable, supply.pods)
    can_try_now = supply.pods or supply.others
    needed = max(needed, pods_for_untried(0 if can_try_now else stakes_s))
    usable = max(usable, pods_for_untried(stakes_s))
    lasts_s = max((durations.least_s(stage) for stage in stages if stage.running), default=0)
    return Demand(needed, usable, pods_to_end_within(price_of(supply.start_s)), lasts_s)


def _pods_worth_starting(estimate: Estimate, supply: Supply, start_s: float) -> float | None:
    """The size with them, or None if no pod that has yet to arrive would find enough to do.

    Each wave of starting pods, and last a new one, is judged by what those before it leave.
    """
    running = sum(batch.tasks for batch in estimate.running)
    threads: list[Threads] = [(0, max(0, supply.others + supply.pods * supply.per_pod - running))]
    wave_s = start_s / _WAVES
    waves = Counter(math.ceil(at / wave_s) * wave_s for at in supply.arrivals_s)
    pods, wanted = supply.pods, None
    for delay_s, count in (*sorted(waves.items()), (start_s, sys.maxsize)):
        left = left_after(delay_s, estimate, threads)
        price = partial(price_of, delay_s=delay_s)
        worth = _own_pods(threads_worth(left, price, start_s / 4), supply)
        if worth <= pods:
            break
        pods += count
        wanted = min(worth, pods)
        threads.append((delay_s, count * supply.per_pod))
    return wanted


def _own_pods(threads: float, supply: Supply) -> float:
    return max(0, threads - supply.others - supply.others_to_come) / supply.per_pod


def pods_for_memory(held: int, per_pod: int, pods: int, elsewhere: int) -> int:
    """Enough to hold `held` bytes of results, beside `elsewhere` bytes of other workers."""
    roomy = max(0, math.ceil((held / _MEMORY_ROOMY - elsewhere) / per_pod))
    is_full = held > _MEMORY_FULL * (elsewhere + pods * per_pod)
    return roomy if is_full else min(roomy, pods)
