"""Checked settings, from arguments, the environment and Dask's own configuration."""

import math
from datetime import timedelta

import dask.config
from dask.utils import parse_timedelta

from ..endpoint import variable
from ..errors import ConfigurationError
from .policy import Goal

Duration = str | float | timedelta


def pool_name(given: str | None = None) -> str:
    return given or variable("PODPOOL_POOL") or "dask"


def ttl_seconds(given: Duration | None = None) -> int:
    # Long, because a scheduler that is digesting a large graph renews nothing.
    ttl = given if given is not None else variable("PODPOOL_TTL") or "5m"
    return math.ceil(_seconds("ttl (PODPOOL_TTL)", ttl))


def fixed_goal(pods: int) -> Goal:
    count = _count("n", pods)
    return Goal(count, count)


def adaptive_goal(
    minimum: int | None = None,
    maximum: float | None = None,
    target_duration: Duration | None = None,
    interval: Duration | None = None,
    wait_count: int | None = None,
) -> Goal:
    def setting(key: str, given: object) -> tuple[str, object]:
        name = f"distributed.adaptive.{key}"
        return (name, dask.config.get(name)) if given is None else (key.replace("-", "_"), given)

    least = _count(*setting("minimum", minimum))
    name, limit = setting("maximum", maximum)
    most = None if limit == math.inf else _count(name, limit)
    if most is not None and most < least:
        raise ConfigurationError(f"{name}: {most} is less than the minimum, {least}")
    checks = _count(*setting("wait-count", wait_count))
    return Goal(
        least,
        most,
        target_duration_s=_seconds(*setting("target-duration", target_duration)),
        shrink_delay_s=checks * _seconds(*setting("interval", interval)),
    )


def _count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise ConfigurationError(f"{name}: must be a whole number, 0 or more, not {value!r}")
    return value


def _seconds(name: str, value: object) -> float:
    try:
        seconds = parse_timedelta(value) if isinstance(value, str | int | float | timedelta) else 0
    except (ValueError, KeyError, IndexError, OverflowError):
        seconds = 0
    if not 0 < seconds < math.inf:
        raise ConfigurationError(f"{name}: must be a duration like 30s or 5m, not {value!r}")
    return seconds
