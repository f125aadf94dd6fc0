"""The manual's examples that need Dask, Parsl or pip."""

import ast
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from podpool import Client
from support.certificates import make_certificate
from support.daemon import ROOT, free_port
from support.group import pool_names
from support.manual import example, fit
from support.python_package import run_python
from support.shell import Shell
from support.waiting import until


def config(name):
    return (ROOT / "config" / name).read_text()


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as shell:
        yield shell


@pytest.fixture
def venv(shell):
    """The shell, in an environment that has Dask and Parsl, and gets podpool only from pip."""
    home = shell.folder / "venv"
    shell.run(f"{sys.executable} -m venv --system-site-packages --without-pip {home}")
    shell.write("venv/bin/pip", '#!/bin/sh\nexec python -m pip "$@"\n')
    (home / "bin/pip").chmod(0o755)
    # With no index. To pip, the second of these means --no-build-isolation.
    shell.env |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PYTHONPATH": ""}
    shell.env["PATH"] = f"{home}/bin:{shell.env['PATH']}"
    return shell


def installed(shell):
    return "/venv/" in shell.run("python -c 'import podpool; print(podpool.__file__)'")


def test_the_notebooks_page_on_a_laptop(venv):
    venv.run(example("start/notebook.md", "sh", "pip install"))
    venv.write("laptop.yaml", example("start/notebook.md", "yaml"))
    venv.run(example("start/notebook.md", "sh", "serve"))
    code = example("start/notebook.md", "python", "adapt")
    code = fit(code, ('"8Gi"', '"8Gi", env={"TZ": "UTC"}, shutdown_on_close=False'))
    code += "client.publish_dataset(answer=client.submit(__import__('os').getenv, 'TZ'))"
    assert venv.python(code) == "328350\n"
    later = example("start/notebook.md", "python", "list_clusters")
    assert venv.python(later + "cluster.shutdown()") == "UTC\n"
    until(lambda: "dask-" not in venv.run("podpool status"))


def test_installing_from_a_checkout(venv):
    from_folder, from_git = example("python.md", "sh", "git+file").splitlines()
    venv.run("git init -q; git add python; git -c user.name=a -c user.email=a@b commit -qm Add")
    for command in (from_folder, fit(from_git, ("/path/to/podpool", venv.folder))):
        venv.run(command)
        assert installed(venv)
        shutil.rmtree(venv.folder / "venv/lib")


def test_the_notebook_images_steps_install_the_package(venv):
    """With no Docker, the shell stands for the image. It has no jupyter-server-proxy to offer."""
    dockerfile = example("start/hub.md", "dockerfile")
    dockerfile = fit(dockerfile, ("/tmp/", f"{venv.folder}/"), (" jupyter-server-proxy", ""))
    steps = dict(line.split(" ", 1) for line in dockerfile.splitlines())
    assert list(steps) == ["FROM", "COPY", "RUN"]
    build = example("start/hub.md", "sh", "docker build")
    [context] = re.findall(r"-f notebook.Dockerfile (\S+)", build)
    source, target = steps["COPY"].split()[-2:]
    shutil.copytree(venv.folder / context / source, target)
    venv.run(steps["RUN"])
    assert installed(venv)
    assert venv.run(build + "echo podpool $tag") == venv.run("podpool --version")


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


def test_any_scheduler_with_the_preload(lab, shell):
    pool = lab.serve()
    shell.write("token", "unchecked")
    reach = ("http://podpool:8780", lab.daemon.url), ("/etc/podpool/token", "token")
    command = fit(example("dask.md", "sh", "--preload"), *reach).strip()
    shell.run(f"{command} --host 127.0.0.1 --port {lab.port} --dashboard-address 127.0.0.1:0 &")
    assert lab.client().submit(abs, -1).result(90) == 1
    assert pool.created() == 1


def test_several_pools(lab, tmp_path):
    plain, gpu = lab.serve_each(dask=(), gpu=("--resources", "GPU=1"))
    code = fit(
        example("dask.md", "python", "pools="),
        ('"gpu"])', f'"gpu"], **{lab.own_scheduler()})'),
        ("Client(cluster).submit", "future = Client(cluster).submit"),
    )
    start = "import os\nfrom distributed import Client\nfrom podpool.dask import PodPoolCluster\n"
    start += "train = lambda: os.environ['POD_NAME']\n"
    output = run_python(
        f"{start}{code}print(future.result(90))", tmp_path, PODPOOL_URL=lab.daemon.url
    )
    assert output.startswith("gpu-") and (plain.created(), gpu.created()) == (0, 1)


def test_a_cluster_through_the_gateway(site, tmp_path):
    daemon = site.serve()
    certificate, key = make_certificate(tmp_path, "gateway")
    gateway = site.gateway(f"--tls-cert-file={certificate}", f"--tls-key-file={key}")
    code = example("gateway.md", "python")
    code = fit(code, ("https://dask.example.org", gateway.url), ('"..."', '"ann"'))
    link = run_python(code, tmp_path, PODPOOL_CA_FILE=str(certificate))
    assert link.startswith(f"{gateway.url}/clusters/dask-")
    until(lambda: not pool_names(daemon))


def test_the_profile_has_the_options_of_dask_gateways_values(site):
    """Dask Gateway's server is not here, so its options are read from their source."""
    old = yaml.safe_load(example("from-dask-gateway.md", "yaml", "extraConfig"))["gateway"]
    new = yaml.safe_load(example("from-dask-gateway.md", "yaml", "profiles:"))
    options = ast.parse(old["extraConfig"]["options"]).body[-1].value.args
    site.serve(new["budget"], **new["profiles"]["dask"])
    fields = site.gateway().api("GET", "/options").ok["cluster_options"]
    offered = {field["field"]: field for field in fields}
    assert sorted(offered) == sorted(option.args[0].value for option in options)
    for option in options:
        name, default = map(ast.literal_eval, option.args)
        given = {keyword.arg: keyword.value.value for keyword in option.keywords}
        assert (given | {"default": default}).items() <= (
            offered[name] | offered[name]["spec"]
        ).items()


def test_parsl(shell):
    code = fit(example("parsl.md", "python"), ('"/tmp"', repr(str(shell.folder))))
    shell.write("script.py", code)
    assert shell.run(example("parsl.md", "sh", "serve") + "python script.py") == "328350\n"
    pool = Client(shell.url, "parsl", token_file=shell.folder / "parsl.token")
    until(lambda: not any(pool.status()["workers"].values()))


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
