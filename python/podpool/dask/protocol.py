"""What a cluster object and its plugin say to each other. They may be of different releases."""

from typing import Any, TypedDict

from ..shapes import Holder, PoolStatus


class Report(TypedDict):
    status: PoolStatus | None
    notices: list[str]
    # The detail and HTTP status of an error that waiting will not cure.
    refusal: tuple[str, int | None] | None
    # The other scheduler, if its hold is the cause.
    holder: Holder | None
    offer: dict[str, Any] | None
    # The names of the workers in each pod that is starting or running.
    pods: dict[str, list[str]]
    leaving: list[str]


def plugin_name(pool: str) -> str:
    """Also the name of the scheduler's handler that takes a cluster's orders for this pool."""
    return f"podpool-{pool}"


def report_handler(pool: str) -> str:
    return f"podpool.report-{pool}"


# In the scheduler's metadata: how many threads each adapting pool would have at most.
MOST_THREADS = "podpool-most-threads"
