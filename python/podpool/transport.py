"""HTTP requests on kept-alive connections, repeated while their outcome is unknown."""

import http.client
import json
import os
import ssl
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

from .endpoint import Endpoint, KeyedEndpoint
from .errors import ConfigurationError, PodPoolError, Refused, Unavailable

_MAX_IDLE_CONNECTIONS = 4
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0
# 502 and 504 are how a proxy says that the daemon is away.
_AWAY = (502, 503, 504)
_UNKNOWN_TOKEN, _FORBIDDEN, _TOO_MANY = 401, 403, 429


def error_for(url: str, status: int, body: bytes, retry_after: str = "") -> PodPoolError:
    try:
        problem = json.loads(body)
        detail = str(problem["detail"])
    except (ValueError, KeyError, TypeError):
        problem, detail = {}, f"{url} answered, but not as podpool does"
    if status >= 500:
        return Unavailable(detail, status)
    error = Refused(detail, status)
    error.ended = problem.get("ended")
    if status == _TOO_MANY:
        with suppress(ValueError):
            error.retry_after = max(_FIRST_PAUSE_S, int(retry_after))
    return error


class Transport:
    """Safe to share between threads."""

    def __init__(self, endpoint: Endpoint, timeout: float, passive: bool = False) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._headers = {"Podpool-Passive": "true"} if passive else {}
        self._tls = endpoint.tls_context()
        self._url = urlsplit(endpoint.url)
        self._lock = threading.Lock()
        self._idle: list[http.client.HTTPConnection] = []
        self._owner = os.getpid()

    def send(
        self, method: str, path: str, body: bytes | None, retry_for: float, adds: bool = False
    ) -> bytes:
        """If the request `adds` something, a 429 means a full quota, which no pause will cure."""
        deadline = time.monotonic() + retry_for
        pause = _FIRST_PAUSE_S
        while True:
            try:
                return self._attempt(method, path, body)
            except Unavailable as error:
                # Behind a Service, the kept connections may all lead to a replica that is cut off.
                self.close()
                if error.status not in (None, *_AWAY) or time.monotonic() + pause > deadline:
                    raise
            except Refused as error:
                if adds:
                    error.retry_after = None
                if not error.retry_after or time.monotonic() + error.retry_after > deadline:
                    raise
                pause = error.retry_after
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_S)

    def send_once(self, method: str, path: str, body: bytes | None) -> bytes:
        """On a new connection: on a kept one, a lost reply looks like an idle close."""
        return self._attempt(method, path, body, reuse=False)

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _attempt(self, method: str, path: str, body: bytes | None, reuse: bool = True) -> bytes:
        if not isinstance(self._endpoint, KeyedEndpoint):
            return self._attempt_as(self._endpoint.current_token(), method, path, body, reuse)
        try:
            return self._attempt_as(self._endpoint.key, method, path, body, reuse)
        except Refused as error:
            if error.status != _FORBIDDEN:
                raise
            forbidden = error
        # An owner who was taken off the profile may still finish the work that has started.
        try:
            return self._attempt_as(self._endpoint.current_token(), method, path, body, reuse)
        except Refused as error:
            raise (forbidden if error.status == _UNKNOWN_TOKEN else error) from None

    def _attempt_as(
        self, token: str | None, method: str, path: str, body: bytes | None, reuse: bool
    ) -> bytes:
        headers = self._headers | ({"Content-Type": "application/json"} if body else {})
        if token:
            headers["Authorization"] = f"Bearer {token}"
        url = self._endpoint.url
        self._leave_parents_connections()
        try:
            if reuse and (kept := self._take_idle()):
                try:
                    return self._exchange(kept, method, path, body, headers)
                except (ConnectionError, ssl.SSLError):
                    pass  # The daemon closes connections that have been idle for long.
            return self._exchange(self._connect(), method, path, body, headers)
        except ssl.SSLCertVerificationError as error:
            raise ConfigurationError(
                f"the certificate of {url} is not trusted: {error.verify_message} "
                "(see ca_file, PODPOOL_CA_FILE)"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"no answer from podpool at {url}: {error}") from None

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
    ) -> bytes:
        try:
            connection.request(method, self._url.path + path, body, headers)
            response = connection.getresponse()
            answer = response.read()
        except BaseException:
            connection.close()
            raise
        self._keep(connection)
        if response.status >= 300:
            retry_after = response.getheader("Retry-After", "")
            raise error_for(self._endpoint.url, response.status, answer, retry_after)
        return answer

    def _connect(self) -> http.client.HTTPConnection:
        host = self._url.netloc
        if self._tls:
            return http.client.HTTPSConnection(host, timeout=self._timeout, context=self._tls)
        return http.client.HTTPConnection(host, timeout=self._timeout)

    def _leave_parents_connections(self) -> None:
        if self._owner != os.getpid():
            # After a fork, parent and child would read each other's answers.
            self._owner, self._lock = os.getpid(), threading.Lock()
            self.close()

    def _take_idle(self) -> http.client.HTTPConnection | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def _keep(self, connection: http.client.HTTPConnection) -> None:
        with self._lock:
            if len(self._idle) < _MAX_IDLE_CONNECTIONS:
                return self._idle.append(connection)
        connection.close()
