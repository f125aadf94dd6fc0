"""Dask workers from a pool: `PodPoolCluster`, or `dask scheduler --preload podpool.dask`."""

from .cluster import PodPoolCluster
from .preload import dask_setup

__all__ = ["PodPoolCluster", "dask_setup"]
