"""The status page, in headless Chromium."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.waiting import until

pytestmark = pytest.mark.tooling

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"
SLEEPERS = {"max": 10, "worker": {"command": ["sleep", "600"]}}


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, daemon):
        self.browser.get_log("browser")
        self.browser.get(daemon.url)

    def texts(self, selector):
        """Of the visible matches, read in one step so that no refresh falls between them."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((node) => node.checkVisibility()).map((node) => node.textContent)"""
        return self.browser.execute_script(script, selector)

    def expect(self, selector, *texts):
        def shown():
            assert self.texts(selector) == list(texts)
            return True

        until(shown, what=selector)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)


@pytest.fixture(scope="module")
def page():
    from support.browser import start_chromium  # The sanitizer run has no Selenium.

    browser = start_chromium()
    yield Page(browser)
    browser.quit()


def local(**pools):
    return {"backend": "local", "pools": pools}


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
    until(lambda: "No answer" in page.texts("#connection")[0])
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


def test_shows_failures_as_text(page, start_daemon):
    failing = {"command": ["sh", "-c", 'echo "$0"; exit 3', MARKUP]}
    page.open(start_daemon(local(pool={"max": 1, "min": 1, "worker": failing})))
    page.expect(".failures tr:first-child td:nth-child(n+3)", "Error", "3", MARKUP)
    page.expect(".shortfall td:first-child", "WorkersFailing")
    assert page.texts("main img, main b") == []
    assert page.browser.title == "podpool"


def listed_pod(index):
    status = {"phase": "Running", "podIP": f"10.0.{index // 250}.{index % 250}"}
    if index == 9000:
        condition = {"type": "PodScheduled", "status": "False", "message": MARKUP}
        status = {"phase": "Pending", "conditions": [condition]}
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
    pools = {"pool": {"max": 10_000, "worker": {"image": "worker"}}}
    config = {"leaderElection": False, "pools": pools}
    page.open(start_daemon(config, args=["--kubeconfig", crowded_cluster]))
    page.expect("[data-count=running]", "9,999")
    page.expect(".shortfall td", "Unschedulable", "1", MARKUP)
    page.expect(".shown", "first 100 of 10,000")
    names = page.texts(".workers td:first-child")
    assert (len(names), names[0]) == (100, "w-9000")
    assert page.texts("main img, main b") == []

    page.find(".workers input").send_keys("10.0.39.249")
    page.expect(".workers td:first-child", "w-9999")
    page.expect(".shown", "1 matching")
