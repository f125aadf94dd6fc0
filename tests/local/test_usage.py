"""Usage, on the local backend."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest
from support.group import local_group, make, with_users
from support.local import local_pool
from support.waiting import until

ALWAYS = "since=2020-01-01"
WORKER = {"cpu": "500m", "memory": "2Gi"}


@pytest.fixture
def daemon(start_daemon, tmp_path):
    """Ann and Bob each have a worker, and so has a configured pool that is called `bob`."""
    pools = {"pools": {"bob": local_pool(min=1)}}
    config = with_users(local_group(min=1, worker=WORKER) | pools, tmp_path, "ann", "bob")
    (tmp_path / "limited").write_text("limited")
    config["auth"]["tokens"].append({"file": str(tmp_path / "limited"), "pools": ["bob"]})
    daemon = start_daemon(config, token="admin")
    for user in ("ann", "bob"):
        assert make(daemon, f"of-{user}", user).status == 201
    until(lambda: len(rows(daemon)) == 3)
    return daemon


def rows(daemon, query=ALWAYS, token=None):
    usage = daemon.get(f"/v1/usage?{query}", token=token).ok["usage"]
    return {(row["owner"], row["profile"]): row for row in usage}


def put_journal(daemon, text):
    path = daemon.state_dir / "records/usage.txt"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_each_token_sees_what_is_its_own(daemon):
    assert list(rows(daemon, token="reader")) == [("ann", "work"), ("bob", None), ("bob", "work")]
    assert list(rows(daemon, token="bob")) == [("bob", "work")]
    assert list(rows(daemon, token="limited")) == [("bob", None)]
    assert daemon.get("/v1/usage", token="").status == 401


def test_it_is_by_requests_and_outlasts_the_pool_and_the_daemon(daemon):
    until(lambda: rows(daemon)["ann", "work"]["podHours"] > 0.0002)
    assert daemon.cli("delete", "of-ann").returncode == 0
    ann = rows(daemon)["ann", "work"]
    assert ann["cpuHours"] == pytest.approx(ann["podHours"] / 2, abs=2e-6)
    assert ann["memoryGiBHours"] == pytest.approx(ann["podHours"] * 2, abs=2e-6)
    assert daemon.stop() == 0
    daemon.start()
    assert rows(daemon)["ann", "work"] == pytest.approx(ann, abs=2e-6)
    assert "WARN" not in daemon.log().upper()


def test_both_dates_are_inclusive_and_bad_ones_are_named(daemon):
    day = datetime.now(UTC).date() - timedelta(days=40)
    cells = "\t".join(f"{n} {3600 * 10**n} 0 0 0" for n in range(3))
    put_journal(daemon, f"podpool-usage 1\n{day}\nold\twork\t{cells}\nend\n")
    assert ("old", "work") not in rows(daemon, "")
    shown = daemon.cli("usage", "--since", day, "--until", day + timedelta(days=1)).stdout
    assert shown.splitlines()[2].split() == ["old", "work", "11.00", "0.00", "0.00", "0.00"]
    assert json.loads(daemon.cli("usage", "-o", "json").stdout)["since"].endswith("-01")
    assert daemon.cli("usage", "--until", "2020-01-31").stdout.startswith("No usage from 2020-01")

    for query in ("since=2026-02-30", "until=now", "since=", "since=2999-01-01"):
        reply = daemon.get(f"/v1/usage?{query}")
        assert reply.status == 400 and reply.json["detail"].startswith(query[:5])


def test_a_name_stays_text_in_a_spreadsheet(daemon):
    plain = ["ann@example.org", 'a,"b', "maria", "mark2", "u1"]
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "007", "1e5", "TRUE", "mar-1", "'x", "\uff1d1"]
    day = datetime.now(UTC).date() - timedelta(days=2)
    lines = "".join(f"{name}\twork\t0 3600 0 0 0\n" for name in plain + risky)
    put_journal(daemon, f"podpool-usage 1\n{day}\n{lines}end\n")
    text = daemon.cli("usage", "--since", day, "--until", day, "-o", "csv").stdout
    head, *body = csv.reader(text.splitlines())
    assert head == ["owner", "profile", "podHours", "cpuHours", "memoryGiBHours", "gpuHours"]
    assert {row[0] for row in body} == {*plain, *("'" + name for name in risky)}
    assert {float(row[2]) for row in body} == {1}


def test_a_damaged_record_is_named_and_left_alone(daemon):
    path = put_journal(daemon, "podpool-usage 1\nrubbish")
    result = daemon.cli("usage")
    assert result.returncode == 1 and f"{path} cannot be read" in result.stderr
    assert daemon.stop() == 0
    assert path.read_text() == "podpool-usage 1\nrubbish"
    assert daemon.log().count("usage is not being stored") == 1


@pytest.mark.tooling
def test_the_status_page_shows_this_month(page, daemon):
    today = datetime.now(UTC).date()
    put_journal(daemon, f"podpool-usage 1\n{today}\n<b>big\twork\t0 3600000 7200 1800 0\nend\n")
    page.open(daemon)
    until(lambda: page.find("#token").is_displayed())
    page.find("#token").send_keys("reader\n")
    page.expect("#usage tr:first-child td", "<b>big", "work", "1,000.00", "2.00", "0.50", "0.00")
    assert len(page.texts("#usage tbody tr")) == 4
