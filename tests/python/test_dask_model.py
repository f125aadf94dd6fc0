"""The demand model, which needs no scheduler."""

import math

import dask.config
import pytest
from demand.compare import STARTS_S, means, ratios
from demand.workloads import SHAPES, trivial
from podpool import ConfigurationError
from podpool.dask.model.connections import Connections
from podpool.dask.model.demand import Demand, Supply, demand_of, pods_for_memory
from podpool.dask.model.durations import Durations
from podpool.dask.model.offer import PLAIN, Needs, Offer, pools_for
from podpool.dask.model.openings import Openings
from podpool.dask.model.sizer import Sizer
from podpool.dask.model.work import Stage
from podpool.dask.settings import adaptive_goal, offer_of, pools_given
from podpool.sizing import RecentPeak

GPU = Needs((("GPU", 1.0),))


def needed(*stages, known=(), target_s=None, per_pod=1, **supply):
    durations = Durations(0.5)
    for kind, seconds in dict(known).items():
        durations.note(kind, 10, 10 * seconds)
    durations.forget_outgrown(stages)
    return math.ceil(demand_of(stages, durations, Supply(per_pod, **supply), target_s).needed)


def test_a_handful_of_unknown_or_trivial_tasks_starts_one_pod():
    assert needed(Stage("new", ready=8)) == 1
    assert needed(Stage("add", ready=1000), known={"add": 0.001}, start_s=4) == 1


def test_the_slower_a_start_the_more_pods_are_risked_on_unknown_tasks():
    assert [needed(Stage("new", ready=16), start_s=s) for s in (4, 10, 30)] == [2, 5, 16]
    assert [needed(Stage("new", ready=16), slowest_s=s) for s in (4, 10, 20)] == [2, 10, 16]


def test_a_wide_stage_behind_an_unknown_narrow_one_comes_in_the_same_wave():
    assert needed(Stage("plan", ready=1), Stage("fit", waiting=8), start_s=30) == 8
    stages = Stage("plan", running=[100]), Stage("fit", waiting=8)
    assert needed(*stages, pods=1, start_s=30) == 1


def test_a_memory_of_quick_tasks_gives_what_dask_would_and_ends_with_the_first_task():
    def pods(durations):
        return demand_of([Stage("nap", ready=80)], durations, Supply(1, start_s=25), None).needed

    durations = Durations(0.5)
    durations.recall("nap", 0.001)
    assert pods(durations) == 4
    durations.note("nap", 1, 60)
    assert pods(durations) == 80


def test_an_opening_that_led_to_wide_work_gets_its_pods_the_next_time():
    memory, plan = {}, [Stage("plan", ready=1)]

    def run(wide_s):
        openings = Openings(memory.get)
        first = openings.widen(Demand(1, 1), plan, Supply(2, start_s=20), 0).needed
        for now in range(1, 30):
            usable = 6 if 3 < now < 3 + wide_s else 1
            last = openings.widen(Demand(1, usable), [], Supply(2, pods=1, start_s=20), now).needed
        memory.update(openings.take_news())
        return first, last

    assert [run(wide_s) for wide_s in (15, 2, 2)] == [(1, 1), (6, 1), (1, 1)]


def test_a_new_kind_gets_all_its_pods_as_soon_as_one_task_proves_long():
    assert needed(Stage("new", running=[0.1], ready=9), pods=1, start_s=30) == 1
    assert needed(Stage("new", running=[0.4], ready=9), pods=1, start_s=30) == 10


def test_a_kind_that_was_quick_is_not_trusted_once_it_is_slow():
    slow = Stage("nap", running=[1], ready=5)
    assert needed(slow, known={"nap": 0.01}, pods=1, start_s=4) == 6


def test_no_pod_is_started_for_work_that_ends_before_it_would_come():
    work = Stage("scan", running=[0, 0], ready=40)
    assert needed(work, known={"scan": 1}, pods=2, start_s=30) == 2
    assert needed(work, known={"scan": 1}, pods=2, start_s=3) > 8


def test_pods_are_asked_for_in_time_for_a_wide_stage_and_not_before():
    def pods(elapsed_s):
        stages = Stage("join", running=[elapsed_s]), Stage("fit", waiting=12)
        return needed(*stages, known={"join": 100, "fit": 60}, pods=1, start_s=20)

    assert (pods(10), pods(80)) == (1, 12)


