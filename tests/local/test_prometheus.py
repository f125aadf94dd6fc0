"""Metrics, alert rules and the dashboard, against Prometheus's own programs."""

import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml
from support.daemon import ROOT, free_port
from support.http import request
from support.local import local_pool
from support.source import Source
from support.waiting import until

pytestmark = pytest.mark.tooling

FILES = ROOT / "deploy/chart/files"
CASES = Path(__file__).with_name("alert_cases.yaml")
RULES = yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((FILES / "dashboard.json").read_text())
VARIABLES = {"$namespace": ".*", "$job": ".*", "$pool": ".*", "$__rate_interval": "1m"}


def promtool(*arguments, input=None):
    result = subprocess.run(
        ["promtool", *arguments], input=input, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def daemons(start_daemon, tmp_path):
    """One with a healthy and a failing pool, and one whose cluster never answers."""
    pools = {
        "healthy": {"max": 2, "min": 2, "worker": {"command": ["sleep", "600"]}},
        "failing": {"max": 1, "min": 1, "worker": {"command": ["false"]}},
        "blind": local_pool(demand={"http": {"url": f"http://127.0.0.1:{free_port()}"}}),
        "stuck": local_pool(initial=1, busyProbe={"exec": ["no-such-program"]}),
    }
    with Source() as source:
        source.answers["/queue"] = 1
        pools["queue"] = local_pool(demand=source.demand("/queue"))
        local = start_daemon({"backend": "local", "pools": pools})
        local.pool("queue").settle(1)
    local.pool("stuck").settle(1)
    local.pool("stuck").scale(0)
    local.pool("healthy").settle(2)
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    stranded = start_daemon(
        {"pools": {}}, wait=False, args=["--kubeconfig", tmp_path / "kubeconfig"]
    )
    until(lambda: stranded.metric("podpool_kube_requests_total"))
    return local, stranded


@pytest.fixture
def query(daemons, tmp_path):
    """Asks a Prometheus that scrapes both daemons."""
    targets = [
        {"targets": [daemon.address], "labels": {"namespace": name}}
        for daemon, name in zip(daemons, ("local", "stranded"), strict=True)
    ]
    config = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(FILES / "alerts.yaml")],
        "scrape_configs": [{"job_name": "podpool", "static_configs": targets}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    options = "--config.file=prometheus.yml", "--storage.tsdb.path=data"

    def ask(expression):
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        try:
            reply = request(
                "GET", f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
            )
        except ConnectionRefusedError:
            return []
        return reply.ok["data"]["result"]

    command = ["prometheus", *options, f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=tmp_path) as server:
        yield ask
        server.kill()


def test_the_metrics_pass_promtool_and_are_documented(daemons):
    manual = (ROOT / "docs/operations.md").read_text()
    for daemon in daemons:
        text = daemon.get("/metrics").text
        promtool("check", "metrics", input=text)
        assert [
            name for name in re.findall(r"# TYPE (\w+)", text) if f"`{name}`" not in manual
        ] == []


def test_each_alert_passes_its_cases_and_says_what_to_do():
    promtool("test", "rules", CASES)
    checks = [
        c for test in yaml.safe_load(CASES.read_text())["tests"] for c in test["alert_rule_test"]
    ]
    firing = {check["alertname"] for check in checks if "exp_alerts" in check}
    assert firing == {rule["alert"] for rule in RULES if rule["annotations"]["action"]}


def test_every_dashboard_query_and_alert_finds_data_in_prometheus(query):
    [running] = until(lambda: query('podpool_workers{pool="healthy", state="running"}'))
    assert running["value"][1] == "2"

    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        queries.append(f"count by ({label}) ({series})")
    for rule in RULES:
        queries += re.findall(r"podpool_\w+\{.*?\}", rule["expr"])
    for expression in queries:
        until(lambda expression=expression: query(expression), what=expression)

    until(lambda: query('ALERTS{alertname="PodpoolNoLeader", namespace="stranded"}'))
    until(lambda: query('ALERTS{alertname="PodpoolShortfall", pool="failing"}'))
    assert query('ALERTS{pool="healthy"}') == []
