import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class StreamRelay:
    """Plain HTTP in front of the real API server, behaving as a careless load balancer does.

    `rewrite` edits what clients send. The first connection on which the server sends `cut_at` is
    closed instead. One that is silent both ways for `idle` seconds is closed too.
    """

    def __init__(self, cluster, rewrite=lambda data: data, cut_at=None, idle=None):
        self.cluster, self.rewrite, self.cut_at, self.idle = cluster, rewrite, cut_at, idle
        self.received = b""
        self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._relay)
        self.server.daemon_threads = True
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def _log_in(self, data):
        """podpool sends no credentials in the clear, so they are added here."""
        line_end = b" HTTP/1.1\r\n"
        header = f"Authorization: Bearer {self.cluster.token}\r\n".encode()
        return self.rewrite(data).replace(line_end, line_end + header)

    def _relay(self, client, *_):
        target = urlsplit(self.cluster.url)
        plain = socket.create_connection((target.hostname, target.port))
        server = self.cluster.tls.wrap_socket(plain, server_hostname=target.hostname)
        with server, contextlib.suppress(OSError):
            # TLS may stir the socket with nothing to read, until the first answer.
            server.sendall(self._log_in(client.recv(1 << 16)))
            while ready := select.select([client, server], [], [], self.idle)[0]:
                data = ready[0].recv(1 << 16)
                if not data:
                    return
                if ready[0] is client:
                    server.sendall(self._log_in(data))
                elif self.cut_at and self.cut_at in data:
                    self.cut_at = None
                    return
                else:
                    self.received += data
                    client.sendall(data)
