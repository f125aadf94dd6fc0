"""What the plugin does on a Dask that has changed a part which is not public."""

import distributed.scheduler
import distributed.stealing
import pytest
from distributed import Scheduler
from podpool.dask.scheduler.hold import Hold
from podpool.dask.scheduler.internals import changed_parts
from podpool.errors import Unavailable
from support.waiting import until


def test_this_dask_has_every_part_and_each_sort_of_change_is_seen(lab, monkeypatch):
    lab.serve()
    with lab.cluster() as cluster:
        scheduler = cluster.scheduler
    assert changed_parts(scheduler) == []

    async def now_async(workers):
        pass

    scheduler.handlers |= {"ncores_running": now_async, "heartbeat_worker": lambda renamed: None}
    del scheduler.handlers["scatter"], scheduler.worker_plugins
    monkeypatch.delattr(distributed.scheduler.TaskPrefix, "state_counts")
    monkeypatch.delattr(distributed.stealing.WorkStealing, "balance")
    assert changed_parts(scheduler) == [
        "the handler heartbeat_worker",
        "the handler ncores_running",
        "the handler scatter",
        "Scheduler.worker_plugins",
        "TaskPrefix.state_counts",
        "stealing.balance",
    ]


def test_the_pool_then_follows_dasks_target_and_loses_no_result(lab, monkeypatch):
    start = Scheduler.__init__

    def start_without_a_handler(self, **options):
        start(self, **options)
        del self.handlers["ncores_running"]

    monkeypatch.setattr(Scheduler, "__init__", start_without_a_handler)
    pool = lab.serve(max=2)
    cluster = lab.cluster()
    with pytest.warns(UserWarning, match="has changed the handler ncores_running") as warnings:
        client = lab.client(cluster)
        until(lambda: any("Dask's own target" in str(each.message) for each in warnings))
    cluster.scale(2)
    client.wait_for_workers(2, 90)
    held = client.scatter([1, 2, 3, 4])
    retire, outages = Hold.retire, [Unavailable("away")]

    async def retire_after_an_outage(*arguments):
        if outages:
            raise outages.pop()
        return await retire(*arguments)

    monkeypatch.setattr(Hold, "retire", retire_after_an_outage)
    cluster.adapt(wait_count=1, interval="300ms")
    pool.settle(1)
    assert client.gather(held) == [1, 2, 3, 4]
    del held
    pool.settle(0)
    assert client.submit(abs, -1).result(90) == 1
    assert pool.status()["failures"] == []
