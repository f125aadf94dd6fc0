"""A Parsl block as the daemon's blocks: what its pods run, and what their states add up to."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from parsl.jobs.states import JobState, JobStatus

from .client import Client
from .errors import Refused
from .shapes import Block, PodSize

# Below Parsl's own logger, so that the lines land in parsl.log.
logger = logging.getLogger("parsl.providers.podpool")

_NOT_FOUND = 404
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
class Job:
    """One Parsl block: `nodes_per_block` of the daemon's blocks."""

    script: str
    nodes: list[str]
    status: JobStatus = field(default_factory=lambda: JobStatus(JobState.PENDING))
    # The last record of each node that the daemon has confirmed. Its own expire after an hour.
    records: dict[str, Block] = field(default_factory=dict)
    # Set once no node can have a pod.
    settled: bool = False


def _is_over(block: Block) -> bool:
    return block["state"] not in ("pending", "running")


def forgotten(last: Block) -> Block:
    if _is_over(last):
        return last
    return {**last, "state": "failed", "code": "Vanished", "reason": "the pod vanished"}


def note(job: Job, trouble: str) -> None:
    if not job.status.terminal and job.status.message != trouble:
        logger.warning("Block %s stays %s: %s", job.nodes[0], job.status.status_name, trouble)
        job.status.message = trouble


def remove_pods(job: Job, client: Client) -> None:
    # A node with no record is cancelled too: its reply may have been lost.
    for node in job.nodes:
        if node in job.records and _is_over(job.records[node]):
            continue
        try:
            job.records[node] = client.cancel_block(node)
        except Refused as error:
            if error.status != _NOT_FOUND and not error.ended:
                raise
    job.settled = True
    job.script = ""
