"""Release 0.1.0 names this class, in this module, in the pickle of its plugin."""

from .scheduler.notices import Announcer

__all__ = ["Announcer"]
