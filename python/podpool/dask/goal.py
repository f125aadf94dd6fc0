"""What a user has asked of a pool's size."""

from dataclasses import dataclass

from ..sizing import clamp


@dataclass(frozen=True)
class Bounds:
    """In pods. Equal bounds fix the size. A duration that is not given is learnt."""

    minimum: int
    maximum: int | None
    target_duration_s: float | None = None
    shrink_delay_s: float | None = None

    @property
    def adapts(self) -> bool:
        return self.minimum != self.maximum

    def clamp(self, pods: int) -> int:
        return clamp(pods, self.minimum, self.maximum)


@dataclass(frozen=True)
class Inherit:
    """No size was asked for yet: keep the pods of a scheduler that died, and want no others."""


Goal = Bounds | Inherit
