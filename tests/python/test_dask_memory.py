"""What one cluster leaves with the daemon for the next."""

import hashlib
import time

from podpool import Client
from support.waiting import until


def test_a_hosted_scheduler_asks_for_all_pods_at_once_for_what_was_slow_before(site):
    def fit(number):
        time.sleep(0.3)

    daemon = site.serve(max=3)
    with site.cluster() as first, site.client(first) as client:
        first.adapt()
        client.submit(fit, 0).result(90)
        pool = Client(daemon.url, first.pool, token="ann")
        kind = hashlib.sha256(b"fit").hexdigest()[:12]
        assert until(lambda: pool.timings()["tasks"].get(kind)) >= 0.3
        assert pool.timings()["startSeconds"] > 0
        pool.note_timings([1, 1, 1], {kind: 600})

    second = site.cluster()
    second.adapt()
    futures = site.client(second).map(fit, range(3))
    until(lambda: f"pool={second.pool} from=0 to=3" in daemon.log())
    del futures

    theirs = Client(daemon.url, site.cluster(token="bob").pool, token="bob").timings()
    assert theirs["startSeconds"] and theirs["tasks"] == {}


def test_a_new_cluster_knows_from_its_first_task_that_starts_are_slow(lab):
    pool = lab.serve(command=["sleep", "600"], max=9)
    Client(lab.daemon.url, "dask").note_timings([120])
    cluster = lab.cluster()
    cluster.adapt()
    futures = lab.client(cluster).map(abs, range(6))
    pool.settle(6)
    until(lambda: "from=0 to=6" in lab.daemon.log())
    del futures


def test_work_goes_on_if_timings_can_be_neither_read_nor_written(lab, proxy_for):
    lab.serve()
    proxy = proxy_for(lab.daemon)
    proxy.fault = lambda _, path: 500 if path.endswith("/timings") else None
    cluster = lab.cluster(proxy.url)
    cluster.adapt()
    assert lab.client(cluster).submit(abs, -1).result(90) == 1
    until(lambda: any(proxy.bodies("/timings")))
