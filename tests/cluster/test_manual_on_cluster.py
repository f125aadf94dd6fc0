"""The manual's examples that need Helm or a cluster. Only images, sizes and names are changed."""

import asyncio
import json
import re
from base64 import b64decode

import pytest
import yaml
from podpool.dask import PodPoolCluster
from support.daemon import ROOT
from support.helm import render
from support.hosted import hosted_pool
from support.images import IMAGE_OPTIONS, load_podpool_image
from support.kube import IDLE, kubectl, unscheduled_spec
from support.manual import assert_reads_like, assert_shaped_like, example, fit, transcript
from support.shell import Shell
from support.waiting import until

installs = pytest.mark.xdist_group("manual_installs")


@pytest.fixture(scope="module")
def image(cluster, tmp_path_factory):
    load_podpool_image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def shell(ns, tmp_path):
    with Shell(tmp_path, {"NAMESPACE": ns.name} | IMAGE_OPTIONS) as shell:
        shell.env["KUBECONFIG"] = str(ns.kubeconfig(tmp_path / "kubeconfig"))
        yield shell


def results_of(check):
    return {line.split()[0] for line in check.splitlines()}


def test_the_readmes_pool_by_hand(ns, shell):
    pools = example("../README.md", "yaml")
    shell.write("pools.yaml", pools)
    *grow, shrink = example("../README.md", "sh", "serve").splitlines(True)
    assert re.search(r"^sleepers +10 ", shell.run("".join(grow)), re.M)
    until(lambda: len(ns.pods()) == 10)
    shell.run(shrink)
    until(lambda: not ns.pods())
    assert render(yaml.safe_load(pools))["Deployment"]


@installs
def test_with_helm_from_installing_to_uninstalling(image, ns, shell):
    small = f"busybox:1, command: {json.dumps(IDLE)}, cpu: 1m, memory: 16Mi"
    values = example("deployment.md", "yaml", "render")
    values = fit(values, ("registry.example/render:4, cpu: 2, memory: 4Gi", small))
    shell.write("values.yaml", values)
    install, check = example("deployment.md", "sh", "-f values.yaml").splitlines()
    shell.run(install)
    assert results_of(shell.run(check)) == {"ok"}

    from_outside = example("deployment.md", "sh", "port-forward")
    shell.run(fit(from_outside, ("podpool 8780", f"podpool {shell.port}:8780")))
    workers = ns.pods("podpool/pool=render").keys()
    assert len(workers) == 5

    # A change that restarts no replica, as test_in_cluster.py has one that does.
    shell.write("values.yaml", values + "networkPolicy: {enabled: true}")
    shell.run(example("operations.md", "sh", "helm upgrade"))
    assert "podpool" in kubectl("-n", ns.name, "get", "networkpolicies")
    assert ns.pods("podpool/pool=render").keys() == workers

    shell.run(fit(example("operations.md", "sh", "helm uninstall"), ("POOL", "render")))
    every = "-n", ns.name, "get", "all,configmaps,secrets,leases,roles,networkpolicies", "-o=name"
    until(lambda: kubectl(*every).split() == ["configmap/kube-root-ca.crt"])


@installs
def test_serving_a_group(image, ns, shell, request):
    name = shell.words["NAMESPACE"] = f"{ns.name}-group"
    request.addfinalizer(lambda: kubectl("delete", "namespace", name, "--wait=false"))
    users = example("groups.md", "yaml", "extraTokens")
    shell.write("group.yaml", (ROOT / "config/group.yaml").read_text() + users)
    output = shell.run(example("groups.md", "sh", "helm install"))
    assert results_of(output[output.index("\nok ") :].strip()) == {"ok"}

    token = kubectl("-n", name, "get", "secret", "maps-token", "-o=jsonpath={.data.token}")
    address = kubectl("-n", name, "get", "service", "podpool", "-o=jsonpath={.spec.clusterIP}")
    shell.point_at(f"{address}:8780")
    shell.env["PODPOOL_TOKEN"] = b64decode(token).decode()
    shell.run("curl --retry 9 --retry-connrefused localhost:8780/readyz")
    made = shell.run("podpool create mine --profile parsl -o json")
    assert json.loads(made)["owner"] == "maps"


