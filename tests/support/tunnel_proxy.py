import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class TunnelProxy(ThreadingHTTPServer):
    """An HTTP proxy whose every CONNECT leads to one server, whatever name it asks for."""

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.destination = urlsplit(server_url)
        self.address = f"127.0.0.1:{self.server_port}"
        self.requests = set()  # Of (authority, Proxy-Authorization).
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.requests.add((self.path, self.headers["Proxy-Authorization"]))
        destination = (self.server.destination.hostname, self.server.destination.port)
        with socket.create_connection(destination) as upstream, suppress(OSError):
            self.send_response(200)
            self.end_headers()
            other = {upstream: self.connection, self.connection: upstream}
            while True:
                for source in select.select(list(other), [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    other[source].sendall(data)

    def log_message(self, *_):
        pass
