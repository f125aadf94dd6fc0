"""Batch jobs, with the real Job controller and real logs."""

import json
from urllib.parse import quote

import pytest
from support.background import Background
from support.daemon import ROOT, podpool
from support.fault_proxy import let_through, refuse
from support.kube import IDLE, kubectl, pod_spec
from support.stream_relay import StreamRelay
from support.waiting import until
from support.webhook import mutating_webhook

UNGATED = json.dumps({"spec": {"schedulingGates": None}})


def template(script=IDLE[2], **keys):
    return {"worker": {"image": "busybox:1", "command": ["sh", "-c", script]}} | keys


@pytest.fixture
def job(ns):
    return lambda command, *arguments: podpool("job", command, "-n", ns.name, *arguments)


@pytest.fixture
def submit(job, tmp_path):
    def run(spec, *arguments, status=0):
        path = tmp_path / "plan.yaml"
        path.write_text(json.dumps(spec))
        result = job("submit", "-f", path, "-o", "json", *arguments)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


def running_pods(ns, count=1):
    def running():
        names = [name for name, pod in ns.pods().items() if pod["status"]["phase"] == "Running"]
        return len(names) == count and names

    return until(running)


@pytest.mark.sanitize
def test_the_example_runs_with_any_key(ns, job):
    key = "Plan 7,x!=$(HOME)/ü"
    arguments = "-f", ROOT / "config/job-batch.yaml", "--key", key, "--items", 400
    record = json.loads(job("submit", *arguments, "--wait", "-o", "json").stdout)
    assert (record["state"], record["key"]) == ("succeeded", key)
    ((name, pod),) = ns.pods().items()
    assert pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "52Mi"
    assert job("logs", record["name"]).stdout == f"[{name}] planning {key} with 400 items\n"
    assert "replaced" in job("submit", *arguments).stdout


def test_a_quick_job_gets_its_words_unchanged_and_wait_gives_its_outcome(ns, job):
    command = "sh", "-c", 'printf "%s\\n" "$@"; exit 3', "sh", "[a,b]", "$(POD_NAME)", "--", "list"
    options = "--image", "busybox:1", "--cpu", "50m", "--memory", "32Mi", "--key", "q", "--wait"
    result = job("submit", *options, "--", *command)
    assert result.returncode == 1
    assert "Job job-q failed: BackoffLimitExceeded." in result.stdout
    (pod,) = ns.pods()
    assert job("logs", "job-q", "--pod", pod).stdout == "[a,b]\n$(POD_NAME)\n--\nlist\n"
    assert job("logs", "job-q", "--pod", pod, "--tail", 1, "--follow").stdout == "list\n"
    assert job("logs", "job-q", "--tail", 0).stdout == ""
    for wrong in ("--pod", "absent"), ("-c", "absent"):
        result = job("logs", "job-q", *wrong)
        assert result.returncode == 1 and "absent" in result.stderr


def test_wait_sees_a_deadline_even_if_the_job_is_removed_at_once(ns, submit):
    record = submit(template(deadline="2s", ttlAfterFinished=0), "--wait", status=1)
    assert record["reason"] == "DeadlineExceeded"
    until(lambda: not ns.list("jobs"))


def test_wait_outlasts_a_proxy_that_cuts_idle_watches(ns, submit, tmp_path):
    spec = template("sleep 130")  # An outage is borne for two minutes.
    submit(spec, "--key", "a")
    with StreamRelay(ns.cluster, idle=3) as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        arguments = "-f", tmp_path / "plan.yaml", "--key", "a", "--kubeconfig", kubeconfig
        result = podpool("job", "submit", *arguments, "--wait", timeout=240)
    assert result.returncode == 0, result.stderr


@pytest.mark.sanitize
def test_resubmission_and_delete_leave_no_pod(ns, job, submit):
    first = submit(template(), "--key", "a")
    (old_pod,) = running_pods(ns)
    again = submit(template(), "--key", "a")
    assert (again["result"], again["uid"]) == ("unchanged", first["uid"])

    invalid = template()
    invalid["worker"]["tolerations"] = [{"operator": "Sometimes"}]
    assert "the old job is kept" in submit(invalid, "--key", "a", status=1)
    assert running_pods(ns) == [old_pod]

    second = submit(template(), "--key", "a", "--items", 1)
    assert second["result"] == "replaced" and old_pod not in ns.pods()
    assert submit(template(), "--key", "a", "--items", 1, "--replace")["uid"] != second["uid"]
    until(ns.pods)
    assert job("delete", "plan-a").returncode == 0
    assert ns.pods() == ns.list("jobs") == {}
    assert "there is no job plan-a" in job("delete", "plan-a").stderr


def test_someone_elses_job_is_never_replaced(ns, submit):
    kubectl("-n", ns.name, "create", "job", "plan-a", "--image=busybox:1")
    assert "not submitted with this key" in submit(template(), "--key", "a", "--replace", status=1)
    assert "deletionTimestamp" not in ns.get("jobs", "plan-a")["metadata"]


