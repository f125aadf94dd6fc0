"""When a cluster's own pool ends and is made again, with the real Dask and a real hub."""

import re
import signal
import time

import distributed
import pytest
from podpool import Refused
from support.dask_workers import Gate, names
from support.group import pool_names
from support.manual import assert_reads_like, example, fit
from support.waiting import throughout, until

pytestmark = pytest.mark.xdist_group("shared_hub")


def said(warnings, text):
    return [str(each.message) for each in warnings if re.search(text, str(each.message))]


def test_work_goes_on_when_the_hub_forgets_the_token_and_through_outages(ann, tmp_path):
    daemon = ann.serve(expireAfter="5s", idleTimeout="1h")
    cluster = ann.cluster()
    client = ann.client(cluster)
    task = client.submit(sum, [1, 2])
    until(lambda: cluster.scheduler.tasks)
    cluster.scale(0)  # Returns once the daemon has heard of the task.
    daemon.set_idle_timeout("3s")
    created = cluster.pool_status()["created"]

    ann.hub.forget("ann")
    daemon.stop()  # So that it remembers no token.
    throughout(6, lambda: task.status == "pending")
    daemon.start()
    assert daemon.get("/v1/pools", token=ann.token).status == 401
    ann.hub.process.send_signal(signal.SIGSTOP)
    try:
        # A task with no worker to run it is work too.
        throughout(6, lambda: not daemon.pool(cluster.pool).status()["deleting"])
        cluster.scale(1)
        assert task.result(90) == 3
    finally:
        ann.hub.process.send_signal(signal.SIGCONT)
    assert daemon.pool(cluster.pool).status()["created"] == created

    until(lambda: pool_names(daemon) == [])
    with pytest.raises(Refused, match="HTTP 401"):
        cluster.scale(1)
    assert cluster._place.endpoint.key not in daemon.log() + repr(cluster) + repr(
        cluster._place.endpoint
    )


def test_a_forgotten_cluster_ends_and_new_work_makes_it_again(ann, recwarn, tmp_path):
    daemon = ann.serve(idleTimeout="1h")
    cluster = ann.cluster(n_workers=1)
    client, pool = ann.client(cluster), daemon.pool(cluster.pool)
    held = client.submit(lambda: "kept")
    assert held.result(90) == "kept"
    until(lambda: pool.status()["idleSeconds"] >= 2)
    since = time.monotonic()
    client.submit(int).result()  # It is over between two reports.
    until(lambda: pool.status()["idleSeconds"] <= time.monotonic() - since)

    gate = Gate(tmp_path)
    long = gate.submit(client, "long", *names(cluster))
    until(lambda: long.key in cluster.scheduler.tasks)
    cluster.scale(1)  # Returns once the daemon has heard of the task.
    daemon.set_idle_timeout("2s")
    throughout(3, lambda: not pool.status()["deleting"])
    assert said(recwarn, "ended") == []

    gate.open()
    assert until(lambda: ann.end_reason(cluster.pool)) == "Idle"
    until(lambda: said(recwarn, "ended because it had no work .* persisted data are lost"))
    until(held.cancelled)
    until(lambda: "running=0, ended because" in repr(cluster))
    assert cluster.pool_status()["endReason"] == "Idle"
    cluster.adapt()
    throughout(1.5, lambda: pool_names(daemon) == [])

    # The cell is run again, so its task has the key of the one that was lost.
    assert client.submit(lambda: "again", key=held.key).result(90) == "again"
    [warning] = said(recwarn, "made again for new work; it had ended")
    sample = fit(example("dask.md", "text", "made again"), ("dask-3fa1c09b2e", cluster.pool))
    assert_reads_like(sample, f"UserWarning: {warning}")


def test_a_cell_that_is_run_twice_is_told_of_the_first_pool(ann):
    daemon = ann.serve(budget={"perUser": {"pools": 1}})
    first = ann.cluster()
    until(lambda: first.pool_status()["idleSeconds"])
    started = time.monotonic()
    with pytest.raises(Refused, match=rf"(?s){first.pool}.*idle.*podpool delete") as refusal:
        ann.cluster()
    assert refusal.value.status == 429
    assert time.monotonic() - started < 20, "it was asked again and again"

    assert daemon.cli("delete", first.pool).returncode == 0
    until(lambda: ann.end_reason(first.pool))
    second = ann.cluster()
    with pytest.raises(Refused, match=second.pool):
        first.scale(1)
    second.close()
    until(lambda: ann.end_reason(second.pool))
    with pytest.warns(UserWarning, match="made again .* it was deleted"):
        first.scale(1)
    assert daemon.pool(first.pool).status()["target"] == 1


def test_deleting_a_pool_cancels_its_work_and_is_not_undone(ann, recwarn):
    daemon = ann.serve()
    cluster = ann.cluster()
    task = ann.client(cluster).submit(int)
    until(lambda: cluster.scheduler.tasks)
    cluster.scale(0)  # Returns once the daemon has heard of the task.
    assert daemon.cli("delete", cluster.pool).returncode == 0
    until(task.cancelled)
    until(lambda: said(recwarn, "ended because it was deleted"))
    throughout(1.5, lambda: ann.end_reason(cluster.pool) == "Deleted")


@pytest.mark.parametrize("closer", ["idle-timeout", "another client"])
def test_a_pool_ends_with_its_scheduler(ann, closer):
    ann.serve()
    cluster = ann.cluster()
    if closer == "idle-timeout":
        cluster.scheduler.idle_timeout = 1  # Given sooner, it could run out during the start.
    else:
        address, security = cluster.scheduler_address, cluster.security
        distributed.Client(address, security=security, set_as_default=False).shutdown()
    assert until(lambda: ann.end_reason(cluster.pool)) == "SchedulerClosed"
    until(lambda: repr(cluster) == f"PodPoolCluster({cluster.name}, closed)")


def test_an_owner_who_is_taken_off_the_profile_can_still_close_the_cluster(ann):
    daemon = ann.serve()
    cluster = ann.cluster()
    ann.config["profiles"]["dask"]["users"] = ["bob"]
    assert daemon.reload(ann.config)
    assert daemon.get(f"/v1/pools/{cluster.pool}", token=cluster._place.endpoint.key).status == 403
    cluster.close()
    assert until(lambda: ann.end_reason(cluster.pool)) == "SchedulerClosed"
