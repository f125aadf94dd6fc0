"""The chart, installed for real: by a user with rights to one `restricted` namespace."""

import itertools
import os
import re
import subprocess
import sys
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.daemon import Pool
from support.helm import CHART, helm
from support.hosted import hosted_pool
from support.http import request
from support.images import IMAGE, IMAGE_OPTIONS, load_podpool_image
from support.kube import kubectl, pod_spec
from support.laptop import laptop
from support.manual import example, fit
from support.python_package import environment
from support.service import Service
from support.shell import Shell
from support.waiting import until

pytestmark = pytest.mark.xdist_group("in_cluster")

REPLICAS = "app.kubernetes.io/name=podpool"
CHECK = "podpool", "check", "--config", "/etc/podpool/config/podpool.yaml"


@pytest.fixture(scope="module")
def image(cluster, tmp_path_factory):
    load_podpool_image(tmp_path_factory.mktemp("image"))


class Release:
    def __init__(self, ns, service, kubeconfig):
        self.ns, self.service, self.kubeconfig = ns, service, kubeconfig
        self.options = "--namespace", ns.name, "--kubeconfig", kubeconfig

    def apply(self, values):
        values = {"image": IMAGE, "resources": {"requests": {"cpu": "1m"}}} | values
        result = helm("upgrade", "--install", "podpool", CHART, *self.options, values=values)
        assert result.returncode == 0, result.stderr

    def replicas(self):
        return self.ns.pods(REPLICAS)

    def serving(self, but_not=()):
        pods = self.replicas()
        return len(pods) == len(self.service.endpoints()) == 2 and not set(pods) & set(but_not)

    def token(self, key="token"):
        return b64decode(self.ns.get("secrets", "podpool-token")["data"][key]).decode()

    def request(self, method, path, body=None, token=None):
        headers = {"Authorization": f"Bearer {token or self.token()}"}
        return request(method, f"http://{self.service.address}{path}", body, headers)

    def get(self, path):
        return self.request("GET", path)

    def run(self, *command):
        return kubectl("-n", self.ns.name, "exec", "deploy/podpool", "--", *command)


@pytest.fixture
def release(image, ns, tmp_path):
    restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    assert ns.cluster.request("PATCH", f"/api/v1/namespaces/{ns.name}", restricted).ok
    operator = {"token": ns.account_token("operator", [])}
    binding = "rolebinding", "admin", "--clusterrole=admin"
    kubectl("-n", ns.name, "create", *binding, f"--serviceaccount={ns.name}:operator")
    yield Release(
        ns, Service(ns, "podpool", 8780), ns.kubeconfig(tmp_path / "kubeconfig", operator)
    )
    print(kubectl("-n", ns.name, "get", "pods,events", check=False))
    print(kubectl("-n", ns.name, "logs", "-l", "!nothing", "--prefix", "--tail=40", check=False))


def restricted_pool():
    spec = pod_spec(securityContext={"runAsNonRoot": True, "runAsUser": 1000})
    spec["containers"][0]["securityContext"] = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {"max": 6, "maxStarting": 1, "template": {"spec": spec}}


def test_a_rolling_upgrade_in_mid_scale_loses_no_request_and_no_worker(ns, release):
    values = {"pools": {"pool": restricted_pool()}}
    release.apply(values)
    until(release.serving, 180)
    assert "are granted" in release.run(*CHECK)
    pool = Pool(release, "pool")
    reader = release.token("read-only-token")
    assert release.request("GET", pool.path, token=reader).status == 200
    assert release.request("PUT", pool.path + "/scale", {}, token=reader).status == 403

    # The quota keeps the pool short of its target until the first new replica is there.
    quota = {"hard": {"pods": "2"}, "scopes": ["BestEffort"]}
    ns.create("resourcequotas", {"metadata": {"name": "workers"}, "spec": quota})
    until(lambda: ns.get("resourcequotas", "workers")["status"])
    pool.scale(6)
    first_workers = pool.settle(2)
    old_replicas, token = set(release.replicas()), release.token()
    seen = set()

    with ThreadPoolExecutor() as executor:
        upgrade = executor.submit(release.apply, values | {"log": {"format": "json"}})
        deadline = time.monotonic() + 300
        # No call is repeated, and each must find what the one before it stored.
        for ttl in itertools.count(10_000):
            pool.scale(ttlSeconds=ttl)
            seen.update(ns.pods("podpool/pool=pool"))
            if set(release.replicas()) - old_replicas:
                ns.request("DELETE", "resourcequotas", "workers")
            status = pool.status()
            assert (status["target"], status["ttlSeconds"]) == (6, ttl)
            if upgrade.done() and (upgrade.exception() or release.serving(but_not=old_replicas)):
                break
            assert time.monotonic() < deadline, "the rollout did not end"
            time.sleep(0.1)  # The caller's pace.
        upgrade.result()

    workers = pool.settle(6)
    assert seen | set(first_workers) <= set(workers)
    assert release.token() == token
    assert "pool" in release.run("podpool", "status")

    subprocess.run(["helm", "uninstall", "podpool", *release.options], check=True)
    until(lambda: not release.replicas(), 120)
    assert sorted(ns.pods()) == workers
    assert ns.get("configmaps", "podpool-state-pool")


