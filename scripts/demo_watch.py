"""How the demos wait for their pool."""

import sys
import time

import podpool

PATIENCE_S = 120


def watch_until(pool: podpool.Client, running: int) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        status = pool.status()
        if status["workers"] == {"pending": 0, "running": running, "terminating": 0}:
            print(f"target {status['target']}, running {running}", flush=True)
            return
        if time.monotonic() > deadline:
            sys.exit(f"the pool did not reach {running} workers: {status}")
        time.sleep(0.1)
