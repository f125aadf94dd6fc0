from podpool.dask.scheduler.notices import Announcer
from podpool.dask.scheduler.policy import (
    Load,
    Process,
    busy_list,
    choose_leavers,
    group_by_pod,
)


def pod(name, ip=None, state="running"):
    return {"name": name, "ip": ip, "state": state}


def process(name, host="10.0.0.9"):
    return Process(f"tcp://{host}:1", name, host)


def test_an_exact_pod_name_wins_over_a_process_suffix():
    exact, numbered = process("w-1"), process("w-2")
    assert group_by_pod([exact, numbered], [pod("w"), pod("w-1")]) == {
        "w-1": [exact],
        "w": [numbered],
    }


def test_an_ip_counts_only_if_it_means_one_pod():
    worker, ip = process("0"), "10.0.0.9"
    assert group_by_pod([worker], [pod("a", ip), pod("old", ip, "failed")]) == {"a": [worker]}
    assert group_by_pod([worker], [pod("a", ip), pod("b", ip)]) == {}
    assert group_by_pod([worker, process("a")], [pod("a", ip)]) == {"a": [process("a")]}
    assert worker.address in busy_list([], [worker])


def test_idle_and_empty_pods_leave_first_and_results_keep_a_home():
    loads = {"working": Load(tasks=1), "full": Load(results=1, result_bytes=9), "idle": Load()}
    assert choose_leavers(loads, 3, other_workers=1) == ["idle", "full", "working"]
    assert choose_leavers(loads, 3, other_workers=0) == ["idle", "full"]
    assert choose_leavers({"idle": Load(), "actor": Load(pinned=True)}, 2, 0) == ["idle"]


def test_the_worst_variant_and_then_outdated_pods_leave_first():
    loads = {"a": Load(), "old": Load(outdated=True, results=1), "worse": Load(variant=1)}
    assert choose_leavers(loads, 2, other_workers=0) == ["worse", "old"]


def test_a_notice_is_said_when_new_and_then_once_a_minute():
    announcer = Announcer()
    notices = {"Paced": "ordinary", "ImagePull": "no such image"}
    said = [list(announcer.due(notices, now)) for now in (0, 59, 61)]
    assert said == [["ImagePull"], [], ["ImagePull"]]
    assert announcer.long_silent(["a"], 0) == []
    assert announcer.long_silent(["a", "b"], 61) == ["a"]


def test_a_start_is_warned_of_only_when_nothing_has_changed_for_a_minute():
    announcer, waiting = Announcer(), {"Starting": "no scheduler has looked at it yet"}
    assert announcer.due({"Starting": "waiting"}, 0) == announcer.due(waiting, 50) == {}
    assert (announcer.due(waiting, 100), announcer.due(waiting, 111)) == ({}, waiting)
