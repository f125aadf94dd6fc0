"""Dask workers from a pool: `PodPoolCluster`, or `dask scheduler --preload podpool.dask`."""

from .cluster import PodPoolCluster
from .options import cluster_options
from .preload import dask_setup

__all__ = ["PodPoolCluster", "cluster_options", "dask_setup"]
