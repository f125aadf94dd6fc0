"""This build takes over what each release left behind, under that release's Role.

`releases/record.py` made the recordings. They are never edited.
"""

import json
import re
import time
from functools import partial
from pathlib import Path

import pytest
from support.blocks import Blocks
from support.waiting import until


@pytest.fixture(params=["0.1.0-515b9d9"])
def release(request):
    folder = Path(__file__).with_name("releases") / request.param
    recording = json.loads((folder / "recording.json").read_text())
    return recording | {"config": (folder / "podpool.yaml").read_text()}


def as_of_now(text):
    """Stored times are in milliseconds, and what ended an hour ago is forgotten."""
    return re.sub(r"(?<=[:,])\d{13}\b", str(time.time_ns() // 10**6), text)


def restore(ns, snapshot):
    for name, recorded in snapshot["states"].items():
        data = {key: as_of_now(text) for key, text in recorded.items()}
        ns.create("configmaps", {"metadata": {"name": name}, "data": data})
    for number, pod in enumerate(snapshot["pods"], 1):
        ns.add_pod(**pod["metadata"])
        if pod["phase"] == "Running":
            ns.set_status(pod["metadata"]["name"], ip=f"10.9.0.{number}")
    return uids(ns)


def uids(ns):
    return {name: pod["metadata"]["uid"] for name, pod in ns.pods().items()}


@pytest.fixture
def upgraded(ns, release, start_daemon, tmp_path):
    before = restore(ns, release["from_file"])
    token = ns.account_token("podpool", release["role"])
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", {"token": token})
    return start_daemon(release["config"], args=["--kubeconfig", kubeconfig]), before


def test_no_pod_is_replaced_or_outdated_and_no_request_forgotten(ns, upgraded):
    daemon, before = upgraded
    short, custom, blocks = daemon.pool("short"), daemon.pool("custom"), Blocks(daemon, "blocks")
    short.settle(2, pending=1)
    custom.settle(2)
    assert short.status()["target"] == 3
    assert [custom.status()[key] for key in ("target", "busy", "ttlSeconds")] == [1, 2, 600]
    states = {id: (block["state"], block["exitCode"]) for id, block in blocks.all().items()}
    assert states == {
        "failed": ("failed", 3),
        "running": ("running", None),
        "waiting": ("pending", None),
    }
    assert not any(w["outdated"] for pool in (short, custom) for w in pool.workers().values())
    assert uids(ns) == before

    # The pools have been planned for, and their rights suffice.
    short.scale(4)
    short.settle(2, pending=2)
    custom.scale(busy=[])
    custom.settle(1)
    ns.end_pod(blocks.get("running")["pod"], 0)
    pod = until(lambda: ns.pods().get(blocks.get("waiting")["pod"]))
    assert pod["spec"]["containers"][0]["command"][-1] == "cd /tmp\necho waiting"
    assert (short.created(), short.deleted(), custom.created(), custom.deleted()) == (1, 0, 0, 1)
    # It looks once for pools made from profiles, and for slow pods' Events, and can do without.
    refused = partial(daemon.metric, "podpool_kube_requests_total", code=403)
    assert refused() == refused(verb="list")
    assert daemon.cli("check", *daemon.args[2:]).returncode == 0


def test_the_pool_of_the_dask_variables_is_not_outdated(ns, release, start_daemon):
    recorded = release["from_variables"]
    before = restore(ns, recorded)
    pool = start_daemon(None, args=["-n", ns.name], env=recorded["variables"]).pool("dask")
    [name] = pool.settle(1)
    assert not pool.workers()[name]["outdated"]
    assert uids(ns) == before


def missing_from(answer, recorded, place="answer"):
    """The places of the recorded fields that the answer lacks, or has with another type."""
    if recorded is None:
        return []
    if type(answer) is not type(recorded):
        return [place]
    if isinstance(recorded, list):
        # Failures are kept in memory alone.
        if recorded and not answer and place != "failures":
            return [place]
        pairs = zip(answer, recorded, strict=False)
        return [gap for new, old in pairs for gap in missing_from(new, old, f"{place}[]")]
    if not isinstance(recorded, dict):
        return []
    lost = [f"{place}.{key}" for key in recorded if key not in answer]
    return lost or [
        gap for key, old in recorded.items() for gap in missing_from(answer[key], old, key)
    ]


def test_the_released_python_package_gets_the_same_fields(release, upgraded):
    daemon, _ = upgraded
    until(lambda: daemon.pool("blocks").settle(1))
    for exchange in release["exchanges"]:
        reply = daemon.request(exchange["method"], exchange["path"], exchange["body"])
        assert (reply.status if reply.status >= 300 else None) == exchange.get("refused"), exchange
        assert missing_from(reply.json, exchange["answer"]) == [], exchange
        for key in {"target", "requested", "removed", "unknown", "state"} & set(exchange["answer"]):
            assert reply.json[key] == exchange["answer"][key], exchange
