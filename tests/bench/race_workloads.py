"""Work for the races. Tasks sleep, and note in `log` that they ran."""

import random
import time

import dask
from distributed import as_completed, wait, worker_client


def noting_runs(log):
    def nap(label, seconds):
        with open(log, "a") as runs:
            runs.write(f"{label}\n")
        time.sleep(seconds)
        return label

    return nap


def naps(client, log, seconds, cell=0):
    labels = [f"{cell}-{number}" for number in range(len(seconds))]
    assert client.gather(client.map(noting_runs(log), labels, seconds)) == labels


def few_long(client, log):
    naps(client, log, [18] * 6)


def many_short(client, log):
    naps(client, log, [0.2] * 420)


def straggler(client, log):
    naps(client, log, [27] + [0.4] * 100)


def notebook(client, log):
    for cell in range(4):
        time.sleep(6 if cell else 0)
        naps(client, log, [2.5] * 12, cell)


def shuffle(client, log):
    import dask.dataframe as dd
    import pandas as pd

    nap = noting_runs(log)

    def read(number):
        nap(f"read-{number}", 2)
        return pd.DataFrame({"key": range(1000), "value": number})

    def fit(part, partition_info=None):
        nap(f"fit-{partition_info['number']}", 2)
        return part

    meta = {"key": int, "value": int}
    frame = dd.from_map(read, range(18), meta=meta).shuffle("key", shuffle_method="p2p")
    totals = frame.map_partitions(fit, meta=meta).groupby("key").value.sum()
    assert client.compute(totals).result().tolist() == [sum(range(18))] * 1000


def trivial(client, log):
    naps(client, log, [0] * 20)


def nested(client, log):
    def plan():
        time.sleep(2)
        with worker_client() as inner:
            naps(inner, log, [3] * 32)

    client.submit(plan).result()


def sliding_window(client, log):
    nap, numbers = noting_runs(log), iter(range(8, 64))
    running = as_completed(client.map(nap, range(8), seconds=2.5))
    for _ in running:
        if (number := next(numbers, None)) is not None:
            running.add(client.submit(nap, number, 2.5))


def step(log, name):
    """A function with a name of its own, which ignores its further arguments."""
    nap = noting_runs(log)

    def run(label, seconds, *_):
        return nap(f"{name}-{label}", seconds)

    run.__name__ = name
    return run


def narrow_graph(client, log):
    read, merge, score = (dask.delayed(step(log, name)) for name in ("read", "merge", "score"))
    model = merge(0, 6, [read(number, 4) for number in range(16)])
    client.gather(client.compute([score(number, 4, model) for number in range(16)]))


def uneven(client, log):
    rng = random.Random(1)
    naps(client, log, [min(2 * rng.lognormvariate(0, 1), 20) for _ in range(40)])


def kept_data(client, log):
    parts = client.map(step(log, "load"), range(16), [3] * 16)
    wait(parts)
    for name in ("describe", "clean", "plot"):
        time.sleep(5)
        client.gather(client.map(step(log, name), range(16), [1.5] * 16, parts))


def one_by_one(client, log):
    for number in range(8):
        client.submit(noting_runs(log), number, 2).result()


def tree(client, log):
    def branch(path):
        step(log, "branch")(path, 0.5)
        with worker_client() as inner:
            if len(path) < 2:
                return inner.gather(inner.map(branch, [path + digit for digit in "012"]))
            return inner.gather(inner.map(step(log, "leaf"), [path + d for d in "0123"], [5] * 4))

    client.gather(client.map(branch, "ab"))


def in_order(client, log):
    for number, part in enumerate(client.map(step(log, "render"), range(30), [4] * 30)):
        client.submit(step(log, "store"), number, 0.3, part.result()).result()


def search(client, log):
    best = client.submit(step(log, "baseline"), 0, 3).result()
    for turn in range(3):
        labels = [f"{turn}-{number}" for number in range(14)]
        tried = client.gather(client.map(step(log, "trial"), labels, [3.5] * 14, [best] * 14))
        best = client.submit(step(log, "choose"), turn, 4, tried).result()


def heavy_tail(client, log):
    rng = random.Random(2)
    seconds = [min(1.2 * rng.paretovariate(1.3), 25) for _ in range(50)]
    client.gather(client.map(step(log, "simulate"), range(50), seconds))


def iterations(client, log):
    parts = client.map(step(log, "load"), range(24), [2] * 24)
    for turn in range(6):
        labels = [f"{turn}-{number}" for number in range(24)]
        sums = client.map(step(log, "assign"), labels, [0.8] * 24, parts)
        client.submit(step(log, "update"), turn, 1, sums).result()
        time.sleep(2)


def pipeline(client, log):
    names = "index", "fetch", "parse", "join", "export"
    index, fetch, parse, join, export = (dask.delayed(step(log, name)) for name in names)
    listing = index(0, 2)
    parsed = [parse(n, 1 + n % 4, fetch(n, 2, listing)) for n in range(20)]
    halves = [join(n, 5, parsed[n::2]) for n in range(2)]
    client.gather(client.compute([export(n, 3, halves) for n in range(10)]))


QUICK_START = [few_long, many_short, straggler, notebook, shuffle, trivial]
TUNED_ON = [nested, sliding_window, narrow_graph, uneven, kept_data, one_by_one]
# Nothing in the model was chosen with these in view. Keep it so.
UNSEEN = [tree, in_order, search, heavy_tail, iterations, pipeline]
