"""Dask workers from a pool: `PodPoolCluster`, or `dask scheduler --preload podpool.dask`."""

from .cluster import PodPoolCluster
from .joblib_backend import register_joblib_backend
from .listing import ClusterInfo, list_clusters
from .options import cluster_options
from .preload import dask_setup

__all__ = [
    "ClusterInfo",
    "PodPoolCluster",
    "cluster_options",
    "dask_setup",
    "list_clusters",
    "register_joblib_backend",
]
