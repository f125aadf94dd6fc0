"""The examples in the docs, as they are written."""

from concurrent.futures import ThreadPoolExecutor

import yaml
from support.daemon import ROOT, free_port
from support.python_package import example, run_python
from support.waiting import until


def config(name):
    return (ROOT / "config" / name).read_text()


def test_client(start_daemon, tmp_path):
    daemon = start_daemon(config("local.yaml"))
    output = run_python(example("python.md", "python"), tmp_path, PODPOOL_URL=daemon.url)
    assert output.startswith("target 3\nasked for 50 and got 10\n400 ")


def test_dask(start_daemon, tmp_path):
    port = str(free_port())
    daemon = start_daemon(config("dask-local.yaml").replace("8786", port))
    code = example("dask.md", "python").replace("8786", port)
    assert run_python(code, tmp_path, PODPOOL_URL=daemon.url) == "328350\n"
    daemon.pool("dask").settle(0)


def test_a_hosted_cluster_is_found_again(start_daemon, tmp_path):
    profiles = yaml.safe_load(example("hosted.md", "yaml"))
    profiles["profiles"]["dask"]["max"] = 1
    daemon = start_daemon(profiles | {"backend": "local"})
    run_python(example("hosted.md", "python"), tmp_path, PODPOOL_URL=daemon.url)
    later = example("hosted.md", "python", "list_clusters")
    assert run_python(later, tmp_path, PODPOOL_URL=daemon.url) == "328350\n"
    until(lambda: not daemon.get("/v1/pools").ok["pools"])


def test_the_dask_pool_for_kubernetes_starts_workers(lab):
    worker = yaml.safe_load(config("dask.yaml"))["pools"]["dask"]["worker"]
    lab.serve(command=[a.replace("tcp://dask-scheduler:8786", lab.address) for a in worker["args"]])
    lab.cluster(n_workers=1).wait_for_workers(2, 120)


def test_parsl(start_daemon, tmp_path):
    token = "a-token-that-is-long-enough"
    (tmp_path / "parsl.token").write_text(token)
    daemon = start_daemon(config("parsl-local.yaml"), folder=tmp_path, token=token)
    code = example("parsl.md", "python").replace('"/tmp"', repr(str(tmp_path)))
    output = run_python(code, tmp_path, PODPOOL_URL=daemon.url, PODPOOL_TOKEN_FILE="parsl.token")
    assert output == "328350\n"
    daemon.pool("parsl").settle(0)


def test_a_scheduler_of_ones_own_loses_no_task_to_a_drain(start_daemon, tmp_path):
    daemon = start_daemon(config("local.yaml"))
    pool = daemon.pool("demo")
    with ThreadPoolExecutor(1) as threads:
        code = example("leaving.md", "python")
        output = threads.submit(run_python, code, tmp_path, PODPOOL_URL=daemon.url)
        leaver = until(lambda: next((n for n, w in pool.workers().items() if w["busy"]), None))
        assert daemon.cli("drain", "demo", leaver).returncode == 0
        assert output.result() == "done\n"
    until(lambda: leaver not in pool.workers())
    assert (len(pool.settle(2)), pool.deleted(reason="left")) == (2, 1)
