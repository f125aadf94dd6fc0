"""A Celery app, its tasks, and what became of them."""

import json
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from celery import Celery

from .kube import pod_spec, with_folder
from .python_package import environment
from .waiting import until

QUIET = ["--without-mingle", "--without-gossip"]


class CelerySite:
    """It has a queue of its own, so tests can share a broker."""

    def __init__(self, folder, broker, **settings):
        self.folder, self.queue = folder, f"queue-{uuid.uuid4().hex[:8]}"
        settings = {"task_default_queue": self.queue} | settings
        shutil.copy(Path(__file__).with_name("celery_app.py"), folder / "tasks.py")
        (folder / "journal").touch()
        self.env = {"BROKER": broker.url, "FOLDER": str(folder), "SETTINGS": json.dumps(settings)}
        self.app = Celery(broker=broker.url, set_as_current=False)
        self.app.conf.update(settings)
        self.schedulers = []

    def worker(self, *options):
        """Its grace is too short for any task, so a wrong delete shows."""
        args = ["celery", "-A", "tasks", "worker", "--hostname=$(POD_NAME)", *QUIET, *options]
        env = self.env | {"C_FORCE_ROOT": "1"}
        return {"args": args, "env": env, "workingDir": str(self.folder), "gracePeriod": "5s"}

    def template(self, *options, grace_s=5):
        """The same for the test cluster."""
        worker = self.worker(*options)
        spec = pod_spec(worker["args"], "lab/python:1", terminationGracePeriodSeconds=grace_s)
        container = spec["containers"][0]
        container["env"] = [{"name": name, "value": text} for name, text in worker["env"].items()]
        name = {"fieldRef": {"fieldPath": "metadata.name"}}
        container["env"].append({"name": "POD_NAME", "valueFrom": name})
        container["workingDir"] = worker["workingDir"]
        return {"spec": with_folder(spec, self.folder)}

    def start_scheduler(self, daemon, *options):
        command = [sys.executable, "-m", "podpool.celery", "--app=tasks", "--pool=pool", *options]
        env = environment(PODPOOL_URL=daemon.url, **self.env)
        with open(self.folder / "scheduler.log", "a") as log:
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
        self.schedulers.append(process)
        return process

    def log(self):
        return (self.folder / "scheduler.log").read_text() if self.schedulers else ""

    def close(self):
        for process in self.schedulers:
            process.kill()
            process.wait()
        self.app.close()
        print(f"--- log of the scheduler\n{self.log()[-10000:]}")

    def send(self, *names, seconds=0, until=None, **options):
        for name in names:
            self.app.send_task("work", (name, seconds, until), **options)

    def let_end(self, until):
        (self.folder / until).touch()

    def events(self, kind):
        lines = (self.folder / "journal").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def await_started(self, *names):
        """Returns the pod of each."""

        def pods():
            started = {event["name"]: event["pod"] for event in self.events("start")}
            assert started.keys() >= set(names), started
            return [started[name] for name in names]

        return until(pods, 120)

    def await_each_ran_once(self, *names):
        until(lambda: {e["name"] for e in self.events("end")} >= set(names), 120, names)
        for kind in "start", "end":
            assert sorted(event["name"] for event in self.events(kind)) == sorted(names)

    def consumes(self, pod):
        """None if it does not answer."""
        answers = self.app.control.inspect([f"celery@{pod}"]).active_queues() or {}
        return next((bool(queues) for queues in answers.values()), None)
