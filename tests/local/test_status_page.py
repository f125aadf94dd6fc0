"""The status page, in headless Chromium."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.blocks import OPEN, Blocks
from support.group import make, with_users
from support.source import Source
from support.waiting import until

pytestmark = pytest.mark.tooling

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"
SLEEPERS = {"max": 10, "worker": {"command": ["sleep", "600"]}}


@pytest.fixture
def phone(page):
    size = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    yield page
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def local(**pools):
    return {"backend": "local", "pools": pools}


def test_shows_the_figure_of_demand_and_why_there_is_none(page, start_daemon):
    with Source() as source:
        source.answers["/"] = 3
        page.open(start_daemon(local(pool=SLEEPERS | {"demand": source.demand("/")})))
        until(lambda: re.search(r"demand 3, \d+s ago, for 3 workers", str(page.texts(".facts"))))
        source.answers["/"] = None
        page.expect(".badge", "Demand unknown")


def test_follows_a_pool_live_and_rides_out_a_restart(page, start_daemon):
    daemon = start_daemon(local(pool=SLEEPERS))
    page.open(daemon)
    page.expect("[data-count=target]", "0")

    daemon.pool().scale(3)
    workers = daemon.pool().settle(3)
    page.expect("[data-count=running]", "3")
    page.expect(".badge", "At target")
    page.expect(".workers td:first-child", *workers)
    page.expect(".chart .top", "4")
    for line in ("target", "running"):
        assert page.find(f".plot .{line}").get_attribute("d").endswith("0.25H1")

    loaded = page.browser.execute_script(
        "return performance.getEntriesByType('resource').map((entry) => entry.name)"
    )
    assert loaded and all(url.startswith(daemon.url + "/") for url in loaded)
    assert page.browser.get_log("browser") == []
    assert "default-src 'none'" in daemon.get("/").headers["Content-Security-Policy"]

    daemon.stop()
    until(lambda: "s old" in page.texts("#connection")[0])
    assert page.browser.title == "⚠ no answer · podpool"
    assert page.find("main").value_of_css_property("filter") == "grayscale(1)"
    daemon.write_config(local(other=SLEEPERS))
    daemon.start()
    page.expect("#connection", "Live")
    page.expect(".name", "other")


def test_asks_for_a_token_and_shows_what_it_reaches(page, start_daemon, tmp_path):
    (tmp_path / "token").write_text("open-sesame")
    token = {"file": str(tmp_path / "token"), "pools": ["mine"], "readOnly": True}
    daemon = start_daemon(local(mine=SLEEPERS, theirs=SLEEPERS) | {"auth": {"tokens": [token]}})
    page.open(daemon)
    page.expect("#connection", "Waiting for a token")

    page.find("#token").send_keys("guess\n")
    page.expect("#refusal", "the token is not valid")
    page.find("#token").send_keys("open-sesame\n")
    page.expect(".name", "mine")
    page.expect("#sign-in")
    assert "sesame" not in page.browser.current_url

    page.browser.refresh()
    page.expect(".name", "mine")
    page.find("#forget").click()
    page.expect("#connection", "Waiting for a token")
    page.expect(".name")


def test_shows_failures_as_text(page, start_daemon):
    failing = {"command": ["sh", "-c", 'echo "$0"; exit 3', MARKUP]}
    page.open(start_daemon(local(pool={"max": 1, "min": 1, "worker": failing})))
    page.expect(".failures tr:first-child td:nth-child(n+3)", "Error", "3", MARKUP)
    page.expect(".shortfall td:first-child", "WorkersFailing")
    assert page.texts("main img, main b") == []
    assert page.browser.title == "⚠ 1 · podpool"


def test_the_one_crashing_pool_of_a_thousand_is_on_a_phones_first_screen(phone, start_daemon):
    crash = r"seq 50; printf '\033[31mImportError: %0100d\033[0m\n' 0; exit 1"
    crashing = {"max": 1, "min": 1, "worker": {"command": ["sh", "-c", crash]}}
    daemon = start_daemon(
        local(**{f"pool-{n}": SLEEPERS for n in range(999)}, **{"z" * 55: crashing})
    )
    phone.open(daemon)
    phone.expect("#verdict", "1 pool needs attention")
    phone.expect(".failures tr:first-child summary", "ImportError: " + "0" * 100)
    assert phone.texts(".name")[0] == "z" * 55 and len(phone.texts(".name")) == 50
    assert "ImportError" in phone.texts(".why")[0] and phone.is_on_first_screen(".why")
    too_wide = """return [document.documentElement, ...document.querySelectorAll(".scroll")]
        .filter((node) => node.scrollWidth > node.clientWidth).length"""
    assert phone.browser.execute_script(too_wide) == 0
    asked = "return performance.getEntriesByType('resource').map((entry) => entry.name)"
    assert not [url for url in phone.browser.execute_script(asked) if "/pool-" in url]

    phone.find("#more").click()
    until(lambda: len(phone.texts(".name")) == 100)
    phone.search("POOL-998")
    phone.expect(".name", "pool-998")
    phone.search("p")
    phone.browser.execute_script("scrollTo(0, 3000)")
    daemon.stop()
    until(lambda: "No answer" in phone.texts("#connection")[0])
    assert phone.is_on_first_screen("#connection")


def test_shows_each_block_also_after_a_restart(page, start_daemon):
    daemon = start_daemon(local(pool=SLEEPERS | {"mode": "blocks", "max": 1}) | OPEN)
    blocks = Blocks(daemon)
    blocks.put("a", "echo oh no; exit 3")
    blocks.reach("a", "failed")
    blocks.put("b", "sleep 600")
    blocks.reach("b", "running")
    blocks.put("c", "sleep 600")
    page.open(daemon)
    page.expect(".blocks td:nth-child(-n+2)", "a", "failed", "c", "pending", "b", "running")
    daemon.kill()
    daemon.start()
    page.open(daemon)
    page.expect(".blocks td:nth-child(-n+2)", "a", "failed", "b", "failed", "c", "running")
    assert page.texts(".blocks td:last-child")[0] == "Error: oh no"


def test_shows_owner_budget_variants_leavers_and_a_log(page, start_daemon, tmp_path):
    worker = {"command": ["sh", "-c", r'printf "\033[1m%s\033[0m\n" "$0"; exec sleep 600', MARKUP]}
    profile = {"max": 5, "worker": worker, "drainTimeout": "10m", "variants": [{"name": "spot"}]}
    config = {"backend": "local", "profiles": {"work": profile}, "budget": {"pods": 8}}
    daemon = start_daemon(with_users(config, tmp_path, "ann"), token="admin")
    make(daemon, "mine", "ann")
    pool = daemon.pool("mine")
    pool.scale(2)
    first, second = pool.settle(2)
    pool.scale(1, busy=[first, second])
    page.open(daemon)
    page.expect("#connection", "Waiting for a token")
    page.find("#token").send_keys("admin\n")
    page.expect(".badge, .why", "Above target", "2 busy, and kept until idle")
    page.expect("#budget", "Budget: pods 2 of 8")
    page.expect(".variants td:nth-child(-n+2)", "spot", "2")
    assert "owner ann" in page.texts(".facts")[0]

    pool.scale(2)
    daemon.cli("drain", "mine", first)
    page.expect(".leaving td:nth-child(-n+2)", first, "Requested")
    page.find(".leaving button").click()
    page.expect("#log pre", MARKUP + "\n")


def test_tells_of_a_rejected_reload_and_goes_by_the_daemons_clock(page, start_daemon):
    daemon = start_daemon(local(pool=SLEEPERS | {"min": 1}))
    page.open(daemon)
    page.browser.execute_script("Date.now = () => 4e12")
    assert not daemon.reload(local(pool=SLEEPERS | {"mxa": 1}))
    until(lambda: "mxa" in "".join(page.texts("#reload-error")))
    until(lambda: [age[-1] for age in page.texts(".workers td:nth-child(5)")] == ["s"])
    assert daemon.reload(local(pool=SLEEPERS))
    page.expect("#reload-error")


def listed_pod(index):
    status = {"phase": "Running", "podIP": f"10.0.{index // 250}.{index % 250}"}
    if index == 9000:
        condition = {"type": "PodScheduled", "status": "False", "message": MARKUP}
        status = {"phase": "Pending", "conditions": [condition]}
    if index == 9001:
        waiting = {"waiting": {"reason": "ErrImagePull", "message": "not found"}}
        status = {"phase": "Pending", "containerStatuses": [{"name": "worker", "state": waiting}]}
    metadata = {"name": f"w-{index:04}", "uid": str(index), "resourceVersion": "1"}
    metadata |= {"labels": {"podpool/pool": "pool"}, "creationTimestamp": "2026-01-01T00:00:00Z"}
    return {"metadata": metadata, "spec": {"containers": [{"name": "worker"}]}, "status": status}


class TenThousandPods(BaseHTTPRequestHandler):
    """Just enough of an API server. A real one takes minutes to make this many pods."""

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        if "watch=true" in self.path:
            self.send_response(200)
            self.end_headers()
            self.rfile.read()
        elif "/pods" in self.path:
            pods = [listed_pod(index) for index in range(10_000)]
            self.answer(200, {"metadata": {"resourceVersion": "1"}, "items": pods})
        else:
            self.answer(404, {"reason": "NotFound"})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if "/pods" in self.path:
            return self.answer(403, {"reason": "Forbidden", "message": "exceeded quota: team"})
        self.answer(201, {"metadata": {"resourceVersion": "1"}})


@pytest.fixture
def crowded_cluster(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), TenThousandPods) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cluster = {"server": f"http://127.0.0.1:{server.server_port}"}
        kubeconfig = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        yield tmp_path / "kubeconfig"
        server.shutdown()


def test_finds_any_of_ten_thousand_workers(page, crowded_cluster, start_daemon):
    pools = {"pool": {"max": 10_001, "min": 10_001, "worker": {"image": "worker"}}}
    config = {"leaderElection": False, "pools": pools}
    page.open(start_daemon(config, args=["--kubeconfig", crowded_cluster]))
    page.expect("[data-count=running]", "9,998")
    page.expect(".shortfall td:first-child", "QuotaExceeded", "Unschedulable", "ImagePull")
    page.expect(".shortfall td:last-child", "exceeded quota: team", MARKUP, "not found")
    page.expect(".shown", "first 100 of 10,000")
    names = page.texts(".workers td:first-child")
    assert (len(names), names[0]) == (100, "w-9000")
    assert page.texts("main img, main b") == []

    for text in ("10.0.39.249", "tcp://10.0.39.249:4040", "W-9999", "w-9999-1"):
        page.search(text)
        page.expect("#found td:first-child", "w-9999")
        page.expect("#found .shown", "1 matching")
    page.search("10.0.1.2")
    until(lambda: page.texts("#found td:first-child")[:2] == ["w-0252", "w-0270"])
