"""A hosted dashboard has no login, and other users' pods can reach its port."""

import hmac
from typing import Any

from tornado.httputil import HTTPMessageDelegate, HTTPServerRequest
from tornado.routing import Router


class UnderPath(Router):
    """Serves `inner` under a path that cannot be guessed, and nothing anywhere else."""

    def __init__(self, path: str, inner: Router) -> None:
        self._path, self._inner = path, inner

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> HTTPMessageDelegate | None:
        length = len(self._path)
        if not hmac.compare_digest(request.path[: length + 1].encode(), f"{self._path}/".encode()):
            return None
        request.path, request.uri = request.path[length:], (request.uri or "")[length:]
        return self._inner.find_handler(request, **kwargs)
