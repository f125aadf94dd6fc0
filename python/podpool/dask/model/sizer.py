"""Turns demand into a target, by what one pool has learnt as it went."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from ...sizing import RecentPeak
from .connections import LONGEST_START_S
from .demand import Demand
from .idle_periods import IdlePeriods

_STARTS_REMEMBERED = 9
# Alike tasks end this far apart, which is no reason to part with the first that are done.
_RAGGED_END_S = 1.5
# So that a script which dawdles between small steps does not start a pod for each.
_LAST_POD_WAITS_S = 2.0
# Work that has come this often while the pool was in use is expected to keep coming.
_ROUNDS_OF_A_STREAM = 2


class Sizer:
    def __init__(self) -> None:
        self._starts: deque[float] = deque(maxlen=_STARTS_REMEMBERED)
        self._idle_periods = IdlePeriods()
        self._asked = RecentPeak()
        self._submitted_at: float | None = None
        self._rounds = 0
        self._is_working = self._overlaps = False

    @property
    def start_s(self) -> float | None:
        return statistics.median(self._starts) if self._starts else None

    def note_start(self, seconds: float) -> None:
        self._starts.append(min(max(seconds, 0.1), LONGEST_START_S))

    def note_round(self, now: float) -> None:
        """New work was submitted, and some was finished since the last round."""
        self._submitted_at = now
        self._rounds += 1
        self._overlaps = self._is_working

    def arrivals_s(self, ages_s: Sequence[float]) -> list[float]:
        """When starting pods of these ages are due. One that is late is expected soon."""
        start_s = self.start_s or 0
        return [max(start_s - age_s, start_s / 10) for age_s in ages_s]

    def target(self, demand: Demand, pods: int, ages_s: Sequence[float], now: float) -> int:
        """What is needed, and those pods, at work or starting, that are likely to be soon."""
        start_s = self.start_s or 0
        self._idle_periods.note(math.ceil(demand.usable), now, self._submitted_at)
        if demand.usable:
            self._submitted_at = None
        # Someone who waits for one piece of work before the next prolongs the pause by its rest.
        ahead_s = 0 if self._overlaps else max(0, demand.lasts_s - _RAGGED_END_S)
        nearly_here = sum(age_s > start_s / 2 for age_s in ages_s)
        # Any work holds results while it runs. Only those from before it tell of more to come.
        follows_a_pause = self._rounds > 0 and not self._overlaps
        has_results = demand.holds_results and (follows_a_pause or not demand.usable)
        worth = self._idle_periods.worth_keeping(start_s, ahead_s, now, has_results)
        kept = min(pods + nearly_here * bool(demand.usable), worth)
        kept = max(kept, min(pods, 1, self._idle_periods.peak(now - _LAST_POD_WAITS_S)))
        self._is_working = demand.usable > 0

        needed = math.ceil(demand.needed)
        if not (needed or kept):
            self._rounds = 0
        if self._rounds >= _ROUNDS_OF_A_STREAM:
            needed, patience_s = max(needed, math.ceil(demand.steady)), start_s
        else:
            # The longer a start has taken already, the less a passing doubt should end it.
            patience_s = statistics.median(ages_s or [0]) / 10
        asked = min(pods + len(ages_s), self._asked.update(needed, now, patience_s))
        return max(needed, kept, asked if asked > pods else 0)
