"""Programs, cluster objects and schedulers of the released package work with this one.

released_package.json was recorded from commit c232028. It has the public names with their
arguments, a cluster object's calls to an existing scheduler, and a plugin's report. Its pickles
are of protocol 0, which is text, and have `URL` for the daemon's.
"""

import inspect
import io
import json
import pickle
import pkgutil
from pathlib import Path

import distributed
import pytest
from support.waiting import until

RELEASED = json.loads(Path(__file__).with_name("released_package.json").read_text())
SLEEPER = ["sleep", "600"]


@pytest.fixture
def existing():
    with distributed.LocalCluster(n_workers=0, dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


class ReleasedScheduler:
    """Takes the place of a scheduler's handlers, and knows only what the release does."""

    class Endpoint:
        pass

    class PoolPlugin:
        def __init__(self, endpoint, pool, resources, ttl_s, own_goal):
            self.settings = (vars(endpoint), pool, resources, ttl_s, own_goal)

    def __init__(self, scheduler):
        self.orders, self.was_asked_for_a_report = [], False
        scheduler.handlers |= {
            "run_function": self.run_function,
            "register_scheduler_plugin": self.register,
            "podpool-dask": self.order,
            "podpool.report-dask": self.report,
        }

    def load(self, data):
        known = {
            ("podpool.dask.plugin", "plugin_name"): lambda pool: f"podpool-{pool}",
            ("podpool.dask.plugin", "PoolPlugin"): self.PoolPlugin,
            ("podpool.endpoint", "Endpoint"): self.Endpoint,
        }

        class Unpickler(pickle.Unpickler):
            def find_class(self, module, name):
                return known[module, name]

        return Unpickler(io.BytesIO(data)).load()

    def run_function(self, function, args):
        return {"status": "OK", "result": self.load(function)(*self.load(args))}

    def register(self, plugin, name, idempotent):
        self.plugin = self.load(plugin)

    def order(self, sender, goal=None, inherit=False, release=False):
        self.orders.append((goal, inherit, release))
        return RELEASED["report"]

    def report(self, awaited_workers=0):
        self.was_asked_for_a_report = True
        return RELEASED["report"]


def test_released_names_and_their_arguments_stay():
    for name, arguments in RELEASED["names"].items():
        found = pkgutil.resolve_name(name)
        if arguments:
            taken = list(inspect.signature(found).parameters)
            assert [each for each in taken if each in arguments.split()] == arguments.split(), name


def test_a_released_cluster_object_drives_this_scheduler(lab, existing):
    pool = lab.serve(command=SLEEPER)

    async def send(op, **arguments):
        for key in arguments.keys() & {"function", "args", "plugin"}:
            arguments[key] = arguments[key].replace("URL", lab.daemon.url).encode()
        return await getattr(existing.scheduler_comm, op)(**arguments)

    *calls, release = RELEASED["calls"]
    *_, answer, report = (existing.sync(send, **call) for call in calls)
    assert answer.keys() == report.keys() >= RELEASED["report"].keys()
    assert report["offer"].keys() == RELEASED["report"]["offer"].keys()
    pool.settle(2)
    existing.sync(send, **release)
    pool.settle(0)


def test_this_cluster_object_drives_a_released_scheduler(lab, existing):
    lab.serve(command=SLEEPER)
    released = ReleasedScheduler(existing.scheduler)
    with lab.cluster(scheduler_address=existing.scheduler_address, n_workers=2) as cluster:
        until(lambda: released.was_asked_for_a_report)
        assert "target=2" in repr(cluster)
        assert (len(cluster.plan), cluster.pool_status()["max"]) == (2, 3)
    endpoint = {"url": lab.daemon.url, "token": None, "token_file": None, "ca_pem": None}
    assert released.plugin.settings == (endpoint, "dask", {}, 300, None)
    goal = next(call["goal"] for call in RELEASED["calls"] if "goal" in call)
    assert released.orders == [(goal, False, False), (None, False, False), (None, False, True)]
