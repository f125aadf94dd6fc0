"""What will be left of the work when a new pod arrives, and how many threads that is worth."""

import bisect
import heapq
import math
from collections.abc import Callable, Iterable, Sequence

from .work import Batch, Estimate, Phase

# So many threads, which are free after so many seconds.
Threads = tuple[float, int]

# Short tasks are played in runs of about this part of the time, to bound the steps.
_RESOLUTION = 0.05
_PRICE_PER_ROOT_S = 2.0


def price_of(idle_s: float, delay_s: float = 0) -> float:
    """The work that makes up for a thread's wait. It grows more slowly than the wait, so that slow
    starts make for fewer pods, and yet the work ends soon after they arrive.
    """
    return _PRICE_PER_ROOT_S * math.sqrt(delay_s + idle_s)


def left_after(delay_s: float, estimate: Estimate, threads: Iterable[Threads]) -> list[Phase]:
    """Plays the work forward on `threads`, beside those that are running tasks now."""
    free = [(at, count) for at, count in threads if count]
    free += [(batch.seconds, batch.tasks) for batch in estimate.running]
    heapq.heapify(free)
    phases = [estimate.ready, *estimate.later]
    started, opens_s = list(estimate.running), 0.0
    for index, phase in enumerate(phases):
        unstarted = []
        for batch in phase:
            if tasks := _start(batch, free, opens_s, delay_s, started):
                unstarted.append(Batch(tasks, batch.seconds))
        opens_s = max((batch.seconds for batch in started), default=opens_s)
        if unstarted or opens_s >= delay_s:
            running = [Batch(b.tasks, b.seconds - delay_s) for b in started if b.seconds > delay_s]
            return [running + unstarted, *phases[index + 1 :]]
        started = []
    return []


def _start(batch: Batch, free: list[Threads], from_s: float, by_s: float, started: Phase) -> int:
    """Adds to `started`, with the times when tasks end. Returns how many did not start."""
    tasks = batch.tasks
    seconds = max(batch.seconds, 1e-4)
    while tasks and free and (at := max(free[0][0], from_s)) < by_s:
        was_free_at, count = heapq.heappop(free)
        if count > tasks:
            heapq.heappush(free, (was_free_at, count - tasks))
            count = tasks
        rounds = min(math.ceil(by_s * _RESOLUTION / seconds), tasks // count)
        tasks -= rounds * count
        heapq.heappush(free, (at + rounds * seconds, count))
        started.append(Batch(count, at + rounds * seconds))
    return tasks


def threads_worth(
    phases: Sequence[Phase], price: Callable[[float], float], patience_s: float
) -> int:
    """The most threads of which even the last earns its keep.

    A thread that has idled for some seconds must find `price(seconds)` of work for them. It waits
    for a wider phase for `patience_s` at most.
    """
    enough_s = price(patience_s)
    sums = [
        (
            sum(batch.tasks for batch in phase),
            # One long task cannot be shared.
            sum(batch.tasks * min(batch.seconds, enough_s) for batch in phase),
            sum(batch.tasks * batch.seconds for batch in phase),
            max((batch.seconds for batch in phase), default=0),
        )
        for phase in phases
    ]

    def is_wasted(threads: int) -> bool:
        busy_s = idle_s = 0.0
        for tasks, shareable_s, total_s, longest_s in sums:
            share_s = shareable_s / (threads - 1) if tasks >= threads else 0
            busy_s += share_s
            if busy_s > price(idle_s):
                return False
            idle_s += max(0, max(longest_s, total_s / threads) - share_s)
            if idle_s > patience_s:
                break
        return True

    widest = max((tasks for tasks, *_ in sums), default=0)
    return min(widest, 1 + bisect.bisect(range(2, widest + 1), False, key=is_wasted))
