"""Starts the process that speaks for this program when it cannot: see `keeper_process`."""

import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from .endpoint import KeyedEndpoint
from .heartbeat import Heartbeat

logger = logging.getLogger(__name__)

_MAIN = "import sys; sys.path.append(sys.argv[1]); from podpool.keeper_process import main; main()"
_MOST_STARTS = 5


class Keeper:
    """A thread sends it a pulse, which stops when other code holds the GIL."""

    def __init__(
        self, endpoint: KeyedEndpoint, pool: str, pause_s: float, renewal: dict[str, object]
    ) -> None:
        self._orders = {
            "endpoint": asdict(endpoint),
            "pool": pool,
            "pause_s": pause_s,
            "program": os.getpid(),
        }
        self._renewal = renewal
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._starts_left = _MOST_STARTS
        self._pulse()
        self._heartbeat = Heartbeat(self._pulse, pause_s / 2)

    def tell(self, renewal: dict[str, object]) -> None:
        """Has taken effect on return, so the GIL may go at any moment after."""
        with self._lock:
            self._renewal = renewal
            self._send(renewal)

    def stop(self) -> None:
        self._heartbeat.stop()
        with self._lock:
            self._starts_left = 0
            self._end_process()

    def _pulse(self) -> None:
        with self._lock:
            if self._starts_left and (self._process is None or self._process.poll() is not None):
                self._starts_left -= 1
                self._end_process()
                self._start_process()
            self._send(self._renewal)

    def _start_process(self) -> None:
        try:
            if not self._starts_left:
                raise OSError("its keeper process keeps ending")
            if not sys.executable or getattr(sys, "frozen", False):
                raise OSError("there is no Python to start")
            self._process = subprocess.Popen(
                [sys.executable, "-S", "-c", _MAIN, str(Path(__file__).absolute().parents[1])],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # So that it imports no file of the user's, and no other podpool.
                cwd="/",
                env={name: text for name, text in os.environ.items() if name != "PYTHONPATH"},
                # Ctrl-C, and Jupyter's interrupt and kill, go to the whole process group.
                start_new_session=True,
            )
        except (OSError, RuntimeError) as error:
            self._starts_left = 0
            logger.warning("Pool %s expires if the GIL is held: %s", self._orders["pool"], error)
            return
        # By the pipe, since anyone can read a command line.
        self._send(self._orders)
        if self._process.stdin and os.name == "posix":
            os.set_blocking(self._process.stdin.fileno(), False)

    def _send(self, message: object) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.write(json.dumps(message, default=str).encode() + b"\n")

    def _end_process(self) -> None:
        if self._process:
            # Before the pipe is closed, which it would take for the end of this program.
            self._process.kill()
            self._process.communicate()
            self._process = None
