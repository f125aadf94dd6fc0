"""A worker whose Python or Dask is not the scheduler's is named as the cause."""

import sys

import pytest
from podpool.dask.scheduler.versions import difference
from support.python_package import worker_command
from support.waiting import until

# It tells of other versions, and sends a key that this scheduler's Dask does not know.
OTHER_DASK = """
import distributed.comm.tcp as tcp
from dask.__main__ import main

write = tcp.TCP.write

def write_otherwise(self, message, *arguments, **options):
    if isinstance(message, dict) and message.get("op") == "register-worker":
        message["versions"]["packages"] |= {"python": "3.9.1.final.0", "dask": "2023.1.0"}
        message["types"] = {}
    return write(self, message, *arguments, **options)

tcp.TCP.write = write_otherwise
main()
"""


def versions(python="3.12.1.final.0", dask="2026.8.0", distributed="2026.8.0"):
    return {"packages": {"python": python, "dask": dask, "distributed": distributed}}


@pytest.mark.parametrize(
    ("theirs", "text"),
    [
        (versions(python="3.12.9.final.0"), None),
        ({}, None),
        (versions(python="3.11.1.final.0"), "has Python 3.11, but the scheduler has Python 3.12"),
        (versions(dask="1", distributed="1"), "has Dask 1, but the scheduler has Dask 2026.8.0"),
    ],
)
def test_only_a_difference_that_matters_is_told(theirs, text):
    assert difference(theirs, versions()) == text


def test_a_worker_that_cannot_even_join_is_named_as_the_cause(lab, tmp_path, recwarn):
    (tmp_path / "other.py").write_text(OTHER_DASK)
    _, *arguments = worker_command("127.0.0.1", lab.port)
    lab.serve(command=[sys.executable, str(tmp_path / "other.py"), *arguments])
    cluster = lab.cluster(pool="dask")
    lab.client(cluster)
    cluster.scale(1)
    here = "{}.{}".format(*sys.version_info)
    cause = f"has Python 3.9 and Dask 2023.1.0, but the scheduler has Python {here} and Dask"
    until(lambda: any(cause in str(warning.message) for warning in recwarn))
    with pytest.raises(TimeoutError, match=cause):
        cluster.wait_for_workers(1, timeout=0.1)
