import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def ok(self):
        """The JSON of an answer that must be a success."""
        assert self.status < 300, f"{self.status}: {self.text}"
        return self.json


def request(method, url, body=None, headers=None, tls=None, timeout=60):
    """One request on a connection of its own. A body that is not text is sent as JSON."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        connection = http.client.HTTPSConnection(parts.netloc, timeout=timeout, context=tls)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=timeout)
    if body is not None and not isinstance(body, str | bytes):
        body = json.dumps(body)
    try:
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode(errors="replace"))
    finally:
        connection.close()
