"""Files into and out of a run's pods."""

import filecmp
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.daemon import BINARY, podpool
from support.kube import pod_spec
from support.manual import example
from support.runs import results, tasks_of
from support.shell import Shell
from support.stream_relay import StreamRelay
from support.waiting import until

MEBIBYTES = int(os.environ.get("PODPOOL_TRANSFER_MIB", "96"))


def tree(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def shell(ns, tmp_path):
    with Shell(tmp_path) as shell:
        shell.env["KUBECONFIG"] = str(ns.kubeconfig(tmp_path / "kubeconfig"))
        yield shell


@pytest.mark.sanitize
def test_the_example_and_resuming_it(shell):
    def tasks(command, status=0):
        return json.loads(shell.run(f"{command.partition('#')[0]} -o json", status))["tasks"]

    start, resume = example("runs.md", "sh", "--resume").splitlines()
    shell.write("fit.yaml", example("runs.md", "yaml", "outputs"))
    shell.write("data.csv", "a\nb\nc\n")
    script = (
        'mkdir -p out; sed -n "$1p" data.csv >"out/fit $1.csv"; echo $POD_NAME; printf "\\0" >&2'
    )
    shutil.rmtree(shell.folder / "scripts")
    (shell.folder / "scripts").mkdir()
    shell.write("scripts/fit.sh", script + "; [ $1 != 2 ]")
    out = shell.folder / "results"
    first = tasks(start, status=1)
    assert results(first) == ["succeeded", "failed", "succeeded"]
    assert tree(out / "2") == {
        "out/fit 2.csv": b"b\n",
        "stdout": first[1]["stdout"].encode(),
        "stderr": b"\0",
    }
    before = tree(out / "1")

    shell.write("scripts/fit.sh", script)
    second = tasks(resume)
    assert [(t["result"], t["attempts"]) for t in second] == [("succeeded", n) for n in (0, 1, 0)]
    assert tree(out / "1") == before and (out / "2/stdout").read_text() == second[1]["stdout"]
    assert [task["attempts"] for task in tasks(resume)] == [0, 0, 0]


def test_a_large_file_goes_both_ways_byte_for_byte_in_little_memory(run, tmp_path):
    noise = random.Random(1)
    with open(tmp_path / "big", "wb") as file:
        for _ in range(MEBIBYTES):
            file.write(noise.randbytes(1 << 20))
    arguments = run(["mv big copy"], files=["big"], outputs=["copy"])
    peaks_kib = []
    with subprocess.Popen([BINARY, *arguments, "--output-dir", tmp_path / "out"]) as child:

        def ended():
            status = Path(f"/proc/{child.pid}/status").read_text()
            peaks_kib.extend(map(int, re.findall(r"VmHWM:\s+(\d+)", status)))
            return child.poll() is not None

        until(ended, 600)
    print("peak KiB", max(peaks_kib))
    assert child.returncode == 0 and max(peaks_kib) < 50_000
    assert filecmp.cmp(tmp_path / "big", tmp_path / "out/1/copy", shallow=False)


def test_a_reused_pod_gives_each_task_only_its_own_outputs(run, tmp_path):
    tasks = [
        "mkdir o; echo 1 >o/a; ln -s a o/link; ln o/a o/hard",
        "echo 2 >o/b; echo 2 >'2 $(x)'",
        "true",
    ]
    arguments = run(tasks, outputs=["o/*", "o/a*", "$PODPOOL_TASK $(x)"], reusePods=True)
    reports = tasks_of(*arguments, "--output-dir", tmp_path / "out")
    assert results(reports) == ["succeeded"] * 3 and "no file matches o/*" in reports[2]["reason"]
    silent = {"stdout": b"", "stderr": b""}
    assert tree(tmp_path / "out/1") == silent | dict.fromkeys(["o/a", "o/link", "o/hard"], b"1\n")
    assert tree(tmp_path / "out/2") == silent | dict.fromkeys(["o/b", "2 $(x)"], b"2\n")
    assert not (tmp_path / "out/1/o/link").is_symlink()


def test_one_bad_output_loses_no_other_and_results_are_not_sent_back_in(run, tmp_path):
    tasks = ["mkdir o; ln -s nowhere o/a; echo 1 >o/b", "mkdir o; mkfifo o/a; ls -d */ >o/b"]
    arguments = *run(tasks, files=["."], outputs=["o/*"]), "--output-dir", tmp_path / "results"
    for _ in range(2):
        dangling, special = tasks_of(*arguments)
        assert results([dangling, special]) == ["failed", "succeeded"]
        assert "o/a" in dangling["reason"] and "o/a" in special["reason"]
        assert (tmp_path / "results/1/o/b").read_text() == "1\n"
        assert "results/" not in (tmp_path / "results/2/o/b").read_text()


@pytest.mark.sanitize
def test_a_cut_transfer_fails_its_task_and_leaves_no_short_file(ns, run, tmp_path):
    task = "echo done; echo a >a; { seq 100000; yes cut-$((1 + 1)) | head -n 99999; } >b"
    with StreamRelay(ns.cluster, cut_at=b"cut-2") as relay:
        kubeconfig = ns.kubeconfig(tmp_path / "kubeconfig", server=relay.url)
        arguments = *run([task], outputs=["a", "b"]), "--output-dir", tmp_path / "out"
        (report,) = tasks_of(*arguments, "--kubeconfig", kubeconfig)
    assert report["result"] == "failed" and "cannot fetch its outputs" in report["reason"]
    assert tree(tmp_path / "out/1") == {"stdout": b"done\n", "stderr": b""}
    assert tasks_of(*arguments, "--resume")[0]["attempts"] == 1


def test_an_image_that_cannot_take_files_gets_a_clear_error(run, tmp_path):
    (tmp_path / "data").write_bytes(bytes(3 << 20))
    (task,) = tasks_of(
        *run(["true"], files=["data"], worker={"runAsUser": 1000, "workingDir": "/bin"})
    )
    assert task["result"] == "not-run" and re.search(
        "cannot copy.*Permission denied", task["reason"]
    )

    spec = pod_spec(image="lab/python:1", volumes=[{"name": "bin", "emptyDir": {}}])
    worker = spec["containers"][0]
    copier = worker | {
        "name": "copy",
        "command": ["sh", "-c", "cp /bin/bash /few/sh; cp /bin/sleep /few"],
    }
    spec["initContainers"] = [copier | {"volumeMounts": [{"name": "bin", "mountPath": "/few"}]}]
    worker["volumeMounts"] = [{"name": "bin", "mountPath": "/bin"}]
    (task,) = tasks_of(*run(["true"], files=["data"], template={"spec": spec}, image=None))
    assert task["result"] == "not-run" and "the image has no `tar`" in task["reason"]


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"files": ["absent"]}, "files[0]: cannot read"),
        ({"outputs": ["../x"]}, "outputs[0]: must be below"),
        ({"outputs": ["x"]}, "--output-dir"),
        ({"files": ["run.yaml"], "outputs": ["*.yaml"], "reusePods": True}, "matches run.yaml"),
        ({"template": {"spec": pod_spec(hostPID=True)}}, "cannot set hostPID"),
    ],
)
def test_a_mistake_is_named_before_any_pod(ns, run, keys, cause):
    result = podpool(*run(["true"], **keys))
    assert result.returncode == 2 and cause in result.stderr
    assert ns.pods() == {}


def test_a_template_gives_what_the_short_form_cannot(ns, run):
    ns.create("configmaps", {"metadata": {"name": "settings"}, "data": {"A": "b"}})
    spec = pod_spec(securityContext={"fsGroup": 77})
    spec["containers"][0] |= {"name": "main", "envFrom": [{"configMapRef": {"name": "settings"}}]}
    (task,) = tasks_of(*run(["echo $A $PODPOOL_TASK; id -G"], template={"spec": spec}))
    assert task["stdout"].startswith("b 1\n") and "77" in task["stdout"].split()
