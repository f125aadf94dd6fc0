"""The app and the client of `./dev demo celery`. It only sends tasks and watches."""

import os
import time

import podpool
from celery import Celery
from demo_watch import PATIENCE_S, watch_until

app = Celery("demo_celery", task_acks_late=True, worker_prefetch_multiplier=1)


def sleep_in_pod(seconds: float) -> str:
    time.sleep(seconds)
    return os.environ["POD_NAME"]


work = app.task(sleep_in_pod, name="work")


def main() -> None:
    with podpool.Client(pool="tasks") as pool:
        print("\n==> With no tasks, there are no workers")
        watch_until(pool, 0)

        print("\n==> One task of 25 s, twenty of 2 s and one for tomorrow grow the pool to its max")
        long = work.delay(25)
        short = [work.delay(2) for _ in range(20)]
        work.apply_async([1], countdown=86400)
        watch_until(pool, pool.status()["max"])
        print("the short ones ran on", *sorted({task.get(PATIENCE_S) for task in short}))

        print("\n==> The idle workers go, and the one with the long task stays")
        watch_until(pool, 1)
        print("left:", *(worker["name"] for worker in pool.workers()))
        print("the long task ran to its end on", long.get(PATIENCE_S))

        print("\n==> The pool empties, and tomorrow's task waits in Redis")
        watch_until(pool, 0)
        with app.connection() as broker:
            print("in the queue:", broker.channel().queue_declare("celery").message_count)


if __name__ == "__main__":
    main()
