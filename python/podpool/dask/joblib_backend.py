"""Lets joblib, and so scikit-learn, plan for the threads that an adaptive cluster can have.

Its own backend counts those that are there. With one, it runs every job in the client.
"""

from distributed import Client

from .protocol import MOST_THREADS

# Callers cut their data into this many parts.
_MOST_JOBS = 256


def register_joblib_backend() -> None:
    """Takes the place of joblib's `dask` backend. On other clusters it behaves as that does."""
    import joblib
    from joblib._dask import DaskDistributedBackend

    class AdaptiveBackend(DaskDistributedBackend):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            if not (most := _most_threads(self.client)):
                return int(super().effective_n_jobs(n_jobs))
            threads: int = sum(self.client.nthreads().values())
            return max(min(most, _MOST_JOBS), threads)

        def start_call(self) -> None:
            """Large arguments are scattered, which would not wait for a slow start."""
            if _most_threads(self.client) and not self.client.nthreads():
                self.client.submit(int, pure=False).result()
            super().start_call()

    joblib.register_parallel_backend("dask", AdaptiveBackend)


def _most_threads(client: Client) -> int:
    return sum(client.get_metadata([MOST_THREADS], {}).values())
