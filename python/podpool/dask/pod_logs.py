"""The output of a pool's pods, which holds what a worker that never connected had to say."""

from ..client import Client
from ..endpoint import Endpoint
from ..errors import PodPoolError

_MOST_PODS = 100
_TAIL_LINES = 1000
_NO_USE_ASKING_MORE = (None, 401, 403)


def pod_logs(endpoint: Endpoint, pool: str) -> dict[str, str]:
    """By pod, those that failed or wait first. In place of a log that cannot be read, why."""
    logs: dict[str, str] = {}
    with Client(endpoint, pool, retry_for=0) as client:
        try:
            status = client.status()
            logs = {each["name"]: each["message"] for each in status["failures"]}
            pods = [worker["name"] for worker in client.workers()[:_MOST_PODS]]
            if (scheduler := status.get("scheduler")) and scheduler["pod"]:
                pods.insert(0, scheduler["pod"])
        except PodPoolError as error:
            return logs | {f"Pool {pool}": f"podpool: {error}"}
        for pod in pods:
            try:
                logs[pod] = client.logs(pod, tail=_TAIL_LINES)
            except PodPoolError as error:
                logs.setdefault(pod, f"podpool: {error}")
                if error.status in _NO_USE_ASKING_MORE:
                    break
    return logs
