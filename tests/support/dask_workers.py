"""For tests that watch what becomes of Dask workers, their tasks and their data."""

import time

from distributed.core import Status


class Gate:
    """Tasks that note each start, and run until the gate opens."""

    def __init__(self, folder):
        self.log, self.opened = folder / "starts", folder / "opened"
        self.log.touch()

    def submit(self, client, label, worker):
        log, opened = self.log, self.opened

        def task():
            with log.open("a") as starts:
                starts.write(f"{label}\n")
            while not opened.exists():
                time.sleep(0.05)
            return label

        return client.submit(task, key=label, workers=[worker], allow_other_workers=True)

    def starts(self):
        return sorted(self.log.read_text().split())

    def open(self):
        self.opened.touch()


def connect(lab, pods, processes=1, **options):
    cluster = lab.cluster(n_workers=pods, **options)
    client = lab.client(cluster)
    client.wait_for_workers(pods * processes, 120)
    return cluster, client


def names(cluster, status=Status.running):
    workers = list(cluster.scheduler.workers.values())
    return sorted(worker.name for worker in workers if worker.status == status)


def cordoned(cluster):
    return names(cluster, Status.closing_gracefully)


def scatter_everywhere(cluster, client):
    """Scattered data cannot be computed again, so a loss shows."""
    return {name: client.scatter(f"on {name}", workers=[name]) for name in names(cluster)}


def assert_intact(client, data):
    assert client.gather(data) == {name: f"on {name}" for name in data}
