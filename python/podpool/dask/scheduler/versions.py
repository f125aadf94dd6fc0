"""Notices workers whose Python or Dask is not the scheduler's.

Dask tells only the worker's own log. The user sees tasks that fail oddly, or no worker at all.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from distributed.comm.addressing import get_address_host
from distributed.versions import get_versions

from .members import Members
from .policy import Process, group_by_pod

_ARRIVALS_KEPT = 20


def _essentials(versions: Mapping[str, Any]) -> dict[str, str]:
    packages = versions.get("packages", {})
    # Functions travel as bytecode, which changes only with the minor version.
    python = ".".join(packages.get("python", "").split(".")[:2])
    return {
        "Python": python,
        "Dask": packages.get("dask"),
        "distributed": packages.get("distributed"),
    }


def difference(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> str | None:
    """Each is what Dask's `get_versions` gives."""
    there, here = _essentials(theirs), _essentials(ours)
    names = [name for name in here if here[name] and there[name] and here[name] != there[name]]
    if "Dask" in names and "distributed" in names:
        names.remove("distributed")
    if not names:
        return None
    has, wanted = (" and ".join(f"{n} {side[n]}" for n in names) for side in (there, here))
    return f"has {has}, but the scheduler has {wanted}"


class Misfits:
    """The latest such workers of one scheduler, and how each differs."""

    def __init__(self, on_arrival: Callable[[], None]) -> None:
        self.latest: deque[tuple[Process, str]] = deque(maxlen=_ARRIVALS_KEPT)
        self._on_arrival = on_arrival

    async def register(
        self, handler: Callable[..., Awaitable[None]], *comm: Any, **request: Any
    ) -> None:
        """Looks before Dask does, since another Dask's request may not even fit the handler."""
        address = request["address"]
        worker = Process(address, str(request.get("name")), get_address_host(address))
        if text := difference(request.get("versions") or {}, get_versions()):
            self.latest.append((worker, text))
            self._on_arrival()
        else:
            # Addresses are used again, and this pod must not be blamed for an earlier one.
            for entry in [each for each in self.latest if each[0].host == worker.host]:
                self.latest.remove(entry)
        await handler(*comm, **request)


class VersionNotice:
    """For one pool. It outlasts the pod that it is about until the pool has a worker again."""

    def __init__(self, misfits: Misfits, members: Members) -> None:
        self._misfits, self._members = misfits, members
        self._last: dict[str, str] = {}

    def current(self) -> dict[str, str]:
        texts = dict(self._misfits.latest)
        if texts and (pods := group_by_pod(texts, self._members.listing)):
            pod = min(pods)
            self._last = {
                "versions": f"the workers' image does not match: pod {pod} "
                f"{texts[pods[pod][0]]}; use an image with the same versions"
            }
        elif self._last and self._members.pods:
            self._last = {}
        return self._last
