"""What the chart renders. test_in_cluster.py runs it."""

import json
import subprocess

import pytest
import yaml
from support.daemon import ROOT, podpool
from support.helm import CHART, helm, render
from support.kube import kubectl

WORKER = {"worker": {"image": "busybox:1"}}
POOL = WORKER | {"max": 1}
HOSTED = POOL | {"scheduler": {"kind": "dask"}}
EXTRAS = ("networkPolicy", "serviceMonitor", "prometheusRule", "grafanaDashboard")


def test_the_plain_manifest_is_the_chart_and_holds_no_secret(ns):
    plain = ROOT / "deploy/podpool.yaml"
    fresh = subprocess.check_output([ROOT / "scripts/manifest.sh"], text=True)
    objects = list(yaml.safe_load_all(plain.read_text()))
    assert objects == list(yaml.safe_load_all(fresh)), (
        "run scripts/manifest.sh >deploy/podpool.yaml"
    )
    assert "Secret" not in {item["kind"] for item in objects}
    kubectl("-n", ns.name, "apply", "--dry-run=server", "--validate=strict", "-f", plain)


def test_lints_and_carries_the_binarys_version():
    assert helm("lint", "--strict", CHART).returncode == 0
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert podpool("--version").stdout.split() == ["podpool", chart["appVersion"]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replica": 2}, "replica"),
        ({"pools": {"a": WORKER}}, "max"),
        ({"pools": {"a": POOL | {"templateFile": "pod.yaml"}}}, "templateFile"),
        ({"pools": {"Big_Name": POOL}}, "Big_Name"),
        ({"profiles": {"a": POOL | {"selector": "a=b"}}}, "selector"),
        ({"profiles": {"a": POOL | {"scheduler": {"knid": "dask"}}}}, "knid"),
        ({"budget": {"perUser": {"pod": 3}}}, "pod"),
    ],
)
def test_the_schema_refuses_mistakes(values, cause):
    result = helm("template", CHART, values=values)
    assert result.returncode != 0 and cause in result.stderr


def test_the_schema_leaves_room_for_anchors_as_the_daemon_does():
    render({"x-shared": WORKER, "pools": {"a": POOL | {"x-shared": WORKER}}})


def granted(objects):
    """Each permission, worded as `podpool check` words it."""
    return {
        f"{verb} {resource}{group and '.'}{group}{name and '/'}{name} "
        f"in namespace {role['metadata'].get('namespace', 'home')}"
        for role in objects["Role"]
        for rule in role["rules"]
        for verb in rule["verbs"]
        for resource in rule["resources"]
        for group in rule["apiGroups"]
        for name in rule.get("resourceNames", [""])
    }


@pytest.mark.parametrize(
    "values",
    [
        {"pools": {}},
        {"pools": {"a": POOL | {"busyProbe": {"exec": ["true"]}}}},
        {"profiles": {"a": POOL | {"busyProbe": {"exec": ["true"]}}}},
        {"pools": {"a": POOL | {"busyProbe": {"httpGet": {"port": 80}}}}},
        {"pools": {"b": POOL | {"namespace": "away"}}},
        {"pools": {"a": POOL, "b": POOL | {"namespace": "away", "max": 1_000_000}}},
        {"pools": {"a": POOL | {"drainTimeout": "5m", "variants": [{"name": "spot"}]}}},
        {"pools": {"a": POOL}, "profiles": {"p": POOL, "q": POOL | {"namespace": "away"}}},
        {"profiles": {"p": POOL | {"drainTimeout": "5m"}}, "budget": {"pods": 1_000_000}},
        {"pools": {"a": HOSTED}, "profiles": {"p": POOL, "q": HOSTED | {"namespace": "away"}}},
        {"jobs": {"a": WORKER, "b": WORKER | {"engine": "volcano", "namespace": "away"}}},
    ],
)
def test_the_roles_grant_exactly_what_the_configuration_needs(values, ns, tmp_path):
    objects = render(values, release="team")
    (tmp_path / "tokens").mkdir()
    for name in ("token", "read-only-token"):
        (tmp_path / "tokens" / name).write_text(name)
    config = objects["ConfigMap"][0]["data"]["podpool.yaml"]
    (tmp_path / "podpool.yaml").write_text(config.replace("/etc/podpool", str(tmp_path)))
    nobody = ns.kubeconfig(tmp_path / "kubeconfig", {"token": ns.account_token("nobody", [])})

    arguments = "-c", tmp_path / "podpool.yaml", "--kubeconfig", nobody, "-n", "home", "-o", "json"
    checks = json.loads(podpool("check", *arguments).stdout)["checks"]

    needed = {
        c["message"].removeprefix("missing: ") for c in checks if c["subject"] == "permissions"
    }
    # `check` names only the first of these.
    if any(c["subject"] == "usage" for c in checks):
        records = ["usage", *(f"usage-{week}" for week in range(58))]
        needed |= {"create configmaps in namespace home"} | {
            f"{verb} configmaps/team-podpool-record-{record} in namespace home"
            for verb in ("get", "update")
            for record in records
        }
    assert granted(objects) == needed


def test_the_optional_objects(ns):
    assert set(render()) == {
        *("ConfigMap", "Deployment", "PodDisruptionBudget", "Role", "RoleBinding"),
        *("Secret", "Service", "ServiceAccount"),
    }
    values = {name: {"enabled": True} for name in EXTRAS}
    values |= {"tolerations": [{"operator": "Exists"}], "podLabels": {"team": "a"}, "ipv6": True}
    objects = render(values, release="team")
    [service], [monitor] = objects["Service"], objects.pop("ServiceMonitor")
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]

    [group] = objects.pop("PrometheusRule")[0]["spec"]["groups"]
    assert all('{job="team-podpool", namespace="home"' in rule["expr"] for rule in group["rules"])

    replicas = objects["Deployment"][0]["spec"]["selector"]
    assert {"podSelector": replicas} in objects["NetworkPolicy"][0]["spec"]["ingress"][0]["from"]
    assert json.loads(objects["ConfigMap"][-1]["data"]["podpool.json"])["panels"]

    text = yaml.safe_dump_all(item for items in objects.values() for item in items)
    kubectl("-n", ns.name, "apply", "--dry-run=server", "--validate=strict", "-f-", input=text)
