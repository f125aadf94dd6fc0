"""The manual's examples that need only a daemon on the local backend."""

import json
import os
import re
import signal
from datetime import datetime, timedelta, timezone

import pytest
import yaml
from support.blocks import Blocks
from support.daemon import podpool
from support.group import local_group, make, pool_names, with_users
from support.http import request
from support.local import first_line_of, local_pool, pid_of
from support.manual import assert_shaped_like, example, fit
from support.shell import Shell
from support.waiting import until

SLEEP = {"command": ["sleep", "600"]}


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as shell:
        yield shell


@pytest.fixture
def serve(start_daemon, shell, tmp_path):
    """On the local backend, and as the shell's daemon. With users, the shell is the operator's."""

    def start(config, *users, **options):
        config = with_users(config, tmp_path, *users) if users else config
        token = "admin" if users else None
        daemon = start_daemon(config | {"backend": "local"}, token=token, **options)
        shell.use(daemon)
        return daemon

    return start


def render_profile(**keys):
    """Its program is a stand-in that prints its arguments and a variable."""
    profile = yaml.safe_load(example("profiles.md", "yaml", "render:"))["profiles"]["render"]
    script = 'echo "$0 $* $AWS_SECRET_ACCESS_KEY"; exec sleep 600'
    profile["worker"]["command"] = ["sh", "-c", script]
    profile["parameters"] |= keys.pop("parameters", {})
    return {"profiles": {"render": profile | keys}}


def test_the_scale_calls(serve, shell):
    pool = serve({"pools": {"dask": local_pool()}}).pool("dask")
    up, down, scale = example("api.md", "sh", "scale_up").splitlines()
    shell.run(up)
    gone, busy, *_ = pool.settle(10)
    shell.run(fit(down, ("10.0.0.7", pool.workers()[gone]["ip"])))
    assert gone not in pool.settle(9)
    shell.run(fit(scale, ("dask-x7k2p", busy)))
    assert busy in pool.settle(4) and pool.status()["busy"] == 1


def test_holding_a_pool_and_its_history(serve, shell):
    pool = serve({"pools": {"dask": local_pool()}}).pool("dask")
    hold, release = example("api.md", "sh", "caller").splitlines()
    assert json.loads(shell.run(hold))["holder"]["caller"] == "etl-7f3a"
    pool.settle(4)
    assert json.loads(shell.run(release))["holder"] is None
    pool.settle(0)
    history = pool.daemon.get(f"{pool.path}/history").ok
    assert_shaped_like(json.loads(example("api.md", "json", "points")), history)


def test_the_status_and_an_error(serve):
    daemon = serve({"pools": {"pool": local_pool(drainTimeout="10m")}, "budget": {"pods": 2}})
    pool = daemon.pool()
    pool.scale(3)
    failing, leaving = pool.settle(2)
    os.kill(pid_of(daemon, failing), signal.SIGKILL)
    until(lambda: pool.status()["failures"])
    pool.scale(busy=[leaving], caller="etl-7f3a")
    assert daemon.cli("drain", "pool", leaving).returncode == 0
    until(lambda: pool.status()["leaving"])
    assert_shaped_like(json.loads(example("api.md", "json", "shortfall")), pool.status())

    refusal = daemon.request("PUT", f"{pool.path}/scale", {"targt": 1})
    assert refusal.json == json.loads(example("api.md", "json", "about:blank"))


def test_the_offer_and_timings(serve):
    args = ["--nthreads=2", "--nworkers=2", "--resources", "GPU=1"]
    worker = {"command": ["dask", "worker"], "args": args, "cpu": {"request": 4}, "memory": "8Gi"}
    daemon = serve({"pools": {"pool": {"max": 1, "worker": worker}}})
    assert daemon.get("/v1/pools/pool/offer").ok == json.loads(example("api.md", "json", "limits"))

    measured = {"starts": [21.5], "tasks": {"3fa91c07b2de": 12.25}}
    assert daemon.request("POST", "/v1/pools/pool/timings", measured).status < 300
    timings = json.loads(example("api.md", "json", "startSeconds"))
    assert daemon.get("/v1/pools/pool/timings").ok == timings


def test_a_block(serve, shell):
    daemon = serve({"pools": {"parsl": {"mode": "blocks", "max": 1, "worker": {}}}}, "ann")
    reply = json.loads(shell.run(example("api.md", "sh", "blocks"), TOKEN="admin"))
    assert_shaped_like(json.loads(example("api.md", "json", "run-1.0")), reply)
    Blocks(daemon, "parsl").reach("run-1.0", "running")


