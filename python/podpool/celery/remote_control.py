"""Asks and commands the workers in a pool's pods, through Celery's remote control."""

import logging
import re
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import reduce
from operator import add
from queue import SimpleQueue
from typing import Any

from celery import Celery

from .broker import connection_to, describe
from .node import Node
from .policy import Report, Steps

logger = logging.getLogger("podpool.celery")

_REPLY_TIMEOUT_S = 1.0
_RECONNECT_PAUSE_S = 1.0

Survey = dict[str, Report]  # By pod, of those that answered every question.


@dataclass(frozen=True)
class Round:
    steps: Steps
    pods: frozenset[str]
    needs_every_eta: bool


def pod_of(node: str, pods: Collection[str]) -> str | None:
    """A node is NAME@HOST, and either may be the pod's name."""
    return next((part for part in node.split("@") if part in pods), None)


def _pattern_for(pods: Collection[str]) -> dict[str, str]:
    return {"pattern": f"(.*@)?({'|'.join(map(re.escape, pods))})(@|$)", "matcher": "pcre"}


class RemoteControl:
    """On threads of its own, since a silent worker or a broker that is down makes it wait."""

    def __init__(self, app: Celery) -> None:
        self.came_online: SimpleQueue[str] = SimpleQueue()  # Nodes, of any pool.
        self._app = app
        self._jobs: SimpleQueue[tuple[Round, Future[Survey]]] = SimpleQueue()
        self._nodes: dict[str, Node] = {}  # All that are known in the pool.
        for work in self._serve, self._listen:
            threading.Thread(target=work, daemon=True).start()

    def command_and_survey(self, job: Round) -> Future[Survey]:
        survey: Future[Survey] = Future()
        self._jobs.put((job, survey))
        return survey

    def _serve(self) -> None:
        connection = None
        while True:
            job, survey = self._jobs.get()
            try:
                connection = connection or connection_to(self._app)
                self._command(connection, job.steps)
                survey.set_result(self._survey(connection, job))
            except Exception as error:
                survey.set_exception(error)
                connection = connection and connection.collect()

    def _listen(self) -> None:
        """A solo worker that finds a task at once gives no other sign of having started."""
        handlers = {"worker-online": lambda event: self.came_online.put(event["hostname"])}
        while True:
            try:
                with self._app.connection_for_read() as connection:
                    receiver = self._app.events.Receiver(connection, handlers, "worker.online")
                    receiver.capture(wakeup=False)
            except Exception as error:
                logger.debug("No events: %s", describe(error, self._app))
                time.sleep(_RECONNECT_PAUSE_S)

    def _command(self, connection: Any, steps: Steps) -> None:
        for command, queues in ("cancel_consumer", steps.stop), ("add_consumer", steps.resume):
            for queue in frozenset().union(*queues.values()):
                pods = [pod for pod in queues if queue in queues[pod]]
                self._app.control.broadcast(
                    command, {"queue": queue}, connection=connection, **_pattern_for(pods)
                )

    def _ask(
        self, connection: Any, question: str, arguments: dict[str, Any], **whom: Any
    ) -> dict[str, Any]:
        replies = self._app.control.broadcast(
            question, arguments, connection=connection, reply=True, timeout=_REPLY_TIMEOUT_S, **whom
        )
        self._app.control.mailbox.unclaimed.clear()  # Late replies would pile up there.
        answers = {node: answer for reply in replies for node, answer in reply.items()}
        return {n: a for n, a in answers.items() if not (isinstance(a, dict) and "error" in a)}

    def _survey(self, connection: Any, job: Round) -> Survey:
        nodes = self._nodes = {n: node for n, node in self._nodes.items() if pod_of(n, job.pods)}
        if not job.pods:
            return {}
        # While a pod is new, it is not known how many of its nodes will answer.
        has_new = job.pods - {pod_of(name, job.pods) for name in nodes}
        whom = _pattern_for(job.pods) if has_new else {"destination": list(nodes)}
        found = self._ask(connection, "active_queues", {}, **whom)
        answers = {name: {"active_queues": queues} for name, queues in found.items()}
        for name in answers:
            nodes.setdefault(name, Node())

        def ask(question: str, names: Iterable[str], **arguments: Any) -> dict[str, Any]:
            """One that misses a question has no report."""
            asked = [name for name in names if name in answers]
            got = self._ask(connection, question, arguments, destination=asked) if asked else {}
            for name in asked:
                if name in got:
                    answers[name][question] = got[name]
                else:
                    del answers[name]
            return got

        new = [name for name in answers if nodes[name].intervals_s is None]
        for name, tasks in ask("registered", new, taskinfoitems=["rate_limit"]).items():
            nodes[name].note_registered(tasks)
        # Only this answer can leave out tasks' arguments, so a busy worker is spared the others.
        idle = [name for name, tasks in ask("active", answers, safe=True).items() if not tasks]
        # In the order in which a task moves through a worker, so that none slips between answers.
        ask("scheduled", answers if job.needs_every_eta else idle)
        ask("reserved", idle)
        ask("active", idle, safe=True)
        counted = [name for name in answers if not nodes[name].slots or nodes[name].intervals_s]
        for name, stats in ask("stats", counted).items():
            nodes[name].note_stats(stats, time.monotonic())
        return self._reports(job.pods, answers)

    def _reports(self, pods: Collection[str], answers: dict[str, dict[str, Any]]) -> Survey:
        names_in: dict[str, list[str]] = defaultdict(list)
        for name in self._nodes:
            names_in[pod_of(name, pods) or ""].append(name)
        times = time.monotonic(), time.time()
        return {
            pod: reduce(add, (self._nodes[name].report(answers[name], *times) for name in names))
            for pod, names in names_in.items()
            if all(name in answers for name in names)
        }
