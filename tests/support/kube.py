import json
import os
import ssl
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from .http import request
from .waiting import until

# Exits at once on SIGTERM, which a first process does not do by default.
IDLE = ["sh", "-c", "trap 'exit 0' TERM; while [ ! -e /tmp/exit ]; do sleep 0.2; done; . /tmp/exit"]


def pod_spec(command=IDLE, image="busybox:1", **spec):
    container = {"name": "worker", "image": image, "command": command}
    return {"containers": [container], "terminationGracePeriodSeconds": 2, **spec}


def unscheduled_spec(**spec):
    """No scheduler takes these pods, so they cost nothing and the test is their kubelet."""
    return pod_spec(schedulerName="nobody", **spec)


def with_folder(spec, folder):
    """Its first container sees this machine's folder, at the same path."""
    spec["containers"][0]["volumeMounts"] = [{"name": "folder", "mountPath": str(folder)}]
    return spec | {"volumes": [{"name": "folder", "hostPath": {"path": str(folder)}}]}


def kubectl(*arguments, input=None, check=True):
    command = ["kubectl", *map(str, arguments)]
    result = subprocess.run(command, input=input, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0 or not check, result.stderr
    return result.stdout


@contextmanager
def drain_pods(ns):
    """`kubectl drain` with no --force, as a process. Other tests share the node, so it takes only
    this namespace's pods, and the node is uncordoned as soon as they are evicted.
    """
    selector = f"drained={ns.name}"
    for pod in ns.pods():
        ns.patch("pods", pod, {"metadata": {"labels": {"drained": ns.name}}})
    with subprocess.Popen(["kubectl", "drain", "lab", "--pod-selector", selector]) as process:
        try:
            try:
                until(
                    lambda: all(
                        "deletionTimestamp" in p["metadata"] for p in ns.pods(selector).values()
                    )
                )
            finally:
                kubectl("uncordon", "lab")
            yield process
        finally:
            process.kill()


class Cluster:
    """The test cluster's API server, as its administrator."""

    def __init__(self):
        config = json.loads(kubectl("config", "view", "--raw", "-o", "json"))
        cluster = config["clusters"][0]["cluster"]
        self.url = cluster["server"]
        self.ca_pem = b64decode(cluster["certificate-authority-data"]).decode()
        self.token = config["users"][0]["user"]["token"]
        self.tls = ssl.create_default_context(cadata=self.ca_pem)
        self.ip = os.environ["LAB_IP"]
        # The server's certificate and key, which also sign the client certificates that it trusts.
        self.identity = tuple(Path(os.environ["LAB_STATE"], n) for n in ("tls.crt", "tls.key"))

    def request(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        return request(method, self.url + path, body, headers, self.tls)


class Namespace:
    """A fresh namespace. `kind` is a plural such as `pods`."""

    GROUPS = (
        ("leases", "/apis/coordination.k8s.io/v1"),
        ("jobs", "/apis/batch/v1"),
        ("deployments replicasets", "/apis/apps/v1"),
        ("roles rolebindings", "/apis/rbac.authorization.k8s.io/v1"),
    )

    def __init__(self, cluster):
        self.cluster = cluster
        made = cluster.request(
            "POST", "/api/v1/namespaces", {"metadata": {"generateName": "test-"}}
        )
        self.name = made.ok["metadata"]["name"]
        # Pods need it, and the controller that would make it may be behind.
        self.request("POST", "serviceaccounts", body={"metadata": {"name": "default"}})

    def request(self, method, kind, name="", body=None, query=""):
        group = next((path for kinds, path in self.GROUPS if kind in kinds.split()), "/api/v1")
        path = f"{group}/namespaces/{self.name}/{kind}/{name}".rstrip("/")
        return self.cluster.request(method, path + (f"?{query}" if query else ""), body)

    def create(self, kind, body):
        return self.request("POST", kind, body=body).ok

    def get(self, kind, name):
        return self.request("GET", kind, name).ok

    def patch(self, kind, name, body):
        return self.request("PATCH", kind, name, body).ok

    def delete(self, kind, name, **options):
        return self.request("DELETE", kind, name, options or None).ok

    def list(self, kind, selector=""):
        items = self.request("GET", kind, query=f"labelSelector={quote(selector)}").ok["items"]
        return {item["metadata"]["name"]: item for item in items}

    def pods(self, selector=""):
        return self.list("pods", selector)

    def add_pod(self, name, labels, spec=None, **metadata):
        metadata |= {"name": name, "labels": labels}
        return self.create("pods", {"metadata": metadata, "spec": spec or unscheduled_spec()})

    def set_status(self, pod, phase="Running", ip=None, ready=True, **status):
        """Plays the kubelet, for a pod from `unscheduled_spec`."""
        status |= {"phase": phase, "conditions": [{"type": "Ready", "status": str(ready)}]}
        if ip:
            status |= {"podIP": ip, "podIPs": [{"ip": ip}]}
        return self.patch("pods", f"{pod}/status", {"status": status})

    def run_pods(self, pool, count):
        """Waits for `count` unscheduled pods, and makes them run at 10.9.0.1, 10.9.0.2 and on."""
        names = pool.settle(pending=count)
        for number, name in enumerate(names, 1):
            self.set_status(name, ip=f"10.9.0.{number}")
        return pool.settle(count)

    def end_pod(self, pod, exit_code, container="worker"):
        ended = {"exitCode": exit_code, "reason": "Error" if exit_code else "Completed"}
        statuses = [{"name": container, "state": {"terminated": ended}}]
        phase = "Failed" if exit_code else "Succeeded"
        return self.set_status(pod, phase, ready=False, containerStatuses=statuses)

    def set_pod_quota(self, pods):
        body = {"metadata": {"name": "team"}, "spec": {"hard": {"pods": str(pods)}}}
        if self.request("POST", "resourcequotas", body=body).status == 409:
            self.patch("resourcequotas", "team", body)
        until(
            lambda: self.get("resourcequotas", "team")["status"].get("hard") == body["spec"]["hard"]
        )

    def account_token(self, name, rules):
        """The token of a service account with exactly these rules, which a later call replaces."""
        metadata = {"metadata": {"name": name}}
        if self.request("POST", "serviceaccounts", body=metadata).status == 409:
            self.patch("roles", name, {"rules": rules})
        else:
            self.create("roles", metadata | {"rules": rules})
            role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name}
            subject = {"kind": "ServiceAccount", "name": name, "namespace": self.name}
            self.create("rolebindings", metadata | {"roleRef": role, "subjects": [subject]})
        return self.request("POST", "serviceaccounts", f"{name}/token", {}).ok["status"]["token"]

    def kubeconfig(self, path, user=None, **cluster):
        """Writes a kubeconfig for this namespace; by default the administrator's."""
        path.with_name("ca.crt").write_text(self.cluster.ca_pem)
        cluster = {"server": self.cluster.url, "certificate-authority": "ca.crt"} | {
            key.replace("_", "-"): value for key, value in cluster.items()
        }
        context = {"cluster": "lab", "user": "user", "namespace": self.name}
        config = {
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": context}],
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "user", "user": user or {"token": self.cluster.token}}],
        }
        path.write_text(json.dumps(config))
        return path

    def close(self):
        self.cluster.request("DELETE", f"/api/v1/namespaces/{self.name}")
        self.request("DELETE", "pods", query="gracePeriodSeconds=1")
