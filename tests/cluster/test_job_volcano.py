"""Volcano jobs on the real API server. No Volcano controller runs: the tests play its part."""

import json
import os
from pathlib import Path

import pytest
from support.background import Background
from support.daemon import ROOT, podpool
from support.kube import IDLE, kubectl, pod_spec
from support.waiting import until

# A CRD is the whole cluster's, so these tests take turns.
pytestmark = pytest.mark.xdist_group("volcano")

API = "/apis/batch.volcano.sh/v1alpha1"
GROUP_API = "/apis/scheduling.volcano.sh/v1beta1"
EXAMPLE = ROOT / "config/job-volcano.yaml"
REAL_CRD = Path(
    os.environ.get("VOLCANO_CRD", ROOT.parent / "shared/volcano/batch.volcano.sh_jobs.yaml")
)
VERSION = {
    "name": "v1alpha1",
    "served": True,
    "storage": True,
    "subresources": {"status": {}},
    "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
}
STAND_IN = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "jobs.batch.volcano.sh"},
    "spec": {
        "group": "batch.volcano.sh",
        "scope": "Namespaced",
        "names": {"plural": "jobs", "kind": "Job"},
        "versions": [VERSION],
    },
}


def install(cluster, crd, api=API, plural="jobs"):
    options = "--server-side", "--force-conflicts"
    kubectl("apply", *options, "-f", "-", input=crd)
    until(lambda: cluster.request("GET", f"{api}/{plural}").status == 200)


@pytest.fixture
def job(ns):
    return lambda command, *arguments: podpool("job", command, "-n", ns.name, *arguments)


def set_phase(ns, name, phase):
    path = f"{API}/namespaces/{ns.name}/jobs/{name}/status"
    assert ns.cluster.request("PATCH", path, {"status": {"state": {"phase": phase}}}).ok


def add_pod(ns, record, index):
    name = record["name"]
    owner = {"apiVersion": API.removeprefix("/apis/"), "kind": "Job", "name": name}
    owner |= {"uid": record["uid"], "controller": True, "blockOwnerDeletion": True}
    spec = pod_spec(["sh", "-c", f"echo replica {index}; {IDLE[2]}"])
    spec["containers"] += [pod_spec(["sh", "-c", f"echo aside; {IDLE[2]}"])["containers"][0]]
    spec["containers"][1]["name"] = "aside"
    labels = {"volcano.sh/job-name": name, "volcano.sh/task-spec": "worker"}
    ns.add_pod(f"{name}-worker-{index}", labels, spec, ownerReferences=[owner])


def test_without_volcano_submit_says_so_and_list_works(cluster, job):
    kubectl("delete", "crd", "jobs.batch.volcano.sh", "--ignore-not-found")
    until(lambda: cluster.request("GET", f"{API}/jobs").status == 404)
    result = job("submit", "-f", EXAMPLE)
    assert result.returncode == 1 and "Volcano is not installed" in result.stderr
    result = job("list")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_job_from_no_status_to_deletion(ns, job, tmp_path):
    install(ns.cluster, json.dumps(STAND_IN))
    arguments = "submit", "-f", EXAMPLE, "--key", "a", "-o", "json"
    record = json.loads(job(*arguments).stdout)
    assert json.loads(job(*arguments).stdout)["result"] == "unchanged"
    (listed,) = json.loads(job("list", "-o", "json").stdout)
    assert (listed["engine"], listed["state"]) == ("volcano", "pending")

    for index in range(2):
        add_pod(ns, record, index)
    set_phase(ns, "train-a", "Restarting")
    assert "running (Restarting)" in job("list").stdout
    lines = [f"[train-a-worker-{i}] replica {i}" for i in range(2)]
    until(lambda: sorted(job("logs", "train-a").stdout.splitlines()) == lines)
    chosen = "logs", "train-a", "--pod", "train-a-worker-1", "-c", "aside"
    until(lambda: job(*chosen).stdout == "aside\n")

    with Background(tmp_path, "job", *arguments[:-2], "--wait", "-n", ns.name) as waiting:
        waiting.wait_for("unchanged")
        set_phase(ns, "train-a", "Completed")
        assert waiting.wait() == 0

    kubectl("-n", ns.name, "create", "job", "train-a", "--image=busybox:1")
    assert "--engine" in job("delete", "train-a").stderr
    assert job("delete", "train-a", "--engine", "volcano").returncode == 0
    assert ns.pods("volcano.sh/job-name") == {}


