"""Usage on a real cluster, with just the rights that the chart grants, and without them."""

import json
from datetime import datetime

import pytest
from support.group import make
from support.kube import pod_spec, unscheduled_spec
from support.waiting import until

ROUNDING_S = 1  # A pod's own times are whole seconds.


def hours(daemon):
    result = daemon.cli("usage", "--since", "2020-01-01", "-o", "json")
    return {row["owner"]: row for row in json.loads(result.stdout)["usage"]}


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def test_agrees_with_the_pods_own_times_and_outlasts_its_leader(ns, serve_group):
    spec = pod_spec()
    spec["containers"][0]["resources"] = {"requests": {"cpu": "20m", "memory": "16Mi"}}
    waiting = {"min": 1, "max": 1, "template": {"spec": unscheduled_spec()}}
    blocks = {"mode": "blocks", "max": 2, "keepFailed": 2, "template": {"spec": spec}}
    config = {"pools": {"waiting": waiting}, "profiles": {"work": blocks}}
    leader, standby = serve_group(config), serve_group(config)
    assert make(standby, "a", "ann").status == 201
    for name, length in (("short", 15), ("long", 35)):
        body = {"command": f"sleep {length}; exit 1"}
        assert standby.request("PUT", f"/v1/pools/a/blocks/{name}", body).status < 300

    # A pod holds its room until its kubelet reports the end, a moment after its container's.
    lives = {}

    def both_have_ended():
        for name, pod in ns.pods("podpool/pool=a").items():
            if pod["status"]["phase"] == "Failed" and name not in lives:
                times = {c["type"]: c["lastTransitionTime"] for c in pod["status"]["conditions"]}
                lives[name] = seconds(times["Ready"]) - seconds(times["PodScheduled"])
        return len(lives) == 2

    until(both_have_ended, 120)
    standby.pool("a").settle()
    before = hours(standby)
    assert list(before) == ["ann"]
    ann = before["ann"]
    assert 3600 * ann["podHours"] == pytest.approx(sum(lives.values()), abs=4 * ROUNDING_S)
    assert ann["cpuHours"] == pytest.approx(ann["podHours"] * 0.02, rel=0.01)
    assert ann["memoryGiBHours"] == pytest.approx(ann["podHours"] / 64, rel=0.01)

    assert leader.stop() == 0
    until(lambda: standby.get("/v1/usage").status == 200)
    assert hours(standby)["ann"] == pytest.approx(ann, abs=2e-6)
    journal = ns.get("configmaps", "podpool-record-usage")
    assert journal["metadata"]["labels"] == {"podpool/record-of": "podpool"}


def test_is_off_without_its_rights_and_says_so(ns, serve_group):
    def released(rules):
        return [r for r in rules if "podpool-record-usage" not in r.get("resourceNames", [])]

    pool = {"min": 1, "max": 1, "template": {"spec": pod_spec()}}
    daemon = serve_group({"pools": {"pool": pool}}, rules=released)
    daemon.pool().settle(1)
    reply = daemon.get("/v1/usage")
    assert reply.status == 409 and "usage is off" in reply.json["detail"]
    checked = daemon.cli("check", *daemon.args[2:], "-o", "json")
    [warning] = (c for c in json.loads(checked.stdout)["checks"] if c["result"] != "ok")
    assert (checked.returncode, warning["subject"]) == (0, "usage")
    assert daemon.pool().status()["problem"] is None
    assert daemon.stop() == 0
    assert daemon.log().count("usage is off") == 1