@installs
def test_with_kubectl(image, ns, shell):
    manifest = shell.folder / "deploy/podpool.yaml"
    text = re.sub(r'image: "podpool:.*', "image: localhost/podpool:dev", manifest.read_text())
    manifest.write_text(fit(text, ("cpu: 50m", "cpu: 1m")))
    shell.run(example("deployment.md", "sh", "apply -f deploy/podpool.yaml"))
    kubectl("-n", ns.name, "rollout", "status", "deploy/podpool")
    assert "dask" in kubectl("-n", ns.name, "exec", "deploy/podpool", "--", "podpool", "status")


def test_making_the_plain_manifest_again(shell):
    (shell.folder / "deploy/podpool.yaml").unlink()
    shell.run(example("contributing.md", "sh", "manifest.sh"))
    assert "kind: Deployment" in (shell.folder / "deploy/podpool.yaml").read_text()


def test_the_values_for_a_token_of_one_pool():
    objects = render(yaml.safe_load(example("security.md", "yaml", "extraTokens")))
    config = yaml.safe_load(objects["ConfigMap"][0]["data"]["podpool.yaml"])
    assert config["auth"]["tokens"][-1]["pools"] == ["dask"]
    assert "dask-token" in json.dumps(objects["Deployment"][0]["spec"]["template"]["spec"])


def gateway_of(objects, kind):
    return next(each for each in objects[kind] if each["metadata"]["name"] == "podpool-gateway")


def test_the_values_for_a_gateway():
    profiles = yaml.safe_load(example("hosted.md", "yaml", "profiles:"))
    objects = render(profiles | yaml.safe_load(example("gateway.md", "yaml")))
    service = gateway_of(objects, "Service")["spec"]
    assert (service["type"], service["ports"][0]["port"]) == ("LoadBalancer", 443)
    volumes = gateway_of(objects, "Deployment")["spec"]["template"]["spec"]["volumes"]
    assert "gateway-tls" in [volume["secret"]["secretName"] for volume in volumes]


def test_the_hubs_values_for_dask_gateway_name_what_the_chart_makes():
    """The hub's own chart is not here."""
    objects = render(yaml.safe_load(example("from-dask-gateway.md", "yaml", "profiles:")))
    [port] = gateway_of(objects, "Service")["spec"]["ports"]
    hub = yaml.safe_load(example("from-dask-gateway.md", "yaml", "singleuser"))
    [(name, service)] = hub["hub"]["services"].items()
    variables = hub["singleuser"]["extraEnv"]
    url = f"http://podpool-gateway:{port['port']}"
    assert service["url"] == variables["DASK_GATEWAY__ADDRESS"] == url
    assert variables["DASK_GATEWAY__PUBLIC_ADDRESS"] == f"/services/{name}/"


def test_checking_a_configuration(ns, shell, tmp_path):
    config = fit(example("configuration.md", "yaml"), ("namespace: dask", f"namespace: {ns.name}"))
    shell.write("pools.yaml", config)
    [role] = render({"pools": yaml.safe_load(config)["pools"]})["Role"]
    for rule in role["rules"]:
        if rule["resources"] == ["pods"]:
            rule["verbs"].remove("watch")
    ns.kubeconfig(tmp_path / "kubeconfig", {"token": ns.account_token("podpool", role["rules"])})
    [(command, output)] = transcript(example("operations.md", "console"))
    output = fit(output, ("namespace dask", f"namespace {ns.name}"))
    until(lambda: assert_reads_like(output, shell.run(command, status=1)) is None)


