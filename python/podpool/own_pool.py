"""A pool that lasts as long as the program that made it."""

import logging
import os
import secrets
import threading
from collections.abc import Mapping

from .client import Client
from .endings import end_reason, require_alive
from .endpoint import Endpoint, KeyedEndpoint
from .errors import PodPoolError, Refused, Unavailable
from .heartbeat import Heartbeat
from .keeper import Keeper
from .shapes import DeleteReason

logger = logging.getLogger(__name__)

_LONGEST_SILENCE_S = 20
# Well within the 10 s of a hold.
_LONGEST_KEEPER_PAUSE_S = 2
_CALLS_PER_LIMIT = 4
_GREET_EVERY_S = 30
_GREETING_TIMEOUT_S = 5
_DELETE_PATIENCE_S = 10


def with_fresh_key(owner: Endpoint) -> KeyedEndpoint:
    return owner.with_key(secrets.token_urlsafe(32))


def fresh_name(profile: str) -> str:
    return f"{profile[:40].rstrip('-')}-{secrets.token_hex(5)}"


class OwnPool:
    """Only making it needs the owner's token. All other calls go to `endpoint`, with its key.

    `patience_s` is the shortest silence that costs anything besides the pool: a TTL, or a lease.
    Once it has ended, it can be made again.
    """

    def __init__(self, owner: Endpoint, name: str, patience_s: float) -> None:
        self.name = name
        self.endpoint = with_fresh_key(owner)
        self._owner = owner
        self._patience_s = patience_s
        self._pid = os.getpid()
        self._may_exist = False
        self._renewal: dict[str, object] = {}
        self._lock = threading.Lock()
        self._keeper: Keeper | None = None
        self._heartbeats: list[Heartbeat] = []

    def create(
        self,
        profile: str,
        parameters: Mapping[str, object],
        files: Mapping[str, str],
        retry_for: float = 30,
    ) -> None:
        self.rest()
        with Client(self._owner, self.name, retry_for=retry_for) as client:
            try:
                status = client.create_pool(
                    profile, parameters, secrets=files, key=self.endpoint.key
                )
            except Unavailable:
                self._may_exist = True
                raise
        self._may_exist = True
        pause_s = (status["expireAfterSeconds"] or _LONGEST_SILENCE_S) / _CALLS_PER_LIMIT
        keeper_pause_s = min(pause_s, self._patience_s / _CALLS_PER_LIMIT, _LONGEST_KEEPER_PAUSE_S)
        with self._lock:
            self._keeper = Keeper(self.endpoint, self.name, keeper_pause_s, self._renewal)
            self._heartbeats = [
                Heartbeat(self._keep, min(pause_s, _LONGEST_SILENCE_S)),
                # The daemon learns of a change to the owner's groups from nothing else.
                Heartbeat(self.owner_is_known, _GREET_EVERY_S),
            ]

    def renew_with(self, **renewal: object) -> None:
        """For when this process cannot: a `lease`, or a `caller` and whether it is `working`."""
        if renewal != self._renewal:
            with self._lock:
                self._renewal = renewal
                if self._keeper:
                    self._keeper.tell(renewal)

    def owner_is_known(self) -> bool:
        """Whether the owner's token works now, so that the pool could be made again."""
        try:
            with Client(self._owner, timeout=_GREETING_TIMEOUT_S, retry_for=0) as client:
                client.profiles()
        except PodPoolError:
            return False
        return True

    def rest(self) -> None:
        """Stops keeping it."""
        with self._lock:
            for heartbeat in self._heartbeats:
                heartbeat.stop()
            if self._keeper:
                self._keeper.stop()
            self._keeper, self._heartbeats = None, []

    def delete(self, reason: DeleteReason | None = None) -> None:
        if os.getpid() != self._pid:
            return  # A fork's exit says nothing of the program.
        try:
            if self._may_exist:
                self._may_exist = False
                with Client(self.endpoint, self.name, retry_for=_DELETE_PATIENCE_S) as client:
                    client.delete_pool(reason=reason)
        except PodPoolError as error:
            if not end_reason(error):
                logger.warning("Pool %s stays until it expires: %s", self.name, error)
        finally:
            self.rest()

    def _keep(self) -> None:
        heartbeats = self._heartbeats
        try:
            with Client(self.endpoint, self.name, retry_for=0) as client:
                require_alive(client.status())
        except Refused as error:
            # Unless it was made again meanwhile.
            if end_reason(error) and heartbeats is self._heartbeats:
                self.rest()
