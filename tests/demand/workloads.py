"""Seeded sessions of work. A session is cells with pauses between; a cell is stages in order."""

import math
import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    kind: str
    seconds: list[float]
    # Each task needs only the task of the same number in the step before, and not all of them.
    follows_one: bool = False
    # The client submits this many, and one more for each result. The scheduler sees no others.
    at_once: int | None = None


@dataclass(frozen=True)
class Session:
    cells: list[tuple[float, list[Step]]]  # Each after its pause.
    max_pods: int
    threads: int
    keeps_results: bool = False  # Until the last cell ends.


def between(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def step(rng, kind, tasks, mean_s, **options):
    spread = rng.uniform(0.02, 0.5)
    seconds = [mean_s * rng.lognormvariate(0, spread) for _ in range(max(1, round(tasks)))]
    return Step(kind, seconds, **options)


def few_long(rng, width, scale_s):
    return [(0, [step(rng, "fit", width * rng.uniform(0.4, 2), scale_s * between(rng, 1, 8))])]


def many_short(rng, width, scale_s):
    rounds = between(rng, 8, 40)
    return [(0, [step(rng, "scan", width * rounds, scale_s * between(rng, 1, 8) / rounds)])]


def straggler(rng, width, scale_s):
    scan = step(rng, "scan", width * between(rng, 3, 15), scale_s * between(rng, 0.05, 0.4))
    scan.seconds[rng.randrange(len(scan.seconds))] = scale_s * between(rng, 4, 10)
    return [(0, [scan])]


def notebook(rng, width, scale_s):
    pause_s, kinds = scale_s * between(rng, 0.2, 6), rng.choice([1, 2, 9])

    def cell(number):
        tasks, mean_s = width * between(rng, 1, 4), scale_s * between(rng, 0.2, 1)
        return [step(rng, f"cell-{number % kinds}", tasks, mean_s)]

    return [(n and pause_s * rng.uniform(0.7, 1.3), cell(n)) for n in range(rng.randint(3, 7))]


def stages(rng, width, scale_s):
    steps = []
    for number in range(rng.randint(2, 4)):
        tasks = round(width * between(rng, 1, 5))
        steps.append(step(rng, f"map-{number}", tasks, scale_s * between(rng, 0.1, 1)))
        steps.append(step(rng, "clean", tasks, scale_s * 0.05, follows_one=True))
        steps.append(step(rng, f"join-{number}", 1, scale_s * between(rng, 0.02, 3)))
    return [(0, steps)]


def iterations(rng, width, scale_s):
    tasks, mean_s = width * between(rng, 0.5, 3), scale_s * between(rng, 0.1, 1)
    gap_s = between(rng, 0.05, 2)
    return [(n and gap_s, [step(rng, "epoch", tasks, mean_s)]) for n in range(rng.randint(4, 10))]


def trivial(rng, width, scale_s):
    return [(0, [step(rng, "add", between(rng, 3, 300), 0.002)])]


def nested(rng, width, scale_s):
    """A task that waits for those that it submitted takes no thread meanwhile."""
    parents = step(rng, "plan", rng.choice([1, 1, 2, 4]), scale_s * between(rng, 0.02, 0.5))
    children = step(rng, "leaf", width * between(rng, 1.5, 6), scale_s * between(rng, 0.15, 1))
    return [(0, [parents]), (0, [children]), (0, [step(rng, "plan", 1, 0.05)])]


def one_at_a_time(rng, width, scale_s):
    at_once = rng.choice([1, math.ceil(width / 2), math.ceil(width)])
    tasks, mean_s = at_once * between(rng, 4, 12), scale_s * between(rng, 0.1, 0.6)
    return [(0, [step(rng, "try", tasks, mean_s, at_once=at_once)])]


def narrowing(rng, width, scale_s):
    """As one graph, or with each step awaited."""
    steps = [
        step(rng, f"wide-{n}", width * between(rng, 1, 3), scale_s * between(rng, 0.2, 1))
        if n % 2
        else step(rng, f"narrow-{n}", rng.choice([1, 2]), scale_s * between(rng, 0.1, 1.5))
        for n in range(rng.choice([0, 1]), rng.choice([4, 5, 6]))
    ]
    return [(0, steps)] if rng.random() < 0.5 else [(0.02, [each]) for each in steps]


def uneven(rng, width, scale_s):
    tasks, median_s = round(width * between(rng, 1.5, 8)), scale_s * between(rng, 0.05, 0.5)
    seconds = [median_s * min(rng.lognormvariate(0, 1.2), 15) for _ in range(tasks)]
    return [(0, [Step("solve", seconds)])]


def kept_data(rng, width, scale_s):
    parts = width * between(rng, 1, 3)

    def cell(kind):
        return [step(rng, kind, parts, scale_s * between(rng, 0.1, 0.6))]

    pauses_s = [scale_s * between(rng, 0.1, 1.5) for _ in range(rng.randint(2, 4))]
    return [(0, cell("load")), *((s, cell(f"use-{n % 2}")) for n, s in enumerate(pauses_s))]


SHAPES = [
    few_long,
    many_short,
    straggler,
    notebook,
    stages,
    iterations,
    trivial,
    nested,
    one_at_a_time,
    narrowing,
    uneven,
    kept_data,
]


def session(shape, seed, start_s):
    """Those who put up with slow starts have longer work, though not in proportion."""
    rng = random.Random(f"{shape.__name__}-{seed}")
    max_pods, threads = rng.choice([4, 6, 12, 30]), rng.choice([1, 1, 2, 4])
    width = max_pods * threads * rng.choice([1, 1, 0.4])
    return Session(shape(rng, width, 2.3 * start_s**0.6), max_pods, threads, shape is kept_data)
