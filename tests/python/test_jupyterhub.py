"""Users who log in with the tokens of a real JupyterHub."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import podpool
import pytest
from support.bare_hub import SERVICE_TOKEN, Hub
from support.group import example_group, local_group, make, pool_names, with_users
from support.manual import example, fit
from support.python_package import run_python
from support.waiting import throughout, until


@pytest.fixture
def hub(tmp_path):
    started = Hub(tmp_path)
    started.start()
    yield started
    started.stop()


@pytest.fixture
def serve(hub, start_daemon, tmp_path):
    def start(config):
        config |= {"backend": "local", "auth": {"jupyterhub": {"url": hub.url}}}
        return start_daemon(with_users(config, tmp_path), token="admin")

    return start


def test_a_notebook_needs_only_the_daemons_address(hub, serve, tmp_path):
    daemon = serve(example_group("dask"))
    code = example("start/notebook.md", "python", "adapt")
    code = fit(code, ("cores=2", "threads=2"), ("maximum=20", "maximum=1"))
    code += "print(cluster.pool_status())"
    variables = {"PODPOOL_URL": daemon.url, "JUPYTERHUB_API_TOKEN": hub.token_for("ann")}
    code = 'if __name__ == "__main__":\n' + "".join(f"    {line}\n" for line in code.splitlines())
    output = run_python(code, tmp_path, **variables)
    assert output.startswith("328350\n") and "'owner': 'ann'" in output
    until(lambda: pool_names(daemon) == [])


def test_a_hub_that_is_down_admits_nobody_and_ends_no_pool(hub, serve):
    daemon = serve(local_group(expireAfter="4s"))
    ann, bob = hub.token_for("ann"), hub.token_for("bob")
    assert make(daemon, "mine", ann).ok["owner"] == "ann"
    assert daemon.request(
        "PUT", "/v1/pools/mine/scale", {"target": 1, "ttlSeconds": 4}, token=ann
    ).ok
    assert daemon.get("/v1/pools/mine", token=bob).status == 404
    visitors = hub.token_for("ann", ["access:servers!user"])
    for stranger in ("nobodys", SERVICE_TOKEN, visitors):
        assert daemon.get("/v1/pools", token=stranger).status == 401

    hub.stop()
    daemon.stop()  # So that it remembers no token.
    daemon.start()
    throughout(
        8, lambda: daemon.request("PUT", "/v1/pools/mine/scale", {}, token=ann).status == 503
    )
    assert daemon.get("/v1/pools", token="nobodys").status == 503
    assert daemon.pool("mine").status()["workers"]["running"] == 1
    hub.launch()
    until(lambda: daemon.request("PUT", "/v1/pools/mine/scale", {}, token=ann).status == 200, 120)
    assert ann not in daemon.log()


def test_a_flood_of_unknown_tokens_locks_no_user_out(hub, serve):
    daemon = serve(local_group())
    users = [hub.token_for(f"user-{number}") for number in range(5)]
    done, refused = threading.Event(), []

    def flood():
        while not done.is_set():
            refused.append(daemon.get("/v1/pools", token=uuid.uuid4().hex).status)

    with ThreadPoolExecutor(200) as threads:
        for _ in range(200):
            threads.submit(flood)
        try:
            until(lambda: len(refused) > 40)
            assert [daemon.get("/v1/pools", token=user).status for user in users] == [200] * 5
        finally:
            done.set()


def test_the_hubs_token_goes_only_to_a_daemon_that_was_named(monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", "mine")
    assert podpool.endpoint.Endpoint.find().token is None
    assert podpool.endpoint.Endpoint.find("podpool:8780").token == "mine"
    assert podpool.endpoint.Endpoint.find("podpool:8780", "other").token == "other"
