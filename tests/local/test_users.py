"""Profiles that know their user, pools' keys, and why a pool ended."""

import json
import re

import pytest
from support.daemon import podpool
from support.group import local_group, make, pool_names, with_users
from support.local import first_line_of
from support.waiting import until

KEY = "a-key-that-nobody-can-guess"
SAYS = 'echo "$OWNER|$SIZE|$MEMORY|$FAST|$IMAGE|${#CLOUD_KEY}"; exec sleep 600'
PARAMETERS = {
    "image": {"default": "plain", "defaultFrom": "NOTEBOOK_IMAGE"},
    "memory": {"type": "number", "default": 4, "max": 32},
    "fast": {"type": "boolean", "default": False},
    "cache": {"type": "quantity", "default": "1Gi"},
    "environment": {"type": "env"},
    "size": {
        "default": "small",
        "choices": {
            "small": {"worker": {"env": {"SIZE": "s"}}},
            "large": {"groups": ["staff"], "max": 3, "worker": {"env": {"SIZE": "l-{{cache}}"}}},
        },
    },
}
VARIABLES = {
    "OWNER": "{{owner}},{{owner.slug}},{{owner.escaped}}",
    "MEMORY": "{{memory}}Gi",
    "FAST": "{{fast}}",
    "IMAGE": "{{image}}",
}


@pytest.fixture
def serve(start_daemon, tmp_path):
    def start(**profile):
        profile = {"script": SAYS, "parameters": PARAMETERS, "worker": {"env": VARIABLES}} | profile
        config = with_users(local_group(**profile), tmp_path, "Maps", "bob")
        config["auth"]["tokens"][2]["groups"] = ["staff"]
        return start_daemon(config, token="admin")

    return start


def first_line(daemon, name):
    daemon.pool(name).scale(1)
    return first_line_of(daemon, name)


def make_with_key(daemon, name="a", user="bob"):
    body = {"profile": "work", "key": KEY}
    return daemon.request("PUT", f"/v1/pools/{name}", body, token=user)


@pytest.mark.parametrize(
    ("given", "spelt"),
    [
        ("4GiB", "4Gi"),
        ("4 GB", "4G"),
        ("512 mib", "512Mi"),
        ("4g", "4G"),
        ("4gi", "4Gi"),
        (0.5, "500m"),
    ],
)
def test_a_worker_gets_its_owners_name_and_values_of_every_type(serve, given, spelt):
    daemon = serve()
    values = {"memory": 1.5, "fast": True, "cache": given, "size": "large"}
    assert make(daemon, "a", "Maps", environment={"CLOUD_KEY": "sesame"}, **values).ok["max"] == 3
    assert first_line(daemon, "a") == f"Maps,maps---119e66d1,-4daps|l-{spelt}|1.5Gi|true|plain|6"
    seen = daemon.log() + daemon.get("/v1/pools").text + (daemon.state_dir / "a.json").read_text()
    assert "sesame" not in seen


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"size": "large"}, "size: must be one of small"),
        ({"memory": 33}, "memory: must be a number, at most 32"),
        ({"memory": "nan"}, "memory: must be a number"),
        ({"fast": "maybe"}, "fast: must be true or false"),
        ({"owner": "Maps"}, "no such parameter; it has cache, environment, fast"),
        ({"env": {"A": "sesame"}}, "no such parameter; it has cache, environment, fast"),
        ({"environment": "A=sesame"}, "environment: must be a mapping"),
        ({"environment": {"A=sesame": ""}}, "a variable's name is letters"),
        ({"environment": {"OWNER": "sesame"}}, "OWNER is set by the profile"),
        ({"environment": {"POD_NAME": "sesame"}}, "POD_NAME is set by the profile or by podpool"),
        ({"environment": {"PODPOOL_URL": "sesame"}}, "PODPOOL_URL is set"),
    ],
)
def test_a_wrong_value_is_named_and_never_shown(serve, values, words):
    refusal = make(serve(), "a", "bob", **values)
    assert refusal.status == 400 and words in refusal.text and "sesame" not in refusal.text


def test_a_variable_cannot_be_read_from_last_words_or_guessed_from_the_record(serve):
    daemon = serve(script='echo "no entry with $PASSWORD"; exit 3')
    digests = set()
    for name in "ab":
        assert make(daemon, name, "bob", environment={"PASSWORD": "sesame"}).ok
        record = (daemon.state_dir / f"{name}.json").read_text()
        digests |= set(re.findall(r'"secretsDigest":"(\w+)"', record))
    assert len(digests) == 2
    daemon.pool("a").scale(1)
    until(
        lambda: (
            "worker failed" in daemon.log() and "WorkersFailing" in daemon.get("/v1/pools/a").text
        )
    )
    assert (
        "sesame"
        not in daemon.log()
        + daemon.get("/v1/pools/a/workers").text
        + daemon.get("/v1/pools/a").text
    )


