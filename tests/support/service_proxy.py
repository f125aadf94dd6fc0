import contextlib
import random
import select
import socket
import socketserver
import threading


class ServiceProxy:
    """Does for one Service what kube-proxy would, which the test cluster lacks: each connection
    goes to a ready endpoint, and is not tried again."""

    def __init__(self, ns, service, port):
        self.ns, self.service, self.port = ns, service, port
        self.server = socketserver.ThreadingTCPServer((ns.cluster.ip, 0), self._relay)
        self.server.daemon_threads = True
        self.address = f"{ns.cluster.ip}:{self.server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def endpoints(self):
        path = f"/apis/discovery.k8s.io/v1/namespaces/{self.ns.name}/endpointslices"
        query = f"?labelSelector=kubernetes.io/service-name={self.service}"
        return [
            endpoint["addresses"][0]
            for item in self.ns.cluster.request("GET", path + query).ok["items"]
            for endpoint in item["endpoints"] or []
            if endpoint["conditions"]["ready"]
        ]

    def _relay(self, client, *_):
        if not (endpoints := self.endpoints()):
            return
        address = random.choice(endpoints), self.port
        with contextlib.suppress(OSError), socket.create_connection(address) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                (server if source is client else client).sendall(data)
