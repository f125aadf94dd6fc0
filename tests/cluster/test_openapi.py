"""The OpenAPI document, held against the route table and against real replies."""

import re

import jsonschema
import pytest
from support.daemon import ROOT
from support.kube import unscheduled_spec
from support.waiting import until

METHODS = ("get", "put", "post", "delete")


def inline(node, document):
    """Resolves references, and closes each object, so that an undocumented field is an error."""
    if isinstance(node, list):
        return [inline(item, document) for item in node]
    if not isinstance(node, dict):
        return node
    result = {key: inline(value, document) for key, value in node.items() if key != "$ref"}
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        base = inline(document["components"][kind][name], document)
        if "properties" in result:
            result["properties"] |= base["properties"]
            result["required"] = result.get("required", []) + base["required"]
        result = base | result
    return result | ({"additionalProperties": False} if "properties" in result else {})


class Contract:
    """Makes requests, and fails unless the document describes both them and their replies."""

    def __init__(self, daemon):
        self.daemon = daemon
        document = daemon.get("/openapi.json").ok
        self.operations = {
            (method.upper(), path): inline(item[method], document)
            for path, item in document["paths"].items()
            for method in METHODS
            if method in item
        }
        self.succeeded = set()

    def call(self, method, target, body=None, status=200, token=None):
        [key] = [
            (verb, path)
            for verb, path in self.operations
            if verb == method
            and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), target.split("?")[0])
        ]
        operation = self.operations[key]
        described = {parameter["name"] for parameter in operation.get("parameters", [])}
        assert set(re.findall(r"[?&](\w+)=", target)) <= described
        if "requestBody" in operation:
            form = operation["requestBody"]["content"]["application/json"]
            body = form["example"] if body is None else body
            assert jsonschema.Draft202012Validator(form["schema"]).is_valid(body) == (status != 400)

        reply = self.daemon.request(method, target, body, token=token)
        assert reply.status == status, reply.text
        kind = reply.headers.get_content_type()
        value = reply.json if kind.endswith("json") else reply.text
        jsonschema.validate(value, operation["responses"][str(status)]["content"][kind]["schema"])
        if status < 300:
            self.succeeded.add(key)
        return value


@pytest.fixture
def api(ns, start_daemon, tmp_path):
    for name in ("admin", "reader"):
        (tmp_path / name).write_text(name)
    tokens = [
        {"file": str(tmp_path / "admin")},
        {"file": str(tmp_path / "reader"), "readOnly": True},
    ]
    pool = {"max": 3, "keepFailed": 1, "template": {"spec": unscheduled_spec()}}
    config = {
        "namespace": ns.name,
        "auth": {"tokens": tokens},
        "pools": {
            "pool": pool,
            "blocks": pool | {"mode": "blocks"},
            "hosted": pool | {"scheduler": {"kind": "dask"}},
        },
        "profiles": {"render": pool | {"parameters": {"memory": {"type": "quantity"}}}},
        "budget": {"pods": 100},
        "jobs": {"plan": {"worker": {"image": "busybox:1", "command": ["echo", "planned"]}}},
    }
    return Contract(start_daemon(config, token="admin"))


def test_lists_exactly_the_routes_and_reasons_of_the_source(api):
    table = re.findall(
        r'{"([A-Z]+)", "(/\S*)",\s+Access::(\w+)', (ROOT / "lib/api/routes.cpp").read_text()
    )
    assert {(method, path): access == "open" for method, path, access in table} == {
        key: operation.get("security") == [] for key, operation in api.operations.items()
    }
    lists = re.findall(r"\(\s*{(.*?)}\)", (ROOT / "lib/pool/reasons.hpp").read_text(), re.S)
    reasons, _, leave_reasons = (re.findall(r'"(\w+)"', names) for names in lists)
    document = api.daemon.get("/openapi.json").ok
    shortfall = document["components"]["schemas"]["Shortfall"]
    assert sorted(shortfall["properties"]["reason"]["enum"]) == sorted(reasons)
    leaver = document["components"]["schemas"]["Pool"]["properties"]["leaving"]["items"]
    assert leaver["properties"]["reason"]["enum"] == leave_reasons
    assert f"podpool {document['info']['version']}\n" == api.daemon.cli("--version").stdout


