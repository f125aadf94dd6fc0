"""The command line, which is also the program of a hosted scheduler of the kind `celery`."""

import argparse
import logging
import math
import signal
import sys
import threading

from ..endpoint import Endpoint, variable
from ..errors import PodPoolError
from .policy import Settings

_EXIT_USAGE = 2


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m podpool.celery",
        description="Sizes a pool of Celery workers to their queues, and interrupts no task.",
        epilog="The daemon is found by PODPOOL_URL, with PODPOOL_TOKEN or PODPOOL_TOKEN_FILE.",
    )
    add = parser.add_argument
    add("-A", "--app", required=True, help="as for the celery command")
    add("--pool", default=variable("PODPOOL_POOL"), help="default: PODPOOL_POOL")
    add("-Q", "--queue", "--queues", action="append", default=[], help="default: the app's")
    add("--per-worker", type=int, metavar="TASKS", help="default: a worker's concurrency")
    add("--shrink-delay", type=float, metavar="SECONDS", help="default: as long as a start takes")
    given = parser.parse_args()
    if not given.pool:
        parser.error("name the pool with --pool or PODPOOL_POOL")
    if given.per_worker is not None and given.per_worker < 1:
        parser.error("--per-worker must be at least 1")
    if not 0 <= (given.shrink_delay or 0) < math.inf:
        parser.error("--shrink-delay must be 0 or more")
    return given


def main() -> int:
    given = _arguments()
    stop = threading.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("podpool").setLevel(logging.INFO)

    from .broker import load_app
    from .scaler import Scaler

    try:
        app = load_app(given.app)
        queues = {name.strip() for each in given.queue for name in each.split(",")} - {""}
        settings = Settings(
            frozenset(queues or app.amqp.queues), given.per_worker, given.shrink_delay
        )
        is_hosted = variable("PODPOOL_PACKAGE")
        endpoint = Endpoint.of_hosted_scheduler() if is_hosted else Endpoint.find()
        Scaler(app, endpoint, given.pool, settings).run(stop)
    except PodPoolError as error:
        print(f"podpool.celery: {error}", file=sys.stderr)
        return _EXIT_USAGE
    return 0


if __name__ == "__main__":
    sys.exit(main())
