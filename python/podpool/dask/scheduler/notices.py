"""What a user needs to hear when workers do not come. No I/O and no clock."""

from collections.abc import Collection, Mapping

from ...shapes import PoolStatus
from ..model.offer import Needs
from ..model.work import Stage

ORDINARY_DELAYS = ("Starting", "Paced")
_SILENCE_WORTH_TELLING_S = 60
_REPEAT_AFTER_S = 60


def shortfall_notices(status: PoolStatus) -> dict[str, str]:
    """A sentence for each cause, by its reason."""
    notices = {}
    for entry in status["shortfall"]:
        cause = ": ".join(filter(None, (entry["reason"], entry["message"])))
        notices[entry["reason"]] = f"{entry['workers']} of {status['target']} pods missing: {cause}"
    if status["problem"] and not any(status["problem"] in text for text in notices.values()):
        notices["problem"] = status["problem"]
    return notices


def scheduler_notices(status: PoolStatus) -> dict[str, str]:
    """Why a hosted scheduler does not run yet."""
    scheduler = status["scheduler"]
    if not (scheduler and scheduler["reason"]) or scheduler["state"] == "ended":
        return {}
    cause = ": ".join(filter(None, (scheduler["reason"], scheduler["message"])))
    return {scheduler["reason"]: f"waiting for the scheduler: {cause}"}


def silence_notice(pods: Collection[str]) -> str:
    return (
        f"{len(pods)} running pods, such as {min(pods)}, have no worker connected; "
        "unless they are being set up, check the scheduler address in the pool's template"
    )


def unmet_notices(unmet: Mapping[Needs, int]) -> dict[str, str]:
    return {
        f"needs {needs}": f"{tasks} tasks wait for {needs}, which no pool offers; a pool's "
        "resources come from --resources in its template, or from a name like POOL:GPU=1"
        for needs, tasks in unmet.items()
    }


def missed_notice(workers: Collection[str]) -> str:
    return f"tasks are bound to {min(workers)}, where there is no worker to run them"


def changed_dask_notice(parts: Collection[str]) -> str:
    return (
        f"this Dask has changed {min(parts)}, so the pool follows Dask's own target; "
        "upgrade podpool to have its model again"
    )


def joblib_notices(stages: Collection[Stage]) -> dict[str, str]:
    if not any("joblib_probe_task" in stage.kind for stage in stages):
        return {}
    return {
        "joblib": "joblib plans for the threads that there are now, and with only one it runs "
        "every job in the client; first call podpool.dask.register_joblib_backend()"
    }


def replaced_notice(pods: Collection[str]) -> str:
    return f"replaced {len(pods)} pods, such as {min(pods)}, whose worker was lost or never came"


class Announcer:
    """Picks the notices to say aloud: each when it is new, and again once a minute."""

    def __init__(self) -> None:
        self._said_at: dict[str, float] = {}
        self._silent_since: dict[str, float] = {}
        self._starting: tuple[str | None, float] = (None, 0)

    def long_silent(self, pods: Collection[str], now: float) -> list[str]:
        self._silent_since = {pod: self._silent_since.get(pod, now) for pod in pods}
        return [p for p, at in self._silent_since.items() if now - at > _SILENCE_WORTH_TELLING_S]

    def due(self, notices: Mapping[str, str], now: float) -> dict[str, str]:
        self._said_at = {k: at for k, at in self._said_at.items() if now - at < _REPEAT_AFTER_S}
        if notices.get("Starting") != self._starting[0]:
            self._starting = (notices.get("Starting"), now)
        is_stuck = now - self._starting[1] > _SILENCE_WORTH_TELLING_S
        quiet = (*self._said_at, *(["Paced"] if is_stuck else ORDINARY_DELAYS))
        due = {kind: text for kind, text in notices.items() if kind not in quiet}
        self._said_at |= dict.fromkeys(due, now)
        return due

    def say_all_again(self) -> None:
        self._said_at.clear()
