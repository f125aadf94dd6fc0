"""The plugin as a cluster object sends it to an existing scheduler.

A pickle names classes and functions by module, and the scheduler may have another release. So
the names here, and the plugin's arguments, must stay as they are.
"""

from typing import Any

from . import protocol
from .scheduler import plugin


class PoolPlugin(plugin.PoolPlugin):
    def __reduce__(self) -> tuple[Any, ...]:
        """As its arguments, from which each release makes the attributes that it needs."""
        arguments = (self._endpoint, self._pool, self._resources, self._ttl_s, self._own_goal)
        return PoolPlugin, arguments

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 sends its attributes instead."""
        super().__init__(
            state["_endpoint"],
            state["_pool"],
            state["_resources"],
            state["_ttl_s"],
            state["_own_goal"],
        )


def plugin_name(pool: str) -> str:
    """A cluster object has the scheduler run this, to learn whether it has the package."""
    return protocol.plugin_name(pool)
