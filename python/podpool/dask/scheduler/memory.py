"""What schedulers leave with the daemon for the next ones. Nothing depends on it being there."""

import hashlib
import logging
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ...errors import PodPoolError
from ..model.work import NAMELESS
from .hold import Hold

logger = logging.getLogger("distributed.podpool")

_CALL_EVERY_S = 5
_MOST_IN_A_CALL = 256
_MOST_STARTS = 15


@lru_cache(maxsize=1024)
def _digest(name: str) -> str:
    """The names of a user's functions are not for the daemon to store."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


class Memory:
    def __init__(self, hold: Hold) -> None:
        self._hold = hold
        self._recalled: dict[str, float] | None = None
        self._starts: list[float] = []
        self._figures: dict[str, float] = {}
        self._load_at = self._save_at = -math.inf

    def recall(self, name: str) -> float | None:
        return self._recalled.get(_digest(name)) if self._recalled else None

    def note(self, starts: Iterable[float] = (), figures: Mapping[str, float] = {}) -> None:
        self._starts = [*self._starts, *starts][-_MOST_STARTS:]
        for name, figure in figures.items():
            if name != NAMELESS and len(self._figures) < _MOST_IN_A_CALL and figure >= 0:
                self._figures[_digest(name)] = round(figure, 4)

    async def load(self, now: float) -> float | None:
        """Gives the usual start, once."""
        if self._recalled is not None or now < self._load_at:
            return None
        self._load_at = now + _CALL_EVERY_S
        try:
            timings = await self._hold.timings()
        except PodPoolError as error:
            logger.debug("No timings of pool %s: %s", self._hold.pool, error)
            return None
        self._recalled = timings["tasks"]
        return timings["startSeconds"]

    async def save_if_due(self, now: float) -> None:
        if now >= self._save_at and (self._starts or self._figures):
            self._save_at = now + _CALL_EVERY_S
            await self.save()

    async def save(self) -> None:
        starts, figures, self._starts, self._figures = self._starts, self._figures, [], {}
        try:
            if starts or figures:
                await self._hold.note_timings(starts, figures)
        except PodPoolError as error:
            logger.debug("The timings of pool %s are not kept: %s", self._hold.pool, error)
