"""Where the daemon is and how to log in: arguments first, then the environment."""

import os
import re
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from .errors import ConfigurationError

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    ca_pem: str | None = field(default=None, repr=False)

    @classmethod
    def find(
        cls,
        url: str | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        ca_file: FilePath | None = None,
    ) -> "Endpoint":
        if token is None and token_file is None:
            token, token_file = variable("PODPOOL_TOKEN"), variable("PODPOOL_TOKEN_FILE")
        url = url or variable("PODPOOL_URL")
        # Anyone could be listening at the default address.
        if url and token is None and token_file is None:
            token = variable("JUPYTERHUB_API_TOKEN")
        ca_file = ca_file or variable("PODPOOL_CA_FILE")
        endpoint = cls(
            url=_checked_url(url or "127.0.0.1:8780"),
            token=_checked_token(token, "token (PODPOOL_TOKEN)") if token else None,
            token_file=Path(token_file).absolute() if token_file and not token else None,
            ca_pem=_read(Path(ca_file), "ca_file (PODPOOL_CA_FILE)") if ca_file else None,
        )
        endpoint.current_token()
        return endpoint

    @classmethod
    def of_hosted_scheduler(cls) -> "Endpoint":
        """The workers' variables are its own too, and may hold another token."""
        endpoint = cls.find(token_file=os.environ["PODPOOL_TOKEN_FILE"])
        return replace(endpoint, ca_pem=variable("PODPOOL_CA_PEM") or endpoint.ca_pem)

    def current_token(self) -> str | None:
        """Reads the file each time, because a mounted Secret is rotated in place."""
        if self.token_file is None:
            return self.token
        setting = "token_file (PODPOOL_TOKEN_FILE)"
        return _checked_token(_read(self.token_file, setting), f"{setting}: {self.token_file}")

    def portable(self) -> "Endpoint":
        """The same endpoint for a machine that lacks this one's files."""
        return replace(self, token=self.current_token(), token_file=None)

    def with_key(self, key: str) -> "KeyedEndpoint":
        return KeyedEndpoint(self.url, self.token, self.token_file, self.ca_pem, key)

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.url.startswith("https:"):
            return None
        try:
            return ssl.create_default_context(cadata=self.ca_pem)
        except (ssl.SSLError, TypeError, ValueError):
            raise ConfigurationError(
                "ca_file (PODPOOL_CA_FILE): is not a PEM certificate"
            ) from None


@dataclass(frozen=True)
class KeyedEndpoint(Endpoint):
    """For calls about one pool, which go with that pool's key before the owner's token."""

    key: str = field(default="", repr=False)


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _checked_url(text: str) -> str:
    # The text is left out of the message, as it may hold a password.
    wrong = ConfigurationError("url (PODPOOL_URL): must be like http://HOST:PORT or https://HOST")
    url = text if "://" in text else f"http://{text}"
    try:
        parts = urlsplit(url)
        reachable = parts.hostname and parts.port != 0
    except ValueError:
        raise wrong from None
    if parts.scheme not in ("http", "https") or not reachable or re.search(r"[^!-~]|[@?#]", url):
        raise wrong
    return parts.geturl().rstrip("/")


def _checked_token(text: str, setting: str) -> str:
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise ConfigurationError(f"{setting}: a token is one word of printable ASCII")
    return text.strip()


def _read(path: Path, setting: str) -> str:
    try:
        text = path.read_text(encoding="ascii", errors="ignore")
    except OSError as error:
        raise ConfigurationError(f"{setting}: cannot read {path}: {error.strerror}") from None
    if not text.strip():
        raise ConfigurationError(f"{setting}: {path} is empty")
    return text
