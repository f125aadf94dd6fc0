"""Shuts the node down, so test_node_shutdown.py runs it on a cluster of its own."""

import subprocess
from pathlib import Path

from support.stopping import got_sigterm, reasons, tidy_spec, touch
from support.waiting import throughout, until

# Far less than the node's notice of 60 s, at whose end the kubelet gives up on the hook.
PROMPTLY = 20


def test_workers_leave_as_evicted_and_only_the_busy_one_is_held(ns, serve):
    daemon = serve(tidy_spec(), max=2, drainTimeout="10m", settings={"leaderElection": False})
    pool = daemon.pool()
    pool.scale(2)
    idle, busy = pool.settle(2)
    pool.scale(busy=[busy])

    subprocess.run([Path(__file__).with_name("lab"), "shut-down"], check=True)
    until(lambda: reasons(pool) == {idle: "Evicted", busy: "Evicted"}, PROMPTLY, "the evictions")
    until(lambda: got_sigterm(ns, idle), PROMPTLY, "the idle worker's SIGTERM")
    touch(ns, idle, "/tmp/exit")
    # The replacements have no node to go to.
    until(lambda: len(pool.workers("pending")) == 2)

    daemon.kill()
    daemon.start()
    until(lambda: reasons(pool) == {busy: "Evicted"}, PROMPTLY, "the eviction after a restart")
    throughout(1, lambda: not got_sigterm(ns, busy))
    pool.scale(busy=[])
    until(lambda: got_sigterm(ns, busy), PROMPTLY, "the freed worker's SIGTERM")
    touch(ns, busy, "/tmp/exit")
    pool.settle(pending=2)
    assert (pool.status()["target"], pool.status()["problem"], reasons(pool)) == (2, None, {})
