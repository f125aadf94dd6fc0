from ..client import Client
from ..endpoint import FilePath
from ..options import Options


def cluster_options(
    profile: str = "dask",
    url: str | None = None,
    *,
    token: str | None = None,
    token_file: FilePath | None = None,
    ca_file: FilePath | None = None,
) -> Options:
    """A form for `PodPoolCluster(parameters=...)`, without what the cluster fills in itself."""
    with Client(url, token=token, token_file=token_file, ca_file=ca_file) as client:
        return client.options(profile, without=["scheduler"])
