"""The way to a hosted scheduler: straight to its pod, or through a gateway."""

import socket
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from distributed import Security
from distributed.comm.addressing import get_address_host_port, unparse_host_port

from ..endpoint import variable
from ..errors import Unavailable
from ..shapes import Credentials
from .privacy import dashboard_path, security_from

_DIRECT_TIMEOUT_S = 1


@dataclass(frozen=True)
class Route:
    """Once it is known, a direct connection needs no daemon."""

    pod_address: str
    address: str
    security: Security = field(repr=False)
    dashboard_path: str = field(repr=False)
    # These two are set for the way through a gateway.
    server_name: str | None = None
    dashboard_link: str | None = field(default=None, repr=False)

    @property
    def connection_args(self) -> dict[str, Any]:
        return {**self.security.get_connection_args("client"), "server_hostname": self.server_name}


def choose_route(credentials: Credentials, url: str, *, listens: bool) -> Route:
    """It blocks. `url` is where the credentials came from.

    Behind a gateway, it raises Unavailable until the scheduler listens. Before that, its silence
    says nothing of the direct way, and the gateway would log each try as a refusal.
    """
    address, key = credentials["address"], credentials["key"]
    security = security_from(credentials["certificate"], key)
    direct = Route(address, address, security, dashboard_path(key))
    gateway = credentials.get("gateway")
    if gateway is None:
        return direct
    if not listens:
        raise Unavailable("the scheduler has not called the daemon yet")
    # Anywhere but in a pod, that IP would be some other machine's.
    if variable("KUBERNETES_SERVICE_HOST") and _is_in_reach(direct):
        return direct
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    own = unparse_host_port(parts.hostname or "", port)
    through = replace(
        direct, address=f"tls://{gateway['address'] or own}", server_name=gateway["serverName"]
    )
    return replace(through, dashboard_link=url + gateway["dashboard"])


def _is_in_reach(route: Route) -> bool:
    """This may be a pod of another cluster, so only the scheduler's certificate proves it."""
    context = route.connection_args["ssl_context"]
    place = get_address_host_port(route.address)
    try:
        with (
            socket.create_connection(place, _DIRECT_TIMEOUT_S) as plain,
            context.wrap_socket(plain),
        ):
            return True
    except OSError:
        return False
