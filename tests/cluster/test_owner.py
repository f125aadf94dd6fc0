"""The made-up owner, before the real garbage collector, which knows an owner by its uid alone."""

import os
from contextlib import closing
from pathlib import Path

from support.kube import Namespace
from support.waiting import until

SPEC = {"schedulerName": "nobody", "containers": [{"name": "worker", "image": "busybox:1"}]}
POOLS = {"twin": {"max": 2, "drainTimeout": "1m", "template": {"spec": SPEC}}}
# What the release that brought the owner gave this pool's pods.
RELEASED_UID = "podpool-twin"
RELEASED_HASH = "8a468bd6723b71f1"


def await_collection(ns):
    """Returns once the collector has come to a pod that is newer than all the others."""
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "none", "uid": ns.name}
    ns.add_pod("orphan", {}, ownerReferences=[owner])
    until(lambda: "orphan" not in ns.pods())


def retried_by_collector(pod):
    log = Path(os.environ["LAB_STATE"], "log", "kube-controller-manager.log").read_text()
    uid = pod["metadata"]["uid"]
    return any("error syncing item" in line and uid in line for line in log.splitlines())


def test_pools_of_one_name_in_two_namespaces_have_two_owners(cluster, ns, start_daemon):
    with closing(Namespace(cluster)) as other:
        pods = []
        for namespace in (ns, other):
            owner = {"apiVersion": "podpool.invalid/v1", "kind": "Pool", "name": "twin"}
            owner |= {"uid": RELEASED_UID, "controller": True}
            namespace.add_pod("old", {}, ownerReferences=[owner])
            daemon = start_daemon({"namespace": namespace.name, "pools": POOLS})
            daemon.pool("twin").scale(1)
            (name,) = daemon.pool("twin").settle(pending=1)
            pods.append(namespace.get("pods", name))
            await_collection(namespace)
            assert daemon.stop() == 0

        for namespace, pod in zip((ns, other), pods, strict=True):
            assert set(namespace.pods()) == {"old", pod["metadata"]["name"]}
            assert pod["metadata"]["annotations"]["podpool/template-hash"] == RELEASED_HASH
        assert [retried_by_collector(pod) for pod in pods] == [False, False]
        uids = {pod["metadata"]["ownerReferences"][0]["uid"] for pod in pods}
        assert len(uids - {RELEASED_UID}) == 2
