"""The work that a scheduler has not finished."""

from collections.abc import Sequence
from dataclasses import dataclass

# The kind of functions that have nothing in common but their name.
NAMELESS = "lambda"


@dataclass(frozen=True)
class Stage:
    """Tasks that run the same function, at the same place in a graph."""

    kind: str
    running: Sequence[float] = ()  # For how many seconds each has run.
    ready: int = 0
    waiting: int = 0
    # How many stages must end before the waiting tasks can start. None for a loop, or if far off.
    depth: int | None = 1

    @property
    def is_shuffle(self) -> bool:
        return self.kind.startswith("shuffle-barrier")


@dataclass(frozen=True)
class Batch:
    """Tasks that each need about this much more time."""

    tasks: int
    seconds: float


# Batches that can run side by side.
Phase = list[Batch]


@dataclass(frozen=True)
class Estimate:
    """Work in the order in which it can be done. Each phase waits for all that is before it."""

    running: Phase
    ready: Phase
    later: list[Phase]
