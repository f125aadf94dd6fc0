"""Which workers belong to which pod, and which pods may go. Plain data; no I/O and no clock."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...shapes import Worker


@dataclass(frozen=True)
class Process:
    """One connected Dask worker."""

    address: str
    name: str
    host: str


@dataclass(frozen=True)
class Load:
    """What the processes of one pod have on them."""

    tasks: int = 0
    results: int = 0
    result_bytes: int = 0
    # Something needs this very pod: an actor, a shuffle, or a task that is bound to it or seceded.
    pinned: bool = False
    able: bool = True
    variant: int = 0  # The best is 0.
    outdated: bool = False

    @property
    def worth(self) -> tuple[int, ...]:
        return (
            bool(self.tasks),
            self.able,
            -self.variant,
            not self.outdated,
            self.tasks,
            self.result_bytes,
        )


def group_by_pod(processes: Iterable[Process], pods: Iterable[Worker]) -> dict[str, list[Process]]:
    """The processes that run in the pool's pods: known by name, or else by an IP of their own."""
    pod_ips = {
        pod["name"]: pod["ip"] for pod in pods if pod["state"] not in ("succeeded", "failed")
    }
    groups: dict[str, list[Process]] = {}
    unnamed = []
    for process in processes:
        name = process.name if process.name in pod_ips else re.sub(r"-\d+$", "", process.name)
        if name in pod_ips:
            groups.setdefault(name, []).append(process)
        else:
            unnamed.append(process)

    holders: dict[str | None, list[str]] = {}
    for name, ip in pod_ips.items():
        holders.setdefault(ip, []).append(name)
    # A pod whose workers carry its name may share the node's IP with other workers.
    named = set(groups)
    for process in unnamed:
        candidates = holders.get(process.host, [])
        if len(candidates) == 1 and candidates[0] not in named:
            groups.setdefault(candidates[0], []).append(process)
    return groups


def choose_leavers(loads: Mapping[str, Load], count: int, other_workers: int) -> list[str]:
    """Up to `count` pods, those of least worth first. Results keep the last place they can live."""
    movable = [name for name, load in loads.items() if not load.pinned]
    movable.sort(key=lambda name: (loads[name].worth, name))
    leavers = movable[: max(count, 0)]
    last_goes = len(leavers) == len(loads) and not other_workers
    if last_goes and any(load.results for load in loads.values()):
        return leavers[:-1]
    return leavers


def busy_list(pods: Collection[str], unmatched: Sequence[Process]) -> list[str]:
    """An unmatched worker is listed too: its pod may be one that cannot be told apart just now."""
    return sorted({*pods, *(text for each in unmatched for text in (each.name, each.address))})
