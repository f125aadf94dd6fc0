"""The pool routes: what they answer, and that a wrong request changes nothing."""

import subprocess

from support.local import local_config

BAD_BODIES = [
    ("PUT", "scale", "", "the body is empty"),
    ("PUT", "scale", "target=3", "not valid JSON"),
    ("PUT", "scale", b'{"busy": ["\xff"]}', "not valid JSON"),
    ("PUT", "scale", "[3]", "must be a JSON object"),
    ("PUT", "scale", {"taget": 3}, "taget: unknown key; did you mean 'target'?"),
    ("PUT", "scale", {"target": -1}, "target: must be a whole number"),
    ("PUT", "scale", {"target": 1.5}, "target: must be a whole number"),
    ("PUT", "scale", {"target": "3"}, "target: must be a whole number"),
    ("PUT", "scale", {"target": True}, "target: must be a whole number"),
    ("PUT", "scale", {"target": 10**30}, "target: must be a whole number"),
    ("PUT", "scale", {"target": 0, "busy": "a"}, "busy: must be a list"),
    ("PUT", "scale", {"target": 0, "busy": ["a", 1]}, "busy[1]: must be text"),
    ("PUT", "scale", {"target": 0, "ttlSeconds": -1}, "ttlSeconds: must be a whole number"),
    ("POST", "scale_up", {}, "n: is required"),
    ("POST", "scale_up", {"n": 5, "target": 5}, "target: unknown key"),
    ("POST", "scale_down", {"target": 0}, "workers: is required"),
    ("POST", "scale_down", {"workers": [None], "target": 0}, "workers[0]:"),
    ("GET", "workers?limit=x", None, "limit: must be a whole number"),
]


def test_a_wrong_request_names_its_field_and_changes_nothing(start_daemon):
    daemon = start_daemon(local_config(initial=2))
    pool = daemon.pool()
    workers = pool.settle(2)
    before = pool.status()
    half_right = ("POST", "scale_down", {"workers": workers, "target": -1}, "target:")
    for method, route, body, cause in [*BAD_BODIES, half_right]:
        reply = daemon.request(method, f"{pool.path}/{route}", body)
        assert reply.status == reply.json["status"] == 400, body
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert cause in reply.json["detail"]
    assert pool.status() == before
    assert not list(daemon.state_dir.iterdir())


def test_wrong_paths_and_methods_get_problems(start_daemon):
    daemon = start_daemon(local_config())
    for path in (
        "/v2",
        "/v1/pools/x",
        "/v1/pools/%ff%00",
        "/v1/pools/pool%2Fworkers",
        "//",
        "/x?&=",
    ):
        assert daemon.get(path).json["status"] == 404, path
    assert daemon.get("/v1/pools/%zz").json["status"] == 400
    wrong_method = daemon.request("POST", "/v1/pools/pool/scale", {"target": 1})
    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "PUT")


def test_a_target_is_clamped_and_scale_up_never_shrinks(start_daemon):
    pool = start_daemon(local_config(min=1, max=3)).pool()
    high = pool.scale_up(10**12)
    assert (high["target"], high["requested"]) == (3, 10**12)
    same = pool.scale_up(2)
    assert same["target"] == 3 and "requested" not in same
    assert pool.scale(ttlSeconds=600)["target"] == 3
    low = pool.scale(0)
    assert (low["target"], low["requested"], low["ttlSeconds"]) == (1, 0, 600)


def test_a_worker_answers_to_each_of_its_names(start_daemon):
    pool = start_daemon(local_config(initial=6)).pool()
    names = pool.settle(6)
    ips = [pool.workers()[name]["ip"] for name in names]
    spellings = [names[0], f"{names[1]}-0", ips[2], f"tls://{ips[3]}:4121", f"{ips[4]}:4121"]
    reply = pool.scale_down(*spellings, ips[0], "", "10.0.0.1")
    assert (reply["removed"], reply["unknown"]) == ([*spellings, ips[0]], ["", "10.0.0.1"])
    assert reply["target"] == 1
    assert pool.settle(1) == names[5:]


def test_plain_curl_drives_a_pool(start_daemon):
    daemon = start_daemon(local_config())
    command = ["curl", "-sSf", "--noproxy", "*", "-d", '{"n": 2}']
    subprocess.run([*command, daemon.url + "/v1/pools/pool/scale_up"], check=True)
    assert len(daemon.pool().settle(2)) == 2
