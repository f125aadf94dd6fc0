"""Kills the API server, so test_restart_and_failover.py runs it on a cluster of its own."""

import subprocess
from pathlib import Path

from support.kube import unscheduled_spec
from support.waiting import until


def test_a_growing_pool_converges_after_the_api_server_is_killed(ns, serve):
    daemon = serve(unscheduled_spec())
    pool = daemon.pool()
    target = 0

    def grow_until_a_call_fails():
        nonlocal target
        target = min(target + 10, 300)
        daemon.request("POST", pool.path + "/scale_up", {"n": target})
        return daemon.metric("podpool_kube_requests_total", code=0)

    pool.scale(50)
    with subprocess.Popen([Path(__file__).with_name("lab"), "restart-api"]) as restart:
        until(grow_until_a_call_fails)
        until(lambda: daemon.get("/healthz").status != 200 or restart.poll() is not None, 180)
        assert daemon.get("/healthz").status == 200
    assert restart.returncode == 0

    # More than one page, so that the restarted daemon below needs several.
    until(lambda: pool.scale_up(300))
    workers = pool.settle(pending=300, timeout=180)
    assert (sorted(ns.pods()), pool.deleted()) == (workers, 0)
    assert daemon.stop() == 0
    daemon.start()
    assert pool.settle(pending=300) == workers
