import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class StubApi(ThreadingHTTPServer):
    """An empty cluster that accepts every write, for tests of what the daemon would send."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pods = []  # Of (path, manifest).
        self.closed = threading.Event()
        self.kubeconfig = folder / "stub-kubeconfig"
        server = f"http://127.0.0.1:{self.server_port}"
        config = {
            "current-context": "stub",
            "contexts": [{"name": "stub", "context": {"cluster": "stub"}}],
            "clusters": [{"name": "stub", "cluster": {"server": server}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if "watch=true" in self.path:
            self.send_response(200)
            self.end_headers()
            self.server.closed.wait()
        elif "labelSelector" in self.path:
            self.answer(200, {"metadata": {"resourceVersion": "1"}, "items": []})
        else:
            self.answer(404, {"kind": "Status", "reason": "NotFound"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if body["kind"] == "Pod":
            self.server.pods.append((self.path, body))
        self.answer(
            201, body | {"metadata": body["metadata"] | {"uid": "1", "resourceVersion": "1"}}
        )

    do_PUT = do_POST

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
