"""How long tasks will take."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from .work import Batch, Estimate, Phase, Stage

_TASKS_REMEMBERED = 20
_KINDS_REMEMBERED = 10_000
_KINDS_FOR_A_GUESS = 9
# A new kind of task that has run for this long is not trivial, and may well be long. The bet that
# it is gets more pods with each second. It is cheap: the first to finish settles it.
_TRIVIAL_S = 0.2
_BET_PODS_PER_S = 32
_LONG_S = 600.0
# Dask's guess at a new kind suits a wait of this long. Durations spread so widely that at twice the
# stakes, one four times as long is worth providing for.
_GUESS_SUITS_S = 4.7


@dataclass(frozen=True)
class _Record:
    finished: int = 0
    total_s: float = 0
    mean_s: float = 0
    weight: int = 0  # How many tasks the mean stands for.
    may_be_stale: bool = False


class Durations:
    """Learns from finished tasks, by kind. `guess_s` stands for a kind that was never seen."""

    def __init__(self, guess_s: float) -> None:
        self._guess_s = guess_s
        self._records: dict[str, _Record] = {}
        self._news: dict[str, float] = {}

    def note(self, kind: str, finished: int, total_s: float) -> None:
        """Takes running totals. Recent tasks weigh most."""
        old = self._records.get(kind, _Record())
        # What was assumed counts no more, and a restart has cleared the totals.
        if finished < old.finished or not old.finished:
            old = _Record()
        if (fresh := finished - old.finished) <= 0:
            return
        weight = old.weight + fresh
        mean_s = (old.mean_s * old.weight + total_s - old.total_s) / weight
        self._records.pop(kind, None)
        self._records[kind] = _Record(finished, total_s, mean_s, min(weight, _TASKS_REMEMBERED))
        if len(self._records) > _KINDS_REMEMBERED:
            self._news.pop(oldest := next(iter(self._records)), None)
            del self._records[oldest]
        self._news[kind] = total_s / finished

    def assume(self, kind: str, seconds: float) -> None:
        """Holds until the first of the kind has finished."""
        self._records.setdefault(kind, _Record(mean_s=seconds, weight=1))

    def recall(self, kind: str, seconds: float) -> None:
        """Like `assume`, for what an earlier run measured."""
        self._records.setdefault(kind, _Record(mean_s=seconds, weight=1, may_be_stale=True))

    def take_news(self) -> dict[str, float]:
        """The mean of each kind of which more tasks have finished."""
        news, self._news = self._news, {}
        return news

    def forget_outgrown(self, stages: Sequence[Stage]) -> None:
        """The same function may be given far more to do. A lone straggler is no sign of that."""
        for stage in stages:
            record = self._records.get(stage.kind)
            if not (record and stage.running and stage.ready):
                continue
            if statistics.median_low(stage.running) > 3 * record.mean_s + _TRIVIAL_S:
                self._records[stage.kind] = replace(record, weight=0)

    def estimate(self, stages: Sequence[Stage], width: int, *, optimistic: bool) -> Estimate:
        """For pods of `width` threads. Unless `optimistic`, unknown waiting tasks take no time."""
        means = [r.mean_s for r in islice(reversed(self._records.values()), _KINDS_FOR_A_GUESS)]
        guess_s = max(self._guess_s * width, statistics.median(means or [0]))
        running: Counter[float] = Counter()
        ready: Phase = []
        later: dict[float, Phase] = defaultdict(list)
        front = sum(len(stage.running) + stage.ready for stage in stages)
        # A shuffle puts its output on the workers that are there when it begins, so a pod that
        # comes late misses all that follows. The first tasks then stand for the whole graph.
        has_shuffle = any(stage.is_shuffle and stage.waiting for stage in stages)
        reach = 1 + has_shuffle * sum(stage.waiting for stage in stages) / max(front, 1)
        for stage in stages:
            seconds = self._measured(stage.kind)
            running.update(_remaining(each, seconds) for each in stage.running)
            if seconds is None:
                ready += _unproven(stage, guess_s * reach, width)
                seconds = max(2 * max(stage.running, default=0), guess_s * optimistic)
            elif stage.ready:
                ready.append(Batch(stage.ready, seconds))
            if stage.waiting and stage.depth is not None:
                later[stage.depth].append(Batch(stage.waiting, seconds))
            elif stage.waiting and not later[math.inf]:
                # A loop gets no wider than it is now.
                abreast = max(1, min(front, stage.waiting))
                later[math.inf].append(Batch(abreast, seconds * stage.waiting / abreast))
        return Estimate(
            [Batch(tasks, seconds) for seconds, tasks in running.items()],
            ready,
            [later[depth] for depth in sorted(later)],
        )

    def untried_s(self, stage: Stage, width: int, lost_s: float) -> float:
        """What to provide for, if too little costs a wait of `lost_s`. 0 once a task has run."""
        if record := self._records.get(stage.kind):
            # A memory of quick tasks never leaves the work fewer pods than Dask would give it.
            return self._guess_s * width * record.may_be_stale
        if stage.running:
            return 0
        return self._guess_s * width * max(1, lost_s / _GUESS_SUITS_S) ** 2

    def least_s(self, stage: Stage) -> float:
        """How long a stage takes from now, with a thread for each task."""
        seconds = self._measured(stage.kind)
        if seconds is None:
            return max(stage.running, default=0)
        if stage.running and not stage.ready:
            return max(_remaining(each, seconds) for each in stage.running)
        return seconds

    def _measured(self, kind: str) -> float | None:
        record = self._records.get(kind)
        return record.mean_s if record and record.weight else None


def _remaining(elapsed_s: float, expected_s: float | None) -> float:
    if expected_s is None:
        return _LONG_S if elapsed_s > _TRIVIAL_S else _TRIVIAL_S
    # An overdue task is likely to be as late again. Rounded, so that there are few batches.
    return float(f"{max(abs(expected_s - elapsed_s), expected_s / 10):.1g}")


def _unproven(stage: Stage, guess_s: float, width: int) -> Iterator[Batch]:
    elapsed_s = max(stage.running, default=0)
    bet = int(elapsed_s * _BET_PODS_PER_S * width) if elapsed_s > _TRIVIAL_S else 0
    long = min(stage.ready, bet)
    if long:
        yield Batch(long, _LONG_S)
    if stage.ready > long:
        yield Batch(stage.ready - long, max(guess_s, 2 * elapsed_s))
