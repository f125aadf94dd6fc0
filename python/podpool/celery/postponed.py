"""Tasks with an ETA that workers gave back when they went. No I/O and no clock."""

import math
from collections.abc import Iterable, Mapping

# Others can take messages from the queue unseen, and then these would hide real work.
_TRUSTED_S = 3600.0


class Postponed:
    """In a queue they look like work. Whatever is forgotten here costs one start of a pod, whose
    worker takes the tasks and tells their ETAs again.
    """

    def __init__(self) -> None:
        self._etas: dict[str, float] = {}
        self._trusted_until = math.inf

    def __bool__(self) -> bool:
        return bool(self._etas)

    def note_given_back(self, etas: Mapping[str, float], now: float) -> None:
        if not self._etas:
            self._trusted_until = now + _TRUSTED_S
        self._etas.update(etas)

    def note_taken(self, tasks: Iterable[str]) -> None:
        for task in tasks:
            self._etas.pop(task, None)

    def note_queued(self, messages: int) -> None:
        if messages < len(self._etas):
            self._etas.clear()

    def tasks_among(self, messages: int, now: float, lead_s: float) -> int:
        """The first worker takes all that are not due yet, so one more pod does for them."""
        is_trusted = now < self._trusted_until
        later = [eta for eta in self._etas.values() if eta > now]
        needs_pod = bool(later) and (not is_trusted or min(later) <= now + lead_s)
        return max(0, messages - len(later)) + needs_pod
