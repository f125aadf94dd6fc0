"""A kubelet runs the drain hook whenever it stops a worker, and only an Event tells of it."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support.kube import unscheduled_spec
from support.stopping import got_sigterm, tidy_spec, touch
from support.waiting import throughout, until


def test_a_graceful_node_shutdown_is_an_eviction():
    """On a cluster of its own, because it ends every pod of the node."""
    here = Path(__file__).parent
    pytest_command = [sys.executable, "-m", "pytest", here / "node_shutdown_scenario.py"]
    result = subprocess.run(
        [here / "lab", "with", *pytest_command],
        env=os.environ | {"LAB_MODE": "shutdown"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_worker_that_fails_its_liveness_probe_does_not_wait_out_the_hook(ns, serve):
    spec = tidy_spec()
    # A probe that times out on a loaded machine would fail too.
    probe = {"exec": {"command": ["test", "!", "-e", "/tmp/hung"]}, "timeoutSeconds": 30}
    spec["containers"][0]["livenessProbe"] = probe | {"periodSeconds": 1, "failureThreshold": 1}
    pool = serve(spec, drainTimeout="10m").pool()
    pool.scale(1)
    (pod,) = pool.settle(1)
    touch(ns, pod, "/tmp/hung")
    until(lambda: got_sigterm(ns, pod), what="its SIGTERM")
    until(lambda: set(pool.workers("running")) - {pod}, what="its replacement")
    touch(ns, pod, "/tmp/exit")
    (failure,) = until(lambda: pool.status()["failures"])
    assert (failure["name"], failure["reason"]) == (pod, "Stopped")


def stamp(minutes_ago):
    return (datetime.now(UTC) - timedelta(minutes=minutes_ago)).strftime("%FT%TZ")


def report_killing(ns, pod, container="worker", minutes_ago=0, uid=None):
    """Writes the Event as the kubelet does."""
    subject = {"apiVersion": "v1", "kind": "Pod", "namespace": ns.name, "name": pod}
    subject["uid"] = uid or ns.get("pods", pod)["metadata"]["uid"]
    subject["fieldPath"] = f"spec.containers{{{container}}}"
    event = {
        "metadata": {"generateName": f"{pod}."},
        "involvedObject": subject,
        "type": "Normal",
        "reason": "Killing",
        "message": f"Stopping container {container}",
        "source": {"component": "kubelet", "host": "lab"},
        "firstTimestamp": stamp(minutes_ago),
        "lastTimestamp": stamp(minutes_ago),
        "count": 1,
    }
    ns.create("events", event)


def serve_with_right(ns, serve, tmp_path, reading):
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch", "create", "delete"]},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch", *reading]},
        {"apiGroups": [""], "resources": ["pods/exec", "configmaps"], "verbs": ["*"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["*"]},
    ]
    user = {"token": ns.account_token("podpool", rules)}
    args = ["--kubeconfig", ns.kubeconfig(tmp_path / "kubeconfig", user)]
    return serve(unscheduled_spec(), drainTimeout="10m", args=args)


def test_with_the_role_of_an_earlier_release_the_log_says_what_is_off(ns, serve, tmp_path):
    daemon = serve_with_right(ns, serve, tmp_path, ["list"])
    daemon.pool().scale(1)
    daemon.pool().settle(pending=1)
    until(lambda: "a node's shutdown is not noticed" in daemon.log())


def test_only_the_stopping_of_the_running_worker_counts(ns, serve, tmp_path):
    pool = serve_with_right(ns, serve, tmp_path, ["list", "watch"]).pool()
    pool.scale(5)
    *kept, stopped = pods = pool.settle(pending=5)
    restarted, with_sidecar, namesake, unready = kept
    running = {"name": "worker", "state": {"running": {"startedAt": stamp(1)}}}
    for pod in pods:
        ns.set_status(pod, ready=pod != unready, containerStatuses=[running])
    pool.settle(5)

    report_killing(ns, restarted, minutes_ago=2)
    report_killing(ns, with_sidecar, container="sidecar")
    report_killing(ns, namesake, uid="of-an-earlier-pod")
    report_killing(ns, stopped)
    until(lambda: pool.workers("pending"), what="the replacement")
    throughout(1, lambda: sorted(pool.workers("running")) == kept)
    assert pool.created() == 6