def test_list_groups_jobs_and_reads_well_when_empty(ns, job, submit):
    empty = f"No running jobs in namespace {ns.name}.\n\nNo pending jobs in namespace {ns.name}.\n"
    assert job("list").stdout == empty
    assert job("list", "--all", "-o", "json").stdout == "[]\n"

    stuck = template()
    stuck["worker"]["nodeSelector"] = {"no": "such"}
    submit(template(), "--key", "busy")
    submit(stuck, "--key", "stuck-1")
    submit(template("true"), "--key", "done", "--wait")
    submit(stuck, "--key", "stuck-2")

    def names(*options):
        jobs = json.loads(job("list", "-o", "json", *options).stdout)
        return [job["name"] for job in jobs if job["namespace"] == ns.name]

    until(lambda: names() == ["plan-busy", "plan-stuck-2", "plan-stuck-1"])
    assert names("--all", "--head", 1) == ["plan-busy", "plan-stuck-2", "plan-done"]
    assert "plan-busy" in podpool("job", "list", "-A").stdout
    assert "... and 1 more." in job("list", "--head", 1).stdout


@pytest.mark.sanitize
def test_follow_waits_for_containers_and_repeats_no_line_after_a_cut(ns, submit, tmp_path):
    spec = template('for i in $(seq 30); do echo "größe $i"; sleep 0.1; done', replicas=2)
    spec["worker"]["env"] = {"GATE": {"configMapKeyRef": {"name": "gate", "key": "open"}}}
    submit(spec, "--key", "a")
    with StreamRelay(ns.cluster, cut_at=b"e 25\n") as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        arguments = "job", "logs", "plan-a", "--follow", "--kubeconfig", kubeconfig
        with Background(tmp_path, *arguments) as child:
            child.wait_for("is waiting to start: CreateContainerConfigError")
            ns.create("configmaps", {"metadata": {"name": "gate"}, "data": {"open": "yes"}})
            assert child.wait() == 0
    assert relay.cut_at is None
    assert len(ns.pods()) == 2
    for pod in ns.pods():
        lines = [line for line in child.stdout.splitlines() if pod in line]
        assert lines == [f"[{pod}] größe {i}" for i in range(1, 31)]


def test_logs_wait_for_a_kubelet_that_has_not_heard_of_its_pod(ns, submit, proxy, tmp_path):
    gated = pod_spec(["echo", "hi"], schedulingGates=[{"name": "example.com/gate"}])
    submit({"template": {"spec": gated}}, "--key", "a")
    [pod] = until(ns.pods)
    unknown = refuse(404, {"reason": "NotFound"})
    proxy.on("get", "pods", lambda call: (unknown if "/log" in call.route else let_through)(call))
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=proxy.url)
    with Background(tmp_path, "job", "logs", "plan-a", "-f", "--kubeconfig", kubeconfig) as child:
        child.wait_for("is waiting to start")
        proxy.heal()
        kubectl("-n", ns.name, "patch", "pod", pod, "--type=merge", "-p", UNGATED)
        assert child.wait() == 0
    assert child.stdout == f"[{pod}] hi\n"


def test_follow_goes_on_through_a_restart(ns, submit, tmp_path):
    # /dev/shm belongs to the pod, so it outlives the container.
    script = "[ -e /dev/shm/x ] && exec echo second; touch /dev/shm/x; echo first; sleep 3; exit 1"
    spec = pod_spec(["sh", "-c", script], restartPolicy="OnFailure")
    submit({"template": {"spec": spec}}, "--key", "a")
    result = podpool("job", "logs", "plan-a", "-f", "-n", ns.name)
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["first", "second"]


