"""How fast pods come and go, beside the API server's limit and a ReplicaSet."""

import re
import subprocess
import time
from collections import Counter, defaultdict

import kubernetes

from .rig import CONTAINER, Link, Observer, cpu_seconds, ready_made, report, rounds, shuffled

TOKEN = "a-token-for-the-benchmark"
LIMIT = "the limit"
REPLICA_SET = "ReplicaSet, unthrottled"


def same_pod_as(rig, daemon, observer):
    """The template as podpool completes it, so that all contenders make the same pod."""
    pool = daemon.pool()
    observer.time(lambda: pool.scale(1), "ADDED", 1)
    [pod] = rig.ns.pods().values()
    observer.time(lambda: pool.scale(0), "DELETED", 1)
    container = CONTAINER | {"env": pod["spec"]["containers"][0]["env"]}
    return {
        "metadata": {"labels": {"app": "peer"}, "annotations": pod["metadata"]["annotations"]},
        "spec": {"containers": [container]},
    }


def scalers(rig, daemon, template):
    """For each contender, a function that prepares the step from `old` pods to `new`."""
    selector = {"matchLabels": template["metadata"]["labels"]}
    spec = {"replicas": 0, "selector": selector, "template": template}
    rig.ns.create("replicasets", {"metadata": {"name": "peer"}, "spec": spec})

    def pod(number):
        return template | {"metadata": template["metadata"] | {"name": f"peer-{number}"}}

    def limit(old, new):
        path = rig.pods + "?fieldValidation=Ignore"  # As podpool, after its first pod.
        requests = [rig.api("POST", path, pod(n) | bare(n)) for n in range(old, new)]
        requests += [rig.api("DELETE", f"{rig.pods}/peer-{n}") for n in range(new, old)]
        links = [rig.link() for _ in range(min(16, len(requests)))]
        if len(requests) == 1:
            return lambda: links[0].exchange(requests[0])
        return lambda: rig.flood(requests, links)

    def bare(number):
        """With other labels, or the ReplicaSet would adopt it."""
        return {"metadata": pod(number)["metadata"] | {"labels": {"app": "bare"}}}

    def podpool(old, new):
        link = Link(daemon.url)
        request = ready_made("PUT", "/v1/pools/pool/scale", {"target": new})
        return lambda: link.exchange(request)

    def replica_set(old, new):
        link = rig.link()
        path = f"/apis/apps/v1/namespaces/{rig.ns.name}/replicasets/peer/scale"
        request = rig.api("PATCH", path, {"spec": {"replicas": new}})
        return lambda: link.exchange(request)

    def python_client(old, new):
        api = kubernetes.client.CoreV1Api(kubernetes.config.new_client_from_config())

        def step():
            for n in range(old, new):
                api.create_namespaced_pod(rig.ns.name, pod(n) | bare(n))
            for n in range(new, old):
                api.delete_namespaced_pod(f"peer-{n}", rig.ns.name)

        return step

    return {
        LIMIT: limit,
        "podpool": podpool,
        REPLICA_SET: replica_set,
        "Python client, one by one": python_client,
    }


def api_calls(daemon):
    found = re.findall(
        r'kube_requests_total\{.*verb="(\w+)".*\} (\d+)', daemon.get("/metrics").text
    )
    return sum((Counter({verb: int(count)}) for verb, count in found), Counter())


def burst(rig, pods=1000):
    daemon = rig.serve("pool")
    observer = Observer(rig)
    contenders = scalers(rig, daemon, same_pod_as(rig, daemon, observer))
    up, down, both = defaultdict(list), defaultdict(list), defaultdict(list)
    for number in rounds(9):
        for name in shuffled(contenders, number):
            if name.startswith("Python") and number > 0:
                continue  # It is far behind, and once shows that.
            calls, cpu = api_calls(daemon), cpu_seconds(daemon)
            up[name].append(observer.time(contenders[name](0, pods), "ADDED", pods))
            time.sleep(1)  # Lets the control plane finish with one step before the next.
            down[name].append(observer.time(contenders[name](pods, 0), "DELETED", pods))
            both[name].append(up[name][-1] + down[name][-1])
            time.sleep(1)
            if name == "podpool":
                used = dict(api_calls(daemon) - calls), cpu_seconds(daemon) - cpu
    report(f"0 to {pods} pods", up, "s", LIMIT)
    report(f"{pods} to 0", down, "s", LIMIT)
    report("There and back", both, "s", LIMIT)
    print(f"\npodpool's last round: API calls {used[0]}, {used[1]:.2f} s of CPU")
    calls = api_calls(daemon)
    time.sleep(20)
    print(f"API calls in 20 idle seconds: {dict(api_calls(daemon) - calls)}")


def latency(rig):
    daemon = rig.serve("pool")
    observer = Observer(rig)
    contenders = scalers(rig, daemon, same_pod_as(rig, daemon, observer))
    contenders = {name: contenders[name] for name in (LIMIT, "podpool", REPLICA_SET)}
    samples = defaultdict(list)
    for number in rounds(100):
        for name in shuffled(contenders, number):
            step = contenders[name](0, 1)
            time.sleep(0.05)
            samples[name].append(observer.time(step, "ADDED", 1))
            time.sleep(0.05)
            observer.time(contenders[name](1, 0), "DELETED", 1)
    report("From a request to its pod on a watch", samples, "ms", REPLICA_SET)


def fairness(rig, pods=5000):
    daemon = rig.serve("large", "small")
    large, small = daemon.pool("large"), daemon.pool("small")
    observer = Observer(rig, "podpool/pool%3Dsmall")

    def one_more():
        time.sleep(0.2)
        return observer.time(lambda: small.scale(small.status()["target"] + 1), "ADDED", 1)

    samples = {"alone": [one_more() for _ in range(10)], f"beside {pods} creates": []}
    large.scale(pods)
    while large.status()["workers"]["pending"] < pods * 0.9:
        samples[f"beside {pods} creates"].append(one_more())
    report("From a small pool's request to its pod on a watch", samples, "ms", "alone")


def requests_per_second(url, script=None):
    command = [
        "wrk",
        "-t1",
        "-c16",
        "-d2s",
        "-H",
        f"Authorization: Bearer {TOKEN}",
        *(["-s", script] if script else []),
        url,
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    return float(re.search(r"Requests/sec:\s*([\d.]+)", output)[1])


def http(rig):
    daemon = rig.serve("pool", token=TOKEN)
    Observer(rig).time(lambda: daemon.pool().scale(100), "ADDED", 100)
    script = rig.folder / "scale.lua"
    script.write_text('wrk.method = "PUT"\nwrk.body = \'{"target": 100}\'\n')
    contenders = {
        "/healthz": (daemon.url + "/healthz",),
        "status": (daemon.url + "/v1/pools/pool",),
        "unchanged scale": (daemon.url + "/v1/pools/pool/scale", script),
    }
    samples = defaultdict(list)
    for number in rounds(5):
        for name in shuffled(contenders, number):
            samples[name].append(requests_per_second(*contenders[name]))
    report("Requests per second under wrk", samples, "/s", "/healthz")
