"""A Parsl provider whose blocks are pods of a podpool pool with `mode: blocks`."""

import atexit
import logging
import math
import os
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from parsl.jobs.states import JobState, JobStatus
from parsl.providers.base import ExecutionProvider
from parsl.providers.errors import SubmitException

from .client import Client
from .endpoint import Endpoint, FilePath, variable
from .errors import ConfigurationError, PodPoolError, Refused, Unavailable
from .heartbeat import Heartbeat
from .own_pool import OwnPool, fresh_name
from .parsl_keys import with_keys
from .shapes import Block, PodSize

__all__ = ["PodPoolProvider"]

# Below Parsl's own logger, so that the lines land in parsl.log.
logger = logging.getLogger("parsl.providers.podpool")

_POLLING_INTERVAL_S = 1
_CANCEL_PATIENCE_S = 30
_NOT_FOUND = 404
_STORE_FULL = 429
_RENEWALS_PER_LEASE = 6
# Ends that say nothing about what the pod ran.
_TAKEN_AWAY = ("Disrupted", "Deleted", "Vanished")


def block_script(worker_init: str, command: str, copies: int) -> str:
    if copies > 1:
        starts = 'podpool_task & podpool_pids="$podpool_pids $!"\n' * copies
        command = (
            f"podpool_task() (\n{command}\n)\npodpool_pids= podpool_code=0\n{starts}"
            'for pid in $podpool_pids; do wait "$pid" || podpool_code=$?; done\n'
            'exit "$podpool_code"'
        )
    return f"{worker_init}\n{command}" if worker_init else command


def size_exports(cores: int | None, memory_gb: float | None, limits: PodSize) -> str:
    """Without these, Parsl's worker pool measures the node, and not its pod."""
    lines = []
    if cores is not None:
        lines.append(f"export PARSL_CORES={max(1, int(cores))}")
    elif limits["cpu"]:
        lines.append(f'export PARSL_CORES="${{PARSL_CORES:-{max(1, math.floor(limits["cpu"]))}}}"')
    if memory_gb is not None:
        lines.append(f"export PARSL_MEMORY_GB={float(memory_gb)}")
    elif limits["memory"]:
        lines.append(f'export PARSL_MEMORY_GB="${{PARSL_MEMORY_GB:-{limits["memory"] / 2**30}}}"')
    return "".join(f"{line}\n" for line in lines)


def job_status(nodes: Sequence[Block]) -> JobStatus:
    """One status for the pods of one Parsl block. Losing one of them ends the block."""
    for node in nodes:
        if node["state"] in ("failed", "cancelled"):
            # Parsl gives up for good once all its blocks are FAILED, so a pod that was taken
            # away must not count as one.
            reason = node["reason"] or node["state"]
            at_fault = node["state"] == "failed" and node["code"] not in _TAKEN_AWAY
            state = JobState.FAILED if at_fault else JobState.CANCELLED
            return JobStatus(state, f"pod {node['pod']}: {reason}", node["exitCode"])
    states = {node["state"] for node in nodes}
    if states == {"succeeded"}:
        return JobStatus(JobState.COMPLETED, exit_code=0)
    # One of each kind: a pod that is merely starting must not hide another's full quota.
    reasons = {node["code"]: node["reason"] for node in nodes if node["state"] == "pending"}
    waiting = "; ".join(filter(None, reasons.values()))
    return JobStatus(JobState.RUNNING if "running" in states else JobState.PENDING, waiting or None)


