"""Pools on the local backend, and the processes behind their workers."""

import json
import re
from pathlib import Path

from .waiting import until

# The pod's own expansion turns `$$$$` into the shell's `$$`.
SLEEPER = "echo $$$$; exec sleep 600"


def local_pool(script=SLEEPER, worker=None, **pool):
    return {"max": 20, "worker": {"command": ["sh", "-c", script]} | (worker or {})} | pool


def local_config(script=SLEEPER, *, settings=None, **pool):
    """A configuration with one pool, called `pool`."""
    return {"backend": "local", "pools": {"pool": local_pool(script, **pool)}} | (settings or {})


def first_line_of(daemon, pool):
    """From the log of its one worker, since the daemon's has no output of a pool with variables."""
    (worker,) = daemon.pool(pool).settle(1)
    return until(lambda: daemon.get(f"/v1/pools/{pool}/workers/{worker}/logs").text).splitlines()[0]


def output_of(daemon, worker, lines=1):
    """Waits for this many lines of the worker's output in the daemon's log."""

    def logged():
        found = re.findall(rf"worker output pool=\S+ pod={worker} line=(.*)\n", daemon.log())
        assert len(found) >= lines, found
        return [json.loads(line) if line.startswith('"') else line for line in found]

    return until(logged, what=f"the output of {worker}")


def pid_of(daemon, worker):
    return int(output_of(daemon, worker)[0])


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