def test_a_shuffle_gets_its_pods_before_it_begins():
    stages = Stage("read", ready=20), Stage("fit", waiting=40, depth=2)
    assert (needed(*stages), needed(*stages, Stage("shuffle-barrier", waiting=1))) == (2, 7)


def test_a_chain_of_tasks_is_work_for_one_pod():
    chain = Stage("step", running=[1], waiting=500, depth=None)
    assert needed(chain, known={"step": 2}, pods=1, start_s=4) == 1


def test_the_order_of_stages_does_not_matter():
    stages = Stage("loop", waiting=500, depth=None), Stage("new", running=[1], ready=500)
    assert needed(*stages, pods=1, start_s=99) == needed(*stages[::-1], pods=1, start_s=99)


def test_totals_that_start_again_are_learnt_anew():
    durations = Durations(0.5)
    durations.note("nap", 100, 6000)
    durations.note("nap", 10, 1)
    assert durations.estimate([Stage("nap", ready=1)], 1, optimistic=False).ready[0].seconds == 0.1


def test_a_start_that_was_held_up_is_not_measured():
    connections, listing = Connections(), [{"name": "a", "state": "pending"}]
    connections.update(listing, {}, asked_at=0, now=1)
    connections.discount_starts()
    assert connections.update(listing, {"a": False}, asked_at=0, now=1800) == []


def test_threads_and_other_workers_count():
    work, known = Stage("fit", ready=12), {"fit": 100}
    assert needed(work, known=known, per_pod=4, start_s=4) == 3
    assert needed(work, known=known, others=5, start_s=4) == 7
    assert needed(work, known=known, others=5, others_to_come=7, start_s=4) == 0


def test_a_target_duration_is_how_soon_the_work_should_be_done():
    work = Stage("scan", ready=120)
    assert [needed(work, known={"scan": 1}, target_s=s, start_s=4) for s in (10, 60)] == [12, 2]


def test_results_get_room_and_keep_it():
    assert [pods_for_memory(held, 100, 2, 0) for held in (40, 110, 130)] == [1, 2, 3]
    assert pods_for_memory(130, 100, 2, elsewhere=1000) == 0


def idle_seconds_until_release(pauses_s):
    sizer, now = Sizer(), 0
    sizer.note_start(4)
    for pause_s in (*pauses_s, 1000):
        for _ in range(10):
            sizer.target(Demand(6, 6), 6, [], now := now + 0.5)
        sizer.target(Demand(), 6, [], now)
        targets = [sizer.target(Demand(), 6, [], now := now + 0.5) for _ in range(2 * pause_s)]
        sizer.note_round(now)
    return targets.index(0) / 2


def test_idle_pods_are_kept_only_for_pauses_that_are_short_beside_a_start():
    assert idle_seconds_until_release([]) <= 2
    assert 6 <= idle_seconds_until_release([6]) <= 7
    assert idle_seconds_until_release([60, 60, 60]) <= 2


def test_idle_pods_wait_longer_while_results_are_kept_in_memory():
    def seconds(holds_results):
        sizer, idle = Sizer(), Demand(holds_results=holds_results)
        sizer.note_start(60)
        sizer.target(Demand(6, 6), 6, [], 0)
        return [sizer.target(idle, 6, [], now) for now in range(99)].index(0)

    assert (seconds(False), seconds(True)) == (7, 37)


def test_idle_pods_go_at_once_beside_a_straggler():
    sizer = Sizer()
    sizer.note_start(4)
    sizer.target(Demand(6, 6), 6, [], 0)
    assert sizer.target(Demand(1, 1, lasts_s=20), 6, [], 0.1) == 1


def test_a_dip_inside_the_window_changes_nothing():
    peak = RecentPeak()
    demand = [15, 1, 15, 4, 1, 1, 1, 1]
    held = [peak.update(value, now, window_s=3) for now, value in enumerate(demand)]
    assert held == [15, 15, 15, 15, 15, 15, 4, 1]


@pytest.mark.parametrize("start_s", STARTS_S)
def test_simulated_sessions_end_sooner_than_under_adaptive_for_about_as_much(start_s):
    rows = [
        ratios(shape, seed, start_s) for shape in SHAPES if shape is not trivial for seed in (0, 1)
    ]
    first_s, first_pod_s, second_s, second_pod_s, least_s, least_pod_s = means(rows)
    assert least_s < second_s < first_s < 0.96
    assert least_pod_s < second_pod_s < 1.05 and first_pod_s < 1.1


