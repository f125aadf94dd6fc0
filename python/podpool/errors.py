from .shapes import Ended


class PodPoolError(Exception):
    """`detail` is the cause, in the daemon's words if it answered; `status` is the HTTP status."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail, status)
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status})" if self.status else self.detail


class ConfigurationError(PodPoolError, ValueError):
    """An argument or an environment variable is wrong."""


class Refused(PodPoolError):
    """The request had no effect.

    `ended` says why, if it was about a pool that has ended. `retry_after` is how many seconds to
    wait, if the cause is too many calls.
    """

    ended: Ended | None = None
    retry_after: float | None = None


class Unavailable(PodPoolError):
    """The daemon could not be reached or could not answer. The request may have had its effect."""
