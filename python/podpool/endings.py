"""Why a user's pool has ended."""

from .errors import PodPoolError, Refused
from .shapes import PoolStatus

# For a pool's key, 401 is what becomes of the 404 once the daemon has forgotten the pool.
_GONE = (401, 404)
_CONFLICT = 409
_UNKNOWN = "Unknown"
_BECAUSE = {
    "Deleted": "it was deleted",
    "SchedulerClosed": "its scheduler had closed",
    "SchedulerFailed": "its scheduler had failed",
    "Revoked": "its profile no longer admits its owner",
    "ProgramEnded": "its program had ended",
    "Expired": "it had heard nothing from this program for its profile's expireAfter",
    "Idle": "it had no work for its profile's idleTimeout",
    "SecretRefused": "its secrets could not be stored",
    _UNKNOWN: "of something that the daemon no longer remembers",
}


def end_reason(error: PodPoolError | None) -> str | None:
    """From the failure of a call about the pool as a whole, with its key. None if it lives."""
    if not isinstance(error, Refused):
        return None
    if error.ended:
        return error.ended["reason"]
    return _UNKNOWN if error.status in _GONE else None


def because(reason: str) -> str:
    return f"because {_BECAUSE.get(reason, f'of {reason}')} ({reason})"


def require_alive(status: PoolStatus) -> PoolStatus:
    """Reading succeeds until the last pod is gone, where any other call is refused."""
    if reason := status.get("endReason"):
        parts = f"pool '{status['name']}' has ended, {because(reason)}", status.get("endDetail")
        error = Refused(": ".join(filter(None, parts)), _CONFLICT)
        error.ended = {"reason": reason, "time": None}
        raise error
    return status


def ended_status(last: PoolStatus, reason: str) -> PoolStatus:
    """What the daemon would say, if it still knew the pool."""
    status = last.copy()
    status.update({"deleting": True, "endReason": reason, "target": 0, "busy": 0, "holder": None})
    status.update({"shortfall": [], "leaving": [], "problem": None})
    status["workers"] = {"pending": 0, "running": 0, "terminating": 0}
    return status
