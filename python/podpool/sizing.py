"""What all who size a pool have in common. No I/O and no clock."""

import sys
from collections import deque

from .shapes import PoolStatus


def clamp(pods: int, minimum: int, maximum: int | None) -> int:
    return max(minimum, pods if maximum is None else min(pods, maximum))


def within_limits(pods: int, status: PoolStatus | None) -> int:
    """As the daemon will: to the goal, and above all to `min` and `max`."""
    if not status:
        return pods
    if goal := status.get("goal"):
        pods = clamp(pods, goal["minimum"], goal["maximum"])
    return clamp(pods, status["min"], status["max"])


def within_share(pods: int, status: PoolStatus | None) -> int:
    """How many to keep. The target stays at what is wanted, or the budget would give no more."""
    share = status["share"] if status else None
    return min(within_limits(pods, status), sys.maxsize if share is None else share)


def due_leavers(status: PoolStatus | None) -> set[str]:
    return {leaver["name"] for leaver in status["leaving"] if leaver["due"]} if status else set()


class RecentPeak:
    """The largest value of the last few seconds: it rises at once and falls late."""

    def __init__(self) -> None:
        # Falling values, each with the time when it was last seen.
        self._peaks: deque[tuple[int, float]] = deque()

    def update(self, value: int, now: float, window_s: float) -> int:
        while self._peaks and self._peaks[-1][0] <= value:
            self._peaks.pop()
        self._peaks.append((value, now))
        while self._peaks[0][1] < now - window_s:
            self._peaks.popleft()
        return self._peaks[0][0]
