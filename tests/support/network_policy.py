"""Works out what NetworkPolicies allow, since the test cluster's network enforces none."""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network


@dataclass
class Peer:
    """A pod, or with no namespace an address outside the cluster."""

    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    ip: str = "10.244.0.9"
    named_ports: dict = field(default_factory=dict)


def selects(selector, labels):
    terms = selector.get("matchExpressions", [])
    assert all(term["operator"] == "Exists" for term in terms)
    has_keys = all(term["key"] in labels for term in terms)
    return has_keys and selector.get("matchLabels", {}).items() <= labels.items()


def names(entry, peer, home):
    if block := entry.get("ipBlock"):
        ranges = [block["cidr"], *block.get("except", [])]
        inside, *excepted = (ip_address(peer.ip) in ip_network(each) for each in ranges)
        return inside and not any(excepted)
    namespaces = entry.get(
        "namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": home}}
    )
    return (
        peer.namespace is not None
        and selects(namespaces, {"kubernetes.io/metadata.name": peer.namespace})
        and selects(entry.get("podSelector", {}), peer.labels)
    )


def allows(policies, source, target, port):
    """Each policy must have its namespace in its metadata."""

    def lets(pod, direction, key, peer):
        own = [
            policy["spec"]
            for policy in policies
            if policy["metadata"]["namespace"] == pod.namespace
            and direction.title() in policy["spec"]["policyTypes"]
            and selects(policy["spec"]["podSelector"], pod.labels)
        ]
        return not own or any(
            (key not in rule or any(names(entry, peer, pod.namespace) for entry in rule[key]))
            and (
                "ports" not in rule
                or port in [target.named_ports.get(p["port"], p["port"]) for p in rule["ports"]]
            )
            for spec in own
            for rule in spec.get(direction, [])
        )

    return lets(source, "egress", "to", target) and lets(target, "ingress", "from", source)
