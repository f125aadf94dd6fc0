"""Configurations whose pools host a Dask scheduler."""

WORKER_ARGS = ["dask", "worker", "$(PODPOOL_SCHEDULER)", "--name=$(POD_NAME)", "--nthreads=1"]
WORKER_ARGS += ["--host=[$(POD_IP)]", "--no-nanny", "--no-dashboard"]


def hosted_pool(worker=None, scheduler=None, **settings):
    worker = {"args": WORKER_ARGS, "gracePeriod": "3s"} | (worker or {})
    return {
        "max": 3,
        "scheduler": {"kind": "dask"} | (scheduler or {}),
        "worker": worker,
    } | settings


def end_of(daemon, pool, token=None):
    """Why it has ended, once it is gone."""
    reply = daemon.get(f"/v1/pools/{pool}", token=token, headers={"Podpool-Passive": "true"})
    return reply.status == 404 and reply.json["ended"]
