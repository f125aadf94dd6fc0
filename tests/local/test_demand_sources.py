"""What Prometheus and RabbitMQ's management API really answer."""

import json
import subprocess

import pytest
import yaml
from support.brokers import PASSWORD, RabbitMq
from support.daemon import free_port
from support.local import local_pool
from support.manual import example, fit
from support.shell import Shell
from support.source import Source
from support.waiting import until

pytestmark = pytest.mark.tooling


def await_demand(daemon, pool, figure=None, words=None):
    def told():
        demand = daemon.pool(pool).status()["demand"]
        assert words in (demand["message"] or "") if words else demand["message"] is None, demand
        assert demand["figure"] == figure, demand
        return True

    until(told, 120, pool)


def follow_the_manual(daemon, folder):
    reports = daemon.pool("reports")
    reports.settle(3)
    sample = json.loads(example("demand.md", "json"))
    until(lambda: reports.status()["demand"] | {"ageSeconds": sample["ageSeconds"]} == sample)
    with Shell(folder) as shell:
        shell.use(daemon)
        for line, workers in zip(example("demand.md", "sh").splitlines(), (5, 3), strict=True):
            shell.run(line)
            reports.settle(workers)


def test_prometheus(start_daemon, tmp_path):
    figures = {'sum(jobs{queue=~"a|b"})': 5, "scalar(min(jobs)) * 0.75": 1.5}
    failures = {
        "jobs": "gives 3 series",
        "no_such_metric": "gives no series",
        "sum(jobs) * 0 / 0": "is NaN",
        "sum(jobs) / 0": "counts nothing",
        "scalar(jobs)": "is NaN",
        "jobs[1m]": "an instant vector or a scalar",
        "sum(": "parse error",
    }
    address = f"127.0.0.1:{free_port()}"
    names = {query: f"pool-{n}" for n, query in enumerate([*figures, *failures])}
    pools = {
        name: local_pool(
            demand={"prometheus": {"url": f"http://{address}/prefix/", "query": query}}
        )
        for query, name in names.items()
    }
    config = fit(
        example("demand.md", "yaml", "prometheus"),
        ("prometheus:9090", f"{address}/prefix"),
        ("image: example/reports:2", "command: [sleep, '600']"),
        ("every: 5s", "every: 1s"),
    )
    pools |= yaml.safe_load(config)["pools"]
    command = ["prometheus", "--config.file=config", "--storage.tsdb.path=data"]
    command += [f"--web.listen-address={address}", f"--web.external-url=http://{address}/prefix"]
    with Source() as exporter:
        text = 'jobs{queue="a"} 2\njobs{queue="b"} 3\njobs{queue="reports",state="waiting"} 9\n'
        exporter.answers["/metrics"] = lambda e: e.reply(200, text)
        target = {"targets": [exporter.url.removeprefix("http://")]}
        scrapes = [{"job_name": "jobs", "scrape_interval": "250ms", "static_configs": [target]}]
        (tmp_path / "config").write_text(json.dumps({"scrape_configs": scrapes}))
        daemon = start_daemon({"backend": "local", "pools": pools})
        with subprocess.Popen(command, cwd=tmp_path) as server:
            try:
                for query, figure in figures.items():
                    await_demand(daemon, names[query], figure)
                for query, words in failures.items():
                    await_demand(daemon, names[query], None, words)

                follow_the_manual(daemon, tmp_path)

                # A failed scrape ends the series at once, so the last sample is not repeated.
                exporter.answers["/metrics"] = lambda e: e.reply(500)
                await_demand(daemon, "pool-0", 5, "gives no series")
                daemon.pool("pool-0").settle(5)
            finally:
                server.kill()


def test_rabbitmq(start_daemon, tmp_path):
    with RabbitMq(tmp_path / "rabbit", statistics_ms=5000) as rabbit:
        (tmp_path / "wrong").write_text("wrong")
        source = rabbit.source("thumbs")
        sources = {
            "pool": source,
            "small": source | {"url": source["url"] + "?columns=messages"},
            "stranger": source | {"passwordFile": str(tmp_path / "wrong")},
        }
        pools = {n: local_pool(demand={"http": s, "every": "100ms"}) for n, s in sources.items()}
        daemon = start_daemon({"backend": "local", "pools": pools})
        await_demand(daemon, "pool", None, "it answered 404")
        await_demand(daemon, "stranger", None, "it answered 401")

        rabbit.declare("thumbs")
        for _ in range(3):
            rabbit.publish("thumbs")
        for pool in "pool", "small":
            await_demand(daemon, pool, 3)
        workers = daemon.pool().settle(3)
        rabbit.stop()
        await_demand(daemon, "pool", 3, "refused")
        assert daemon.pool().settle(3) == workers and PASSWORD not in daemon.log()


def test_a_new_queue_has_no_figure_until_rabbitmqs_first_statistics(start_daemon, tmp_path):
    with RabbitMq(tmp_path / "rabbit", statistics_ms=600_000) as rabbit:
        rabbit.declare("thumbs")
        rabbit.publish("thumbs")
        pool = local_pool(initial=2, demand={"http": rabbit.source("thumbs")})
        daemon = start_daemon({"backend": "local", "pools": {"pool": pool}})
        await_demand(daemon, "pool", None, "/messages")
        assert daemon.pool().status()["demand"]["reason"] == "NoNumber"
        daemon.pool().settle(2)
