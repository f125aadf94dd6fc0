"""The user's app, and the lengths of its queues."""

import os
import sys
import time
from collections.abc import Iterable
from typing import Any

from celery import Celery
from celery.app.utils import find_app

from ..errors import ConfigurationError

_TIMEOUT_S = 5
_TIMEOUTS = {
    "redis": {"socket_timeout": _TIMEOUT_S, "socket_connect_timeout": _TIMEOUT_S},
    "amqp": {"read_timeout": _TIMEOUT_S, "write_timeout": _TIMEOUT_S},
}
_RESTORE_EVERY_S = 10


def load_app(name: str) -> Celery:
    """With timeouts, so that no call to its broker waits for long."""
    sys.path.append(os.getcwd())
    try:
        app = find_app(name)
    except Exception as error:
        raise ConfigurationError(f"cannot load the app {name}: {error!r}") from None
    if not isinstance(app, Celery):
        raise ConfigurationError(f"{name} is not a Celery app")
    try:
        driver = app.connection_for_write().transport.driver_type
    except ValueError:
        # Its words quote a part of the URL, which may be the password.
        raise ConfigurationError(
            "the broker's URL is not valid; percent-encode its password"
        ) from None
    except (ImportError, KeyError) as error:
        raise ConfigurationError(f"there is no client for the broker: {error}") from None
    if driver not in _TIMEOUTS:
        raise ConfigurationError(f"the broker of {name} must be Redis or RabbitMQ")
    if not app.conf.worker_enable_remote_control:
        raise ConfigurationError(f"{name} must leave worker_enable_remote_control on")
    app.conf.broker_transport_options = _TIMEOUTS[driver] | app.conf.broker_transport_options
    return app


def connection_to(app: Celery) -> Any:
    return app.connection_for_write(connect_timeout=_TIMEOUT_S).ensure_connection(max_retries=0)


def describe(error: Exception, app: Celery) -> str:
    text = str(error) or type(error).__name__
    password = app.connection_for_write().password
    return text.replace(password, "***") if password else text


class Queues:
    def __init__(self, app: Celery, names: Iterable[str]) -> None:
        self._app = app
        self._names = sorted(names)
        self._connection: Any = None
        self._restore_at = 0.0

    def length(self) -> int:
        """Of all of them, with every priority. Raises whatever the broker's client raises."""
        try:
            self._connection = self._connection or connection_to(self._app)
            self._restore_abandoned()
            return sum(map(self._length_of, self._names))
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        if self._connection:
            self._connection.collect()
        self._connection = None

    def _length_of(self, name: str) -> int:
        connection = self._connection
        try:
            return int(connection.default_channel.queue_declare(name, passive=True).message_count)
        except connection.channel_errors as error:
            # Redis has no empty lists, and RabbitMQ no queue that was never used. RabbitMQ gives
            # the same code in other words for one whose node is down.
            if "NOT_FOUND - no queue" in str(error):
                return 0
            raise

    def _restore_abandoned(self) -> None:
        """On Redis, workers put back what a dead one had taken. There may be none to do so."""
        if (
            self._connection.transport.driver_type == "redis"
            and time.monotonic() > self._restore_at
        ):
            self._restore_at = time.monotonic() + _RESTORE_EVERY_S
            self._connection.default_channel.qos.restore_visible(num=1000, interval=1)
