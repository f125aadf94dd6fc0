import os

import pytest
from support.daemon import Daemon
from support.stub_api import StubApi


def pytest_configure(config):
    config.addinivalue_line("markers", "sanitize: also run with the sanitizer build")
    config.addinivalue_line("markers", "tooling: about other programs, so not worth sanitizing")
    config.addinivalue_line("markers", "outside_source: needs a checkout that CI does not have")
    config.addinivalue_line("markers", "xdist_group: tests that must not run side by side")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if item.get_closest_marker("outside_source"):
        return
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"with CI=true a skip is a failure: {report.longrepr}"


@pytest.fixture
def stub_api(tmp_path):
    """Name it before `start_daemon`, so that it outlasts the daemons."""
    with StubApi(tmp_path) as api:
        yield api


@pytest.fixture
def start_daemon(tmp_path):
    """Starts `podpool serve` with a configuration (a dict, text or None), and stops it after."""
    daemons = []

    def start(config, *, wait=True, folder=None, **options):
        daemon = Daemon(folder or tmp_path / f"daemon-{len(daemons)}", config, **options)
        daemons.append(daemon)
        daemon.start(wait=wait)
        return daemon

    yield start
    statuses = [daemon.stop() for daemon in daemons if not daemon.ended_on_purpose]
    for daemon in daemons:
        print(f"--- log of {daemon.folder.name}\n{daemon.log()[-20000:]}")
    assert all(status == 0 for status in statuses), "a daemon did not stop cleanly"
