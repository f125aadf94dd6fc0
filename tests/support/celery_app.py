"""The app of the tests and the benchmark. Each task writes to a journal when it starts and ends."""

import json
import os
import time
from pathlib import Path

from celery import Celery

FOLDER, POD = Path(os.environ["FOLDER"]), os.environ.get("POD_NAME")

app = Celery("tasks", broker=os.environ["BROKER"])
app.conf.update(json.loads(os.environ.get("SETTINGS", "{}")))


def note(event, name):
    with open(FOLDER / "journal", "a") as journal:
        line = {"event": event, "name": name, "pod": POD, "time": time.time()}
        journal.write(json.dumps(line) + "\n")


@app.task(name="work")
def work(name, seconds=0, until=None):
    """`until` is a file that must exist for it to end."""
    (FOLDER / f"busy-{POD}").touch()
    note("start", name)
    time.sleep(float(seconds))
    while until and not (FOLDER / until).exists():
        time.sleep(0.05)
    note("end", name)
    (FOLDER / f"busy-{POD}").unlink(missing_ok=True)
