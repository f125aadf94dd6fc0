"""Placeholders under the real scheduler and kubelet."""

import json

import pytest
from support.group import make
from support.node_room import NodeRoom
from support.waiting import throughout, until

SPARE = "podpool/spare"


@pytest.fixture
def room(ns):
    with NodeRoom(ns, 2) as room:
        yield room


def placeholders(room, placed=0, waiting=0):
    def found():
        pods = room.pods(SPARE, True), room.pods(SPARE, False)
        return tuple(map(len, pods)) == (placed, waiting) and [pods[0] | pods[1]]

    return until(found)[0]


def profile(room, **keys):
    return {"max": 9, "template": {"spec": room.spec()}} | keys


def test_a_worker_takes_a_placeholders_room_and_the_placeholder_waits_instead(room, serve_group):
    daemon = serve_group({"profiles": {"work": profile(room, spare=2)}})
    placeholders(room, placed=2)
    assert make(daemon, "a", "ann").status == 201
    pool = daemon.pool("a")
    pool.scale(1)
    pool.settle(1)
    placeholders(room, placed=1, waiting=1)
    until(lambda: "Insufficient" in (pool.status()["spare"]["message"] or ""))
    until(lambda: daemon.metric("podpool_spare_pods", profile="work", state="waiting") == 1)

    room.add(1)
    placeholders(room, placed=2)
    assert daemon.metric("podpool_workers_created_total") == 1


def test_new_room_goes_to_the_workers_of_any_pool_first(room, serve_group):
    config = {"profiles": {"work": profile(room, spare=3)}, "pools": {"pool": profile(room)}}
    daemon = serve_group(config)
    placeholders(room, placed=2, waiting=1)
    pool = daemon.pool()
    pool.scale(3)
    pool.settle(2, pending=1)
    placeholders(room)
    waiting = "a worker or a scheduler is waiting for room"
    until(lambda: daemon.get("/v1/profiles").ok["profiles"][0]["spare"]["message"] == waiting)

    room.add(1)
    pool.settle(3)
    placeholders(room, waiting=3)


def test_they_stay_while_a_worker_waits_for_a_gpu(room, serve_group):
    gpu = profile(room)
    gpu["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = "1"
    daemon = serve_group({"profiles": {"work": profile(room, spare=2)}, "pools": {"pool": gpu}})
    before = placeholders(room, placed=2)
    daemon.pool().scale(1)
    until(lambda: "Insufficient nvidia.com/gpu" in str(daemon.pool().status()["shortfall"]))
    throughout(2, lambda: room.pods(SPARE, True) == before)


def test_placeholders_give_way_under_a_quota(ns, room, serve_group):
    room.add(5)
    ns.set_pod_quota(2)
    daemon = serve_group({"pools": {"pool": profile(room, spare=2)}})
    placeholders(room, placed=2)
    daemon.pool().scale(2)
    daemon.pool().settle(2)
    daemon.pool().scale(0)
    placeholders(room, placed=2)


def test_they_survive_a_kill_and_go_with_their_profile(ns, room, serve_group):
    work = profile(room, spare=2)
    work["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "private"}]
    daemon = serve_group({"profiles": {"work": work, "other": profile(room)}})
    before = placeholders(room, placed=2)
    until(lambda: all(pod["status"]["phase"] == "Running" for pod in ns.pods(SPARE).values()))
    assert "private" not in str(ns.pods(SPARE))
    until(lambda: "podpool-record-spare" in ns.list("configmaps"))

    daemon.kill()
    daemon.start()
    until(lambda: daemon.metric("podpool_spare_pods", state="placed") == 2)
    assert set(ns.pods(SPARE)) == before

    daemon.kill()
    config = json.loads(daemon.config_file.read_text())
    del config["profiles"]["work"]
    daemon.write_config(config)
    daemon.start()
    until(lambda: not ns.pods(SPARE))