def test_a_choice_may_request_less_than_the_default_but_a_value_may_not_request_nothing(serve):
    choices = {"small": {"worker": {"cpu": 1}}, "plain": {"worker": {"env": {"A": "b"}}}}
    parameters = {
        "size": {"default": "small", "choices": choices},
        "memory": {"type": "quantity", "default": "1Gi"},
    }
    daemon = serve(parameters=parameters, worker={"memory": "{{memory}}"})
    assert make(daemon, "a", "bob", size="plain").ok
    assert "must be more than 0" in make(daemon, "b", "bob", size="plain", memory=0).text
    assert "write 500M" in make(daemon, "b", "bob", memory="500m").text


def test_a_refused_default_names_its_variable(serve):
    assert "$NOTEBOOK_IMAGE" in make(serve(), "a", "bob", image="two\nlines").text


def test_a_released_profile_keeps_its_parameter_named_owner(serve):
    daemon = serve(parameters=PARAMETERS | {"owner": {}})
    make(daemon, "a", "bob", owner="team")
    assert first_line(daemon, "a").startswith("team,bob,bob|")


def test_each_user_is_shown_their_own_choices(serve):
    daemon = serve()
    for user, choices in {"Maps": ["large", "small"], "bob": ["small"]}.items():
        (profile,) = daemon.get("/v1/profiles", token=user).ok["profiles"]
        assert profile["parameters"]["size"]["choices"] == choices


def test_the_command_line_sends_a_default_and_variables_from_its_shell(serve):
    daemon = serve()
    shell = {"PODPOOL_URL": daemon.url, "PODPOOL_TOKEN": "bob"}
    shell |= {"NOTEBOOK_IMAGE": "mine", "CLOUD_KEY": "abc"}
    made = podpool("create", "a", "--profile", "work", "--env", "CLOUD_KEY", env=shell)
    assert made.returncode == 0, made.stderr
    assert first_line(daemon, "a").endswith("|mine|3")
    assert "$NOTEBOOK_IMAGE, or else plain" in podpool("profiles", env=shell).stdout


def test_a_key_reaches_its_pool_alone_until_the_profile_is_taken_away(serve):
    daemon = serve()
    assert make_with_key(daemon).status == 201
    make(daemon, "other", "bob")
    daemon.stop()
    daemon.start()
    assert KEY not in (daemon.state_dir / "a.json").read_text()
    assert daemon.request("PUT", "/v1/pools/a/scale", {"target": 1}, token=KEY).ok["target"] == 1
    assert pool_names(daemon, KEY) == ["a"]
    assert daemon.get("/v1/pools/other", token=KEY).status == 401
    assert daemon.get("/v1/pools/a", token=KEY + "x").status == 401
    assert make_with_key(daemon, user=KEY).status == 403
    assert daemon.get("/v1/jobs", token=KEY).status == 403

    config = json.loads(daemon.config_file.read_text())
    config["profiles"]["work"]["groups"] = ["staff"]
    assert daemon.reload(config)
    assert daemon.get("/v1/pools/a", token=KEY).status == 403


def test_the_404_of_an_ended_pool_says_why_to_its_owner_alone(serve):
    daemon = serve()
    make_with_key(daemon)
    assert daemon.request("DELETE", "/v1/pools/a?reason=Idle", token=KEY).status == 400
    deleted = daemon.request("DELETE", "/v1/pools/a?reason=SchedulerClosed", token=KEY).ok
    assert deleted["endReason"] == "SchedulerClosed"
    until(lambda: pool_names(daemon) == [])
    make(daemon, "a", "Maps")
    for token in ("bob", KEY):
        reply = daemon.get("/v1/pools/a", token=token)
        assert (reply.status, reply.json["ended"]["reason"]) == (404, "SchedulerClosed")
        assert "its scheduler was closed" in reply.json["detail"]
    daemon.request("DELETE", "/v1/pools/a")
    make(daemon, "b", "Maps")
    assert "ended" not in daemon.get("/v1/pools/b", token="bob").json


def test_a_restart_does_not_forget_why_a_pool_ended(serve):
    daemon = serve()
    make_with_key(daemon)
    daemon.request("DELETE", "/v1/pools/a?reason=ProgramEnded", token=KEY)
    until(lambda: any(daemon.folder.rglob("endings.txt")))
    daemon.kill()
    daemon.start()
    ended = until(lambda: daemon.get("/v1/pools/a", token=KEY).json.get("ended"))
    assert ended["reason"] == "ProgramEnded"


def test_podpool_status_keeps_no_pool_alive(serve):
    daemon = serve(expireAfter="2s")
    make(daemon, "a", "bob")
    shell = {"PODPOOL_URL": daemon.url, "PODPOOL_TOKEN": "bob"}
    until(lambda: "expireAfter" in podpool("status", "a", env=shell).stderr, 20)