def test_the_dask_example_computes_on_workers_that_it_asks_for(ns, release, tmp_path):
    """Its files are fitted to a cluster with no registry and two CPUs."""
    from distributed import Client

    sizes = {"values.yaml": 'cpu: "1", memory: 2Gi', "scheduler.yaml": "cpu: 250m, memory: 1Gi"}
    with Shell(tmp_path, {"NAMESPACE": ns.name} | IMAGE_OPTIONS) as shell:
        for name, size in sizes.items():
            path = shell.folder / "deploy/dask" / name
            text = re.sub(r"ghcr.io/dask/dask:\S+", "lab/python:1", path.read_text())
            path.write_text(fit(text, (size, "cpu: 1m, memory: 1Mi")))
        steps = example("deployment.md", "sh", "deploy/dask/scheduler.yaml")
        assert shell.run(steps, KUBECONFIG=str(release.kubeconfig)).endswith("\n3\n")

    with Client(Service(ns, "dask-scheduler", 8786).address, timeout=120) as client:
        assert client.submit(os.getenv, "POD_NAME").result(240).startswith("dask-worker-")
    until(lambda: not ns.pods("component=worker"), 180, "the pool to shrink")


def test_a_hosted_cluster_goes_on_through_an_upgrade_that_edits_its_profile(ns, release):
    from distributed import Client
    from podpool.dask import PodPoolCluster

    worker = {"image": "lab/python:1", "runAsUser": 1000, "runAsNonRoot": True}
    release.apply({"profiles": {"dask": hosted_pool(worker)}})
    until(release.serving, 180)
    url, token = release.service.address, release.token()
    with PodPoolCluster(url, token=token, profile="dask", n_workers=1) as cluster:
        client = Client(cluster, set_as_default=False)
        held = client.submit(os.urandom, 8)
        value = held.result(240)
        name = client.run_on_scheduler(lambda: os.environ["PODPOOL_URL"])
        assert name == f"http://podpool.{ns.name}.svc:8780"
        assert not client.run_on_scheduler(os.path.exists, "/var/run/secrets/kubernetes.io")
        pods, old_replicas = set(ns.pods("podpool/profile")), set(release.replicas())

        edited = hosted_pool(worker, {"worker": {"env": {"EDITED": "yes"}}}, max=5)
        release.apply({"profiles": {"dask": edited}})
        until(lambda: release.serving(but_not=old_replicas), 300)
        cluster.scale(2)
        client.wait_for_workers(2, 240)
        assert pods < set(ns.pods("podpool/profile"))
        with PodPoolCluster.from_name(cluster.pool, url, token=token) as again:
            assert again.scheduler_info["id"] == cluster.scheduler_info["id"]
        assert held.result(60) == value
        client.close()
    until(lambda: not ns.pods("podpool/profile") and not ns.list("secrets", "podpool/state-of"))


FROM_A_LAPTOP = """
import socket, urllib.request
from distributed import Client
from podpool.dask import PodPoolCluster

with PodPoolCluster(profile="dask", n_workers=1) as cluster:
    with Client(f"podpool://{cluster.pool}") as client:
        print(client.submit(abs, -42).result(240))
        host, port = client.scheduler_info()["address"][6:].split(":")
    print(b"Dask Diagnostic UI" in urllib.request.urlopen(cluster.dashboard_link).read())
    print(socket.socket().connect_ex((host, int(port))) != 0)
"""


def test_the_gateway_serves_a_machine_with_no_route_to_the_pods(ns, release, tmp_path, monkeypatch):
    from distributed import Client
    from podpool.dask import PodPoolCluster

    worker = {"image": "lab/python:1", "runAsUser": 1000, "runAsNonRoot": True}
    gateway = {"enabled": True, "drainSeconds": 1, "resources": {"requests": {"cpu": "1m"}}}
    release.apply({"profiles": {"dask": hosted_pool(worker)}, "gateway": gateway})
    service = Service(ns, "podpool-gateway", 8000)
    until(lambda: release.serving() and len(service.endpoints()) == 2, 180)
    for pod in ns.pods("app.kubernetes.io/name=podpool-gateway").values():
        assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["token"]

    with laptop(service.address) as (enter, url):
        variables = environment(PODPOOL_URL=url, PODPOOL_TOKEN=release.token())
        command = *enter, sys.executable, "-c", FROM_A_LAPTOP
        result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=400)
    assert result.stdout.split() == ["42", "True", "True"], result.stderr

    reach = {"url": service.address, "token": release.token()}
    with PodPoolCluster(**reach, profile="dask") as cluster, Client(cluster) as client:
        assert cluster.dashboard_link.startswith(f"http://{service.address}/clusters/")
        stream, daemons = client.scheduler_comm.comm, set(release.replicas())
        kubectl("-n", ns.name, "delete", "pods", "-l", REPLICAS, "--now")
        until(lambda: release.serving(but_not=daemons), 180)
        assert client.run_on_scheduler(abs, -1) == 1 and client.scheduler_comm.comm is stream

        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "as in a pod")
        with PodPoolCluster.from_name(cluster.pool, **reach) as direct:
            assert direct.dashboard_link.startswith("http://127.0.0.1:")
