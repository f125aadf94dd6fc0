"""Calls that tell the daemon that this program still lives."""

import threading
from collections.abc import Callable
from contextlib import suppress

from .errors import PodPoolError


class Heartbeat:
    """Repeats a call from a thread of its own. One that fails is made up for by the next."""

    def __init__(self, call: Callable[[], object], pause_s: float) -> None:
        self._stopped = threading.Event()
        thread = threading.Thread(target=self._beat, args=[call, pause_s], name="podpool-heartbeat")
        thread.daemon = True
        thread.start()

    def stop(self) -> None:
        self._stopped.set()

    def _beat(self, call: Callable[[], object], pause_s: float) -> None:
        while not self._stopped.wait(pause_s):
            with suppress(PodPoolError):
                call()