def test_a_pool_from_a_profile_over_http(serve, shell):
    daemon = serve(render_profile())
    put, delete = example("api.md", "sh", '"profile"').splitlines()
    assert json.loads(shell.run(put))["parameters"] == {"scene": "alps", "memory": "4Gi"}
    daemon.pool("maps").scale(1)
    assert first_line_of(daemon, "maps") == "render --scene=alps "
    shell.run(delete)
    until(lambda: pool_names(daemon) == [])


def test_secret_variables(serve, shell):
    daemon = serve(render_profile(parameters={"environment": {"type": "env"}}, initial=1))
    shell.run(example("profiles.md", "sh", "--env"), AWS_SECRET_ACCESS_KEY="made-up")
    assert first_line_of(daemon, "maps") == "render --scene=alps made-up"


def test_the_synopsis_of_the_command_line(serve, shell):
    """Each line runs without what is optional, and its command has every option shown."""
    daemon = serve(local_group() | {"pools": {"demo": local_pool(initial=2)}})
    daemon.pool("demo").settle(2)
    for line in example("api.md", "sh", "podpool status").splitlines():
        options = re.findall(r"-[\w-]+", podpool(line.split()[1], "--help").stdout)
        assert set(re.findall(r"(?<![\w-])-[\w-]+", line)) <= set(options), line
        while "[" in line:
            line = re.sub(r"\[[^][]*\](\.\.\.)?", "", line)
        worker = next(iter(until(lambda: daemon.pool("demo").workers("running")).values()))
        words = {"POOL": "demo", "N": "4", "MIN": "2", "NAME": "mine", "PROFILE": "work"}
        words |= {"WORKER...": worker["name"], "NODE": worker["node"] or "local"}
        shell.run(" ".join(words.get(word, word) for word in line.split()))


def test_asking_why_workers_do_not_come(serve, shell):
    pool = serve({"pools": {"demo": local_pool("echo no licence; exit 7", initial=1)}}).pool("demo")
    pool.await_shortfall("WorkersFailing")
    script = fit(example("operations.md", "sh", "podpool status"), ("POOL", "demo"))
    every, one, follow = script.splitlines()
    assert "WorkersFailing" in shell.run(every)
    assert "no licence" in shell.run(one)

    serve({"pools": {"demo": local_pool("echo at work; exec sleep 600", initial=1)}})
    shell.run(f"(exec >followed\n{follow}\n) &")
    followed = shell.folder / "followed"
    until(lambda: followed.exists() and "at work" in followed.read_text())


def test_a_configuration_and_a_mistake_in_it(shell):
    config = example("configuration.md", "yaml")
    shell.write("pools.yaml", config)
    assert "valid; pools: 1" in shell.run("podpool check --offline --config pools.yaml")
    shell.write("pools.yaml", fit(config, ("    worker:", "    shrinkDealy: 1m\n    worker:")))
    refusal = shell.run("podpool serve --config pools.yaml", status=2, errors=True)
    assert refusal == example("configuration.md", "text", "shrinkDealy")


def test_a_pool_whose_workers_have_time_to_leave(stub_api, start_daemon):
    config = example("leaving.md", "yaml", "replaceOutdated")
    start_daemon(config, args=["--kubeconfig", stub_api.kubeconfig]).pool("dask").scale(1)
    _, pod = until(lambda: stub_api.pods)[0]
    assert "preStop" in pod["spec"]["containers"][0]["lifecycle"]
    assert pod["spec"]["terminationGracePeriodSeconds"] > 600


def test_variants(serve):
    config = yaml.safe_load(example("leaving.md", "yaml", "variants"))
    config["pools"]["dask"]["worker"] |= SLEEP
    pool = serve(config).pool("dask")
    pool.scale(1)
    pool.settle(1)
    variants = [(each["name"], each["workers"]) for each in pool.status()["variants"]]
    assert variants == [("spot", 1), ("on-demand", 0)]


def test_a_budget_limits_a_users_pools(serve):
    daemon = serve(local_group() | yaml.safe_load(example("budget.md", "yaml", "cpu")), "ann")
    assert [make(daemon, f"p{n}", "ann").status for n in range(6)] == [201] * 5 + [429]
    assert daemon.metric("podpool_budget_limit", resource="cpu") == 200


def test_a_users_groups_pick_an_override_and_a_choice(start_daemon, tmp_path):
    config = local_group(max=50, **yaml.safe_load(example("profiles.md", "yaml", "choices")))
    config |= yaml.safe_load(example("budget.md", "yaml", "overrides"))
    config |= yaml.safe_load(example("groups.md", "yaml", "maps.token"))
    del config["auth"]["jupyterhub"]  # test_jupyterhub.py has a real one.
    config["auth"]["tokens"].append({"file": "bob.token", "user": "bob"})
    for user in ("maps", "bob"):
        (tmp_path / f"{user}.token").write_text(user)
    daemon = start_daemon(config, folder=tmp_path)

    assert make(daemon, "gpu", "bob", size="gpu").status == 400
    assert make(daemon, "gpu", "maps", size="gpu").ok["max"] == 4
    for user, running in (("maps", 12), ("bob", 10)):
        daemon.token = user
        assert make(daemon, user).ok["parameters"] == {"size": "small"}
        daemon.pool(user).scale(12)
        daemon.pool(user).settle(running)