def test_no_ones_service_or_config_map_is_given_to_volcano(ns, job, tmp_path):
    install(ns.cluster, json.dumps(STAND_IN))
    ns.create("services", {"metadata": {"name": "train-api"}, "spec": {"clusterIP": "None"}})
    ns.create("configmaps", {"metadata": {"name": "train-db-svc"}})
    for key, taken in ("api", "services/train-api"), ("db", "configmaps/train-db-svc"):
        result = job("submit", "-f", EXAMPLE, "--key", key)
        assert result.returncode == 1 and taken in result.stderr

    record = json.loads(job("submit", "-f", EXAMPLE, "--key", "a", "-o", "json").stdout)
    owner = {
        "apiVersion": API.removeprefix("/apis/"),
        "kind": "Job",
        "name": "train-a",
        "uid": record["uid"],
    }
    ns.create("configmaps", {"metadata": {"name": "train-a-svc", "ownerReferences": [owner]}})
    assert "replaced" in job("submit", "-f", EXAMPLE, "--key", "a", "--replace").stdout

    rules = [{"apiGroups": ["batch.volcano.sh"], "resources": ["jobs"], "verbs": ["get", "create"]}]
    blind = (
        "--kubeconfig",
        ns.kubeconfig(tmp_path / "config", {"token": ns.account_token("a", rules)}),
    )
    assert "cannot check" in job("submit", "-f", EXAMPLE, *blind).stderr
    assert (
        job("submit", "--engine", "volcano", "--image", "i", "--key", "one", *blind).returncode == 0
    )
    jobs = ns.cluster.request("GET", f"{API}/namespaces/{ns.name}/jobs").ok["items"]
    assert {each["metadata"]["name"]: each["spec"]["plugins"].get("svc") for each in jobs} == {
        "job-one": None,
        "train-a": ["--publish-not-ready-addresses", "--disable-network-policy"],
    }


def submit_with_group(ns, job):
    """Gives the record of the example job, and its PodGroup."""
    groups = (
        json.dumps(STAND_IN)
        .replace("batch.volcano", "scheduling.volcano")
        .replace("v1alpha1", "v1beta1")
    )
    install(
        ns.cluster,
        groups.replace("jobs", "podgroups").replace('"Job"', '"PodGroup"'),
        GROUP_API,
        "podgroups",
    )
    install(ns.cluster, json.dumps(STAND_IN))
    record = json.loads(job("submit", "-f", EXAMPLE, "--key", "a", "-o", "json").stdout)
    group = {
        "apiVersion": GROUP_API.removeprefix("/apis/"),
        "kind": "PodGroup",
        "metadata": {"name": f"train-a-{record['uid']}"},
        "spec": {"queue": "default"},
    }
    path = f"{GROUP_API}/namespaces/{ns.name}/podgroups"
    return record, ns.cluster.request("POST", path, group).ok["metadata"]


def set_verdict(ns, group, phase, message):
    condition = {"type": "Unschedulable", "status": "True", "reason": "NotEnoughResources"}
    status = {"phase": phase, "conditions": [condition | {"message": message}]}
    path = f"{GROUP_API}/namespaces/{ns.name}/podgroups/{group['name']}/status"
    assert ns.cluster.request("PATCH", path, {"status": status}).ok


def add_event(ns, about, type, reason, message):
    involved = {"namespace": ns.name, "name": about["name"], "uid": about["uid"]}
    event = {"metadata": {"name": reason.lower()}, "involvedObject": involved}
    ns.create("events", event | {"type": type, "reason": reason, "message": message})


def test_a_gang_without_pods_is_in_trouble_only_if_it_is_refused(ns, job):
    """In the words of Volcano's controller and scheduler of May 2023."""

    def why():
        (record,) = json.loads(job("list", "-o", "json").stdout)
        return record.get("reason"), record.get("message")

    record, group = submit_with_group(ns, job)
    verdict = "4/0 tasks in gang unschedulable: pod group is not ready, 4 minAvailable"
    set_verdict(ns, group, "Pending", verdict)
    add_event(ns, group, "Normal", "Unschedulable", "resource in cluster is overused")
    echo = f"PodGroup {ns.name}:train-a unschedule,reason: {verdict}"
    add_event(ns, record, "Warning", "PodGroupPending", echo)
    assert why() == ("Unschedulable", "it waits in queue default: resource in cluster is overused")

    set_verdict(ns, group, "Inqueue", verdict)
    assert why() == (None, None)

    refusal = 'pods "train-a-worker-0" is forbidden: exceeded quota: q, requested: pods=1'
    dump = (
        "Error creating pods: [failed to create pod train-a-worker-0, err: &errors.StatusError{"
        f'ErrStatus:v1.Status{{Status:"Failure", Message:{json.dumps(refusal)}, '
        'Reason:"Forbidden", Code:403}}]'
    )
    add_event(ns, record, "Warning", "FailedCreate", dump)
    assert why() == ("QuotaExceeded", refusal)


