"""The Celery scheduler's decisions, in simulated time."""

import pytest
from podpool.celery.policy import Policy, Report, Settings

QUEUES = frozenset({"q"})
IDLE, STOPPED = Report(QUEUES), Report(frozenset())


class Pool:
    def __init__(self, *found, **settings):
        self.policy = Policy(Settings(QUEUES, **{"per_worker": 1, "shrink_delay_s": 0} | settings))
        self.status = {"min": 0, "max": 100, "share": None, "goal": None, "leaving": []}
        self.now = 0
        self.list(*found)

    def list(self, *running):
        self.policy.note_listing([{"name": n, "state": "running"} for n in running], self.now)

    def look(self, queued=0, after=1, **reports):
        """A pod whose report is None does not answer."""
        self.now += after
        self.list(*reports)
        self.policy.note_survey({n: r for n, r in reports.items() if r}, self.now, self.now)
        self.target = self.policy.target(queued, self.status, self.now)
        self.steps = self.policy.steps(self.target, self.status, self.now)
        return self.target


def test_pods_that_are_starting_are_not_asked_for_twice():
    pool = Pool()
    assert pool.look(3) == 3
    assert pool.look(3, after=100, a=None, b=None, c=None) == 3
    pool.policy.note_online("a", pool.now)
    assert pool.look(3, after=2, a=None, b=None, c=None) == 3


def test_a_silent_worker_is_full_and_never_retired():
    pool = Pool("found")
    pool.look(found=None, new=None)
    pool.policy.note_online("new", pool.now)
    assert pool.look(3, after=10, found=None, new=None) == 5
    pool.status["goal"] = {"minimum": 0, "maximum": 0}
    pool.look(after=1000, found=None, new=None)
    assert (set(pool.steps.stop), pool.steps.retire) == ({"found", "new"}, [])


def test_a_short_queue_gets_a_pod_only_if_it_lasts():
    pool, busy = Pool("a"), Report(QUEUES, tasks=1)
    assert [pool.look(queued, a=busy) for queued in (1, 0, 1, 1, 1, 0, 2)] == [1, 1, 1, 1, 2, 1, 3]


def test_one_pod_shows_the_concurrency_first():
    pool = Pool(per_worker=None)
    assert pool.look(16) == 1
    assert pool.look(8, after=5, a=Report(QUEUES, tasks=8, slots=8)) == 2


def test_prefetched_tasks_ask_for_no_pod_that_could_not_take_them():
    assert Pool().look(a=Report(QUEUES, tasks=4)) == 1


def test_a_worker_is_named_only_when_it_consumes_nothing_and_holds_nothing():
    pool = Pool()
    pool.status["share"] = 0
    for report in IDLE, Report(frozenset(), tasks=1), Report(frozenset(), etas={"t": 4}), None:
        pool.look(a=report)
        assert pool.steps.retire == []
    pool.look(a=STOPPED)
    assert pool.steps.retire == ["a"]

    # The daemon may have heard, though no answer came.
    pool.status["share"] = None
    pool.look(5, a=STOPPED)
    assert (pool.steps.retire, pool.steps.resume) == (["a"], {})


def test_a_share_takes_the_idle_first_and_gives_them_back():
    pool = Pool(per_worker=2)
    pool.status["share"] = 1
    busy = Report(QUEUES, tasks=1)
    assert pool.look(9, a=busy, b=IDLE) == 5
    assert list(pool.steps.stop) == ["b"]
    pool.status["share"] = None
    pool.look(9, a=busy, b=Report(frozenset(), tasks=1))
    assert pool.steps.resume == {"b": QUEUES}


def test_a_leaver_works_on_until_it_is_due():
    pool = Pool()
    pool.status["leaving"] = [{"name": "a", "due": False}]
    assert pool.look(a=Report(QUEUES, tasks=1), b=IDLE) == 1
    assert pool.steps.stop == {}
    pool.status["leaving"][0]["due"] = True
    pool.look(1, a=Report(QUEUES, tasks=1), b=IDLE)
    assert list(pool.steps.stop) == ["a"]


def test_the_last_pod_is_kept_longer_than_the_others():
    pool = Pool(shrink_delay_s=None)
    assert [pool.look(3), pool.look(after=9), pool.look(after=2), pool.look(after=20)] == [
        3,
        3,
        1,
        0,
    ]


@pytest.fixture
def night():
    """The last worker has given back two tasks, the first of which is due at 3000."""
    pool = Pool()
    etas = {"early": 3000, "late": 50_000}
    assert pool.look(a=Report(QUEUES, etas=etas)) == 0
    pool.look(a=Report(frozenset(), etas=etas))
    assert pool.steps.retire == ["a"]
    pool.look(0, a=None)
    assert pool.look(2) == 0 and pool.policy.is_working()
    return pool


def test_postponed_tasks_hide_no_others_and_get_a_pod_in_time(night):
    assert [night.look(5), night.look(2, after=2900), night.look(2, after=92)] == [3, 0, 1]
    assert night.look(a=Report(QUEUES, etas={"early": 3000, "late": 50_000})) == 1


def test_postponed_tasks_that_were_purged_are_forgotten(night):
    assert [night.look(0), night.look(1)] == [0, 1]


def test_postponed_tasks_are_looked_at_again_after_an_hour(night):
    night.look(after=3000, a=Report(QUEUES, etas={"late": 50_000}))
    night.look(a=Report(frozenset(), etas={"late": 50_000}))
    assert [night.look(1), night.look(1, after=3500), night.look(1, after=200)] == [0, 0, 1]


@pytest.mark.parametrize("first", [None, IDLE, Report(QUEUES, is_solo=True)])
def test_a_silent_pod_is_named_unless_it_is_solo(first):
    pool = Pool("a")
    pool.look(a=first)
    pool.look(a=None)
    assert pool.policy.problem(60) == ""
    assert ("pod a is kept" in pool.policy.problem(600)) != bool(first and first.is_solo)
