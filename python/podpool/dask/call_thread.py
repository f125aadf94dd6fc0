import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class CallThread:
    """Runs blocking calls in order, off the event loop.

    An executor would not do: those refuse work at interpreter exit, when a cluster has yet to
    give its pods back.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._calls = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._serve, name="podpool", daemon=True).start()

    async def __call__(self, call: Callable[[], T]) -> T:
        outcome: Future[T] = Future()
        if self._closed:
            raise RuntimeError("it is closed")
        self._calls.put((call, outcome))
        return await asyncio.wrap_future(outcome)

    def close(self) -> None:
        self._closed = True
        self._calls.put(None)

    def _serve(self) -> None:
        for call, outcome in iter(self._calls.get, None):
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(call())
                except Exception as error:
                    outcome.set_exception(error)
