"""A pool that lasts as long as the program that made it."""

import logging
import secrets
from collections.abc import Mapping

from .client import Client
from .endpoint import Endpoint
from .errors import PodPoolError, Refused, Unavailable
from .heartbeat import Heartbeat

logger = logging.getLogger(__name__)

_NOT_FOUND = 404
_LONGEST_SILENCE_S = 20
_DELETE_PATIENCE_S = 10


def fresh_name(profile: str) -> str:
    return f"{profile[:40].rstrip('-')}-{secrets.token_hex(5)}"


class OwnPool:
    """Calls from a thread keep it from expiring, so it ends by itself if the program is killed."""

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.name = name
        self._endpoint = endpoint
        self._heartbeat_client = Client(endpoint, name, retry_for=0)
        self._heartbeat: Heartbeat | None = None
        self._may_exist = False

    def create(
        self, profile: str, parameters: Mapping[str, object], files: Mapping[str, str]
    ) -> None:
        with Client(self._endpoint, self.name) as client:
            try:
                status = client.create_pool(profile, parameters, secrets=files)
            except Unavailable:
                self._may_exist = True
                raise
        self._may_exist = True
        pause_s = min((status["expireAfterSeconds"] or 0) / 4, _LONGEST_SILENCE_S)
        self._heartbeat = Heartbeat(self._keep, pause_s)

    def delete(self) -> None:
        if self._heartbeat:
            self._heartbeat.stop()
        self._heartbeat_client.close()
        if not self._may_exist:
            return
        self._may_exist = False
        with Client(self._endpoint, self.name, retry_for=_DELETE_PATIENCE_S) as client:
            try:
                client.delete_pool()
            except PodPoolError as error:
                if not (isinstance(error, Refused) and error.status == _NOT_FOUND):
                    logger.warning("Pool %s stays until it expires: %s", self.name, error)

    def _keep(self) -> None:
        try:
            self._heartbeat_client.status()
        except Refused as error:
            if error.status == _NOT_FOUND and self._heartbeat:
                logger.warning(
                    "Pool %s has expired or was deleted, and gives no more workers", self.name
                )
                self._heartbeat.stop()