@pytest.mark.parametrize("is_new", [False, True], ids=["before 1.9", "from 1.9"])
def test_job_index_is_right_or_loud(ns, job, tmp_path, is_new):
    install(ns.cluster, json.dumps(STAND_IN))
    program = ["awk", 'BEGIN {print ENVIRON["JOB_INDEX"]}']
    commands = {
        "shell": ["sh", "-c", "echo $JOB_INDEX"],
        "argument": ["echo", "$(JOB_INDEX)"],
        "env": ["env", "JOB_INDEX=$(JOB_INDEX)", *program],
        "program": program,
    }
    for key, command in commands.items():
        worker = {"image": "busybox:1", "command": command}
        file = tmp_path / "parts.yaml"
        file.write_text(json.dumps({"engine": "volcano", "replicas": 2, "worker": worker}))
        assert job("submit", "-f", file, "--key", key).returncode == 0
        made = ns.cluster.request("GET", f"{API}/namespaces/{ns.name}/jobs/parts-{key}").ok
        # What Volcano adds to the template for the second replica.
        pod = made["spec"]["tasks"][0]["template"]
        pod["metadata"]["name"] = f"parts-{key}-worker-1"
        pod["metadata"]["labels"]["volcano.sh/job-name"] = f"parts-{key}"
        pod["spec"]["containers"][0]["env"].append({"name": "VC_TASK_INDEX", "value": "1"})
        for place in ("labels", "annotations") if is_new else ():
            pod["metadata"][place]["volcano.sh/task-index"] = "1"
        ns.create("pods", pod)
    until(lambda: {pod["status"]["phase"] for pod in ns.pods().values()} == {"Succeeded"})

    reasons = {
        each["key"]: each.get("reason") for each in json.loads(job("list", "-o", "json").stdout)
    }
    for key in commands:
        index = kubectl("-n", ns.name, "logs", f"parts-{key}-worker-1")
        if is_new or key != "program":
            assert (index, reasons[key]) == ("1\n", None)
        else:
            assert "use-VC_TASK_INDEX" in index and reasons[key] == "NoJobIndex"


def test_a_gang_that_does_not_fit_and_a_failure_are_explained(ns, job, tmp_path):
    _, group = submit_with_group(ns, job)
    arguments = "submit", "-f", EXAMPLE, "--key", "a"
    verdict = "2/2 tasks in gang unschedulable: pod group is not ready, 2 Pending, 2 minAvailable"
    set_verdict(ns, group, "Inqueue", verdict)
    assert "2/2 tasks in gang unschedulable" in job("list").stdout

    with Background(tmp_path, "job", *arguments, "--wait", "-n", ns.name) as waiting:
        waiting.wait_for("is pending: Unschedulable: NotEnoughResources")
        labels = {"volcano.sh/job-name": "train-a"}
        ns.add_pod("train-a-worker-0", labels, pod_spec(["false"], schedulerName="nobody"))
        ns.end_pod("train-a-worker-0", 3)
        set_phase(ns, "train-a", "Failed")
        assert waiting.wait() == 1
    assert "pod train-a-worker-0 failed with exit code 3" in waiting.stdout


def test_the_pod_template_is_a_valid_pod(ns, job):
    manifest = json.loads(job("submit", "-f", EXAMPLE, "--dry-run").stdout)
    body = manifest["spec"]["tasks"][0]["template"] | {"metadata": {"name": "check"}}
    template = {"metadata": {"name": "check"}, "template": body}
    assert ns.request("POST", "podtemplates", body=template, query="fieldValidation=Strict").ok


if REAL_CRD.exists():

    def test_manifests_pass_strict_validation_by_volcanos_own_crd(ns, job, tmp_path):
        install(ns.cluster, REAL_CRD.read_text())
        manifest = json.loads(job("submit", "-f", EXAMPLE, "--dry-run").stdout)
        manifest["spec"]["unknown"] = 1
        path = f"{API}/namespaces/{ns.name}/jobs?fieldValidation=Strict&dryRun=All"
        until(lambda: ns.cluster.request("POST", path, manifest).status == 400)

        replica = tmp_path / "replica.yaml"
        replica.write_text(EXAMPLE.read_text().replace("Policy: application", "Policy: replica"))
        quick = "--engine", "volcano", "--image", "i", "--gpu", 1, "--", "true"
        for arguments in ("-f", EXAMPLE), ("-f", replica), quick:
            result = job("submit", *arguments)
            assert result.returncode == 0, result.stderr