def test_work_goes_to_the_least_special_pools_that_can_run_it():
    offers = {
        "both": Offer(resources={"GPU": 1, "DISK": 1}),
        "gpu": Offer(threads=8, resources={"GPU": 2}),
        "plain": Offer(),
    }
    assert (pools_for(PLAIN, offers), pools_for(GPU, offers)) == (["plain"], ["gpu", "both"])
    assert pools_for(Needs((("GPU", 3.0),)), offers) == []
    assert (offers["gpu"].slots(GPU), offers["gpu"].slots(PLAIN)) == (2, 8)
    del offers["plain"]
    assert pools_for(PLAIN, offers) == ["gpu", "both"]


def test_a_silent_pod_is_given_up_only_when_others_have_shown_better():
    connections, listing = Connections(), [{"name": name, "state": "running"} for name in "ab"]
    connections.update(listing, {}, asked_at=0, now=1)
    assert connections.overdue("ab", now=9999) == []
    assert connections.update(listing, {"a": True}, asked_at=2, now=7) == [7]
    assert [connections.overdue("b", now) for now in (60, 62)] == [[], ["b"]]
    connections.update(listing, {}, asked_at=2, now=100)
    assert [connections.overdue("a", now) for now in (120, 131)] == [[], ["a"]]
    connections.note_new_set_up(now=200)
    assert [connections.overdue("ab", now) for now in (220, 9999)] == [[], ["a"]]


def test_hours_without_a_node_make_no_idle_or_silent_pod_last_for_hours():
    connections, sizer = Connections(), Sizer()
    connections.update([{"name": "a", "state": "pending"}], {}, asked_at=0, now=1)
    assert connections.slowest_s(now=7200) == 600
    listing = [{"name": name, "state": "running"} for name in "ab"]
    connections.update(listing, {}, asked_at=0, now=7200)
    [start_s] = connections.update(listing, {"a": False}, asked_at=0, now=7205)
    sizer.note_start(start_s)
    assert sizer.start_s == 600
    assert connections.overdue("b", now=7261) == ["b"]


def test_a_nanny_has_as_long_as_its_preloads_need():
    connections, listing = Connections(), [{"name": "a", "state": "running"}]
    connections.update(listing, {}, asked_at=0, now=1)
    connections.update(listing, {"a": True}, asked_at=0, now=300)
    connections.update(listing, {}, asked_at=0, now=1000)
    assert [connections.overdue("a", now) for now in (1400, 1700)] == [[], ["a"]]


@pytest.mark.parametrize(
    ("options", "offer"),
    [
        ({}, Offer(1, 4, 8000)),
        ({"nworkers": "2", "memory-limit": "auto"}, Offer(2, 2, 4000)),
        ({"nthreads": "3", "memory-limit": "1 kB"}, Offer(1, 3, 1000)),
        ({"nthreads": "$(N)", "resources": "A=1, B=2e3"}, Offer(1, 4, 8000, {"A": 1, "B": 2000})),
    ],
)
def test_a_template_is_read_as_dask_reads_it(options, offer):
    assert offer_of({"cpu": 3.5, "memory": 8000, "options": options}) == offer


def test_pools_are_named_in_one_line(monkeypatch):
    monkeypatch.setenv("PODPOOL_POOLS", "dask, gpu:GPU=1:DISK=0.5")
    assert pools_given() == {"dask": {}, "gpu": {"GPU": 1, "DISK": 0.5}}
    assert pools_given("mine") == {"mine": {}}
    for pools in (["a", "a"], ["a:GPU"], ["a:GPU=many"], []):
        with pytest.raises(ConfigurationError, match="PODPOOL_POOLS"):
            pools_given(pools=pools)


def test_only_a_setting_that_the_user_made_overrides_the_model(monkeypatch):
    assert (adaptive_goal().target_duration_s, adaptive_goal().shrink_delay_s) == (None, None)
    assert adaptive_goal(wait_count=3).shrink_delay_s == 3
    with dask.config.set({"distributed.adaptive.interval": "2s"}):
        assert adaptive_goal().shrink_delay_s == 6
    monkeypatch.setenv("DASK_DISTRIBUTED__ADAPTIVE__TARGET_DURATION", "5s")
    assert adaptive_goal().target_duration_s == 5