def test_describes_a_real_reply_of_every_operation(ns, api):
    pool = api.daemon.pool()
    assert api.call("POST", "/v1/pools/pool/scale_up")["requested"] == 10
    running, failed, _ = pool.settle(pending=3)
    ns.set_status(running, ip="10.0.0.7")
    ns.set_status(failed, "Failed", reason="Evicted", message="out of memory")
    pool.settle(running=1, pending=2)

    status = api.call("GET", "/v1/pools/pool")
    assert status["shortfall"] and status["failures"]
    api.call("GET", "/v1/pools")
    assert len(api.call("GET", "/v1/pools/pool/workers")["workers"]) == 4
    assert api.call("GET", "/v1/pools/pool/workers?limit=1&search=10.0.0.7")["total"] == 1
    assert api.call("GET", "/v1/workers?limit=1&search=10.0.0.7")["workers"][0]["pool"] == "pool"
    api.call("GET", f"/v1/pools/pool/workers/{running}/logs?tail=1&timestamps=true")
    until(lambda: api.call("GET", "/v1/pools/pool/history")["points"][-1]["running"] == 1)
    assert api.call("GET", "/v1/pools/pool/offer")["options"] == {}
    api.call("POST", "/v1/pools/pool/timings", {"starts": [20.5], "tasks": {"a1b2": 3}})
    assert api.call("GET", "/v1/pools/pool/timings") == {"startSeconds": 20.5, "tasks": {"a1b2": 3}}
    api.call("GET", "/v1/usage?since=2020-01-01&until=2999-01-01")
    assert api.call("POST", "/v1/pools/pool/drain", {"workers": ["10.0.0.7"]})["draining"]
    until(
        lambda: (
            api.call("GET", "/v1/pools/pool")["leaving"]
            or api.call("GET", "/v1/pools/pool")["queuedToLeave"]
        )
    )
    api.call("PUT", "/v1/pools/pool/scale")
    assert api.call("POST", "/v1/pools/pool/scale_down")["removed"]

    assert api.call("PUT", "/v1/pools/hosted/goal")["goal"]["maximum"] == 20
    [scheduler] = until(lambda: ns.pods("podpool/scheduler"))
    ns.set_status(scheduler, ip="10.0.0.8")
    until(lambda: api.call("GET", "/v1/pools/hosted")["scheduler"]["address"])
    api.call("GET", "/v1/pools/hosted/credentials")

    for method in ("PUT", "GET", "DELETE"):
        api.call(method, "/v1/pools/blocks/blocks/one")
    assert api.call("GET", "/v1/pools/blocks/blocks")["blocks"]
    api.call("PUT", "/v1/pools/blocks/blocks/two", {"command": "true", "lease": "mine"})
    assert api.call("PUT", "/v1/pools/blocks/leases/mine") == {"blocks": 1}

    assert api.call("GET", "/v1/profiles")["profiles"][0]["parameters"]["memory"]["required"]
    api.call("PUT", "/v1/pools/mine", status=201)
    assert api.call("PUT", "/v1/pools/mine")["profile"] == "render"
    assert api.call("DELETE", "/v1/pools/mine")["deleting"]

    api.call("PUT", "/v1/jobs/plan/one", status=201)
    assert api.call("GET", "/v1/jobs")["jobs"]
    api.call("GET", "/v1/jobs/plan/one")
    api.call("GET", "/v1/jobs/plan/one/logs?tail=5")
    api.call("DELETE", "/v1/jobs/plan/one")

    for (method, path), operation in api.operations.items():
        if operation.get("security") == []:
            api.call(method, path, token="")
    assert api.succeeded == set(api.operations)

    api.call("PUT", "/v1/pools/pool/scale", {"target": -1}, status=400)
    api.call("PUT", "/v1/pools/pool/scale", {"size": 1}, status=400)
    api.call("GET", "/v1/pools", token="", status=401)
    api.call("PUT", "/v1/pools/pool/scale", token="reader", status=403)
    api.call("GET", "/v1/jobs/plan/none", status=404)
    api.call("PUT", "/v1/pools/blocks/scale", status=409)
