"""The status page while someone works with it: their place stays, and an open log follows."""

import os

import pytest
from support.api_relay import ApiRelay
from support.blocks import OPEN, Blocks
from support.local import local_config, local_pool
from support.waiting import until

pytestmark = pytest.mark.tooling

FOCUSED = "return document.activeElement.textContent"
LOG = "const log = document.querySelector('#log pre');"
AT_END = LOG + "return log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2"


def let_refresh(relay):
    """Waits for one whole refresh."""
    before = relay.count("/v1/pools")
    until(lambda: relay.count("/v1/pools") >= before + 2)


def test_focus_and_click_stay_with_a_worker_whose_row_moves(page, start_daemon):
    daemon = start_daemon(local_config('echo "I am $POD_NAME"; exec sleep 600', min=3))
    workers = daemon.pool().settle(3)
    with ApiRelay(daemon) as relay:
        page.open(relay)
        page.expect(".workers button", *workers)
        button = page.find(".workers tr:last-child button")
        page.run("arguments[0].focus()", button)
        relay.edits["/v1/pools/pool/workers"] = lambda body: body["workers"].reverse()
        page.expect(".workers button", *reversed(workers))
        assert page.run(FOCUSED) == workers[-1]
        button.click()
        page.expect("#log pre", f"I am {workers[-1]}\n")


def test_an_opened_fold_stays_with_its_block_and_its_failure(page, start_daemon):
    daemon = start_daemon(local_config(mode="blocks", settings=OPEN))
    blocks = Blocks(daemon)
    blocks.put("b", "echo first; echo of b; exit 1")
    page.open(daemon)
    for table in ".blocks", ".failures":
        page.expect(f"{table} td summary", "of b")
        page.find(f"{table} td summary").click()
    blocks.put("a", "echo first; echo of a; exit 1")
    for table in ".blocks", ".failures":
        page.expect(f"{table} td summary", "of a", "of b")
        page.expect(f"{table} td details[open] summary", "of b")


def test_a_card_in_use_stays_open_and_focused_when_pools_change_places(page, start_daemon):
    daemon = start_daemon({"backend": "local", "pools": {n: local_pool(min=1) for n in "abcd"}})
    worker, *_ = [daemon.pool(name).settle(1)[0] for name in "abcd"]
    with ApiRelay(daemon) as relay:

        def trouble(*places):
            def edit(body):
                for place in places:
                    body["pools"][place]["problem"] = "trouble"

            relay.edits["/v1/pools"] = edit

        trouble(0)
        page.open(relay)
        page.expect(".workers button", worker)
        page.run("arguments[0].focus()", page.find(".workers button"))
        for places, order in ((2, 3), "cdab"), ((0,), "abcd"):
            trouble(*places)
            page.expect(".name", *order)
            assert page.run(FOCUSED) == worker and "a" in page.texts("[open] .name")


@pytest.fixture
def fifo(tmp_path):
    """What is written here is a block's output, until it is closed."""
    os.mkfifo(tmp_path / "fifo")
    with open(tmp_path / "fifo", "r+b", buffering=0) as file:
        yield file


@pytest.fixture
def open_log(page, start_daemon, fifo):
    daemon = start_daemon(local_config(mode="blocks", settings=OPEN))
    Blocks(daemon).put("a", f"cat {fifo.name}; echo the end; exit 1")
    Blocks(daemon).reach("a", "running")
    with ApiRelay(daemon) as relay:
        page.open(relay)
        page.expect(".blocks td:first-child", "a")
        page.find(".blocks button").click()
        page.expect("#log-state", "Following; it has written nothing yet")
        yield relay


def test_a_log_follows_leaves_a_reader_in_place_and_stops_when_closed(page, open_log, fifo):
    written = ""

    def write(text):
        nonlocal written
        written += text
        fifo.write(text.encode())
        page.expect("#log pre", written)

    write("the same line\n" * 200)
    assert page.run(AT_END)
    write("the same line\n\n<b>text</b>\n" * 20)
    assert page.run(AT_END)

    page.run(LOG + "log.scrollTop = 100")
    write("more\n" * 600)
    assert page.run(LOG + "return log.scrollTop") == 100
    page.run(LOG + "log.scrollTop = log.scrollHeight")
    write("last\n" * 9)
    assert page.run(AT_END)

    page.find("#log button").click()
    let_refresh(open_log)
    reads = open_log.count("/logs")
    let_refresh(open_log)
    assert open_log.count("/logs") == reads


def test_a_log_outlasts_its_pod_and_repeats_no_last_words(page, open_log, fifo):
    fifo.write(b"at work\n")
    page.expect("#log pre", "at work\n")
    fifo.close()
    page.expect("#log-state", "The pod is gone; these were its last words")
    page.expect("#log pre", "at work\nthe end\n")


@pytest.mark.parametrize("refused", ["/v1/pools", "/workers", "/logs"])
def test_a_429_is_waited_out_calmly(page, open_log, fifo, refused):
    relay = open_log
    fifo.write(b"before\n")
    page.expect("#log pre", "before\n")
    relay.retry_after = 5
    relay.throttles = lambda path: path.endswith(refused)
    until(lambda: page.texts("#connection")[0].startswith("Paused"))
    relay.throttles = lambda path: False
    assert page.texts(".fault") == [] and page.texts(".blocks td:first-child") == ["a"]
    assert page.browser.title == "podpool"
    assert page.find("main").value_of_css_property("filter") == "none"

    fifo.write(b"after\n")
    page.expect("#connection, #log pre", "Live", "before\nafter\n")
    start = next(time for time, _, status in relay.asked if status == 429)
    # Some were on their way already.
    assert [path for time, path, _ in relay.asked if start + 2 < time < start + 5] == []