@pytest.mark.sanitize
def test_the_routes_with_only_the_documented_rights(ns, start_daemon, tmp_path):
    verbs = ["create", "get", "list", "watch", "delete"]
    rules = [
        {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": verbs},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
    ]
    kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", {"token": ns.account_token("a", rules)})
    tokens = {"all": {}, "reader": {"readOnly": True}, "pools": {"pools": []}}
    for name in tokens:
        (tmp_path / name).write_text(f"token-for-{name}")
    config = {
        "leaderElection": False,
        "auth": {"tokens": [{"file": str(tmp_path / n)} | keys for n, keys in tokens.items()]},
        "jobs": {"plan": template(f'echo "$JOB_KEY"; {IDLE[2]}')},
    }
    daemon = start_daemon(config, args=["--kubeconfig", kubeconfig], token="token-for-all")
    key = "a/b,c"
    path = "/v1/jobs/plan/" + quote(key, safe="")

    for method, route in ("PUT", path), ("GET", path + "/logs"), ("GET", "/v1/jobs"):
        assert daemon.request(method, route, token="").status == 401
        assert daemon.request(method, route, token="token-for-pools").status == 403
    assert daemon.request("DELETE", path, token="token-for-reader").status == 403
    assert daemon.get("/v1/jobs", token="token-for-reader").ok == {"jobs": []}
    assert daemon.get(path).status == daemon.request("PUT", "/v1/jobs/other/a").status == 404
    assert "items" in daemon.request("PUT", path, {"items": -1}).json["detail"]
    assert daemon.get(path + "/logs?tail=x").status == 400

    assert daemon.request("PUT", path, {"items": 4}).status == 201
    assert daemon.request("PUT", path, {"items": 4}).ok["result"] == "unchanged"
    until(lambda: daemon.get(path).ok["state"] == "running")
    until(lambda: daemon.get(path + "/logs").text.endswith(f"] {key}\n"))
    assert daemon.request("PUT", path).ok["result"] == "replaced"
    assert [job["key"] for job in daemon.get("/v1/jobs").ok["jobs"]] == [key]
    listed = podpool("job", "list", "--kubeconfig", kubeconfig)
    assert listed.returncode == 0 and "plan-a-b-c--" in listed.stdout

    assert daemon.request("DELETE", path).ok == {"deleted": True}
    until(lambda: daemon.get(path).status == 404)
    assert ns.pods() == {}
    assert daemon.request("DELETE", path).ok == {"deleted": False}


def test_templates_need_tokens_and_are_reloaded(ns, start_daemon, tmp_path):
    example = (ROOT / "config/jobs.yaml").read_text()
    unguarded = tmp_path / "unguarded.yaml"
    unguarded.write_text(example.replace("auth:", "x-auth:"))
    refused = podpool("serve", "--config", unguarded)
    assert refused.returncode == 2 and "auth.tokens" in refused.stderr

    daemon = start_daemon(example, args=["-n", ns.name])
    assert daemon.request("PUT", "/v1/jobs/plan/a").ok["name"] == "plan-a"
    daemon.write_config(example.replace("  plan:", "  draft:"))
    until(lambda: daemon.request("PUT", "/v1/jobs/draft/a").ok)


def test_replicas_know_their_index_whatever_the_keys_length(job, submit):
    spec = template("echo $JOB_INDEX $(JOB_INDEX)", replicas=3)
    record = submit(spec, "--key", "k" * 70, "--wait")
    lines = job("logs", record["name"]).stdout.splitlines()
    assert sorted(line.partition("] ")[2] for line in lines) == ["0 0", "1 1", "2 2"]
    single = submit(spec | {"replicas": 1}, "--key", "k" * 70, "--wait")
    assert single["result"] == "replaced" and job("logs", single["name"]).stdout.endswith(" 0 0\n")


@pytest.mark.sanitize
def test_a_job_that_used_up_its_retries_says_why_and_keeps_its_logs(job, submit):
    record = submit(
        template("echo no such district; exit 3", retries=1), "--key", "a", "--wait", status=1
    )
    assert record["message"].endswith("with exit code 3: Error: no such district")
    assert job("logs", "plan-a").stdout.count("no such district") == 2
    assert "no such district" in job("list", "--all").stdout


@pytest.fixture
def sidecar_injector(ns):
    """Puts a container first in each pod, and heeds no opt-out."""
    sidecar = pod_spec(["sh", "-c", f"echo aside; {IDLE[2]}"])["containers"][0] | {"name": "proxy"}
    with mutating_webhook(ns, [{"op": "add", "path": "/spec/containers/0", "value": sidecar}]):
        yield


def test_an_injected_sidecar_hides_neither_the_end_nor_the_log(ns, job, submit, sidecar_injector):
    record = submit(template("echo own"), "--key", "a", "--wait")
    assert (record["state"], record["reason"]) == ("succeeded", "SidecarRunning")
    ((name, pod),) = ns.pods().items()
    assert pod["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"
    assert job("logs", "plan-a", "--follow").stdout == f"[{name}] own\n"
    assert "succeeded (SidecarRunning)" in job("list", "--all").stdout
    assert "plan-a" not in job("list").stdout
    assert submit(template("echo own"), "--key", "a")["result"] == "replaced"


def test_a_native_manifest_is_told_how_to_lend_its_pods(ns, job, submit, tmp_path):
    kubectl("-n", ns.name, "create", "job", "native", "--image=busybox:1", "--", "echo", "hi")
    (tmp_path / "native.yaml").write_text(
        kubectl("-n", ns.name, "get", "job", "native", "-o", "yaml")
    )
    result = job("submit", "-f", tmp_path / "native.yaml")
    assert result.returncode == 2 and "`templateFile: native.yaml`" in result.stderr
    record = submit({"templateFile": "native.yaml"}, "--wait")
    assert job("logs", record["name"]).stdout.endswith("] hi\n")
