"""Pools that users make, on a real cluster, with just the rights that the chart grants."""

import json
from types import FunctionType

import distributed
import parsl
import pytest
from podpool.dask import PodPoolCluster
from podpool.parsl import PodPoolProvider
from support.daemon import free_port, podpool
from support.group import example_group, make, pool_names
from support.kube import pod_spec, unscheduled_spec
from support.waiting import until

WORK = {"profiles": {"work": {"max": 9, "template": {"spec": unscheduled_spec()}}}}


def leftovers(ns):
    return [*ns.pods(), *ns.list("configmaps", "podpool/state-of"), *ns.list("secrets")]


def lab_example():
    config = example_group()
    dask, blocks = config["profiles"].values()
    dask["parameters"]["image"] = {"default": "lab/python:1"}
    blocks["worker"]["image"] = "lab/python:1"
    for profile in (dask, blocks):
        profile["worker"] |= {"cpu": {"request": "10m"}, "gracePeriod": "2s"}
    return config


@pytest.mark.sanitize
def test_pools_and_their_budget_outlast_a_takeover_and_leave_nothing(ns, serve_group):
    config = WORK | {"budget": {"pods": 4}}
    leader = serve_group(config)
    standby = serve_group(config)
    assert make(standby, "a", "ann", secrets={"key": "sesame"}).status == 201
    standby.pool("a").scale(9)
    pods = standby.pool("a").settle(pending=4)
    assert "sesame" not in json.dumps([ns.list("configmaps"), ns.pods()]) + leader.log()
    leader.stop()

    assert until(lambda: make(standby, "b", "bob").status != 503)
    standby.pool("b").scale(9)
    standby.pool("b").settle(pending=2)
    assert set(standby.pool("a").settle(pending=2)) < set(pods)
    assert pool_names(standby, "ann") == ["a"]
    for name in "ab":
        assert standby.cli("delete", name).returncode == 0
    assert leftovers(ns) == []


def test_a_name_is_refused_if_another_has_left_pods_or_state_under_it(ns, serve_group):
    ns.add_pod("stray", {"podpool/pool": "old"})
    ns.create("configmaps", {"metadata": {"name": "podpool-state-odd"}, "data": {"a": "b"}})
    daemon = serve_group(WORK)
    assert make(daemon, "old", "ann").status == make(daemon, "odd", "ann").status == 409
    assert pool_names(daemon) == []
    assert leftovers(ns) == ["stray"]
    assert ns.get("configmaps", "podpool-state-odd")["data"] == {"a": "b"}


def test_check_tries_each_profile(ns, tmp_path):
    config = example_group("dask") | {"namespace": ns.name, "auth": {"disabled": True}}
    config["profiles"]["odd"] = {"max": 1, "template": {"spec": unscheduled_spec(hostNam="x")}}
    (tmp_path / "group.yaml").write_text(json.dumps(config))
    checks = json.loads(podpool("check", "-c", tmp_path / "group.yaml", "-o", "json").stdout)
    results = {each["subject"]: each["result"] for each in checks["checks"]}
    assert [results[f"profile {name}"] for name in ("dask", "parsl", "odd")] == [
        "ok",
        "ok",
        "failed",
    ]
    assert (results["scheduler of profile dask"], results["serviceUrl"]) == ("ok", "warning")


def test_stock_dask_workers_get_their_credentials(cluster, ns, serve_group):
    daemon = serve_group(lab_example())
    options = {"token": "ann", "profile": "dask", "memory": "512Mi", "host": cluster.ip}
    with PodPoolCluster(daemon.url, **options) as dask, distributed.Client(dask) as client:
        dask.adapt()
        assert client.submit(sum, [1, 2]).result(180) == 3
        assert all(address.startswith("tls://") for address in client.nthreads())
    until(lambda: leftovers(ns) == [])


def test_parsl_is_encrypted_with_no_manual_step(cluster, ns, serve_group, tmp_path):
    daemon = serve_group(lab_example())
    provider = PodPoolProvider(
        daemon.url, token="ann", profile="parsl", parameters={"memory": "512Mi"}
    )
    executor = parsl.HighThroughputExecutor(
        address=cluster.ip,
        worker_port=free_port(),
        worker_logdir_root="/tmp",
        max_workers_per_node=1,
        encrypted=True,
        provider=provider,
    )
    # Cut loose from this module, which the pods cannot import.
    add = parsl.python_app(FunctionType((lambda a, b: a + b).__code__, {"__name__": "__main__"}))
    with parsl.load(parsl.Config([executor], run_dir=str(tmp_path / "runs"))):
        assert add(1, 2).result(180) == 3
    until(lambda: not ns.pods())
    until(lambda: pool_names(daemon) == [])


def test_a_users_variables_reach_the_worker_and_nothing_else(ns, serve_group):
    ns.create("configmaps", {"metadata": {"name": "site"}, "data": {"REGION": "the-profiles"}})
    spec = pod_spec(["sh", "-c", 'echo "${#CLOUD_KEY} $REGION"; sleep 600'])
    spec["containers"][0]["envFrom"] = [{"configMapRef": {"name": "site"}}]
    profile = {"max": 1, "parameters": {"vars": {"type": "env"}}, "template": {"spec": spec}}
    daemon = serve_group({"profiles": {"work": profile}})
    variables = {"CLOUD_KEY": "sesame", "REGION": "the-users"}
    assert make(daemon, "a", "ann", secrets={"file": "text"}, vars=variables).status == 201
    daemon.pool("a").scale(1)
    (pod,) = daemon.pool("a").settle(1)
    until(lambda: daemon.get(f"/v1/pools/a/workers/{pod}/logs").text == "6 the-profiles\n")
    assert ns.get("pods", pod)["spec"]["containers"][0]["terminationMessagePolicy"] == "File"
    assert pod in ns.pods("podpool/owner=ann,podpool/profile=work")
    assert "sesame" not in json.dumps([ns.list("configmaps"), ns.pods()]) + daemon.log()
    daemon.request("DELETE", "/v1/pools/a")
    until(lambda: leftovers(ns) == [])
