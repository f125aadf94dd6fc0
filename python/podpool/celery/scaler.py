"""Keeps a pool in step with Celery's queues. It stores nothing, so another can take over."""

import logging
import math
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus

from celery import Celery

from ..client import Client, unique_caller
from ..endpoint import Endpoint
from ..errors import ConfigurationError, PodPoolError, Refused, Unavailable
from ..shapes import PoolStatus
from .broker import Queues, describe
from .policy import Policy, Settings, Steps
from .remote_control import RemoteControl, Round, Survey, pod_of

logger = logging.getLogger("podpool.celery")

_PASS_EVERY_S = 0.2
_REPORT_EVERY_S = 1.0
_LIST_EVERY_S = 2.0
_SURVEY_EVERY_S = 0.5
_SURVEYED_PODS_PER_S = 50
_SURVEYED_ETAS_PER_S = 2000
_SURVEY_OVERDUE_S = 60
# The daemon may then choose no worker that runs, even while this program is down.
_ALL = ["*"]


class Scaler:
    """Every request states absolute values, so any pass may fail and the next makes up for it."""

    def __init__(self, app: Celery, endpoint: Endpoint, pool: str, settings: Settings) -> None:
        caller = unique_caller("celery")
        self._app = app
        self._settings = settings
        self._client = Client(endpoint, pool, timeout=5, retry_for=0, caller=caller)
        self._queues = Queues(app, settings.queues)
        self._control = RemoteControl(app)
        self._policy = Policy(settings)
        self._status: PoolStatus | None = None  # Only while it holds the pool.
        self._survey: Future[Survey] | None = None
        self._survey_began_at = self._survey_at = self._report_at = self._list_at = -math.inf
        self._survey_failure = ""
        self._reported: tuple[int | None, str] | None = None
        self._warnings: dict[str, str] = {}

    def run(self, stop: threading.Event) -> None:
        """Raises if the daemon refuses it from the start."""
        with suppress(Unavailable):
            status = self._client.status()
            if "demand" in status or status["mode"] == "blocks":
                raise ConfigurationError(f"pool '{status['name']}' takes no target from a caller")
        queues = ", ".join(sorted(self._settings.queues))
        logger.info("Sizing pool %s at %s for: %s", self._client.pool, self._client.url, queues)
        while not stop.is_set():
            try:
                self._pass()
            except PodPoolError as error:
                self._note_failure(error)
                stop.wait(_REPORT_EVERY_S)
            stop.wait(_PASS_EVERY_S)
        if self._status:
            with suppress(PodPoolError):
                self._client.scale(release=True, problem="")

    def _pass(self) -> None:
        status = self._status or self._take_hold()
        is_surveyed = self._note_news()
        now = time.monotonic()
        try:
            queued = self._queues.length()
        except Exception as error:
            self._report(None, f"no answer from the broker: {describe(error, self._app)}")
            return
        target = self._policy.target(queued, status, now)
        if is_surveyed:
            # Also while the daemon is away, or a stopped worker would not resume for new work.
            steps = self._policy.steps(target, status, now)
            self._begin_survey(steps)
            self._retire(steps.retire, target)
        self._report(target, self._survey_failure or self._policy.problem(now))

    def _take_hold(self) -> PoolStatus:
        """What it knew may have changed under another holder."""
        self._policy, self._survey, self._reported = Policy(self._settings), None, None
        status = self._client.scale(busy=_ALL, ttl_seconds=0)
        self._policy.note_listing(self._client.workers(), time.monotonic())
        self._status = status
        return status

    def _note_news(self) -> bool:
        """Returns whether it is time for the steps that follow a survey."""
        now, pods = time.monotonic(), set(self._policy.pods())
        while not self._control.came_online.empty():
            self._policy.note_online(pod_of(self._control.came_online.get(), pods) or "", now)
        if self._survey and self._survey.done():
            self._note_survey(self._survey, now)
        elif self._survey and now > self._survey_began_at + _SURVEY_OVERDUE_S:
            self._survey_failure = "cannot ask the workers: the broker takes no command"
        return not self._survey and now >= self._survey_at

    def _note_survey(self, survey: Future[Survey], now: float) -> None:
        self._survey, self._survey_failure, reports = None, "", {}
        try:
            reports = survey.result()
        except Exception as error:
            self._survey_failure = f"cannot ask the workers: {describe(error, self._app)}"
        self._policy.note_survey(reports, self._survey_began_at, now)
        etas = sum(len(report.etas) for report in reports.values())
        cost_s = len(reports) / _SURVEYED_PODS_PER_S + etas / _SURVEYED_ETAS_PER_S
        self._survey_at = self._survey_began_at + max(_SURVEY_EVERY_S, cost_s)
        if uncounted := ", ".join(self._policy.uncounted_queues()):
            self._warn("queues", f"workers also consume {uncounted}, whose tasks start no pod")

    def _begin_survey(self, steps: Steps) -> None:
        self._survey_began_at = time.monotonic()
        pods = frozenset(self._policy.to_survey())
        job = Round(steps, pods, needs_every_eta=self._policy.has_postponed_tasks())
        self._survey = self._control.command_and_survey(job)
        for pod in steps.resume:
            logger.info("Pod %s is wanted after all, and consumes again", pod)

    def _retire(self, pods: list[str], target: int) -> None:
        if pods:
            self._note_status(self._client.scale_down(pods, target=target))
            logger.info("Retired pods that are empty: %s", ", ".join(pods))

    def _report(self, target: int | None, problem: str) -> None:
        self._warn("problem", problem)
        now = time.monotonic()
        if (target, problem) == self._reported and now < self._report_at:
            return
        working = None if target is None else self._policy.is_working()
        self._note_status(self._client.scale(target, busy=_ALL, working=working, problem=problem))
        self._reported, self._report_at = (target, problem), now + _REPORT_EVERY_S
        self._warn("daemon", "")

    def _note_status(self, status: PoolStatus) -> None:
        before, self._status = self._status or status, status
        if status["target"] != before["target"]:
            logger.info("The target is now %d", status["target"])
        now = time.monotonic()
        if now >= self._list_at or any(
            status.get(k) != before.get(k) for k in ("workers", "leaving")
        ):
            self._list_at = -math.inf
            self._policy.note_listing(self._client.workers(), now)
            self._list_at = now + _LIST_EVERY_S

    def _note_failure(self, error: PodPoolError) -> None:
        self._warn("daemon", f"waiting for the daemon: {error}")
        if isinstance(error, Refused) and error.status in (
            HTTPStatus.CONFLICT,
            HTTPStatus.NOT_FOUND,
        ):
            self._status = None

    def _warn(self, topic: str, text: str) -> None:
        """Once for each change."""
        before, self._warnings[topic] = self._warnings.get(topic, ""), text
        if text and text != before:
            logger.warning("%s", text)
        elif before and not text:
            logger.info("No longer so: %s", before)
