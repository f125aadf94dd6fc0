"""The demand model beside Adaptive's rule and a clairvoyant bound, over seeded sessions."""

from statistics import geometric_mean

from .rules import DaskAdaptive, PodPool
from .workloads import SHAPES, session
from .world import World, clairvoyant_bound

STARTS_S = (3, 30, 180)


def ratios(shape, seed, start_s):
    """Time and pod-seconds as parts of Adaptive's: of a first run, a second, and the bound."""
    work, interval_s = session(shape, seed, start_s), max(0.25, start_s / 60)

    def play(rule):
        return World(work, start_s, seed).run(rule)

    first = PodPool(interval_s, start_s)
    figures = (
        *play(first),
        *play(PodPool(interval_s, start_s, first.remembered())),
        *clairvoyant_bound(work, start_s, seed),
    )
    return [value / base for value, base in zip(figures, play(DaskAdaptive()) * 3, strict=True)]


def means(rows):
    return [geometric_mean(column) for column in zip(*rows, strict=True)]


def report(seeds):
    for start_s in STARTS_S:
        print(f"\nStarts of {start_s} s, {len(seeds)} seeds: time and pod-seconds, of Adaptive's")
        print(f"{'first run':>30}{'second run':>14}{'bound':>14}{'first is over 5% slower':>28}")
        results = {s.__name__: [ratios(s, seed, start_s) for seed in seeds] for s in SHAPES}
        results["all"] = [row for rows in results.values() for row in rows]
        for name, rows in results.items():
            slower = sum(row[0] > 1.05 for row in rows) / len(rows)
            figures = "".join(f"{value:7.2f}" for value in means(rows))
            print(f"  {name:14}{figures}{slower:28.0%}", flush=True)
