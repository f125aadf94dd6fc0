"""A profile's parameters, from the client, a cluster, a provider and a form."""

import json
import sys

import ipywidgets
import pytest
from podpool import Client, ConfigurationError, Refused
from podpool.dask import PodPoolCluster, cluster_options
from podpool.parsl import PodPoolProvider
from support.group import pool_names, with_users
from support.local import first_line_of
from support.manual import example
from support.waiting import until

SECRET = "a-key-to-some-cloud"
PARAMETERS = {
    "image": {"default": "plain", "defaultFrom": "NOTEBOOKS_IMAGE", "description": "<i>Image"},
    "memory": {"type": "quantity", "default": "1Gi", "max": "32Gi"},
    "share": {"type": "number", "default": 1.5},
    "threads": {"type": "integer", "default": 2},
    "fast": {"type": "boolean", "default": False},
    "size": {"default": "small", "choices": {"small": {}, "large": {"description": "Roomy"}}},
    "environment": {"type": "env"},
}
SHOWN = " ".join(f"{{{{{name}}}}}" for name in ("image", "share", "threads", "fast", "size"))
# Each `$$` reaches the shell as one `$`.
SCRIPT = 'echo "$$SHOWN $${#CLOUD_KEY}"; exec sleep 600'


@pytest.fixture
def daemon(start_daemon, tmp_path, monkeypatch):
    worker = {"memory": "{{memory}}", "env": {"SHOWN": SHOWN}}
    replicas = {"max": 1, "worker": worker | {"command": ["sh", "-c", SCRIPT]}}
    profiles = {
        "dask": replicas | {"parameters": PARAMETERS | {"scheduler": {"type": "address"}}},
        "work": replicas | {"parameters": PARAMETERS},
        "parsl": {"mode": "blocks", "max": 1, "parameters": PARAMETERS, "worker": worker},
        "old": {"max": 1, "parameters": {"env": {}}, "worker": {"command": ["sleep", "{{env}}"]}},
    }
    config = with_users({"backend": "local", "profiles": profiles}, tmp_path, "ann")
    started = start_daemon(config, token="admin")
    monkeypatch.setenv("PODPOOL_URL", started.url)
    monkeypatch.setenv("PODPOOL_TOKEN", "ann")
    return started


def fields(options):
    """The form's widgets by parameter, found as a notebook finds them."""
    view = options._repr_mimebundle_()["application/vnd.jupyter.widget-view+json"]
    reference = f"IPY_MODEL_{view['model_id']}"
    cells = ipywidgets.widget_serialization["from_json"](reference, None).children[1].children
    return {name: slot.children[0] for name, slot in zip(options, cells[1::3], strict=True)}


def test_values_keep_their_types_and_a_default_comes_from_the_environment(daemon, monkeypatch):
    monkeypatch.setenv("NOTEBOOKS_IMAGE", "mine")
    with Client(pool="one") as client:
        client.create_pool("work", {"share": 0.25, "fast": True, "memory": 4e9, "size": None})
        client.scale(1)
        assert client.offer()["memory"] == 4 * 10**9
    assert first_line_of(daemon, "one") == "mine 0.25 2 true small 0"
    with Client(pool="two") as client:
        client.create_pool("work", {"image": True})
        client.scale(1)
    assert first_line_of(daemon, "two").startswith("True ")


@pytest.mark.parametrize(("memory", "size"), [("4GiB", 4 * 2**30), ("4 GB", 4 * 10**9)])
def test_a_cluster_takes_dasks_spellings_and_variables(daemon, caplog, memory, size):
    caplog.set_level("DEBUG")
    env = {"CLOUD_KEY": SECRET, "OMP_NUM_THREADS": 1}
    with PodPoolCluster(profile="dask", memory=memory, env=env, security=True) as cluster:
        cluster.scale(1)
        assert first_line_of(daemon, cluster.pool) == f"plain 1.5 2 false small {len(SECRET)}"
        assert Client(pool=cluster.pool).offer()["memory"] == size
        assert cluster.scheduler_address.startswith("tls://")
        shown = repr(cluster) + cluster._repr_html_() + repr(vars(cluster))
    assert SECRET not in shown + caplog.text + daemon.log()


