"""Brings a hosted dashboard to the loopback address, where a notebook's proxy can reach it."""

import asyncio
from contextlib import suppress

from .privacy import DASHBOARD_HOST

_CHUNK_BYTES = 1 << 16
_CONNECT_TIMEOUT_S = 10


class PortForward:
    def __init__(self) -> None:
        self.port: int | None = None
        self.destination: tuple[str, int] = ("", 0)
        self._server: asyncio.Server | None = None
        self._writers: set[asyncio.StreamWriter] = set()

    async def lead_to(self, host: str, port: int) -> None:
        self.destination = host, port
        if not self._server:
            self._server = await asyncio.start_server(self._serve, DASHBOARD_HOST, 0)
            self.port = self._server.sockets[0].getsockname()[1]

    def close(self) -> None:
        if self._server:
            self._server.close()
        for writer in self._writers:
            writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        with suppress(OSError, asyncio.TimeoutError, asyncio.CancelledError):
            opening = asyncio.open_connection(*self.destination)
            far_reader, far_writer = await asyncio.wait_for(opening, _CONNECT_TIMEOUT_S)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        self._writers.remove(writer)
        writer.close()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
    finally:
        writer.close()
