import itertools
import json
import math
import os
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from datetime import date
from secrets import token_hex
from typing import Any, cast
from urllib.parse import quote, urlencode

from .endpoint import Endpoint, FilePath, variable
from .errors import ConfigurationError, Refused, Unavailable
from .options import Options
from .parameters import values_to_send
from .shapes import (
    Block,
    Credentials,
    DeleteReason,
    DrainReply,
    PoolStatus,
    Profile,
    ScaleDownReply,
    ScaleReply,
    TemplateOffer,
    Timings,
    Usage,
    Worker,
)
from .transport import Transport


class Client:
    """The daemon's HTTP API. Safe to share between threads.

    Each attempt waits `timeout` seconds at most. A request that meets a 503 or a lost connection
    is repeated for `retry_for` seconds, and then raises `Unavailable`; any other failure raises
    at once, but for a 429 for calling too often.

    With `caller`, its scale calls hold the pool under that name, and count in the order made.
    With `passive`, its calls keep no pool alive.
    """

    def __init__(
        self,
        url: str | Endpoint | None = None,
        pool: str | None = None,
        *,
        token: str | None = None,
        token_file: FilePath | None = None,
        ca_file: FilePath | None = None,
        timeout: float = 20,
        retry_for: float = 30,
        caller: str | None = None,
        passive: bool = False,
    ) -> None:
        if not 0 < timeout < math.inf:
            raise ConfigurationError(f"timeout: must be a positive number, not {timeout!r}")
        if not retry_for >= 0:
            raise ConfigurationError(f"retry_for: must be 0 or more, not {retry_for!r}")
        if not isinstance(url, Endpoint):
            url = Endpoint.find(url, token, token_file, ca_file)
        self.url = url.url
        self.pool = pool or variable("PODPOOL_POOL")
        self.caller = caller
        # From the clock, so that a later run under the same name has higher numbers.
        self._sequence = itertools.count(time.time_ns() // 1000)
        # A numbered call that another thread's overtook would have no effect.
        self._in_turn = nullcontext() if caller is None else threading.Lock()
        self._retry_for = retry_for
        self._transport = Transport(url, timeout, passive)

    def __repr__(self) -> str:
        return f"Client(url={self.url!r}, pool={self.pool!r})"

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def pools(self) -> list[PoolStatus]:
        return cast(list[PoolStatus], self._json("GET", "/v1/pools")["pools"])

    def profiles(self) -> list[Profile]:
        return cast(list[Profile], self._json("GET", "/v1/profiles")["profiles"])

    def options(self, profile: str, *, without: Iterable[str] = ()) -> Options:
        """A profile's parameters with their defaults. A notebook shows them as a form."""
        profiles = {each["name"]: each for each in self.profiles()}
        if profile not in profiles:
            known = ", ".join(profiles) or "none"
            raise ConfigurationError(f"profile: there is no {profile!r}; you may use: {known}")
        return Options(profiles[profile], _names(without, "without"))

    def usage(
        self, since: date | str | None = None, until: date | str | None = None
    ) -> list[Usage]:
        """By owner and profile, between two UTC days. The default is this month."""
        days = _given(since=since, until=until)
        query = urlencode(
            {n: f"{d:%Y-%m-%d}" if isinstance(d, date) else d for n, d in days.items()}
        )
        return cast(list[Usage], self._json("GET", "/v1/usage" + (query and f"?{query}"))["usage"])

    def create_pool(
        self,
        profile: str,
        parameters: Mapping[str, object] | None = None,
        *,
        secrets: Mapping[str, str] | None = None,
        key: str | None = None,
    ) -> PoolStatus:
        """Makes this client's pool from a profile. Each secret becomes a file for its workers.

        `key` becomes a token for this pool alone.
        """
        path = self._in_pool()
        found = next((each for each in self.profiles() if each["name"] == profile), None)
        if key and found and "idleTimeoutSeconds" not in found:
            raise Refused("the daemon is older than this Python package; upgrade it first")
        values = values_to_send(found["parameters"] if found else {}, parameters or {})
        body = _given(profile=profile, parameters=values, secrets=dict(secrets or {}), key=key)
        return cast(PoolStatus, self._json("PUT", path, body, adds=True))

    def delete_pool(self, *, reason: DeleteReason | None = None) -> PoolStatus:
        """Returns at once. The pool is there until its pods, busy or not, are gone."""
        query = urlencode(_given(reason=reason))
        return cast(PoolStatus, self._json("DELETE", self._in_pool() + (query and f"?{query}")))

    def status(self) -> PoolStatus:
        return cast(PoolStatus, self._json("GET", self._in_pool()))

    def workers(self) -> list[Worker]:
        return cast(list[Worker], self._json("GET", self._in_pool("workers"))["workers"])

    def logs(self, worker: str, *, tail: int | None = None) -> str:
        """What a worker has written. Of a failed one whose pod is gone, its last words."""
        query = urlencode(_given(tail=tail))
        return self._text(self._in_pool("workers", worker, "logs") + (query and f"?{query}"))

    def offer(self) -> TemplateOffer:
        return cast(TemplateOffer, self._json("GET", self._in_pool("offer")))

    def timings(self) -> Timings:
        """What earlier schedulers have measured."""
        return cast(Timings, self._json("GET", self._in_pool("timings")))

    def note_timings(
        self, starts: Iterable[float] = (), tasks: Mapping[str, float] | None = None
    ) -> None:
        body = {"starts": list(starts), "tasks": dict(tasks or {})}
        self._json("POST", self._in_pool("timings"), body)

    def set_goal(self, minimum: int = 0, maximum: int | None = None) -> PoolStatus:
        """Whoever sizes the pool stays within these bounds. Equal ones fix the size."""
        body = _given(minimum=minimum, maximum=maximum)
        return cast(PoolStatus, self._json("PUT", self._in_pool("goal"), body))

    def credentials(self) -> Credentials:
        """What it takes to connect to the scheduler that the pool hosts."""
        return cast(Credentials, self._json("GET", self._in_pool("credentials")))

    def renew(self, *, working: bool | None = None) -> ScaleReply:
        """Keeps the hold and the TTL running. It has no number, so it can pass other calls."""
        body = _given(caller=self.caller, working=working)
        return cast(ScaleReply, self._json("PUT", self._in_pool("scale"), body))

    def scale(
        self,
        target: int | None = None,
        *,
        busy: Iterable[str] | None = None,
        ttl_seconds: int | None = None,
        release: bool = False,
        working: bool | None = None,
        problem: str | None = None,
    ) -> ScaleReply:
        """Sets what is given and leaves the rest. `[]` and `0` clear the busy list and the TTL.

        `release` also ends this caller's hold on the pool. `working` says whether the pool has
        work, for its profile's idleTimeout. `problem` says why this caller cannot tell how much
        there is, until `""` clears it.
        """
        names = None if busy is None else _names(busy, "busy")
        body = _given(target=target, busy=names, ttlSeconds=ttl_seconds, release=release or None)
        body |= _given(working=working, problem=problem)
        return cast(ScaleReply, self._signed("PUT", "scale", body))

    def scale_up(self, n: int) -> ScaleReply:
        """Raises the target to at least `n`."""
        return cast(ScaleReply, self._signed("POST", "scale_up", {"n": n}))

    def scale_down(self, workers: Iterable[str], *, target: int | None = None) -> ScaleDownReply:
        """Removes these workers, busy or not, and lowers the target or sets it."""
        body = _given(workers=_names(workers, "workers"), target=target)
        return cast(ScaleDownReply, self._signed("POST", "scale_down", body))

    def drain(self, workers: Iterable[str] = (), *, node: str | None = None) -> DrainReply:
        """Has these workers replaced, each once it has finished its work."""
        body = _given(workers=_names(workers, "workers"), node=node)
        return cast(DrainReply, self._json("POST", self._in_pool("drain"), body))

    def blocks(self) -> list[Block]:
        return cast(list[Block], self._json("GET", self._in_pool("blocks"))["blocks"])

    def block(self, id: str) -> Block:
        return cast(Block, self._json("GET", self._in_pool("blocks", id)))

    def submit_block(
        self, id: str, command: str, *, lease: str | None = None, lease_seconds: int | None = None
    ) -> Block:
        """With `lease`, the block is cancelled once `renew_lease` has not been called for long."""
        body = _given(command=command, lease=lease, leaseSeconds=lease_seconds)
        return cast(Block, self._json("PUT", self._in_pool("blocks", id), body, adds=True))

    def renew_lease(self, lease: str) -> int:
        """Returns how many unfinished blocks it covers."""
        return cast(int, self._json("PUT", self._in_pool("leases", lease), {})["blocks"])

    def cancel_block(self, id: str) -> Block:
        return cast(Block, self._json("DELETE", self._in_pool("blocks", id)))

    def jobs(self) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._json("GET", "/v1/jobs")["jobs"])

    def job(self, template: str, key: str) -> dict[str, Any]:
        return self._json("GET", _path("jobs", template, key))

    def submit_job(
        self, template: str, key: str, *, items: int | None = None, replace: bool = False
    ) -> dict[str, Any]:
        """With `replace` it is sent only once, as a repeat would start the job again."""
        body = _given(items=items, replace=replace or None)
        return self._json("PUT", _path("jobs", template, key), body, repeat=not replace, adds=True)

    def delete_job(self, template: str, key: str) -> dict[str, Any]:
        return self._json("DELETE", _path("jobs", template, key))

    def job_logs(
        self,
        template: str,
        key: str,
        *,
        tail: int | None = None,
        pod: str | None = None,
        container: str | None = None,
    ) -> str:
        query = urlencode(_given(tail=tail, pod=pod, container=container), quote_via=quote)
        return self._text(_path("jobs", template, key, "logs") + (query and f"?{query}"))

    def metrics(self) -> str:
        return self._text("/metrics")

    def ready(self) -> bool:
        """Whether the daemon can serve requests now. Asks once."""
        try:
            self._transport.send("GET", "/readyz", None, retry_for=0)
        except Unavailable:
            return False
        return True

    def _signed(self, method: str, route: str, body: dict[str, Any]) -> dict[str, Any]:
        with self._in_turn:
            sequence = None if self.caller is None else next(self._sequence)
            signature = _given(caller=self.caller, sequence=sequence)
            return self._json(method, self._in_pool(route), body | signature)

    def _in_pool(self, *segments: str) -> str:
        if not self.pool:
            raise ConfigurationError("pool: name one, or set PODPOOL_POOL")
        return _path("pools", self.pool, *segments)

    def _text(self, path: str) -> str:
        return self._transport.send("GET", path, None, self._retry_for).decode(errors="replace")

    def _json(
        self,
        method: str,
        path: str,
        body: dict[str, Any] | None = None,
        repeat: bool = True,
        adds: bool = False,
    ) -> dict[str, Any]:
        data = None if body is None else json.dumps(body).encode()
        if repeat:
            text = self._transport.send(method, path, data, self._retry_for, adds)
        else:
            text = self._transport.send_once(method, path, data)
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise Unavailable(f"{self.url} answered, but not as podpool does")
        return answer


def unique_caller(kind: str) -> str:
    """A scheduler's name to hold a pool under. It tells an operator where to find the process."""
    return f"{kind}-{socket.gethostname()[:100]}-pid{os.getpid()}-{token_hex(3)}"


def _path(*segments: str) -> str:
    for segment in segments:
        if segment in ("", ".", ".."):
            raise ConfigurationError(f"{segment!r} cannot be a name, an id or a key")
    return "/v1/" + "/".join(quote(segment, safe="") for segment in segments)


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _names(names: Iterable[str], argument: str) -> list[str]:
    if isinstance(names, str):
        raise ConfigurationError(f"{argument}: must be a list of names, not one string")
    return list(names)
