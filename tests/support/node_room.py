"""A stand-in for a node autoscaler: a resource of the one node, of which more can be added."""

from .kube import pod_spec


class NodeRoom:
    """Each pod of `spec` takes one place. The resource is this namespace's own."""

    def __init__(self, ns, places):
        self.ns, self.places = ns, 0
        self.resource = f"podpool.invalid/{ns.name}"
        self.add(places)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._set(None)

    def add(self, places):
        self.places += places
        self._set(str(self.places))

    def spec(self):
        spec = pod_spec()
        spec["containers"][0]["resources"] = {"limits": {self.resource: "1"}}
        return spec

    def pods(self, selector, placed):
        return {
            name
            for name, pod in self.ns.pods(selector).items()
            if ("nodeName" in pod["spec"]) == placed and "deletionTimestamp" not in pod["metadata"]
        }

    def _set(self, amount):
        status = {key: {self.resource: amount} for key in ("capacity", "allocatable")}
        reply = self.ns.cluster.request("PATCH", "/api/v1/nodes/lab/status", {"status": status})
        assert reply.status == 200, reply.text
