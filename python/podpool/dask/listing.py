"""Finding the clusters that run without this process."""

from dataclasses import dataclass

from ..client import Client
from ..endpoint import FilePath
from ..shapes import PoolGoal, PoolStatus
from .comm import address_of


@dataclass(frozen=True)
class ClusterInfo:
    """`name` is for `PodPoolCluster.from_name`, and `address` for Dask's `Client`."""

    name: str
    address: str
    state: str
    profile: str | None
    created: str | None
    workers: int
    goal: PoolGoal | None
    parameters: dict[str, str | float | bool]


def hosts_dask(status: PoolStatus) -> bool:
    scheduler = status.get("scheduler")
    return scheduler is not None and scheduler["kind"] == "dask"


def list_clusters(
    url: str | None = None,
    *,
    token: str | None = None,
    token_file: FilePath | None = None,
    ca_file: FilePath | None = None,
) -> list[ClusterInfo]:
    """The caller's pools that host a Dask scheduler, the oldest first."""
    with Client(url, token=token, token_file=token_file, ca_file=ca_file) as client:
        found = [
            ClusterInfo(
                status["name"],
                address_of(status["name"]),
                scheduler["state"],
                status["profile"],
                status.get("created"),
                status["workers"]["running"],
                status["goal"],
                status.get("parameters", {}),
            )
            for status in client.pools()
            if hosts_dask(status) and (scheduler := status["scheduler"]) and not status["deleting"]
        ]
    return sorted(found, key=lambda cluster: cluster.created or "")
