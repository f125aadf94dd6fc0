"""Drive a podpool daemon from Python. See also `podpool.dask` and `podpool.parsl`."""

from .client import Client
from .errors import ConfigurationError, PodPoolError, Refused, Unavailable

__all__ = ["Client", "ConfigurationError", "PodPoolError", "Refused", "Unavailable"]
