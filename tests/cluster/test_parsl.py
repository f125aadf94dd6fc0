"""A real HighThroughputExecutor, with its workers in real pods."""

from types import FunctionType

import parsl
import yaml
from parsl.executors import HighThroughputExecutor
from parsl.jobs.states import JobState
from podpool.parsl import PodPoolProvider
from support.blocks import OPEN
from support.daemon import ROOT, free_port
from support.kube import kubectl, unscheduled_spec
from support.manual import example
from support.shell import Shell
from support.waiting import until

PATIENCE = 180


def wait_for_file(path):
    import os
    import time

    open("/tmp/started", "w").close()
    while not os.path.exists(path):
        time.sleep(0.1)
    return os.environ["POD_NAME"], os.environ["A"]


def test_an_encrypted_executor_scales_and_survives_a_deleted_pod(
    cluster, ns, start_daemon, tmp_path
):
    with Shell(tmp_path, {"/tmp/parsl": str(tmp_path)}) as shell:
        kubeconfig = str(ns.kubeconfig(tmp_path / "kubeconfig"))
        shell.run(example("parsl.md", "sh", "parsl-keys"), KUBECONFIG=kubeconfig)
    certificates = str(tmp_path / "certificates")
    worker = yaml.safe_load(
        example("parsl.md", "yaml", "parsl-keys").replace("/tmp/parsl/certificates", certificates)
    )["worker"]
    worker |= {"image": "lab/python:1", "gracePeriod": "1s"}
    pools = {"parsl": {"mode": "blocks", "max": 5, "worker": worker}}
    daemon = start_daemon({"namespace": ns.name, "pools": pools} | OPEN)

    executor = HighThroughputExecutor(
        address=cluster.ip,
        worker_port=free_port(),
        worker_logdir_root="/tmp",
        max_workers_per_node=1,
        heartbeat_period=2,
        heartbeat_threshold=30,
        encrypted=True,
        provider=PodPoolProvider(daemon.url, init_blocks=0, max_blocks=2, worker_init="export A=b"),
    )
    executor.cert_dir = certificates
    config = parsl.Config(
        [executor], run_dir=str(tmp_path / "runs"), strategy_period=0.5, max_idletime=2, retries=1
    )

    # Cut loose from this module, which the pods cannot import.
    wait_for = parsl.python_app(FunctionType(wait_for_file.__code__, {"__name__": "__main__"}))

    def in_pod(pod, *command):
        kubectl("-n", ns.name, "exec", pod, "--", *command)
        return True

    with parsl.load(config):
        # The only block is lost, which Parsl must not take for a broken provider.
        first = wait_for("/tmp/go")
        (victim,) = daemon.pool("parsl").settle(1, timeout=PATIENCE)
        until(lambda: in_pod(victim, "test", "-e", "/tmp/started"), PATIENCE)
        ns.delete("pods", victim)
        until(lambda: victim not in ns.pods() and ns.pods(), PATIENCE, "a replacement")

        second = wait_for("/tmp/go")
        pods = daemon.pool("parsl").settle(2, timeout=PATIENCE)
        for pod in pods:
            until(lambda pod=pod: in_pod(pod, "test", "-e", "/tmp/started"), PATIENCE)
        for pod in pods:
            in_pod(pod, "touch", "/tmp/go")
        results = sorted(future.result(PATIENCE) for future in (first, second))
        assert results == [(pod, "b") for pod in pods]
        until(lambda: not ns.pods(), PATIENCE, "the idle blocks to go")

        executor.provider.min_blocks = 1
        assert wait_for("/").result(PATIENCE)[0] in ns.pods()
    until(lambda: not ns.pods(), PATIENCE)


def test_a_full_quota_is_pending_with_its_reason(ns, serve):
    ns.set_pod_quota(1)
    daemon = serve(unscheduled_spec(), settings=OPEN, mode="blocks")
    provider = PodPoolProvider(daemon.url, "pool", nodes_per_block=2)
    job = provider.submit("true", 1)
    until(lambda: "exceeded quota" in str(provider.status([job])[0].message))
    assert provider.status([job])[0].state == JobState.PENDING

    ns.set_pod_quota(2)
    until(lambda: len(ns.pods()) == 2, PATIENCE)
    ns.delete("pods", min(ns.pods()))
    until(lambda: provider.status([job])[0].terminal)
    until(lambda: not ns.pods(), what="the rest of the block to go")
    assert provider.cancel([job]) == [True]


def test_the_example_pool_has_each_option_of_the_kubernetes_provider(ns, start_daemon):
    ns.create("serviceaccounts", {"metadata": {"name": "parsl-worker"}})
    config = yaml.safe_load((ROOT / "config/parsl.yaml").read_text())
    provider = PodPoolProvider(start_daemon(config | {"namespace": ns.name} | OPEN).url)
    job = provider.submit("true", 1)
    ((name, pod),) = until(ns.pods).items()
    spec, container = pod["spec"], pod["spec"]["containers"][0]

    assert name.startswith("parsl-")
    assert pod["metadata"]["annotations"]["example.org/team"] == "chemistry"
    assert container["image"] == "registry.example/parsl-worker:1"
    assert container["resources"] == {
        "requests": {"cpu": "1", "memory": "250Mi"},
        "limits": {"cpu": "2", "memory": "500Mi"},
    }
    assert spec["imagePullSecrets"] == [{"name": "registry-login"}]
    security = spec["securityContext"] | container.get("securityContext", {})
    assert security.items() >= {"runAsUser": 1000, "runAsGroup": 1000, "runAsNonRoot": True}.items()
    assert spec["volumes"][0]["persistentVolumeClaim"] == {"claimName": "shared-data"}
    assert container["volumeMounts"][0]["mountPath"] == "/data"
    assert (spec["serviceAccountName"], spec["restartPolicy"]) == ("parsl-worker", "Never")
    assert provider.cancel([job]) == [True]
