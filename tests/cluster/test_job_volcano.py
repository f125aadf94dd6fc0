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


def install(cluster, crd):
    options = "--server-side", "--force-conflicts"
    kubectl("apply", *options, "-f", "-", input=crd)
    until(lambda: cluster.request("GET", f"{API}/jobs").status == 200)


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