@dataclass
class _Job:
    """One Parsl block: `nodes_per_block` of the daemon's blocks."""

    script: str
    nodes: list[str]
    status: JobStatus = field(default_factory=lambda: JobStatus(JobState.PENDING))
    # The last record of each node that the daemon has confirmed. Its own expire after an hour.
    records: dict[str, Block] = field(default_factory=dict)
    # Set once no node can have a pod.
    settled: bool = False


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
        if parameters and not profile:
            raise ConfigurationError("parameters: need a profile")
        self.profile = profile
        self.parameters = dict(parameters or {})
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
        self._keys: dict[str, str] = {}
        self._jobs: dict[object, _Job] = {}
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
            job = _Job(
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
                _note(job, str(error))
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
                for job in open_jobs:
                    _note(job, str(error))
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
                    _remove_pods(job, self._patient_client)
            except PodPoolError as error:
                logger.warning("Could not cancel blocks of pool %s: %s", self.pool, error)
            self._rest_if_idle()
            return [job is None or job.settled for job in jobs]

    def _use(self, pool: str) -> None:
        self.pool = pool
        self._exports: str | None = None
        # Parsl polls all its executors on one thread, and the next poll is the retry.
        self._client = Client(self._endpoint, pool, retry_for=0)
        # A cancel may be the last call of the run.
        self._patient_client = Client(self._endpoint, pool, retry_for=_CANCEL_PATIENCE_S)

    def _renew_lease(self) -> None:
        self._client.renew_lease(self._lease)

    def _rest_if_idle(self) -> None:
        """Parsl does not tell a provider that its run is over, and a user may have few pools."""
        if self._heartbeat and all(job.settled for job in self._jobs.values()):
            self._heartbeat.stop()
            self._heartbeat = None
            self._drop_pool()

    def _drop_pool(self) -> None:
        if self._own_pool and self.profile:
            self._own_pool.delete()
            self._own_pool = None
            self._use(fresh_name(self.profile))

    def _make_pool(self, profile: str, keys: dict[str, str]) -> None:
        if keys != self._keys:  # Other keys mean another run.
            self._drop_pool()
        if not self._own_pool:
            made = OwnPool(self._endpoint, self.pool)
            made.create(profile, self.parameters, keys)
            self._own_pool, self._keys = made, keys

    def _listed_blocks(self) -> dict[str, Block]:
        try:
            return {block["id"]: block for block in self._client.blocks()}
        except Refused as error:
            if self._own_pool and error.status == _NOT_FOUND:
                return {}  # It has expired, and its blocks with it.
            raise

    def _launch(self, job: _Job) -> None:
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
                    return _note(job, str(error))
                job.status = JobStatus(JobState.FAILED, str(error))
                return None

    def _refresh(self, jobs: list[_Job]) -> None:
        for job in jobs:
            if not job.status.terminal:
                self._launch(job)
        listed = self._listed_blocks() if jobs else {}
        for job in jobs:
            for node, last in job.records.items():
                job.records[node] = listed.get(node) or _forgotten(last)
            if not job.status.terminal and len(job.records) == len(job.nodes):
                job.status = job_status(list(job.records.values()))
            if job.status.terminal:
                _remove_pods(job, self._client)

    def _cancel_leftovers(self, owner: int) -> None:
        """Parsl does not scale in an executor that has failed, or one never cleaned up."""
        if os.getpid() == owner:
            self.cancel(list(self._jobs))
            with self._lock:
                self._drop_pool()


def _check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise ConfigurationError(f"{name}: must be a whole number, {least} or more, not {value!r}")


def _is_over(block: Block) -> bool:
    return block["state"] not in ("pending", "running")


def _forgotten(last: Block) -> Block:
    if _is_over(last):
        return last
    return {**last, "state": "failed", "code": "Vanished", "reason": "the pod vanished"}


def _note(job: _Job, trouble: str) -> None:
    if not job.status.terminal and job.status.message != trouble:
        logger.warning("Block %s stays %s: %s", job.nodes[0], job.status.status_name, trouble)
        job.status.message = trouble


def _remove_pods(job: _Job, client: Client) -> None:
    # A node with no record is cancelled too: its reply may have been lost.
    for node in job.nodes:
        if node in job.records and _is_over(job.records[node]):
            continue
        try:
            job.records[node] = client.cancel_block(node)
        except Refused as error:
            if error.status != _NOT_FOUND:
                raise
    job.settled = True
    job.script = ""
