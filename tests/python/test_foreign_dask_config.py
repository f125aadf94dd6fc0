"""Images and hubs bring a Dask configuration of their own."""

import dask.config
import pytest
import yaml
from support.certificates import make_certificate
from support.python_package import run_python

FILES = {"cert": "/absent/tls.crt", "key": "/absent/tls.key"}
FOREIGN = {
    "scheduler-address": "tcp://127.0.0.1:1",
    "distributed": {
        "adaptive": {"interval": "1s", "target-duration": "5s", "maximum": 2},
        "client": {"direct-to-workers": True},
        "comm": {
            "default-scheme": "ws",
            "require-encryption": True,
            "tls": {"ca-file": "/absent/ca.crt"}
            | dict.fromkeys(("scheduler", "worker", "client"), FILES),
        },
        "dashboard": {"link": "/user/{NO_SUCH_VARIABLE}/proxy/{port}/status"},
        "scheduler": {"contact-address": "tcp://127.0.0.1:1"},
    },
}
NOTEBOOK = """
import urllib.request
from distributed import Client, worker_client
from podpool.dask import PodPoolCluster

def nested():
    with worker_client() as inner:
        return inner.submit(abs, -3).result()

with PodPoolCluster(profile="dask") as cluster, Client(cluster) as client:
    cluster.adapt()
    assert client.submit(nested).result(60) == 3
    assert client.gather(client.scatter([1, 2], timeout=60)) == [1, 2]
    assert cluster.dashboard_link in cluster._repr_html_() and client._repr_html_()
    assert b"Dask" in urllib.request.urlopen(cluster.dashboard_link).read()
    print("worked")
"""


@pytest.fixture
def foreign(tmp_path):
    certificate, key = map(str, make_certificate(tmp_path, "dashboard"))
    tls = {"distributed": {"scheduler": {"dashboard": {"tls": {"cert": certificate, "key": key}}}}}
    (tmp_path / "dask.yaml").write_text(yaml.safe_dump(dask.config.merge(FOREIGN, tls)))
    return {"DASK_CONFIG": str(tmp_path / "dask.yaml")}


def test_with_the_scheduler_in_the_notebook(ann, foreign, monkeypatch):
    monkeypatch.setenv("DASK_CONFIG", foreign["DASK_CONFIG"])
    ann.serve()
    assert ann.kernel(NOTEBOOK, **foreign).communicate(timeout=120)[0] == "worked\n"


def test_with_a_hosted_scheduler(site, foreign, monkeypatch, tmp_path):
    monkeypatch.setenv("DASK_CONFIG", foreign["DASK_CONFIG"])
    site.serve()
    assert "worked" in run_python(NOTEBOOK, tmp_path, **site.variables(), **foreign)
