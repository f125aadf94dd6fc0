"""A proxy in front of the real API server that records every call, and spoils chosen ones."""

import http.client
import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


@dataclass
class Call:
    verb: str
    resource: str
    query: dict
    headers: http.client.HTTPMessage
    body: dict | None
    connection: int
    time: float = field(default_factory=time.monotonic)
    status: int | None = None  # The API server's, once it has answered.
    silenced: bool = False  # A watch that stays open and says nothing more, not even its end.


@dataclass
class Rule:
    verb: str
    resource: str
    action: object
    times: float


def refuse(status, body, retry_after=None):
    """Answers in the server's place. A dict holds the fields of a Status."""
    if isinstance(body, dict):
        body = json.dumps({"kind": "Status", "status": "Failure", "code": status} | body)
    headers = {"Retry-After": retry_after} if retry_after else {}
    return lambda exchange: exchange.answer(status, body.encode(), headers)


def let_through(exchange):
    exchange.relay()


def lose_reply(exchange):
    exchange.forward().read()
    exchange.cut()


def lose_request(exchange):
    exchange.cut()


def hold_until(event):
    def action(exchange):
        event.wait()
        exchange.relay()

    return action


def with_query(**query):
    def action(exchange):
        exchange.call.query |= query
        exchange.relay()

    return action


class FaultProxy(ThreadingHTTPServer):
    """Speaks plain HTTP and signs in as the administrator, as `kubectl proxy` does.
    With `tls` it passes on the caller's own token. Until `start` it refuses connections."""

    request_queue_size = 128

    def __init__(self, cluster, tls=None, prefix=""):
        super().__init__(("127.0.0.1", 0), Exchange, bind_and_activate=False)
        self.server_bind()
        self.cluster = cluster
        self.tls = tls
        self.prefix = prefix
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}{prefix}"
        self.log = []
        self.rules = []
        self.revoked = set()  # Values of Authorization.
        self.lock = threading.Lock()
        self.watches = set()
        self.watches_flow = threading.Event()  # Clear it to make them lag.
        self.watches_flow.set()
        self.started = False

    def start(self):
        self.server_activate()
        self.started = True
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        if self.started:
            self.shutdown()
        self.cut_watches()
        self.watches_flow.set()
        self.server_close()

    def on(self, verb, resource, action, times=float("inf")):
        self.rules.append(Rule(verb, resource, action, times))

    def heal(self):
        with self.lock:
            self.rules = []

    def calls(self, verb, resource="pods"):
        return [call for call in self.log if (call.verb, call.resource) == (verb, resource)]

    def cut_watches(self):
        for exchange in list(self.watches):
            exchange.cut()

    def action_for(self, call):
        with self.lock:
            self.log.append(call)
            if call.headers["Authorization"] in self.revoked:
                return refuse(401, {"reason": "Unauthorized"})
            for rule in self.rules:
                if (rule.verb, rule.resource) == (call.verb, call.resource) and rule.times > 0:
                    rule.times -= 1
                    return rule.action
        return let_through

    def finish_request(self, connection, address):
        # Clients hang up at any moment in these tests.
        with suppress(OSError, http.client.HTTPException):
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            with connection:
                super().finish_request(connection, address)


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        cluster = self.server.cluster
        address = urlsplit(cluster.url).netloc
        self.upstream = http.client.HTTPSConnection(address, context=cluster.tls)
        try:
            super().handle()
        finally:
            self.upstream.close()

    def do_GET(self):
        self.data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        target = urlsplit(self.path)
        if not target.path.startswith(self.server.prefix + "/"):
            return self.answer(404, b"no such prefix")
        self.route = target.path.removeprefix(self.server.prefix)
        _, resource, *name = self.route.partition("/namespaces/")[2].split("/")
        query = dict(parse_qsl(target.query))
        reading = "get" if name else "watch" if "watch" in query else "list"
        verb = VERBS.get(self.command, reading)
        body = json.loads(self.data) if self.data else None
        self.call = Call(verb, resource, query, self.headers, body, self.client_address[1])
        return self.server.action_for(self.call)(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def forward(self):
        headers = dict(self.headers)
        if not self.server.tls:
            headers["Authorization"] = f"Bearer {self.server.cluster.token}"
        target = f"{self.route}?{urlencode(self.call.query)}"
        self.upstream.request(self.command, target, self.data or None, headers)
        response = self.upstream.getresponse()
        self.call.status = response.status
        return response

    def relay(self):
        response = self.forward()
        if self.call.verb == "watch" and response.status == 200:
            self.stream(response)
        else:
            self.answer(response.status, response.read())

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, response):
        self.server.watches.add(self)
        try:
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for line in response:
                self.server.watches_flow.wait()
                # In two chunks, because a chunk's end is not an event's.
                self.send_chunk(line[:20])
                self.send_chunk(line[20:])
            self.send_chunk(b"")
        finally:
            self.server.watches.discard(self)

    def send_chunk(self, data):
        if not self.call.silenced:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def cut(self):
        self.close_connection = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_):
        pass
