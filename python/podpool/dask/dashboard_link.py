"""Where the user's browser finds a dashboard that listens on the loopback address."""

import os
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import urlsplit

import dask.config
from distributed.utils import format_dashboard_link

from .privacy import DASHBOARD_HOST, dashboard_without_tls

_DASKS_OWN_TEMPLATE = "{scheme}://{host}:{port}/status"


def private_dashboard_link(port: int, path: str = "") -> str:
    """Under JupyterHub that is through jupyter-server-proxy, unless Dask was given a link."""
    server = os.environ.get("JUPYTERHUB_PUBLIC_URL") or os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
    with dashboard_without_tls():
        link = _dasks_link(DASHBOARD_HOST, port)
    is_given = link and dask.config.get("distributed.dashboard.link") != _DASKS_OWN_TEMPLATE
    if server and not is_given:
        return f"{server.rstrip('/')}/proxy/{port}{path}/status"
    link = link or f"http://{DASHBOARD_HOST}:{port}/status"
    return f"{link.removesuffix('/status').rstrip('/')}{path}/status" if path else link


def with_link(html: str, scheduler: Mapping[str, Any], link: str) -> str:
    """Dask's panel for the scheduler makes a link of its own, from the scheduler's address."""
    port = scheduler.get("services", {}).get("dashboard")
    dasks = port and _dasks_link(urlsplit(scheduler["address"]).hostname, port)
    return html.replace(dasks, link) if dasks else html


def _dasks_link(host: str | None, port: int) -> str | None:
    """None if its template names a variable that is not set, as an image's can outside its hub."""
    try:
        return cast(str, format_dashboard_link(host, port))
    except KeyError:
        return None
