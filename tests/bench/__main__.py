"""Runs one benchmark on the test cluster. `./dev bench` calls it."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from . import (
    footprint,
    gateway,
    group,
    hosted,
    many_pools,
    neighbour,
    peers,
    polling,
    queues,
    spare,
    speed,
)
from .rig import Rig

BENCHMARKS = {
    "burst": speed.burst,
    "latency": speed.latency,
    "fairness": speed.fairness,
    "http": speed.http,
    "dask": peers.dask,
    "run": peers.run,
    "large": footprint.large,
    "pools": many_pools.pools,
    "group": group.group,
    "group-full": partial(group.group, full=True),
    "hosted": hosted.first_result,
    "hosted-pools": hosted.many,
    "gateway": gateway.gateway,
    "spare": spare.spare,
    "queues": queues.queues,
    "polling": polling.polling,
    "neighbour": neighbour.neighbour,
    "turnover": group.turnover,
    "bodies": many_pools.bodies,
    "model": footprint.model,
    "churn": footprint.churn,
}

if sys.argv[1] not in BENCHMARKS:
    sys.exit(f"there is no benchmark '{sys.argv[1]}'; there are {', '.join(BENCHMARKS)}")
with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
    BENCHMARKS[sys.argv[1]](rig)
