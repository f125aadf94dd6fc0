"""What `podpool job` and `podpool run` do before they need a cluster."""

import json

import pytest
from support.daemon import ROOT, podpool

BATCH = ROOT / "config/job-batch.yaml"


def without_cluster(tmp_path, *arguments):
    return podpool(*arguments, env={"HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "none")})


def test_dry_run_prints_a_template_of_a_configuration(tmp_path):
    arguments = "-f", ROOT / "config/jobs.yaml", "--key", "a", "--items", "0400", "-n", "team"
    job = json.loads(without_cluster(tmp_path, "job", "submit", *arguments, "--dry-run").stdout)
    assert (job["metadata"]["name"], job["metadata"]["namespace"]) == ("plan-a", "team")
    (container,) = job["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"]["memory"] == "52Mi"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["job", "submit"], "--image"),
        (["job", "submit", "-f", BATCH, "--", "true"], "not with a file"),
        (["job", "submit", "-f", BATCH, "--key", "", "--dry-run"], "--key"),
        (["job", "submit", "-f", BATCH, "--items", "-1"], "--items"),
        (["job", "submit", "-f", ROOT / "config/jobs.yaml", "--template", "x"], "one of plan"),
        (["job", "submit", "--image", "i", "--memory", "4GB"], "--memory: '4GB'"),
        (["job", "delete", "a,b"], "is not a job's name"),
        (["run", "-j", "absent.yaml"], "absent.yaml"),
        (["run", "-j", BATCH], "job-batch.yaml:8: deadline: unknown key"),
    ],
)
def test_wrong_usage_names_its_cause(tmp_path, arguments, cause):
    result = without_cluster(tmp_path, *arguments)
    assert result.returncode == 2
    assert cause in result.stderr
