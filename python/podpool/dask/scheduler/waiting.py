import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def wait_at_most(seconds: float, work: Awaitable[T]) -> T | None:
    """None if time runs out. Before Python 3.12, `wait_for` can swallow a cancellation."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task], timeout=seconds)
        return task.result() if task.done() else None
    finally:
        task.cancel()
