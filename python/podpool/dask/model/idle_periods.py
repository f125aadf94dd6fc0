"""How long to keep a pod that has nothing to do."""

from collections import deque

_PAUSES_REMEMBERED = 12
# Long enough for a script to send its next step, and a small part of what a start costs.
_SHORTEST_S = 1.0
_SHORTEST_PER_START = 0.1
# Whoever keeps results in memory has more to do with them.
_SHORTEST_PER_START_WITH_RESULTS = 0.6
# Giving up a pod that is then needed costs a start, and a user's wait on top.
_REGRET_S = 6.0
# How likely it is that the work never returns, as a number of pauses.
_ENDLESS_PAUSES = 0.5
_MARGIN = 1.1


class IdlePeriods:
    """Remembers for how long pods had no use before new work gave them one."""

    def __init__(self) -> None:
        # Falling numbers of pods, each with the time when that many last had a use.
        self._peaks: list[tuple[int, float]] = []
        self._pauses_s: deque[float] = deque(maxlen=_PAUSES_REMEMBERED)

    def note(self, usable: int, now: float, submitted_at: float | None) -> None:
        """A rise with no `submitted_at` comes from a graph's own shape, which is foreseen."""
        before = self._peaks.pop()[0] if self._peaks else 0
        if before > usable:
            self._peaks.append((before, now))
        elif before < usable and self._peaks and submitted_at is not None:
            self._pauses_s.append(max(0, submitted_at - self._peaks[-1][1]))
        while self._peaks and self._peaks[-1][0] <= usable:
            self._peaks.pop()
        self._peaks.append((usable, now))

    def peak(self, since: float) -> int:
        return next((pods for pods, until in self._peaks if until >= since), 0)

    def worth_keeping(self, start_s: float, ahead_s: float, now: float, has_results: bool) -> int:
        """How many pods are likely to be of use soon, if the pause begins `ahead_s` from now."""
        regret_s = start_s + _REGRET_S
        part = _SHORTEST_PER_START_WITH_RESULTS if has_results else _SHORTEST_PER_START
        least_s = max(_SHORTEST_S, part * start_s)

        def cost(wait_s: float) -> float:
            each = (
                pause_s if pause_s <= wait_s else wait_s + regret_s for pause_s in self._pauses_s
            )
            return _ENDLESS_PAUSES * wait_s + sum(each)

        waits = (max(least_s, _MARGIN * pause_s) for pause_s in self._pauses_s)
        wait_s = min((least_s, *waits), key=cost)
        bridged = sum(pause_s <= wait_s for pause_s in self._pauses_s)
        if bridged and 2 * bridged >= len(self._pauses_s) and self.peak(now - wait_s):
            # Those that were freed before the pause began have as long as their return would cost.
            wait_s = max(wait_s, regret_s)
        return self.peak(now + ahead_s - wait_s)
