"""The status page and `podpool status` count every pod, and show what needs a look."""

import pytest
from support.api_relay import ApiRelay
from support.blocks import OPEN, Blocks
from support.daemon import podpool
from support.local import local_config
from support.waiting import until

pytestmark = pytest.mark.tooling


def expect_counts(page, **counts):
    for name, count in counts.items():
        page.expect(f"[data-count={name}]", str(count))


def status_at(server):
    """The first pool's row by its headings, and the whole text."""
    text = podpool("status", env={"PODPOOL_URL": server.url}).stdout
    head, row = (line.split() for line in text.splitlines()[:2])
    return dict(zip(head, row, strict=True)), text


def test_busy_leavers_are_counted_as_the_budget_counts_them(page, start_daemon):
    daemon = start_daemon(local_config(drainTimeout="10m", settings={"budget": {"pods": 8}}))
    pool = daemon.pool()
    pool.scale(2)
    workers = pool.settle(2)
    assert "LEAVING" not in status_at(daemon)[0]
    pool.scale(2, busy=workers)
    daemon.cli("drain", "pool", workers[0])
    until(lambda: len(pool.workers("running")) == 3)

    page.open(daemon)
    expect_counts(page, running=2, leaving=1, busy=2, pods=3)
    page.expect("#budget", "Budget: pods 3 of 8")
    page.expect("#totals", "1 pool · 2 workers running, 1 leaving, 2 wanted")
    assert page.texts(".pool .facts")[0].startswith("2 running, 1 leaving · ")
    page.expect(f".workers [data-key={workers[0]}] td:last-child", "leaving (Requested), busy")
    row, _ = status_at(daemon)
    assert (row["RUNNING"], row["LEAVING"], row["BUSY"]) == ("2", "1", "2")


def test_an_evicted_or_lost_worker_is_counted_once(page, start_daemon):
    def edit(body):
        leaver = {"deadline": None, "due": True}
        body["pools"][0] |= {
            "target": 3,
            "busy": 1,
            "busyTerminating": 1,
            "workers": {"running": 2, "pending": 0, "terminating": 1},
            "leaving": [leaver | {"name": why, "reason": why} for why in ("Evicted", "Budget")],
            "shortfall": [{"reason": "NotReady", "workers": 1, "message": ""}],
        }

    with ApiRelay(start_daemon(local_config())) as relay:
        relay.edits["/v1/pools"] = edit
        page.open(relay)
        expect_counts(page, leaving=1, terminating=1, busy=2, pods=5)
        page.expect(".leaving h3", "Leaving 2, 1 counted as terminating")
        assert "1 leaving, 1 terminating, 1 on lost nodes" in page.texts("#totals")[0]
        row, _ = status_at(relay)
        assert (row["TERMINATING"], row["LEAVING"], row["BUSY"]) == ("1", "1", "2")


def test_pods_stuck_terminating_need_attention(page, start_daemon):
    daemon = start_daemon(local_config(min=1))
    daemon.pool().settle(1)
    stuck = {"stuckTerminating": 1}
    with ApiRelay(daemon) as relay:
        relay.edits["/v1/pools"] = lambda body: body["pools"][0].update(stuck)
        relay.edits["/v1/pools/pool/workers"] = lambda body: body["workers"][0].update(
            state="terminating", stuckTerminating=True
        )
        page.open(relay)
        page.expect("#verdict", "1 pool needs attention")
        page.expect(".badge, .workers td.fault", "1 stuck terminating", "stuck terminating")
        (advice,) = page.texts(".why, .stuck")
        assert "Check the node" in advice and "delete pod --force" in advice
        assert "pool: 1 stuck terminating; check the node" in status_at(relay)[1]

        stuck["problem"] = "something worse"
        page.expect(".why, .stuck", "something worse", advice)
        stuck.update(stuckTerminating=0, problem=None)
        page.expect(".badge", "At target")
        assert "stuck" not in status_at(relay)[1]


def test_failed_blocks_need_attention_also_after_a_restart(page, start_daemon):
    daemon = start_daemon(local_config(mode="blocks", settings=OPEN))
    blocks = Blocks(daemon)
    blocks.put("fine", "true")
    blocks.reach("fine", "succeeded")
    page.open(daemon)
    page.expect("#verdict", "No pool needs attention")
    blocks.put("bad", "echo oh no; exit 3")
    page.expect(".badge", "1 block failed")
    assert page.texts(".why")[0].endswith("Error: oh no")

    daemon.kill()
    daemon.start()
    page.open(daemon)
    page.expect("#verdict, .badge", "1 pool needs attention", "1 block failed")
    assert "pool: 1 block failed" in status_at(daemon)[1]
    page.expect(".blocks td:first-child", "bad", "fine")
    page.find(".blocks [data-key=bad] button").click()
    page.expect("#log h2, #log pre", blocks.get("bad")["pod"], "Error: oh no\n")
