"""tests/cluster/test_hub.py follows the link in a browser."""

import dask.config
from podpool.dask.dashboard_link import private_dashboard_link


def test_the_link_goes_through_the_users_server_unless_dask_has_its_own(monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_PUBLIC_URL", "")
    monkeypatch.delenv("JUPYTERHUB_SERVICE_PREFIX", raising=False)
    assert private_dashboard_link(7) == "http://127.0.0.1:7/status"
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/ann/")
    assert private_dashboard_link(7) == "/user/ann/proxy/7/status"
    monkeypatch.setenv("JUPYTERHUB_PUBLIC_URL", "https://ann.hub.example/user/ann/")
    assert private_dashboard_link(7) == "https://ann.hub.example/user/ann/proxy/7/status"
    with dask.config.set({"distributed.dashboard.link": "/mine/{port}"}):
        assert private_dashboard_link(7) == "/mine/7"
