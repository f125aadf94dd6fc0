"""The program of a hosted scheduler. The daemon gives it all that it needs in variables."""

import asyncio
import os
import signal
from pathlib import Path

from distributed import Scheduler
from distributed.comm.addressing import unparse_host_port

from ...endpoint import Endpoint, variable
from ..lifetime import spare_workers_after_a_stall
from ..privacy import dashboard_path, dashboard_without_tls, security_from
from ..settings import ttl_seconds
from .hosted_plugin import HostedPlugin
from .private_dashboard import UnderPath

# Its death shows in its pod, so the TTL is only for one that hangs.
_TTL = "30m"


async def run() -> None:
    folder, host = Path(os.environ["PODPOOL_CREDENTIALS"]), os.environ["POD_IP"]
    port = int(os.environ["PODPOOL_PORT"])
    certificate, key = ((folder / name).read_text() for name in ("tls.crt", "tls.key"))
    endpoint = Endpoint.of_hosted_scheduler()
    ttl_s = ttl_seconds(variable("PODPOOL_TTL") or _TTL)
    scheduler = Scheduler(
        host=host,
        port=port,
        protocol="tls",
        security=security_from(certificate, key),
        dashboard=True,
        dashboard_address=unparse_host_port(host, port + 1),  # Where a gateway looks for it.
        plugins=[HostedPlugin(endpoint, os.environ["PODPOOL_POOL"], ttl_s)],
    )
    server = scheduler.http_server
    server.request_callback = UnderPath(dashboard_path(key), scheduler.http_application)
    spare_workers_after_a_stall(scheduler)
    async with scheduler:
        await scheduler.finished()


if __name__ == "__main__":
    os.environ.setdefault("HOME", "/")  # Bokeh needs one, and the image may not know this user.
    # Nothing of it can be saved, and only a scheduler that was closed exits with 0.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    with dashboard_without_tls():
        asyncio.run(run())
