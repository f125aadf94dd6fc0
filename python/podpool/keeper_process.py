"""A child of the program that owns a pool, with a GIL of its own.

It keeps the pool while the program's threads cannot run, and ends it when the program is gone.
Its input is a line of orders, and then a line for each pulse, which says what to renew.
"""

import json
import math
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .client import Client
from .endpoint import KeyedEndpoint
from .errors import PodPoolError
from .heartbeat import Heartbeat

_LOOK_EVERY_S = 0.25
_REQUEST_TIMEOUT_S = 5
_DELETE_PATIENCE_S = 60


class Program:
    """The parent, as far as it can be seen from here."""

    def __init__(self, pid: int) -> None:
        self.renewal: dict[str, Any] = {}
        self.heard_at = -math.inf
        self._pid = pid
        self._parent = os.getppid()
        self._hung_up = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def wait_for_end(self) -> None:
        """The pipe alone would not tell: a fork of the program keeps it open."""
        while not self._hung_up.wait(_LOOK_EVERY_S):
            if os.getppid() != self._parent or not self._exists():
                return

    def is_suspended(self) -> bool:
        """As by Ctrl-Z. That may be for good, so its pool is left to expire."""
        with suppress(OSError):
            return Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b") ")[2][:1] == b"T"
        return False

    def _exists(self) -> bool:
        try:
            if os.name == "posix":
                os.kill(self._pid, 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
        return True

    def _listen(self) -> None:
        for line in sys.stdin:
            with suppress(ValueError):
                self.renewal, self.heard_at = json.loads(line), time.monotonic()
        self._hung_up.set()


def main() -> None:
    # Whoever ends the program and all its children still wants the pool gone.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders = json.loads(sys.stdin.readline())
    program, pool, pause_s = Program(orders["program"]), orders["pool"], orders["pause_s"]
    token_file = orders["endpoint"].pop("token_file")
    endpoint = KeyedEndpoint(**orders["endpoint"], token_file=token_file and Path(token_file))
    client = Client(endpoint, pool, timeout=_REQUEST_TIMEOUT_S, retry_for=0)

    def stand_in() -> None:
        if time.monotonic() - program.heard_at < pause_s or program.is_suspended():
            return
        renewal = program.renewal
        if "lease" in renewal:
            client.renew_lease(renewal["lease"])
        else:
            client.caller = renewal.get("caller")
            client.renew(working=renewal.get("working") or None)

    heartbeat = Heartbeat(stand_in, pause_s)
    program.wait_for_end()
    heartbeat.stop()
    with suppress(PodPoolError):
        Client(endpoint, pool, retry_for=_DELETE_PATIENCE_S).delete_pool(reason="ProgramEnded")
    os._exit(0)  # A thread may still be reading the input, which would abort a normal exit.
