"""The network policies of deploy/jupyterhub, worked out on paper. No packet is sent."""

import pytest
from support.helm import render
from support.hub.example import (
    HUB_ADMITS,
    HUB_PORT,
    WORKERS,
    hub_chart_labels,
    notebook_labels,
    shipped,
)
from support.network_policy import Peer, allows

ANY_PORT = 41234
ALLOWED = [
    ("podpool", "hub", HUB_PORT),
    ("podpool", "podpool", 8780),
    ("notebook", "podpool", 8780),
    ("notebook", "worker", ANY_PORT),
    ("worker", "notebook", ANY_PORT),
    ("worker", "worker", ANY_PORT),
    ("scheduler", "podpool", 8780),
    ("scheduler", "worker", ANY_PORT),
    ("worker", "scheduler", 8786),
    ("notebook", "scheduler", 8786),
    ("worker", "private", 53),
    ("worker", "internet", 443),
]
REFUSED = [
    ("worker", "hub", HUB_PORT),
    ("worker", "podpool", 8780),
    ("scheduler", "hub", HUB_PORT),
    ("stranger", "scheduler", 8786),
    ("worker", "private", 443),
    ("worker", "link-local", 80),
    ("worker", "stranger", ANY_PORT),
    ("stranger", "worker", ANY_PORT),
    ("stranger", "notebook", ANY_PORT),
    ("stranger", "podpool", 8780),
    ("notebook", "notebook", ANY_PORT),
]


def hub_charts_policies(singleuser):
    """As much of them as matters here. The chart adds the rules of its values to its own."""
    admitted = {
        "from": [{"podSelector": {"matchLabels": HUB_ADMITS}}],
        "ports": [{"port": HUB_PORT}],
    }
    rules = {"hub": {"ingress": [admitted]}, "singleuser-server": singleuser["networkPolicy"]}
    return [
        {
            "metadata": {"namespace": "jhub"},
            "spec": spec
            | {"podSelector": {"matchLabels": hub_chart_labels(component)}}
            | {"policyTypes": ["Ingress", "Egress"]},
        }
        for component, spec in rules.items()
    ]


@pytest.fixture(scope="module")
def reaches():
    singleuser = shipped("hub-values.yaml")["singleuser"]
    objects = render(shipped("podpool-values.yaml"), namespace="jhub")
    policies = objects["NetworkPolicy"] + hub_charts_policies(singleuser)
    for policy in policies:
        policy["metadata"].setdefault("namespace", "jhub")
    daemon = objects["Deployment"][0]["spec"]["template"]["metadata"]["labels"]
    scheduler = {"podpool/profile": "dask", "podpool/scheduler": "mine"}
    peers = {
        "hub": Peer("jhub", hub_chart_labels("hub")),
        "notebook": Peer("jhub", notebook_labels(singleuser)),
        "podpool": Peer("jhub", daemon, named_ports={"api": 8780}),
        "worker": Peer(WORKERS, {"podpool/profile": "dask"}),
        "scheduler": Peer(WORKERS, scheduler),
        "stranger": Peer("other", scheduler | {"podpool/client": "true"}),
        "private": Peer(ip="10.1.2.3"),
        "link-local": Peer(ip="169.254.1.1"),
        "internet": Peer(ip="203.0.113.1"),
    }
    return lambda source, target, port: allows(policies, peers[source], peers[target], port)


def test_the_policies_let_through_what_is_needed_and_no_more(reaches):
    assert [route for route in ALLOWED + REFUSED if reaches(*route)] == ALLOWED


def test_workers_get_no_policy_unless_it_is_asked_for():
    values = shipped("podpool-values.yaml") | {"networkPolicy": {"enabled": True}}
    assert [policy["metadata"]["name"] for policy in render(values)["NetworkPolicy"]] == ["podpool"]
