"""Follows each pod from the request for it until its worker connects, and after that is lost."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ...shapes import Worker

# A pod gets this long to end by itself, which lets the daemon record why. A nanny gets longer, to
# start another worker.
_GRACE_S = 5
_NANNY_GRACE_S = 30
# A running pod with no worker is given up after the longer of these.
_SILENT_S = 60
_SILENT_STARTS = 4
_NANNY_STARTS = 2
# A longer wait was for something that is broken, and is no reason to keep idle pods for as long.
LONGEST_START_S = 600


@dataclass
class _Starting:
    asked_at: float | None  # None for one that was there before us.
    running_since: float | None = None
    is_usual: bool = True


@dataclass
class _Connected:
    has_nanny: bool


@dataclass
class _Lost:
    since: float
    grace_s: float


class Connections:
    def __init__(self) -> None:
        self._pods: dict[str, _Starting | _Connected | _Lost] = {}
        # From when a pod ran until its worker was ready.
        self._slowest_set_up_s = 0.0
        self._set_up_changed_at = -math.inf
        self._patience_s = math.inf

    def update(
        self,
        listing: Iterable[Worker],
        nannies: Mapping[str, bool],
        asked_at: float | None,
        now: float,
    ) -> list[float]:
        """Returns how long each start took that has just ended.

        `nannies` has the pods whose worker is set up. New ones were asked for at `asked_at`.
        """
        starts, before, self._pods = [], self._pods, {}
        for pod in listing:
            if pod["state"] not in ("pending", "running"):
                continue
            name = pod["name"]
            state = before.get(name) or _Starting(asked_at)
            if name in nannies:
                if isinstance(state, _Starting) and state.asked_at is not None:
                    starts += [now - state.asked_at] if state.is_usual else []
                    self._note_set_up(state.running_since or now, now)
                state = _Connected(nannies[name])
            elif isinstance(state, _Connected):
                restart_s = max(_NANNY_GRACE_S, _NANNY_STARTS * self._slowest_set_up_s)
                state = _Lost(now, restart_s if state.has_nanny else _GRACE_S)
            elif isinstance(state, _Starting) and pod["state"] == "running":
                state.running_since = state.running_since or now
            self._pods[name] = state
        return starts

    def _note_set_up(self, running_since: float, now: float) -> None:
        if running_since > self._set_up_changed_at:
            self._slowest_set_up_s = max(self._slowest_set_up_s, now - running_since)
            self._patience_s = max(_SILENT_S, _SILENT_STARTS * self._slowest_set_up_s)

    def discount_starts(self) -> None:
        """The pods that are starting were held up, so they say nothing of a usual start."""
        for state in self._pods.values():
            if isinstance(state, _Starting):
                state.is_usual = False

    def note_new_set_up(self, now: float) -> None:
        """Workers have more to do as they start, so earlier starts say nothing of the next."""
        self.discount_starts()
        self._patience_s, self._set_up_changed_at = math.inf, now
        for state in self._pods.values():
            if isinstance(state, _Lost):
                state.since = now

    def slowest_s(self, now: float) -> float:
        """The longest that a pod has been starting with nothing to hold it up."""
        usual = (s for s in self._pods.values() if isinstance(s, _Starting) and s.is_usual)
        ages_s = (now - s.asked_at for s in usual if s.asked_at is not None)
        return min(max(ages_s, default=0), LONGEST_START_S)

    def ages_s(self, now: float) -> list[float]:
        """Of the pods whose worker is still to come."""
        return [
            now - (state.since if isinstance(state, _Lost) else state.asked_at or now)
            for state in self._pods.values()
            if not isinstance(state, _Connected)
        ]

    def never_connected(self, silent: Collection[str]) -> list[str]:
        return [pod for pod in silent if isinstance(self._pods.get(pod), _Starting)]

    def overdue(self, silent: Collection[str], now: float) -> list[str]:
        """Until some pod has connected, a silent one may be slow, or no worse than the next."""

        def is_overdue(state: _Starting | _Connected | _Lost | None) -> bool:
            if isinstance(state, _Lost):
                return now - state.since > state.grace_s
            if isinstance(state, _Starting) and state.running_since:
                return now - state.running_since > self._patience_s
            return False

        return [pod for pod in silent if is_overdue(self._pods.get(pod))]
