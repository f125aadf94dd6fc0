"""What is done with group.yaml: users' pools, a full budget, leavers, variants and leases."""

import asyncio
from contextlib import suppress
from functools import partial

import distributed
import podpool
from podpool.dask import PodPoolCluster
from podpool.parsl import PodPoolProvider
from support.waiting import until

DASK_FILES = {"dask-ca.pem": "authority", "dask-worker.pem": "worker"}
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
SCHEDULER = {"host": "127.0.0.1", "port": 0, "scheduler_options": NO_DASHBOARD}


def client_of(daemon, pool, user="admin", **options):
    return podpool.Client(daemon.url, pool, token=user, **options)


def leave_work(ns, daemon):
    leave_leavers(ns, daemon)
    daemon.pool("tiered").scale(2)
    ns.run_pods(daemon.pool("tiered"), 2)
    leave_a_full_budget(ns, daemon)
    leave_leased_blocks(ns, daemon)


def leave_leavers(ns, daemon):
    """One is due but busy, one awaits its replacement, and one its turn. A scheduler holds them."""
    pool = daemon.pool("rolling")
    pool.scale(4, caller="earlier", sequence=7, release=True)
    workers = ns.run_pods(pool, 4)
    pool.scale(busy=workers)
    drain = client_of(daemon, "rolling").drain
    drain(workers[:1])
    [replacement] = set(pool.settle(3, pending=1)) - set(workers)
    ns.set_status(replacement, ip="10.9.0.5")
    until(lambda: pool.status()["leaving"][0]["due"])
    drain(workers[1:2])
    pool.settle(3, pending=1)
    drain(workers[2:3])
    assert pool.status()["queuedToLeave"] == 1


def leave_a_full_budget(ns, daemon):
    """Ann has it all, and a busy worker of hers is giving way to Bob."""
    ann, bob = client_of(daemon, "alps", "ann"), client_of(daemon, "fjords", "bob")
    ann.create_pool("render", {"scene": "alps", "memory": "2Gi"}, secrets=DASK_FILES)
    ann.scale(4)
    ann.scale(busy=ns.run_pods(daemon.pool("alps"), 4))
    bob.create_pool("render", {"scene": "fjords"}, secrets={"licence": "bob's"})
    bob.scale(1)
    until(lambda: ann.status()["leaving"])


def leave_leased_blocks(ns, daemon):
    bob = client_of(daemon, "sweep", "bob")
    bob.create_pool("parsl", secrets={"client.key_secret": "key"})
    for id in ("failed", "cancelled", "running", "starting", "waiting"):
        bob.submit_block(id, f"echo {id}", lease="driver", lease_seconds=600)
    daemon.pool("sweep").settle(pending=2)
    ns.end_pod(bob.block("failed")["pod"], 3)
    bob.cancel_block("cancelled")
    pods = [bob.block(id)["pod"] for id in ("running", "starting")]
    until(lambda: set(ns.pods("podpool/pool=sweep")) == set(pods))
    ns.set_status(pods[0], ip="10.9.0.1")
    daemon.pool("sweep").settle(1, pending=1)
    # Last, since a hold soon lapses.
    daemon.pool("rolling").scale(caller="etl", sequence=9)


def converse(daemon, scratch):
    hold_and_drain(daemon)
    look_around(daemon)
    use_own_pools(daemon)
    asyncio.run(use_the_dask_plugin(daemon))
    use_a_private_dask_cluster(daemon)
    use_parsl(daemon, scratch)


def refused(*calls):
    for call in calls:
        with suppress(podpool.Refused):
            raise AssertionError(f"not refused: {call()}")


def hold_and_drain(daemon):
    holder = client_of(daemon, "rolling", caller="etl")
    holder.status()
    refused(partial(client_of(daemon, "rolling", caller="rival").scale, 0))
    holder.renew()
    holder.scale(release=True)
    holder.drain(["stranger"], node="nowhere")


def look_around(daemon):
    for pool in client_of(daemon, None).pools():
        client_of(daemon, pool["name"]).workers()
    ann = client_of(daemon, "alps", "ann")
    ann.pools()
    ann.profiles()
    ann.offer()
    ann.logs(ann.workers()[0]["name"], tail=1000)
    ann.ready()
    ann.metrics()
    refused(client_of(daemon, "alps", "bob").status, client_of(daemon, "alps", "nobody").status)


def use_own_pools(daemon):
    ann, bob = client_of(daemon, "alps", "ann"), client_of(daemon, "sweep", "bob")
    again = partial(ann.create_pool, "render", {"scene": "alps", "memory": "2Gi"})
    again(secrets=DASK_FILES)
    refused(
        partial(again, secrets=DASK_FILES | {"dask-ca.pem": "another"}),
        partial(client_of(daemon, "new", "ann").create_pool, "render", {"scene": "1"}),
        client_of(daemon, "rolling").delete_pool,
    )
    bob.blocks()
    bob.renew_lease("driver")
    bob.submit_block("waiting", "echo waiting", lease="driver", lease_seconds=600)
    refused(partial(bob.submit_block, "running", "echo otherwise"))
    bob.cancel_block("running")
    bob.blocks()


async def use_the_dask_plugin(daemon):
    """With workers in this process that bear the names of the pool's pods."""
    pool = daemon.pool("tiered")
    first, second = pool.workers()
    options = {"token": "admin", "n_workers": 2, "asynchronous": True} | SCHEDULER
    async with (
        PodPoolCluster(daemon.url, "tiered", **options) as cluster,
        distributed.Worker(cluster.scheduler_address, name=first, dashboard_address=None),
        distributed.Worker(cluster.scheduler_address, name=second, dashboard_address=None),
        distributed.Client(cluster, asynchronous=True) as client,
    ):
        result = client.submit(abs, -1, workers=[first])
        await result
        await asyncio.to_thread(until, lambda: pool.status()["busy"])
        await cluster.scale(1)
        await asyncio.to_thread(pool.settle, 1)


def use_a_private_dask_cluster(daemon):
    with PodPoolCluster(daemon.url, "notebook", token="ann", profile="dask", **SCHEDULER) as dask:
        dask.scale(1)
        until(lambda: dask.pool_status()["workers"]["pending"])
    refused(client_of(daemon, "notebook", "ann").status)


def use_parsl(daemon, scratch):
    (scratch / "client.key_secret").write_text("client")
    (scratch / "server.key").write_text('public-key = "server"')
    options = {"profile": "parsl", "parameters": {"memory": "1Gi"}}
    provider = PodPoolProvider(daemon.url, "driver", "bob", **options)
    block = provider.submit(f"process_worker_pool.py --cert_dir {scratch} --poll 10", 2)
    provider.status([block])
    provider.cancel([block])
