"""What a pod offers, and which pools should run which work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

Resources = Mapping[str, float]


@dataclass(frozen=True)
class Needs:
    """What each of some tasks must have of a worker's resources."""

    resources: tuple[tuple[str, float], ...] = ()
    optional: bool = False  # They run anywhere if no worker has those.

    def slots(self, threads: int, offered: Resources) -> int:
        """How many such tasks one worker process runs at once."""
        limits = (offered.get(name, 0) / amount for name, amount in self.resources if amount)
        return math.floor(min([threads, *limits]) + 1e-9)

    def __str__(self) -> str:
        return ", ".join(f"{name}={amount:g}" for name, amount in self.resources)


PLAIN = Needs()


@dataclass(frozen=True)
class Offer:
    """Each of a pod's worker processes has these threads, bytes and resources."""

    processes: int = 1
    threads: int | None = None
    memory: int | None = None
    resources: Resources = field(default_factory=dict)

    def slots(self, needs: Needs) -> int:
        return self.processes * needs.slots(self.threads or 1, self.resources)


def pools_for(needs: Needs, offers: Mapping[str, Offer]) -> list[str]:
    """The pools that should grow for such tasks, the least special first.

    Each takes only what those before it have no room for.
    """
    able = [pool for pool, offer in offers.items() if offer.slots(needs)]
    plain = [pool for pool in able if not offers[pool].resources]
    return plain or sorted(able, key=lambda pool: len(offers[pool].resources))
