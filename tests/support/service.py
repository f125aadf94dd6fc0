import socket
from contextlib import suppress
from functools import cached_property


class Service:
    """A Service of the test cluster, as a test reaches it: through kube-proxy, by its IP."""

    def __init__(self, ns, name, port):
        self.ns, self.name, self.port = ns, name, port

    @cached_property
    def ip(self):
        return self.ns.get("services", self.name)["spec"]["clusterIP"]

    @property
    def address(self):
        return f"{self.ip}:{self.port}"

    def endpoints(self):
        """The ready ones, or none until kube-proxy leads to one."""
        path = f"/apis/discovery.k8s.io/v1/namespaces/{self.ns.name}/endpointslices"
        query = f"?labelSelector=kubernetes.io/service-name={self.name}"
        ready = [
            endpoint["addresses"][0]
            for item in self.ns.cluster.request("GET", path + query).ok["items"]
            for endpoint in item["endpoints"] or []
            if endpoint["conditions"]["ready"]
        ]
        with suppress(OSError):
            if ready:
                socket.create_connection((self.ip, self.port), 2).close()
            return ready
        return []
