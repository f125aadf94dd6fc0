"""The client's side of `./dev demo dask`. It only computes and watches; it never scales."""

import sys
import time

import distributed
import podpool
from demo_watch import PATIENCE_S, watch_until


def slow_square(n: int) -> int:
    time.sleep(0.5)
    return n * n


def main(scheduler: str) -> None:
    with podpool.Client(pool="dask") as pool, distributed.Client(scheduler) as client:
        print("\n==> With no work, there are no workers")
        watch_until(pool, 0)

        print("\n==> Forty slow tasks grow the pool to its max")
        total = client.submit(sum, client.map(slow_square, range(40)))
        watch_until(pool, pool.status()["max"])
        print("the sum of their squares is", total.result(PATIENCE_S))

        print("\n==> The result is still held, so one worker stays")
        watch_until(pool, 1)
        print("the result is still", total.result(PATIENCE_S))

        print("\n==> Once it is released, the pool empties")
        total.release()
        watch_until(pool, 0)


if __name__ == "__main__":
    main(sys.argv[1])
