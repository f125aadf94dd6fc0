"""Dask Gateway's own client, from the checkout that DASK_GATEWAY_SOURCE names."""

import asyncio
import gc
import importlib
import os
import signal
import subprocess
import sysconfig
from contextlib import suppress

import pytest
import yaml
from podpool.dask import PodPoolCluster
from support.daemon import free_port
from support.gateway import browse
from support.group import pool_names
from support.http import request
from support.manual import example
from support.python_package import run_python
from support.waiting import until

SOURCE = os.environ.get("DASK_GATEWAY_SOURCE")
pytestmark = [
    pytest.mark.outside_source,
    pytest.mark.skipif(not SOURCE, reason="DASK_GATEWAY_SOURCE names no checkout of dask-gateway"),
]
PARAMETERS = {
    "cores": {"type": "number", "default": 1, "min": 0.5, "max": 4},
    "size": {"choices": ["small", "large"], "default": "small"},
    "debug": {"type": "boolean", "default": False},
    "environment": {"type": "env"},
}
USES_THEM = {"env": {"CORES": "{{cores}}", "SIZE": "{{size}}", "DEBUG": "{{debug}}"}}


@pytest.fixture
def old(monkeypatch):
    monkeypatch.syspath_prepend(f"{SOURCE}/dask-gateway")
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", "ann")
    # It deadlocks if the collector finalises one of its objects on its own loop's thread.
    gc.disable()
    yield importlib.import_module("dask_gateway")
    gc.collect()
    gc.enable()


def test_a_lesson_runs_unchanged(site, old):
    daemon = site.serve(parameters=PARAMETERS, worker=USES_THEM)
    url = site.gateway().url + "/services/dask-gateway"
    with old.Gateway(url, auth="jupyterhub") as gateway:
        assert gateway.get_versions()["server"]["backend"] == "podpool"
        options = gateway.cluster_options()
        assert "BoundedFloatText(value=1.0, max=4.0, min=0.5)" in repr(options._widget())
        options.size, options.environment = "large", {"GREETING": "hello"}
        cluster = gateway.new_cluster(options, shutdown_on_close=False)
        cluster.scale(1)
        with cluster.get_client() as client:
            seen = client.gather(client.map(os.getenv, ["SIZE", "GREETING"]))
            assert seen == ["large", "hello"]
        assert "Dask Diagnostic UI" in request("GET", cluster.dashboard_link).text
        cluster.close()

        [report] = gateway.list_clusters()
        with gateway.connect(report.name, shutdown_on_close=True) as again:
            again.adapt(minimum=0, maximum=2)
            daemon.pool(report.name).settle(0)
            with again.get_client() as client:
                assert client.submit(abs, -1).result(60) == 1
        until(lambda: not pool_names(daemon))

        name = gateway.submit()
        gateway.stop_cluster(name)
        until(lambda: gateway.get_cluster(name).status.name == "STOPPED")


def test_either_client_uses_the_others_cluster_also_asynchronously(site, old):
    daemon = site.serve()
    url, auth = site.gateway().url, old.BasicAuth("anyone", "ann")
    ours = site.cluster(n_workers=1)
    with old.Gateway(url, auth=auth).connect(ours.pool) as theirs, theirs.get_client() as client:
        assert client.submit(abs, -1).result(60) == 1

    async def work():
        async with old.GatewayCluster(url, auth=auth, asynchronous=True) as cluster:
            await cluster.scale(1)
            async with cluster.get_client() as client:
                assert await client.submit(abs, -2) == 2
            async with PodPoolCluster.from_name(cluster.name, asynchronous=True) as same:
                assert len(same.scheduler_info["workers"]) == 1

    asyncio.run(work())
    until(lambda: pool_names(daemon) == [ours.pool])


def test_causes_reach_the_user_as_words(site, old):
    site.serve({"pods": 2}, parameters=PARAMETERS, worker=USES_THEM)
    with old.Gateway(site.gateway().url, auth="jupyterhub") as gateway:
        with pytest.raises(ValueError, match="no such parameter; it has cores"):
            gateway.new_cluster(gpus=1)
        cluster = gateway.new_cluster()
        with pytest.warns(old.GatewayWarning, match="Budget"):
            cluster.scale(3)
        with (
            old.Gateway(site.gateway("--start-timeout=1s").url, auth="jupyterhub") as impatient,
            pytest.raises(old.GatewayClusterError, match="no room for one more scheduler"),
        ):
            impatient.new_cluster()
        with cluster.get_client() as client:
            scheduler = client.run_on_scheduler(os.getpid)
        os.kill(scheduler, signal.SIGKILL)
        until(lambda: gateway.get_cluster(cluster.name).status.name == "FAILED")
        with pytest.raises(old.GatewayClusterError, match="exit code 137"):
            gateway.connect(cluster.name)
        cluster.close()


def test_the_sidebar_with_its_class_as_the_factory(site, tmp_path):
    daemon, port = site.serve(), free_port()
    variables = {
        "PYTHONPATH": f"{SOURCE}/dask-gateway:{sysconfig.get_path('purelib')}",
        "HOME": str(tmp_path),
        "JUPYTERHUB_API_TOKEN": "ann",
        "DASK_GATEWAY__ADDRESS": site.gateway().url,
        "DASK_GATEWAY__AUTH__TYPE": "jupyterhub",
        "DASK_LABEXTENSION__FACTORY__MODULE": "dask_gateway",
        "DASK_LABEXTENSION__FACTORY__CLASS": "GatewayCluster",
    }
    command = [os.environ["LAB_TOOLS"] + "/hub/bin/jupyter-lab", "--ip=127.0.0.1", f"--port={port}"]
    command += ["--allow-root", "--no-browser", "--IdentityProvider.token=lab"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LabApp.extension_manager=readonly"]
    url = f"http://127.0.0.1:{port}"

    def answers():
        with suppress(ConnectionError):
            return request("GET", f"{url}/api").status == 200

    with subprocess.Popen(command, env=os.environ | variables, cwd=tmp_path) as jupyter:
        try:
            until(answers, 120)
            seen = browse("sidebar_of_gateway", f"{url}/lab?token=lab")
            assert "Scheduler Address: gateway://" in seen
            until(lambda: not pool_names(daemon))
        finally:
            jupyter.kill()


def test_the_manuals_notebook_on_the_manuals_profile(site, tmp_path):
    values = yaml.safe_load(example("from-dask-gateway.md", "yaml", "profiles:"))
    site.serve(values["budget"], **values["profiles"]["dask"])
    code = example("from-dask-gateway.md", "python", "Gateway()")
    code += "print(client.submit(__import__('os').getenv, 'NB_USER').result(60))"
    variables = {"DASK_GATEWAY__ADDRESS": site.gateway().url, "JUPYTERHUB_API_TOKEN": "ann"}
    variables |= {"DASK_GATEWAY__AUTH__TYPE": "jupyterhub", "PYTHONPATH": f"{SOURCE}/dask-gateway"}
    assert run_python(code, tmp_path, **variables).split() == ["ann"]
    until(lambda: not pool_names(site.daemon))
