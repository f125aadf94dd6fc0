"""Drive a podpool daemon from Python. See also `podpool.dask` and `podpool.parsl`."""

from .client import Client
from .errors import ConfigurationError, PodPoolError, Refused, Unavailable
from .options import Options

__all__ = ["Client", "ConfigurationError", "Options", "PodPoolError", "Refused", "Unavailable"]
