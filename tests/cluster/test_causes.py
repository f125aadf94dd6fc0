"""Each way that a pod waits or dies gives its cause: in a pool, a run and a job."""

import json

import pytest
from podpool.parsl import PodPoolProvider
from support.background import Background
from support.blocks import OPEN
from support.daemon import podpool
from support.kube import IDLE, kubectl, pod_spec, unscheduled_spec
from support.waiting import throughout, until

# A busy node's kubelet can read the log before all of it is written, so no worker ends right after.
LAST_WORDS = "seq 3000; echo 'ImportError: no module x'"


def with_missing_volume():
    spec = pod_spec(volumes=[{"name": "v", "configMap": {"name": "absent"}}])
    spec["containers"][0]["volumeMounts"] = [{"name": "v", "mountPath": "/v"}]
    return spec


@pytest.mark.sanitize
def test_last_words_outlast_the_pod_and_logs_come_from_the_node(ns, serve):
    wait = "until [ -e /tmp/{} ]; do sleep 0.1; done".format
    spec = pod_spec(["sh", "-c", f"echo alive; {wait('say')}; {LAST_WORDS}; {wait('end')}; exit 1"])
    daemon = serve(spec, initial=1)
    (worker,) = daemon.pool().settle(1)
    until(lambda: daemon.cli("logs", "pool").stdout == f"[{worker}] alive\n")
    kubectl("-n", ns.name, "exec", worker, "--", "touch", "/tmp/say")
    until(lambda: "ImportError" in daemon.cli("logs", "pool").stdout)
    kubectl("-n", ns.name, "exec", worker, "--", "touch", "/tmp/end", check=False)
    until(lambda: worker not in ns.pods())
    (failure,) = daemon.pool().status()["failures"]
    assert failure["message"].endswith("3000\nImportError: no module x")
    assert daemon.cli("logs", "pool", worker).stdout.endswith("ImportError: no module x\n")


def test_workers_that_all_die_slowly_show_though_the_pool_is_at_its_target(ns, serve):
    pool = serve(pod_spec(["sh", "-c", f"{LAST_WORDS}; sleep 15; exit 1"]), initial=3).pool()
    status = until(
        lambda: (s := pool.status())["failing"] and s["workers"]["running"] == 3 and s, 120
    )
    assert status["problem"].endswith("ImportError: no module x")


@pytest.mark.sanitize
def test_a_missing_volume_is_found_in_events(ns, serve, tmp_path):
    template = {"spec": with_missing_volume()}
    pool = serve(template["spec"], initial=1).pool()
    (tmp_path / "run").write_text(json.dumps({"template": template, "tasks": ["true"]}))
    (tmp_path / "job").write_text(json.dumps({"template": template}))
    cause = 'configmap "absent" not found'
    with (
        Background(tmp_path / "a", "run", "-j", tmp_path / "run", "-n", ns.name) as run,
        Background(
            tmp_path / "b", "job", "submit", "-f", tmp_path / "job", "--wait", "-n", ns.name
        ) as job,
    ):
        assert cause in pool.await_shortfall("Volume", 1)
        run.wait_for(cause)
        job.wait_for(cause)
        assert "pending (Volume)" in podpool("job", "list", "-n", ns.name).stdout
        ns.create("configmaps", {"metadata": {"name": "absent"}})
        assert run.wait() == 0
    pool.settle(1)


def test_a_scheduler_that_is_not_there_is_named(ns, serve, tmp_path):
    daemon = serve(unscheduled_spec(), initial=1)
    (tmp_path / "job").write_text(json.dumps({"template": {"spec": unscheduled_spec()}}))
    assert podpool("job", "submit", "-f", tmp_path / "job", "-n", ns.name).returncode == 0
    until(lambda: "check its schedulerName" in daemon.cli("status").stdout)
    until(lambda: "check its schedulerName" in podpool("job", "list", "-n", ns.name).stdout)


def test_a_gated_pod_waits_its_turn_beyond_the_startup_timeout(ns, serve):
    spec = unscheduled_spec(schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])
    pool = serve(spec, initial=1, startupTimeout="1s").pool()
    assert "kueue.x-k8s.io/admission" in pool.await_shortfall("Gated", 1)
    throughout(3, lambda: pool.deleted() == 0)


def test_a_pod_that_admission_refuses_is_the_templates_fault(ns, serve):
    kubectl("label", "namespace", ns.name, "pod-security.kubernetes.io/enforce=restricted")
    assert "PodSecurity" in serve(unscheduled_spec(), initial=1).pool().await_shortfall(
        "InvalidTemplate"
    )


def test_kubectl_describe_shows_our_events(ns, serve):
    ns.set_pod_quota(0)
    serve(unscheduled_spec()).pool().scale(1)
    until(lambda: "QuotaExceeded" in kubectl("-n", ns.name, "describe", "configmaps"))


def test_a_block_that_its_node_lost_or_refused_is_cancelled_for_parsl(ns, serve):
    provider = PodPoolProvider(serve(unscheduled_spec(), settings=OPEN, mode="blocks").url, "pool")
    lost = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "DeletionByPodGC",
        "message": "node no longer exists",
    }
    ends = {"node no longer exists": {"conditions": [lost]}, "OutOfcpu": {"reason": "OutOfcpu"}}
    for words, status in ends.items():
        job = provider.submit("true", 1)
        (pod,) = until(ns.pods)
        ns.patch("pods", f"{pod}/status", {"status": {"phase": "Failed"} | status})
        ended = until(lambda job=job: (s := provider.status([job])[0]).terminal and s)
        assert ended.status_name == "CANCELLED" and words in ended.message
        until(lambda: not ns.pods())


def test_a_job_tells_of_a_missing_image_and_of_a_full_quota(ns, tmp_path):
    spec = {"worker": {"image": "absent:1", "imagePullPolicy": "Never"}}
    (tmp_path / "job").write_text(json.dumps(spec))
    ns.set_pod_quota(0)
    with Background(
        tmp_path, "job", "submit", "-f", tmp_path / "job", "--wait", "-n", ns.name
    ) as job:
        job.wait_for("is pending: QuotaExceeded")
        ns.set_pod_quota(1)
        job.wait_for("is pending: ImagePull")
    listed = podpool("job", "list", "-n", ns.name).stdout
    assert "pending (ImagePull)" in listed and "absent:1" in listed


def test_a_pod_saved_by_kubectl_is_a_template(ns, start_daemon, tmp_path):
    kubectl("-n", ns.name, "create", "deployment", "web", "--image=busybox:1", "--", *IDLE)
    (name,) = until(
        lambda: [n for n, pod in ns.pods().items() if pod["status"]["phase"] == "Running"]
    )
    (tmp_path / "pod.yaml").write_text(kubectl("-n", ns.name, "get", "pod", name, "-o", "yaml"))
    pools = {"pool": {"max": 1, "initial": 1, "templateFile": str(tmp_path / "pod.yaml")}}
    (worker,) = start_daemon({"namespace": ns.name, "pools": pools}).pool().settle(1)
    pod = ns.pods()[worker]
    assert pod["metadata"]["labels"] == {"app": "web", "podpool/pool": "pool"}
    assert "ownerReferences" not in pod["metadata"] and pod["spec"]["restartPolicy"] == "Never"
    assert pod["spec"]["volumes"] != ns.pods()[name]["spec"]["volumes"]
    until(lambda: "Successfully assigned" in kubectl("-n", ns.name, "describe", "pod", worker))
