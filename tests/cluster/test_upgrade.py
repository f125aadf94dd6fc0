"""This build takes over what each release left behind, under that release's Role.

`releases/record.py` made the recordings. They are never edited.
"""

import json
import re
import time
from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
import yaml
from support.blocks import Blocks
from support.group import with_users
from support.kube import unscheduled_spec
from support.replay import replay
from support.waiting import until

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("releases/*/recording.json"))
WITH_GROUPS = [folder for folder in RELEASES if (folder / "group.yaml").exists()]
CONFIG_FILES = {"from_file": "podpool.yaml", "group": "group.yaml"}
STORED_TIME = re.compile(r"(?<=[:,])\d{13}\b")  # In milliseconds.


def each_of(releases):
    return pytest.mark.parametrize("release", releases, ids=lambda folder: folder.name)


def scene_of(release, name):
    """As if it had been recorded just now: deadlines pass, and what ended long ago is forgotten."""
    recording = json.loads((release / "recording.json").read_text())
    # The first recording has these beside its scenes, and no time.
    scene = {key: recording.get(key) for key in ("role", "exchanges")} | recording[name]
    text = json.dumps(scene)
    then_ms = scene.get("time") or max(map(int, STORED_TIME.findall(text)), default=0)
    age_s = int(time.time()) - then_ms // 1000

    def later(shown):
        return f"{datetime.fromisoformat(shown[0]) + timedelta(seconds=age_s):%Y-%m-%dT%H:%M:%S}"

    text = STORED_TIME.sub(lambda stored: str(int(stored[0]) + 1000 * age_s), text)
    return json.loads(re.sub(r'(?<="deadline": ")[^Z]+', later, text))


def restore(ns, scene):
    def metadata(name):
        return {"metadata": {"name": name, "labels": scene.get("labels", {}).get(name)}}

    states = json.dumps(scene["states"]).replace(scene.get("namespace", ns.name), ns.name)
    running = Counter()
    for pod in scene["pods"]:
        made = ns.add_pod(**pod["metadata"], spec=unscheduled_spec(**pod.get("spec", {})))
        if "uid" in pod:
            states = states.replace(pod["uid"], made["metadata"]["uid"])
        if pod["phase"] == "Running":
            # The first recording has no addresses. Each pool's were given out in order.
            pool = str(pod["metadata"]["labels"])
            running[pool] += 1
            ns.set_status(pod["metadata"]["name"], ip=pod.get("podIP", f"10.9.0.{running[pool]}"))
    for name, data in json.loads(states).items():
        ns.create("configmaps", metadata(name) | {"data": data})
    for name, secret in scene.get("secrets", {}).items():
        ns.create("secrets", metadata(name) | secret)
    return uids(ns)


def uids(ns):
    return {name: pod["metadata"]["uid"] for name, pod in ns.pods().items()}


@pytest.fixture
def upgrade(ns, release, start_daemon, tmp_path):
    """Gives a daemon on a restored scene, the scene, and the uid of each of its pods."""

    def start(name):
        scene = scene_of(release, name)
        before = restore(ns, scene)
        token = ns.account_token("podpool", scene["role"])
        options = {"args": ["--kubeconfig", ns.kubeconfig(tmp_path / "kube", {"token": token})]}
        config = (release / CONFIG_FILES[name]).read_text()
        if name == "group":
            config = with_users(yaml.safe_load(config), tmp_path, "ann", "bob")
            options["token"] = "admin"
        return start_daemon(config, **options), scene, before

    return start


def assert_untouched(ns, daemon, before):
    workers = daemon.get("/v1/workers").ok["workers"]
    assert {w["name"]: w["outdated"] for w in workers} == dict.fromkeys(before, False)
    assert uids(ns) == before


def assert_the_role_suffices(daemon):
    # It looks once for pools made from profiles, at Events and for two records, and can do without.
    # Its pods have no node, so it has no usage to store.
    refused = partial(daemon.metric, "podpool_kube_requests_total", code=403)
    assert refused() == refused(verb="list") + refused(verb="watch") + refused(verb="get")
    assert refused(verb="get") <= 2
    checked = daemon.cli("check", *daemon.args[2:])
    assert checked.returncode == 0, checked.stdout


