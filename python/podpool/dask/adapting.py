import asyncio
import math
from collections.abc import Callable, Generator
from typing import Any

from .goal import Bounds


class Adapting:
    """What `adapt` returns: as much of Dask's Adaptive as callers use. Awaiting it is optional."""

    def __init__(
        self,
        bounds: Callable[[], Bounds],
        stop: Callable[[], object],
        order: "asyncio.Future[None] | None",
    ) -> None:
        self._bounds, self._stop, self._order = bounds, stop, order

    def __repr__(self) -> str:
        return f"Adapting(minimum={self.minimum}, maximum={self.maximum})"

    def __await__(self) -> Generator[Any, None, "Adapting"]:
        if self._order:
            yield from self._order
        return self

    @property
    def minimum(self) -> int:
        return self._bounds().minimum

    @property
    def maximum(self) -> float:
        most = self._bounds().maximum
        return math.inf if most is None else most

    def stop(self, reason: str = "") -> None:
        """Keeps the size that there is, unless another was asked for since."""
        self._stop()
