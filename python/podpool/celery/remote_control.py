"""Asks and commands the workers in a pool's pods, through Celery's remote control."""

import logging
import re
import threading
import time
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Future
from datetime import datetime
from queue import SimpleQueue
from typing import Any

from celery import Celery

from .broker import connection_to, describe
from .policy import Report, Steps

logger = logging.getLogger("podpool.celery")

_REPLY_TIMEOUT_S = 1.0
_RECONNECT_PAUSE_S = 1.0
# In the order in which a task moves through a worker, so that none slips between two answers.
_QUESTIONS = "active_queues", "scheduled", "reserved", "active"

Survey = dict[str, Report]  # By pod, of those that answered every question.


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
        self._jobs: SimpleQueue[tuple[Steps, list[str], Future[Survey]]] = SimpleQueue()
        self._slots: dict[str, int] = {}  # By node, of all that are known in the pool.
        for work in self._serve, self._listen:
            threading.Thread(target=work, daemon=True).start()

    def command_and_survey(self, steps: Steps, pods: list[str]) -> Future[Survey]:
        survey: Future[Survey] = Future()
        self._jobs.put((steps, pods, survey))
        return survey

    def _serve(self) -> None:
        connection = None
        while True:
            steps, pods, survey = self._jobs.get()
            try:
                connection = connection or connection_to(self._app)
                self._command(connection, steps)
                survey.set_result(self._survey(connection, set(pods)))
            except Exception as error:
                logger.debug("No survey: %s", describe(error, self._app))
                survey.set_result({})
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

    def _ask(self, connection: Any, question: str, **whom: Any) -> dict[str, Any]:
        replies = self._app.control.broadcast(
            question, connection=connection, reply=True, timeout=_REPLY_TIMEOUT_S, **whom
        )
        self._app.control.mailbox.unclaimed.clear()  # Late replies would pile up there.
        answers = {node: answer for reply in replies for node, answer in reply.items()}
        return {n: a for n, a in answers.items() if not (isinstance(a, dict) and "error" in a)}

    def _survey(self, connection: Any, pods: set[str]) -> Survey:
        self._slots = {node: n for node, n in self._slots.items() if pod_of(node, pods)}
        if not pods:
            return {}
        unknown = pods - {pod_of(node, pods) for node in self._slots}
        # While a pod is new, it is not known how many of its nodes will answer.
        whom = _pattern_for(pods) if unknown else {"destination": list(self._slots)}
        answers: list[dict[str, Any]] = []
        for question in _QUESTIONS:
            answers.append(self._ask(connection, question, **whom))
            if not answers[-1]:
                return {}
            whom = {"destination": list(answers[-1])}
        for node in answers[0]:
            self._slots.setdefault(node, 0)
        if unmeasured := [node for node in answers[-1] if not self._slots[node]]:
            for node, stats in self._ask(connection, "stats", destination=unmeasured).items():
                most = stats.get("autoscaler", {}).get("max")
                self._slots[node] = most or stats["pool"].get("max-concurrency", 1)
        return self._reports(pods, *answers)

    def _reports(
        self,
        pods: set[str],
        queues: dict[str, Any],
        scheduled: dict[str, Any],
        reserved: dict[str, Any],
        active: dict[str, Any],
    ) -> Survey:
        nodes_of: dict[str, list[str]] = defaultdict(list)
        for node in self._slots:
            nodes_of[pod_of(node, pods) or ""].append(node)
        to_monotonic = time.monotonic() - time.time()
        return {
            pod: Report(
                queues=frozenset(queue["name"] for node in nodes for queue in queues[node]),
                tasks=len({task["id"] for node in nodes for task in reserved[node] + active[node]}),
                etas={
                    task["request"]["id"]: _timestamp(task["eta"]) + to_monotonic
                    for node in nodes
                    for task in scheduled[node]
                },
                slots=sum(self._slots[node] for node in nodes),
            )
            for pod, nodes in nodes_of.items()
            if all(node in active and self._slots[node] for node in nodes)
        }


def _timestamp(eta: str | None) -> float:
    """A task that waits for its rate limit has none."""
    return datetime.fromisoformat(eta).timestamp() if eta else 0
