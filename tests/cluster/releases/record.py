"""Records what a release leaves in a cluster, and what its Python package says to it.

Run it once for each release, in that release's checkout, on a test cluster with no node:

    PYTHONPATH=tests:python LAB_MODE=api tests/cluster/lab with python PATH/TO/record.py FOLDER

FOLDER holds podpool.yaml and group.yaml, and gets recording.json.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import scene_group
import scene_pools
import yaml
from support.daemon import Daemon
from support.group import with_users
from support.helm import render
from support.kube import Cluster, Namespace
from tape import Tape

DASK_VARIABLES = {"WORKER_IMAGE": "busybox:1", "WORKER_RESOURCES": '{"limits": {"cpu": 1000}}'}


def only(mapping, *keys):
    return {key: mapping[key] for key in keys if key in mapping}


def essentials(pod):
    metadata = only(pod["metadata"], "name", "labels", "annotations", "ownerReferences")
    spec = only(pod["spec"], "terminationGracePeriodSeconds") | {
        "containers": [only(c, "name", "image", "resources") for c in pod["spec"]["containers"]],
        "volumes": [volume for volume in pod["spec"]["volumes"] if "secret" in volume],
    }
    status = only(pod["status"], "phase", "podIP")
    return {"metadata": metadata, "uid": pod["metadata"]["uid"], "spec": spec} | status


def snapshot(ns):
    states = ns.list("configmaps", "podpool/state-of")
    secrets = ns.list("secrets")
    return {
        "time": time.time_ns() // 10**6,
        "namespace": ns.name,
        "pods": [essentials(pod) for pod in ns.pods().values()],
        "states": {name: state["data"] for name, state in states.items()},
        "secrets": {name: only(secret, "data", "immutable") for name, secret in secrets.items()},
        "labels": {name: each["metadata"]["labels"] for name, each in (states | secrets).items()},
    }


def record_scene(scene, config_file, scratch):
    ns, config = Namespace(Cluster()), yaml.safe_load(config_file.read_text())
    role = render(only(config, "pools", "profiles", "jobs"))["Role"][0]["rules"]
    kubeconfig = ns.kubeconfig(scratch / "kubeconfig", {"token": ns.account_token("podpool", role)})
    token = None
    if "profiles" in config:
        config, token = with_users(config, scratch, "ann", "bob"), "admin"
    daemon = Daemon(scratch / ns.name, config, token=token, args=["--kubeconfig", kubeconfig])
    try:
        daemon.start()
        scene.leave_work(ns, daemon)
        # So that the answers come from what is stored, as they will after an upgrade.
        daemon.stop()
        left = snapshot(ns)
        daemon.start()
        with Tape(daemon) as exchanges:
            scene.converse(daemon, scratch)
    finally:
        daemon.stop()
    return {"role": role} | left | {"exchanges": exchanges}


def record_variables(scratch):
    ns = Namespace(Cluster())
    daemon = Daemon(scratch / "variables", None, args=["-n", ns.name], env=DASK_VARIABLES)
    try:
        daemon.start()
        daemon.pool("dask").scale(1)
        ns.run_pods(daemon.pool("dask"), 1)
    finally:
        daemon.stop()
    return snapshot(ns) | {"variables": DASK_VARIABLES}


def as_lines(value, depth=0):
    """JSON with a line for each rule, pod, state and exchange."""
    if depth == 3 or not value or not isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, list):
        ends, items = "[]", [as_lines(item, depth + 1) for item in value]
    else:
        ends, items = "{}", [f'"{key}": {as_lines(item, depth + 1)}' for key, item in value.items()]
    indent = "\n" + " " * depth
    return ends[0] + ",".join(f"{indent} {item}" for item in items) + indent + ends[1]


def record(folder, scratch):
    recording = {
        "from_file": record_scene(scene_pools, folder / "podpool.yaml", scratch),
        "from_variables": record_variables(scratch),
        "group": record_scene(scene_group, folder / "group.yaml", scratch),
    }
    (folder / "recording.json").write_text(as_lines(recording) + "\n")


with tempfile.TemporaryDirectory() as scratch:
    record(Path(sys.argv[1]), Path(scratch))
