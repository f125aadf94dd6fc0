"""Where the user's browser finds a dashboard that listens on the loopback address."""

import os
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import urlsplit

import dask.config
from distributed.utils import format_dashboard_link

from .privacy import DASHBOARD_HOST

_DASKS_OWN_TEMPLATE = "{scheme}://{host}:{port}/status"


def private_dashboard_link(port: int, path: str = "") -> str:
    """Under JupyterHub that is through jupyter-server-proxy, unless Dask was given a link."""
    server = os.environ.get("JUPYTERHUB_PUBLIC_URL") or os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
    if server and dask.config.get("distributed.dashboard.link") == _DASKS_OWN_TEMPLATE:
        return f"{server.rstrip('/')}/proxy/{port}{path}/status"
    link = cast(str, format_dashboard_link(DASHBOARD_HOST, port))
    return f"{link.removesuffix('/status').rstrip('/')}{path}/status" if path else link


def with_link(html: str, scheduler: Mapping[str, Any], link: str) -> str:
    """Dask's panel for the scheduler makes a link of its own, from the scheduler's address."""
    if not (port := scheduler.get("services", {}).get("dashboard")):
        return html
    return html.replace(format_dashboard_link(urlsplit(scheduler["address"]).hostname, port), link)
