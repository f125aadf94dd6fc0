"""What is done with the configured pools and the job of podpool.yaml."""

from contextlib import suppress

import podpool
from support.waiting import until


def leave_work(ns, daemon):
    for name in ("short", "custom"):
        pool = daemon.pool(name)
        pool.scale(3)
        workers = ns.run_pods(pool, 3)
        pool.scale_down(workers.pop(), target=3)
        pool.settle(2, pending=1)
    # Above its target, so that only the busy list keeps its workers.
    pool.scale(1, busy=workers, ttlSeconds=600)
    pool.settle(2)

    blocks = podpool.Client(daemon.url, "blocks")
    for id in ("failed", "running", "waiting"):
        blocks.submit_block(id, f"echo {id}")
    until(lambda: blocks.block("failed")["pod"] in ns.pods())
    ns.end_pod(blocks.block("failed")["pod"], 3)
    ns.run_pods(daemon.pool("blocks"), 1)
    until(lambda: blocks.block("failed")["pod"] not in ns.pods())


def converse(daemon, scratch):
    pool, blocks = podpool.Client(daemon.url, "short"), podpool.Client(daemon.url, "blocks")
    worker = pool.workers()[-1]
    pool.pools()
    pool.status()
    pool.scale(3, busy=[worker["name"], f"tcp://{worker['ip']}:4121"], ttl_seconds=300)
    pool.scale_up(50)
    pool.scale_down([worker["name"], "stranger"], target=2)
    pool.scale(0, busy=[], ttl_seconds=0)
    blocks.blocks()
    blocks.block("failed")
    blocks.submit_block("new", "true")
    blocks.cancel_block("waiting")
    pool.submit_job("plan", "key", items=1)
    pool.job("plan", "key")
    pool.jobs()
    pool.delete_job("plan", "key")
    for refused in (lambda: pool.scale(-1), lambda: blocks.scale(1), lambda: blocks.block("none")):
        with suppress(podpool.Refused):
            refused()