def test_a_hub_beside_tokens_is_a_valid_configuration(shell):
    shell.write("maps.token", "a-token-that-is-long-enough")
    shell.write("pools.yaml", example("groups.md", "yaml", "maps.token") + yaml.dump(local_group()))
    assert "valid" in shell.run("podpool check --offline --config pools.yaml")


def test_a_users_home(stub_api, start_daemon, tmp_path):
    worker = yaml.safe_load(example("profiles.md", "yaml", "volumeClaims"))["worker"]
    profile = {"max": 1, "initial": 1, "worker": worker | {"image": "busybox:1"}}
    config = with_users({"profiles": {"work": profile}}, tmp_path, "ann")
    daemon = start_daemon(config, token="ann", args=["--kubeconfig", stub_api.kubeconfig])
    assert make(daemon, "mine").status == 201
    _, pod = until(lambda: stub_api.pods)[0]
    [mount] = pod["spec"]["containers"][0]["volumeMounts"]
    assert (mount["mountPath"], mount["subPath"]) == ("/home/user", "ann")


def test_spare_room_always_or_while_people_work(serve):
    def spare_of(daemon):
        return daemon.get("/v1/profiles").ok["profiles"][0]["spare"]

    always = yaml.safe_load(example("spare.md", "yaml", "spare: 4"))["profiles"]["dask"]
    spare = spare_of(serve(local_group(**always)))
    assert spare["wanted"] == 4
    assert_shaped_like(json.loads("{" + example("spare.md", "json") + "}")["spare"], spare)

    daemon = serve(local_group(**yaml.safe_load(example("spare.md", "yaml", "for:"))))
    assert spare_of(daemon)["wanted"] == 0
    assert make(daemon, "mine").status == 201
    until(lambda: spare_of(daemon)["wanted"] == 4)


def test_a_hosted_scheduler_of_ones_own(serve, shell):
    shell.write("build/my-scheduler", '#!/bin/sh\necho "$@"\nexec sleep 600\n')
    (shell.folder / "build/my-scheduler").chmod(0o755)
    hosting = yaml.safe_load(example("hosted.md", "yaml", "my-scheduler"))
    pool = local_pool('echo "$PODPOOL_SCHEDULER"; exec sleep 600', min=1, **hosting)
    daemon = serve({"pools": {"pool": pool}}, env={"PATH": shell.env["PATH"]})
    assert first_line_of(daemon, "pool").endswith(":9000")
    until(lambda: daemon.cli("logs", "pool", "scheduler").stdout == "--port 9000\n")
    scheduler = daemon.pool().status()["scheduler"]
    assert_shaped_like(json.loads(example("api.md", "json", '"kind"')), scheduler)


def test_a_gateway_beside_a_local_daemon(serve, shell):
    serve(yaml.safe_load(example("start/notebook.md", "yaml")))
    address = f"127.0.0.1:{shell.port}"
    shell.run(fit(example("gateway.md", "sh"), ("127.0.0.1:8000", address)).strip() + " &")
    options = shell.run(f"curl --retry 9 --retry-connrefused -u any:any {address}/api/v1/options")
    assert "cores" in [option["field"] for option in json.loads(options)["cluster_options"]]
    assert request("GET", f"http://{address}/v1/pools").ok["pools"] == []


def test_usage_and_its_stored_record(serve, shell):
    """The dates are moved to today, since a query reaches back only so far."""
    day = datetime.now(timezone.utc).date()
    daemon = serve(local_group())
    daemon.stop()
    record = fit(example("usage.md", "text", "podpool-usage"), ("2026-03-03", day))
    (daemon.state_dir / "records").mkdir(exist_ok=True)
    (daemon.state_dir / "records/usage.txt").write_text(record)
    daemon.start()

    dates = ("2026-01-01", day - timedelta(days=1)), ("2026-03-31", day)
    month, csv, curl = fit(example("usage.md", "sh"), *dates).splitlines()
    assert "ann" in shell.run(month)
    assert shell.run(csv).splitlines()[1].startswith('"ann","dask",1.01')
    usage = json.loads(shell.run(curl))
    assert_shaped_like(json.loads(example("usage.md", "json")), usage)
    assert usage["usage"][0]["cpuHours"] == pytest.approx((7200 + 120) / 3600, abs=0.001)
