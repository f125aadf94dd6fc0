import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ApiRelay(ThreadingHTTPServer):
    """Passes GETs on to a daemon, to record them and to give answers that are hard to provoke."""

    def __init__(self, daemon):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target = daemon
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []  # Of (time, path, status).
        self.edits = {}  # By path: changes the JSON in place.
        self.throttles = lambda path: False
        self.retry_after = 1
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def count(self, ending):
        return sum(path.endswith(ending) for _, path, _ in self.asked)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        relay, path = self.server, self.path.partition("?")[0]
        if relay.throttles(path):
            status, headers, text = 429, {"Retry-After": relay.retry_after}, "{}"
        else:
            reply = relay.target.get(self.path)
            status, text = reply.status, reply.text
            kept = "Content-Type", "Content-Security-Policy"
            headers = {name: reply.headers[name] for name in kept if name in reply.headers}
            if edit := relay.edits.get(path):
                body = reply.json
                edit(body)
                text = json.dumps(body)
        relay.asked.append((time.monotonic(), path, status))
        with suppress(ConnectionError):  # The caller may have given up.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