def test_emptying_a_node(cluster, ns, serve, shell, request):
    """The node has no kubelet, and the tests that run beside this one keep theirs."""
    node = {
        "metadata": {"name": ns.name},
        "spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]},
    }
    assert cluster.request("POST", "/api/v1/nodes", node).status == 201
    request.addfinalizer(lambda: cluster.request("DELETE", f"/api/v1/nodes/{ns.name}"))
    daemon = serve(unscheduled_spec(nodeName=ns.name), initial=1)
    [worker] = ns.run_pods(daemon.pool(), 1)
    shell.use(daemon)
    shell.run(fit(example("leaving.md", "sh", "cordon"), ("node-7", ns.name)))
    assert cluster.request("GET", f"/api/v1/nodes/{ns.name}").ok["spec"]["unschedulable"]
    [leaver] = until(lambda: daemon.pool().status()["leaving"])
    assert (leaver["name"], leaver["reason"]) == (worker, "Requested")


def test_the_warning_of_a_full_quota(ns, serve, connect, recwarn):
    ns.set_pod_quota(7)
    dask, _ = connect(serve(unscheduled_spec()))
    dask.scale(10)
    sample = fit(example("dask.md", "text", "pods missing"), ("pool dask", "pool pool"))
    # The first refusal can come while other pods are still being made.
    sample = fit(sample, ("3 of", "... of"), ("dask-x7k2p", "pool-..."))
    [warning, *_] = until(lambda: [w for w in recwarn if "QuotaExceeded" in str(w.message)])
    assert_reads_like(sample, f"{warning.category.__name__}: {warning.message}")


def test_the_warning_of_a_scheduler_with_no_node(serve_group, recwarn):
    worker = {"image": "busybox:1", "nodeSelector": {"no-such": "node"}}
    daemon = serve_group({"profiles": {"dask": hosted_pool(worker)}})

    async def first_warning():
        cluster = PodPoolCluster(daemon.url, token="ann", profile="dask", asynchronous=True)
        starting = asyncio.ensure_future(cluster)
        while not (heard := [each for each in recwarn if "Unschedulable" in str(each.message)]):
            assert not starting.done()
            await asyncio.sleep(0.05)
        starting.cancel()
        await asyncio.wait([starting])
        return heard[0]

    warning = asyncio.run(asyncio.wait_for(first_warning(), 90))
    sample = example("hosted.md", "text", "waiting for the scheduler")
    sample = fit(sample, ("3fa1c09b2e", "..."), ("0/3", "0/..."))
    assert_reads_like(sample, f"{warning.category.__name__}: {warning.message}")


def test_the_job_commands(ns, shell):
    *commands, delete = example("jobs.md", "sh", "job submit").splitlines(True)
    output = shell.run("".join(commands))
    assert re.search(r"\bhi$", output, re.M)
    assert set(ns.list("jobs")) == {"job-hello", "plan-district-7"}
    shell.run(delete)
    assert set(ns.list("jobs")) == {"job-hello"}


def test_a_job_file(shell):
    shell.write("parts.yaml", example("jobs.md", "yaml"))
    shell.run("podpool job submit -f parts.yaml --key a --wait")
    parts = re.findall(r"part (\d) of a", shell.run("podpool job logs parts-a"))
    assert sorted(parts) == list("0123")


def test_a_job_that_waits_for_its_image(ns, shell):
    [(command, output)] = transcript(example("jobs.md", "console"))
    shell.run(f"touch said; {command} >said 2>&1 &")
    said = shell.folder / "said"
    until(lambda: "ImagePull" in said.read_text())
    output = fit(output, ("default", ns.name), ("ErrImagePull", "..."))  # Or its back-off.
    # Another test may have had the node cordoned for a moment.
    assert_reads_like(output, re.sub(r".*Unschedulable.*\n", "", said.read_text()))
    records = json.loads(shell.run("podpool job list -o json"))
    assert_shaped_like([json.loads(example("jobs.md", "json"))], records)


def test_a_run_and_its_report(shell):
    (cat, file), (command, output) = transcript(example("runs.md", "console"))
    shell.write(cat.split()[-1], file)
    assert_reads_like(re.sub(r"\d+\.\d+s", "...s", output), shell.run(command, status=1))
    report = json.loads(shell.run(f"{command} -o json", status=1))
    assert_shaped_like(json.loads(example("runs.md", "json")), report)
