"""docs/start/hub.md and notebook.md from end to end, with the files of deploy/jupyterhub.

Only podpool's image, the sizes, and the addresses of the hub and the homes are changed.
"""

import json
import subprocess
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from support.daemon import ROOT
from support.hub.example import FOLDER, WORKERS, shipped, shipped_text
from support.hub.hub import Hub, notebook_pod
from support.hub.notebook import Notebook
from support.images import IMAGE, load_podpool_image, name_python_image
from support.kube import Namespace, kubectl
from support.manual import example, fit
from support.pod_times import PodTimes
from support.service import Service
from support.shell import Shell
from support.waiting import until

pytestmark = pytest.mark.xdist_group("hub")

User = namedtuple("User", "name slug group image")
USERS = ANN, BOB, CAT = (
    # The slug is the one that KubeSpawner gives.
    User(
        "ann@example.org",
        "ann-example-org---438c4c7a",
        "staff",
        "registry.example/notebooks/maps:1",
    ),
    User("bob", "bob", "students", "registry.example/notebooks/base:1"),
    User("cat", "cat", "students", "registry.example/notebooks/stats:1"),
)
SMALL = {"cores": 0.1, "memory": "512Mi"}
COPY_NOTE = """
import os, pathlib, shutil
pathlib.Path("note").write_text(os.environ["JUPYTERHUB_USER"])
client.submit(shutil.copy, "note", "copy").result(240)
"""


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    """The page's steps, and then a notebook for each user."""
    folder = tmp_path_factory.mktemp("hub")
    homes = folder / "homes"
    homes.mkdir()
    homes.chmod(0o777)  # The kubelet makes each home with this mode.
    ns = Namespace(cluster)
    with ExitStack() as stack:
        stack.callback(ns.close)
        hub = stack.enter_context(Hub(folder, cluster.ip))
        load_podpool_image(folder)
        name_python_image(*(user.image for user in USERS))

        share = "nfs: {server: nfs.example, path: /homes}", f"hostPath: {{path: {homes}}}"
        volumes = shipped_text("homes.yaml", share, ("namespace: jhub", f"namespace: {ns.name}"))
        stack.callback(kubectl, "delete", "--wait=false", "-f", FOLDER / "namespace.yaml")
        stack.callback(kubectl, "delete", "--wait=false", "-f-", input=volumes)
        stack.callback(print_state, ns.name, WORKERS)
        small = "{cpu: 1, memory: 4Gi}", "{cpu: 10m, memory: 512Mi}"
        values = shipped("podpool-values.yaml", ("hub:8081", hub.address), small)
        values["image"] = IMAGE
        shell = stack.enter_context(Shell(folder, {"-n jhub": f"-n {ns.name}"}))
        shell.run(example("start/hub.md", "sh", "cp -r"))
        shell.write("site/homes.yaml", volumes)
        shell.write("site/podpool-values.yaml", json.dumps(values))
        shell.run(example("start/hub.md", "sh", "helm install"))
        times = stack.enter_context(closing(PodTimes(WORKERS)))

        singleuser = shipped("hub-values.yaml")["singleuser"]
        singleuser["extraEnv"] |= {
            f"DASK_LABEXTENSION__FACTORY__KWARGS__{name.upper()}": str(value)
            for name, value in SMALL.items()
        }
        hub.wait_ready()
        for user in USERS:
            pod = notebook_pod(ns.name, singleuser, user.slug, user.image)
            hub.start_server(user.name, user.group, pod)
        notebooks = dict(
            zip(USERS, at_once(lambda u: Notebook(*hub.server_of(u.name))), strict=True)
        )
        until(lambda: len(Service(ns, "podpool", 8780).endpoints()) == 2, 180)
        yield SimpleNamespace(ns=ns, homes=homes, notebooks=notebooks, times=times, shell=shell)


def print_state(*namespaces):
    for name in namespaces:
        print(kubectl("-n", name, "get", "pods,events", check=False))
        print(kubectl("-n", name, "logs", "-l", "!nothing", "--prefix", "--tail=40", check=False))


def at_once(action):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(action, USERS))


def podpool(site, *arguments):
    return kubectl("-n", site.ns.name, "exec", "deploy/podpool", "--", "podpool", *arguments)


def browse(scene, page, user):
    command = "/usr/bin/python3", "-m", "support.hub.visit", scene, page, user.name
    result = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def worker_pods(selector=""):
    return json.loads(kubectl("-n", WORKERS, "get", "pods", "-l", selector, "-o=json"))["items"]


@pytest.fixture(scope="module")
def working(site):
    """Each user has run the notebook page's Dask example, and has `cluster` and `client`."""
    code = example("start/notebook.md", "python", "PodPoolCluster")
    code = code.replace('cores=2, memory="8Gi"', f"**{SMALL}")
    code = code.replace("maximum=20", "minimum=1, maximum=1")
    assert at_once(lambda user: site.notebooks[user].run(code)) == ["328350\n"] * 3
    return site


