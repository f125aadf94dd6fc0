"""A Parsl provider whose blocks are pods of a podpool pool with `mode: blocks`."""

import atexit
import os
import threading
import time
import uuid
import warnings
from collections.abc import Mapping, Sequence

from parsl.jobs.states import JobState, JobStatus
from parsl.providers.base import ExecutionProvider
from parsl.providers.errors import SubmitException

from .client import Client
from .endings import because, end_reason, require_alive
from .endpoint import Endpoint, FilePath, variable
from .errors import ConfigurationError, PodPoolError, Refused, Unavailable
from .heartbeat import Heartbeat
from .options import profile_of
from .own_pool import OwnPool, fresh_name
from .parameters import copied
from .parsl_blocks import (
    Job,
    block_script,
    forgotten,
    job_status,
    logger,
    note,
    remove_pods,
    size_exports,
)
from .parsl_keys import with_keys
from .shapes import DeleteReason

__all__ = ["PodPoolProvider"]

_POLLING_INTERVAL_S = 1
_CANCEL_PATIENCE_S = 30
_STORE_FULL = 429
_RENEWALS_PER_LEASE = 6
_ASK_AGAIN_S = 30


class PodPoolProvider(ExecutionProvider):
    """Runs each block as `nodes_per_block` pods. The pool's configuration describes the pods.

    With `profile`, it makes a pool of its own for as long as it has blocks.
    """

    def __init__(
        self,
        url: str | None = None,
        pool: str | None = None,
        token: str | None = None,
        init_blocks: int = 1,
        min_blocks: int = 0,
        max_blocks: int = 10,
        nodes_per_block: int = 1,
        parallelism: float = 1,
        worker_init: str = "",
        *,
        profile: str | None = None,
        parameters: Mapping[str, object] | None = None,
        env: Mapping[str, object] | None = None,
        cores_per_node: int | None = None,
        mem_per_node: float | None = None,
        lease_seconds: int = 60,
        token_file: FilePath | None = None,
        ca_file: FilePath | None = None,
    ) -> None:
        _check_count("nodes_per_block", nodes_per_block, 1)
        _check_count("init_blocks", init_blocks, 0)
        _check_count("min_blocks", min_blocks, 0)
        _check_count("max_blocks", max_blocks, min_blocks)
        _check_count("lease_seconds", lease_seconds, 1)
        if not parallelism >= 0:
            raise ConfigurationError(f"parallelism: must be 0 or more, not {parallelism!r}")
        profile = profile or profile_of(parameters)
        if (parameters or env) and not profile:
            raise ConfigurationError(
                f"{'parameters: need' if parameters else 'env: needs'} a profile"
            )
        self.profile = profile
        self.parameters = copied({**(parameters or {}), **({"env": env} if env else {})})
        self.init_blocks = init_blocks
        self.min_blocks = min_blocks
        self.max_blocks = max_blocks
        self.nodes_per_block = nodes_per_block
        self.parallelism = parallelism
        self.worker_init = worker_init
        self.cores_per_node = cores_per_node
        self.mem_per_node = mem_per_node
        self.lease_seconds = lease_seconds
        self.script_dir = None

        self._endpoint = Endpoint.find(url, token, token_file, ca_file)
        self.url = self._endpoint.url
        self._use(pool or (profile and fresh_name(profile)) or variable("PODPOOL_POOL") or "parsl")
        self._own_pool: OwnPool | None = None
        self._ended: str | None = None
        self._keep_until = 0.0
        self._keys: dict[str, str] = {}
        self._jobs: dict[object, Job] = {}
        self._lease = uuid.uuid4().hex
        self._heartbeat: Heartbeat | None = None
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        shown = "url pool init_blocks min_blocks max_blocks nodes_per_block parallelism"
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown.split())
        return f"PodPoolProvider({settings})"

    @property
    def label(self) -> str:
        return "podpool"

    @property
    def status_polling_interval(self) -> int:
        return _POLLING_INTERVAL_S

    def submit(self, command: str, tasks_per_node: int, job_name: str = "parsl.auto") -> str:
        """A block that the daemon cannot take yet is PENDING, and `status` sends it again."""
        job_id = uuid.uuid4().hex
        with self._lock:
            first = self.worker_init
            if self.profile:
                try:
                    copy_keys, command, keys = with_keys(command)
                    self._make_pool(self.profile, keys)
                except PodPoolError as error:
                    raise SubmitException(job_name, str(error)) from None
                first = f"{copy_keys}\n{first}".strip()
            job = Job(
                block_script(first, command, tasks_per_node),
                [f"{job_id}-{node}" for node in range(self.nodes_per_block)],
            )
            if not self._jobs:
                atexit.register(self._cancel_leftovers, os.getpid())
            self._jobs[job_id] = job
            if not self._heartbeat:
                self._heartbeat = Heartbeat(
                    self._renew_lease, self.lease_seconds / _RENEWALS_PER_LEASE
                )
            try:
                self._launch(job)
            except Unavailable as error:
                note(job, str(error))
            if job.status.terminal:
                raise SubmitException(job_name, job.status.message)
        logger.info("%s is block %s of pool %s", job_name, job_id, self.pool)
        return job_id

    def status(self, job_ids: Sequence[object]) -> list[JobStatus]:
        """While the daemon is away, each block keeps its last state."""
        with self._lock:
            open_jobs = [job for job in self._jobs.values() if not job.settled]
            try:
                self._refresh(open_jobs)
            except PodPoolError as error:
                self._note_if_ended(error)
                for job in open_jobs:
                    note(job, str(error))
            self._rest_if_idle()
            jobs = [self._jobs.get(job_id) for job_id in job_ids]
            # Copies, because the executor rewrites what it is given.
            return [
                JobStatus(job.status.state, job.status.message, job.status.exit_code)
                if job
                else JobStatus(JobState.MISSING, "this provider did not submit that block")
                for job in jobs
            ]

    def cancel(self, job_ids: Sequence[object]) -> list[bool]:
        """False for a block that may still have a pod; `status` goes on trying to remove it."""
        with self._lock:
            jobs = [self._jobs.get(job_id) for job_id in job_ids]
            open_jobs = [job for job in jobs if job and not job.settled]
            for job in open_jobs:
                if not job.status.terminal:
                    job.status = JobStatus(JobState.CANCELLED)
            try:
                for job in open_jobs:
                    remove_pods(job, self._patient_client)
            except PodPoolError as error:
                if not self._note_if_ended(error):
                    logger.warning("Could not cancel blocks of pool %s: %s", self.pool, error)
            self._rest_if_idle()
            return [job is None or job.settled for job in jobs]

    def _use(self, pool: str, endpoint: Endpoint | None = None) -> None:
        endpoint = endpoint or self._endpoint
        self.pool = pool
        self._exports: str | None = None
        # Parsl polls all its executors on one thread, and the next poll is the retry.
        self._client = Client(endpoint, pool, retry_for=0)
        # A cancel may be the last call of the run.
        self._patient_client = Client(endpoint, pool, retry_for=_CANCEL_PATIENCE_S)

    def _renew_lease(self) -> None:
        self._client.renew_lease(self._lease)

    def _rest_if_idle(self) -> None:
        """Parsl does not tell a provider that its run is over, and a user may have few pools."""
        if not all(job.settled for job in self._jobs.values()):
            return
        if self._heartbeat:
            self._heartbeat.stop()
            self._heartbeat = None
        if self._own_pool and time.monotonic() >= self._keep_until:
            # Its key may be the only way left to another block.
            if self._own_pool.owner_is_known():
                self._drop_pool()
            else:
                self._keep_until = time.monotonic() + _ASK_AGAIN_S

    def _drop_pool(self, reason: DeleteReason | None = None) -> None:
        if self._own_pool and self.profile:
            self._own_pool.delete(reason)
            self._own_pool = None
            self._use(fresh_name(self.profile))

    def _make_pool(self, profile: str, keys: dict[str, str]) -> None:
        if keys != self._keys:  # Other keys mean another run.
            self._drop_pool()
        if self._own_pool:
            try:
                require_alive(self._client.status())
            except PodPoolError as error:
                self._note_if_ended(error)
        if self._own_pool:
            return
        made = OwnPool(self._endpoint, self.pool, self.lease_seconds)
        made.renew_with(lease=self._lease)
        made.create(profile, self.parameters, keys)
        self._own_pool, self._keys, self._keep_until = made, keys, 0
        self._use(self.pool, made.endpoint)
        if ended := self._ended:
            self._ended = None
            text = (
                f"podpool pool {self.pool}: made again for new work; it had ended {because(ended)}"
            )
            logger.warning("%s", text)
            warnings.warn(text, stacklevel=1)

    def _note_if_ended(self, error: PodPoolError) -> bool:
        """Its blocks end with it, by no fault of theirs, so Parsl will ask for others."""
        if not self._own_pool or not (reason := end_reason(error)):
            return False
        self._ended = reason
        for job in self._jobs.values():
            if not job.status.terminal:
                job.status = JobStatus(JobState.CANCELLED, f"its pool ended {because(reason)}")
            job.settled = True
        self._drop_pool()
        return True

    def _launch(self, job: Job) -> None:
        for node in job.nodes:
            if node in job.records:
                continue
            try:
                # Asked once, so that a block that is sent again has the same command.
                if self._exports is None:
                    limits = self._client.offer()["limits"]
                    self._exports = size_exports(self.cores_per_node, self.mem_per_node, limits)
                job.records[node] = self._client.submit_block(
                    node,
                    self._exports + job.script,
                    lease=self._lease,
                    lease_seconds=self.lease_seconds,
                )
            except (Refused, ConfigurationError) as error:
                if error.status == _STORE_FULL:
                    return note(job, str(error))
                if not self._note_if_ended(error):
                    job.status = JobStatus(JobState.FAILED, str(error))
                return None

    def _refresh(self, jobs: list[Job]) -> None:
        for job in jobs:
            if not job.status.terminal:
                self._launch(job)
        jobs = [job for job in jobs if not job.settled]
        listed = {block["id"]: block for block in self._client.blocks()} if jobs else {}
        is_a_block_lost = any(
            node not in listed or listed[node]["state"] in ("failed", "cancelled")
            for job in jobs
            for node in job.records
        )
        if self._own_pool and is_a_block_lost:
            require_alive(self._client.status())
        for job in jobs:
            for node, last in job.records.items():
                job.records[node] = listed.get(node) or forgotten(last)
            if not job.status.terminal and len(job.records) == len(job.nodes):
                job.status = job_status(list(job.records.values()))
            if job.status.terminal:
                remove_pods(job, self._client)

    def _cancel_leftovers(self, owner: int) -> None:
        """Parsl does not scale in an executor that has failed, or one never cleaned up."""
        if os.getpid() == owner:
            self.cancel(list(self._jobs))
            with self._lock:
                self._drop_pool("ProgramEnded")


def _check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise ConfigurationError(f"{name}: must be a whole number, {least} or more, not {value!r}")
