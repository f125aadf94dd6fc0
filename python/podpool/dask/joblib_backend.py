"""Lets joblib, and so scikit-learn, plan for the threads that a cluster is about to have.

Its own backend counts those that are there. With one, it runs every job in the client.
"""

from typing import Any

from distributed import Client, get_client

from .protocol import MOST_THREADS

# Callers cut their data into this many parts.
_MOST_JOBS = 256


def register_joblib_backend() -> None:
    """Takes the place of joblib's `dask` backend. On other clusters it behaves as that does."""
    import joblib
    from joblib._dask import DaskDistributedBackend

    class AdaptiveBackend(DaskDistributedBackend):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            if options.get("scatter") and not (arguments or options.get("scheduler_host")):
                _await_a_worker(options.get("client") or get_client())
            super().__init__(*arguments, **options)

        def effective_n_jobs(self, n_jobs: int) -> int:
            if not (most := _most_threads(self.client)):
                return int(super().effective_n_jobs(n_jobs))
            threads: int = sum(self.client.nthreads().values())
            return max(2, min(most, _MOST_JOBS), threads)

        def start_call(self) -> None:
            _await_a_worker(self.client)
            super().start_call()

    joblib.register_parallel_backend("dask", AdaptiveBackend)


def _await_a_worker(client: Client) -> None:
    """Large arguments are scattered, which would not wait for a slow start."""
    if _most_threads(client) and not client.nthreads():
        client.submit(int, pure=False).result()


def _most_threads(client: Client) -> int:
    return sum(client.get_metadata([MOST_THREADS], {}).values())