def test_podpool_has_its_rights_and_none_over_the_hubs_pods_or_secrets(site):
    report = podpool(site, "check", "--config", "/etc/podpool/config/podpool.yaml")
    assert {line.split()[0] for line in report.splitlines()} == {"ok"}, report
    account = f"--as=system:serviceaccount:{site.ns.name}:podpool"
    rights = kubectl("-n", site.ns.name, "auth", "can-i", "--list", "--no-headers", account)
    assert "leases" in rights and "pods" not in rights and "secrets" not in rights
    for verb in ("get", "update", "delete"):
        ask = "auth", "can-i", verb, "configmap/hub", account
        assert kubectl("-n", site.ns.name, *ask, check=False) == "no\n"


def test_the_operators_first_pool(site):
    """It comes before those of `working`, whose `cluster` it would replace."""
    code = fit(example("start/hub.md", "python"), ('"dask"', f'"dask", **{SMALL}'))
    notebook = site.notebooks[BOB]
    notebook.run(code)
    status, usage = example("start/hub.md", "sh", "podpool status").splitlines()
    assert notebook.value("cluster.pool") in site.shell.run(status)
    assert BOB.name in site.shell.run(usage)
    notebook.run("cluster.close()")
    until(lambda: not worker_pods())


def test_each_user_works_in_their_own_home_and_image(working):
    at_once(lambda user: working.notebooks[user].run(COPY_NOTE))
    copies = {home.name: (home / "copy").read_text() for home in working.homes.iterdir()}
    assert copies == {user.slug: user.name for user in USERS}
    for user in USERS:
        pods = worker_pods(f"podpool/owner={user.slug},podpool/profile=dask")
        assert [pod["spec"]["containers"][0]["image"] for pod in pods] == [user.image] * 2


def test_workers_are_restricted_and_have_no_token(working):
    ask = working.notebooks[BOB].value
    assert ask("client.submit(__import__('os').getuid).result()") == 1000
    token = "/var/run/secrets/kubernetes.io"
    assert not ask(f"client.submit(__import__('os').path.exists, {token!r}).result()")
    as_root = "kubectl", "-n", WORKERS, "run", "root", "--image=busybox:1", "--dry-run=server"
    assert "restricted" in subprocess.run(as_root, capture_output=True, text=True).stderr


def test_a_full_budget_is_shared_by_the_weights_of_the_hubs_groups(working):
    """These pods wait for a large node, and count all the same. 24 fit beside the small ones."""
    large = 'large = PodPoolCluster(profile="dask", cores=8, memory="32Gi", n_workers=30)'
    at_once(lambda user: working.notebooks[user].run(large))
    pools = at_once(lambda user: working.notebooks[user].value("large.pool"))

    def divided():
        pods = Counter(pod["metadata"]["labels"]["podpool/pool"] for pod in worker_pods())
        assert [pods[pool] for pool in pools] == [14, 5, 5], pods
        return True

    until(divided, 120)
    sums = at_once(lambda user: working.notebooks[user].value("client.submit(abs, -3).result(60)"))
    assert sums == [3] * 3
    at_once(lambda user: working.notebooks[user].run("large.close()"))


def test_the_dashboards_link_opens_from_jupyterlab(working):
    notebook = working.notebooks[ANN]
    # In the panels of the client, the cluster and the scheduler.
    assert notebook.value("client._repr_html_().count(f'href=\"{cluster.dashboard_link}')") == 3
    notebook.save("cluster")
    seen = browse("dashboard", f"{notebook.server}lab/tree/{notebook.NAME}", ANN)
    assert seen.startswith(f"{notebook.server}proxy/") and "Dask: Status" in seen


def test_the_dask_sidebar_makes_scales_adapts_and_ends_a_cluster(working):
    before = {pod["metadata"]["name"] for pod in worker_pods("podpool/scheduler")}
    seen = browse("sidebar", f"{working.notebooks[BOB].server}lab", BOB)
    assert "Scheduler Address: podpool://dask-" in seen
    until(lambda: {pod["metadata"]["name"] for pod in worker_pods("podpool/scheduler")} <= before)


def test_a_cluster_outlives_its_kernel(working):
    notebook = working.notebooks[CAT]
    notebook.run("client.publish_dataset(answer=client.submit(abs, -42))")
    notebook.kill_kernel()
    assert notebook.run(example("start/notebook.md", "python", "list_clusters")) == "42\n"
    notebook.run("cluster.shutdown_on_close = True")


def test_parsl_runs_its_first_block_in_the_users_home(site):
    code = example("start/notebook.md", "python", "PodPoolProvider")
    code = code.replace('{"cores": 2, "memory": "8Gi"}', repr(SMALL))
    assert site.notebooks[CAT].run(code) == "328350\n"
    assert (site.homes / CAT.slug / "sum.txt").read_text() == "328350"
    until(lambda: not worker_pods("podpool/profile=parsl"))


def test_usage_agrees_with_the_pods_own_times(working):
    """It comes last, as it closes the clusters."""
    at_once(lambda user: working.notebooks[user].run("client.close(); cluster.close()"))
    until(lambda: not worker_pods())
    seen = until(working.times.seconds)
    slugs = {user.name: user.slug for user in USERS}
    rows = json.loads(podpool(working, "usage", "-o", "json"))["usage"]
    counted = {(slugs[row["owner"]], row["profile"]): row["podHours"] * 3600 for row in rows}
    print(counted, seen)
    assert sum(counted.values()) == pytest.approx(sum(seen.values()), rel=0.02)
    # Either watch may lag, which is much in the life of one short block.
    assert counted == pytest.approx(seen, rel=0.02, abs=2)