@each_of(RELEASES)
def test_no_pod_is_replaced_or_outdated_and_no_request_forgotten(ns, upgrade):
    daemon, _, before = upgrade("from_file")
    short, custom, blocks = daemon.pool("short"), daemon.pool("custom"), Blocks(daemon, "blocks")
    short.settle(2, pending=1)
    custom.settle(2)
    daemon.pool("blocks").settle(1)
    assert short.status()["target"] == 3
    assert [custom.status()[key] for key in ("target", "busy", "ttlSeconds")] == [1, 2, 600]
    states = {id: (block["state"], block["exitCode"]) for id, block in blocks.all().items()}
    assert states == {
        "failed": ("failed", 3),
        "running": ("running", None),
        "waiting": ("pending", None),
    }
    assert_untouched(ns, daemon, before)

    # The pools have been planned for, and their rights suffice.
    short.scale(4)
    short.settle(2, pending=2)
    custom.scale(busy=[])
    custom.settle(1)
    ns.end_pod(blocks.get("running")["pod"], 0)
    pod = until(lambda: ns.pods().get(blocks.get("waiting")["pod"]))
    assert pod["spec"]["containers"][0]["command"][-1] == "cd /tmp\necho waiting"
    counts = short.created, short.deleted, custom.created, custom.deleted
    until(lambda: [count() for count in counts] == [1, 0, 0, 1])
    assert_the_role_suffices(daemon)


@each_of(RELEASES)
def test_the_pool_of_the_dask_variables_is_not_outdated(ns, release, start_daemon):
    scene = scene_of(release, "from_variables")
    before = restore(ns, scene)
    daemon = start_daemon(None, args=["-n", ns.name], env=scene["variables"])
    daemon.pool("dask").settle(1)
    assert_untouched(ns, daemon, before)


def secrets_of(pod):
    return [v["secret"]["secretName"] for v in pod["spec"]["volumes"] if "secret" in v]


@each_of(WITH_GROUPS)
def test_a_groups_pods_stay_and_its_work_goes_on(ns, upgrade):
    daemon, scene, before = upgrade("group")
    rolling, tiered, alps, fjords = map(daemon.pool, ("rolling", "tiered", "alps", "fjords"))
    # Owners, targets, shares, variants, and each leaver with its deadline.
    listing = next(each for each in scene["exchanges"] if each["path"] == "/v1/pools")
    replay(daemon, [listing], before, ignoring={"holder"})
    assert_untouched(ns, daemon, before)

    # Ann's leaver gives its part of the budget to Bob, whose new pod gets his stored secrets.
    [leaver] = (each["name"] for each in alps.status()["leaving"])
    alps.scale(busy=[name for name in alps.workers() if name != leaver])
    [pod] = fjords.settle(pending=1)
    assert leaver not in ns.pods()
    assert secrets_of(ns.get("pods", pod)) == [*ns.list("secrets", "podpool/state-of=fjords")]

    # The leaver that is due goes once it is free, and the one in the queue has its turn.
    [due] = (each["name"] for each in rolling.status()["leaving"] if each["due"])
    assert rolling.scale(caller="etl", sequence=8)["superseded"]
    rolling.scale(busy=[name for name in rolling.workers() if name != due])
    assert due not in rolling.settle(2, pending=2)

    tiered.scale(3)
    tiered.settle(2, pending=1)
    assert [variant["workers"] for variant in tiered.status()["variants"]] == [1, 2]

    blocks = Blocks(daemon, "sweep")
    ns.end_pod(blocks.get("running")["pod"], 0)
    pod = until(lambda: ns.pods().get(blocks.get("waiting")["pod"]))
    assert pod["spec"]["containers"][0]["command"][-1] == "echo waiting"
    daemon.pool("sweep").settle(pending=2)

    gone = {leaver, due, blocks.get("running")["pod"]}
    until(lambda: set(before) - set(ns.pods()) == gone)
    new = sorted(name.partition("-")[0] for name in ns.pods() if name not in before)
    assert new == ["fjords", "rolling", "sweep", "tiered"]
    until(lambda: daemon.metric("podpool_workers_created_total") == len(new))

    for name in ("alps", "fjords", "sweep"):
        assert daemon.cli("delete", name).returncode == 0
    assert not ns.list("secrets") and not ns.list("configmaps", "podpool/made-by")
    assert_the_role_suffices(daemon)


@pytest.mark.parametrize(
    ("release", "name"),
    [(folder, "from_file") for folder in RELEASES] + [(folder, "group") for folder in WITH_GROUPS],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_released_python_package_gets_the_same_answers(upgrade, name):
    daemon, scene, before = upgrade(name)
    replay(daemon, scene["exchanges"], before)
