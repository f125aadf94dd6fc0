"""How wide work became after the tasks that it opened with.

The first tasks on an empty pool often only prepare the work: they submit others, or their results
are awaited before more is sent. Nothing in the graph shows that, but the last run does.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .demand import Demand, Supply
from .forecast import price_of
from .work import NAMELESS, Stage


@dataclass
class _Opening:
    name: str
    expected: float
    noted_at: float
    # Since the first pod came: for how many seconds each number of threads had a use.
    used_s: dict[int, float] = field(default_factory=lambda: defaultdict(float))


class Openings:
    """`recall` gives the threads that an earlier run's opening of that name was worth."""

    def __init__(self, recall: Callable[[str], float | None]) -> None:
        self._recall = recall
        self._current: _Opening | None = None
        self._news: dict[str, float] = {}

    def widen(self, demand: Demand, stages: Sequence[Stage], supply: Supply, now: float) -> Demand:
        """Adds the pods for work that is yet to be submitted."""
        if not supply.pods:
            self._open(stages, now)
        elif self._current and supply.start_s:
            self._follow(self._current, round(demand.usable * supply.per_pod), supply.start_s, now)
        if not (self._current and demand.usable):
            return demand
        return demand.at_least(self._current.expected / supply.per_pod)

    def take_news(self) -> dict[str, float]:
        news, self._news = self._news, {}
        return news

    def _open(self, stages: Sequence[Stage], now: float) -> None:
        # Sizes count roughly, so that a trial on a few items is not taken for the real run.
        named = (stage for stage in stages if stage.ready and stage.kind != NAMELESS)
        ready = sorted({f"{stage.kind} {stage.ready.bit_length()}" for stage in named})
        name = " ".join(("opening", *ready))
        self._current = _Opening(name, self._recall(name) or 0, now) if ready else None

    def _follow(self, opening: _Opening, usable_threads: int, start_s: float, now: float) -> None:
        opening.used_s[usable_threads] += now - opening.noted_at
        opening.noted_at = now
        if usable_threads >= opening.expected:
            opening.expected = 0
        threads = _threads_that_paid(opening.used_s, price_of(start_s))
        if usable_threads and (threads or self._recall(opening.name)):
            self._news[opening.name] = threads
        # Pods for later work can be asked for in time.
        if sum(opening.used_s.values()) > start_s:
            self._current = None


def _threads_that_paid(used_s: dict[int, float], price_s: float) -> int:
    total_s = 0.0
    for threads, seconds in sorted(used_s.items(), reverse=True):
        if (total_s := total_s + seconds) >= price_s:
            return threads
    return 0
