"""`podpool check` with no cluster to ask."""

import json

import pytest
from support.daemon import ROOT, free_port, podpool

POOLS = ROOT / "config/pools.yaml"


@pytest.fixture
def check(tmp_path):
    nowhere = {"HOME": str(tmp_path), "KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": ""}
    return lambda *arguments: podpool("check", *arguments, env=nowhere)


def test_says_that_it_left_the_cluster_out(check):
    result = check("--config", POOLS, "-o", "json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (0, True)
    assert [(entry["subject"], entry["result"]) for entry in report["checks"]] == [
        ("configuration", "ok"),
        ("cluster", "skipped"),
    ]


def test_names_the_line_of_a_mistake(check, tmp_path):
    (tmp_path / "pools.yaml").write_text("pools:\n  a:\n    worker: {image: b}\n    max: many\n")
    result = check("--config", tmp_path / "pools.yaml")
    assert result.returncode == 2
    assert "pools.yaml:4: pools.a.max" in result.stderr


def test_a_kubeconfig_that_was_asked_for_must_exist(check, tmp_path):
    result = check("--config", POOLS, "--kubeconfig", tmp_path / "absent")
    assert result.returncode == 2
    assert "absent" in result.stderr


def test_an_unreachable_cluster_is_one_line(check, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"https://{address}"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    arguments = "--config", POOLS, "--kubeconfig", tmp_path / "kubeconfig"

    result = check(*arguments)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert address in line
    assert check(*arguments, "--offline").returncode == 0