def test_a_provider_takes_variables_and_the_default(daemon, monkeypatch):
    monkeypatch.setenv("NOTEBOOKS_IMAGE", "mine")
    provider = PodPoolProvider(profile="parsl", env={"CLOUD_KEY": SECRET})
    job = provider.submit(f'test "${{SHOWN%% *}} ${{#CLOUD_KEY}}" = "mine {len(SECRET)}"', 1)
    assert until(lambda: (s := provider.status([job])[0]).terminal and s.status_name) == "COMPLETED"
    assert SECRET not in repr(provider) + repr(vars(provider))


def test_mistakes_are_named_without_a_variables_value(daemon):
    env = {"CLOUD_KEY": SECRET}
    for profile, parameters, message in [
        ("work", {"memroy": "1Gi"}, "memroy.*memory"),
        ("work", {"envs": env}, "envs.*environment"),
        ("work", {"image": env}, "image: takes one value"),
        ("work", {"env": f"CLOUD_KEY={SECRET}"}, "env: must be a mapping"),
        ("work", {"env": {"CLOUD_KEY": [SECRET]}}, "CLOUD_KEY must be text, not list"),
        ("work", {"env": {"SHOWN": SECRET}}, "SHOWN"),
        ("old", {"env": env}, "env: takes one value"),
        ("typo", {"env": env}, "typo"),
    ]:
        with pytest.raises((Refused, ConfigurationError), match=message) as error:
            Client(pool="one").create_pool(profile, parameters)
        assert SECRET not in repr(error.value)
    assert pool_names(daemon) == []
    assert Client(pool="one").create_pool("old", {"env": 600})["profile"] == "old"
    with pytest.raises(ConfigurationError, match="security: True needs a profile"):
        PodPoolCluster(security=True)


def test_a_form_is_filled_in_and_passed_to_the_cluster(daemon):
    options = cluster_options("dask")
    options.env = {"OTHER_KEY": SECRET}
    options.threads = 3
    form = fields(options)
    assert [type(form[name]).__name__ for name in PARAMETERS] == (
        ["Text", "Text", "FloatText", "IntText", "Checkbox", "Dropdown", "VBox"]
    )
    assert ("large: Roomy", "large") in form["size"].options
    assert form["threads"].value == 3
    options.threads = 4
    assert fields(options)["threads"].value == 4
    assert SECRET not in json.dumps(ipywidgets.Widget.get_manager_state())

    for name, value in {"image": "typed", "share": 0.5, "fast": True, "size": "large"}.items():
        form[name].value = value
    name, value = form["environment"].children[-1].children
    name.value, value.value = "CLOUD_KEY", "typed"
    assert options.environment == {"OTHER_KEY": SECRET, "CLOUD_KEY": "typed"}
    assert len(form["environment"].children) == 3
    with PodPoolCluster(parameters=options, n_workers=1) as cluster:
        assert first_line_of(daemon, cluster.pool) == "typed 0.5 4 true large 5"


def test_with_no_widgets_the_form_is_text(daemon, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.delitem(sys.modules, "podpool.form", raising=False)
    options = Client().options("dask")
    options.environment["CLOUD_KEY"] = SECRET
    ((kind, text),) = options._repr_mimebundle_().items()
    assert kind == "text/plain"
    for part in ("memory = '1Gi'", "32Gi", "scheduler = (required)", "large: Roomy", "CLOUD_KEY"):
        assert part in text
    assert SECRET not in text + repr(dict(options))
    with pytest.raises(AttributeError, match=r"has no 'memroy'; it has: .*memory"):
        options.memroy = "2Gi"
    with pytest.raises(ConfigurationError, match=r"you may use: .*dask"):
        cluster_options("typo")


def test_the_manuals_form_works(daemon):
    names = {}
    exec(example("dask.md", "python", "cluster_options"), names)
    with names["cluster"] as cluster:
        assert Client(pool=cluster.pool).offer()["memory"] == 8 * 2**30
