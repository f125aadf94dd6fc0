"""Real work on real Dask workers, under podpool and under Dask's own Adaptive.

PODPOOL_BENCH_ONLY names the workloads or contenders to run, and PODPOOL_BENCH_TRACE=1 prints each
pod's life.
"""

import logging
import multiprocessing
import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean, mean
from typing import NamedTuple

import dask

from .race_contenders import Course, adaptive, eager_adaptive, fixed_pool, new_daemon, two_runs
from .race_workloads import QUICK_START, TUNED_ON, UNSEEN, shuffle
from .rig import rounds, shuffled


class Race(NamedTuple):
    workloads: list
    contenders: list
    pods: int
    start_s: float
    at_once: int  # Workers that wait out a slow start leave the cores to other runs.


ALL = [two_runs, new_daemon, eager_adaptive, fixed_pool]
RACES = {
    "race": Race(QUICK_START, [new_daemon], pods=6, start_s=4, at_once=1),
    "race-tuned": Race(TUNED_ON, ALL, pods=8, start_s=20, at_once=4),
    "race-unseen": Race(UNSEEN, ALL, pods=8, start_s=20, at_once=4),
}


def run(race, workload, contender, phase):
    logging.disable(logging.WARNING)
    if workload is shuffle:
        dask.config.set({"dataframe.convert-string": False})
        __import__("dask.dataframe")  # So that the run does not pay for it.
    with tempfile.TemporaryDirectory() as folder:
        return contender(Course(Path(folder), race.pods, race.start_s, workload, phase))


def chosen(functions):
    only = os.environ.get("PODPOOL_BENCH_ONLY", "").split()
    return [each for each in functions if each.__name__ in only] or functions


def measure(race):
    """By contender and workload: the result of each round."""
    results = defaultdict(lambda: defaultdict(list))
    with ProcessPoolExecutor(race.at_once, multiprocessing.get_context("spawn")) as runner:
        runs = [
            (workload, runner.submit(run, race, workload, each, (number + 0.5) / len(rounds(3))))
            for workload in chosen(race.workloads)
            for number in rounds(3)
            for each in shuffled([adaptive, *chosen(race.contenders)], number)
        ]
        for workload, future in runs:
            for name, result in future.result().items():
                results[name][workload.__name__].append(result)
    return results


def report(results):
    def means(name, workload):
        return [mean(column) for column in zip(*results[name][workload], strict=True)]

    for name, by_workload in sorted(results.items()):
        print(f"{name:24}{'s':>6}{'pod-s':>8}{'ran again':>11}   as parts of Adaptive's")
        ratios = []
        for workload in by_workload:
            ours, theirs = means(name, workload), means("Adaptive", workload)
            ratios.append([ours[0] / theirs[0], ours[1] / theirs[1]])
            line = "  {:20}{:8.1f}{:8.0f}{:11.1f}{:8.2f}{:8.2f}"
            print(line.format(workload, *ours, *ratios[-1]))
        overall = map(geometric_mean, zip(*ratios, strict=True))
        print("  {:47}{:8.2f}{:8.2f}".format("geometric mean", *overall), flush=True)


if __name__ == "__main__":
    report(measure(RACES[sys.argv[1]]))
