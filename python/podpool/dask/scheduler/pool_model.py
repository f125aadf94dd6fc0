"""The model's part of one pool's target."""

import math
from collections.abc import Sequence

from ..goal import Bounds
from ..model.connections import Connections
from ..model.demand import Demand, Supply
from ..model.openings import Openings
from ..model.sizer import Sizer
from .memory import Memory
from .pool_demand import PoolDemand


class PoolModel:
    """What one pool learns as it goes, and from earlier schedulers."""

    def __init__(self, memory: Memory) -> None:
        self.connections = Connections()
        self.sizer = Sizer()
        self._memory = memory
        self._openings = Openings(memory.recall)

    def note_starts(self, starts: Sequence[float]) -> None:
        self._memory.note(starts)
        for seconds in starts:
            self.sizer.note_start(seconds)

    def pods(
        self,
        goal: Bounds,
        work: PoolDemand,
        able: int,
        most: int,
        now: float,
    ) -> tuple[int, bool]:
        """With whether work needs any of them."""
        ages_s = self.connections.ages_s(now)
        demand = Demand(goal.minimum, goal.minimum)
        if goal.adapts:
            arrivals_s, slowest_s = self.sizer.arrivals_s(ages_s), self.connections.slowest_s(now)
            supply = Supply(work.threads_per_pod, able, arrivals_s, self.sizer.start_s, slowest_s)
            demand = work.demand(supply, goal.target_duration_s)
            if goal.target_duration_s is None:
                demand = self._openings.widen(demand, work.plain_stages, supply, now)
                self._memory.note(figures=self._openings.take_news())
            demand = demand.within(most)
        pods = self.sizer.target(demand, able, ages_s, now)
        return pods if goal.shrink_delay_s is None else math.ceil(demand.needed), demand.needed > 0
