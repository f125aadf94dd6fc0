"""What keeps a cluster from a profile to its own user."""

import hashlib
import ipaddress
import socket
import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import dask.config
from distributed import Security
from distributed.utils import get_ip

from ..errors import ConfigurationError

DASHBOARD_HOST = "127.0.0.1"


@contextmanager
def _clearing_errors() -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        # Python has no call that only clears OpenSSL's errors, but this one does when it fails.
        with suppress(ssl.SSLError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none-such")
        raise


class _TidySocket(ssl.SSLSocket):
    """With OpenSSL 3.4 and later, Python can leave the error of a broken connection queued, and
    then raises it on the thread's next healthy one. A killed worker would cut off the client.
    """

    def read(self, *arguments: Any, **options: Any) -> Any:
        with _clearing_errors():
            return super().read(*arguments, **options)

    def send(self, *arguments: Any, **options: Any) -> int:
        with _clearing_errors():
            return super().send(*arguments, **options)

    def do_handshake(self, block: bool = False) -> None:
        with _clearing_errors():
            super().do_handshake(block)


class _TidySecurity(Security):
    def _get_tls_context(self, tls: Any, purpose: Any) -> Any:
        context = super()._get_tls_context(tls, purpose)
        if context:
            context.sslsocket_class = _TidySocket
        return context


def check_security(given: object, can_deliver: bool) -> None:
    """Only a pool from a profile can take files to its workers."""
    if given is True and not can_deliver:
        raise ConfigurationError(
            "security: True needs a profile, as only its workers can be given new credentials; "
            "for any other pool, pass a Security with those that its template uses"
        )
    if given and given is not True and not isinstance(given, Security):
        raise TypeError("security must be a Security object, or True")


def credentials(given: object, can_deliver: bool) -> tuple[Security, dict[str, str]]:
    """What `security=` means."""
    if can_deliver and (given is None or given is True):
        return new_credentials()
    return given if isinstance(given, Security) else Security(), {}


def new_credentials() -> tuple[Security, dict[str, str]]:
    """For one cluster, with the files that its workers need. The daemon knows their names."""
    try:
        security = _TidySecurity.temporary()
    except ImportError:
        raise ConfigurationError(
            "profile: a private cluster needs the cryptography package; install podpool[dask]"
        ) from None
    worker = f"{security.tls_worker_key}{security.tls_worker_cert}"
    return security, {"dask-ca.pem": security.tls_ca_file, "dask-worker.pem": worker}


def security_from(certificate: str, key: str) -> Security:
    """A hosted scheduler's one certificate is the authority, and the identity of every role."""
    roles = {
        f"tls_{role}_{part}": text
        for role in ("client", "scheduler", "worker")
        for part, text in (("cert", certificate), ("key", key))
    }
    return _TidySecurity(require_encryption=True, tls_ca_file=certificate, **roles)


def dashboard_path(key: str) -> str:
    """A hosted dashboard is served under this alone. Only who has the key can work it out."""
    return "/" + hashlib.sha256(f"dashboard {key}".encode()).hexdigest()[:32]


def dashboard_without_tls() -> AbstractContextManager[object]:
    """Whatever Dask's configuration says: the proxies before a private one speak plain HTTP."""
    return dask.config.set({"distributed.scheduler.dashboard.tls.cert": None})


def address_towards(url: str) -> str | None:
    """This machine's own, on the network where the daemon is. None leaves the choice to Dask."""
    with suppress(OSError):
        daemon = socket.gethostbyname(urlsplit(url).hostname or "")
        if not ipaddress.ip_address(daemon).is_loopback:
            return str(get_ip(daemon))
    return None
