"""The wheel of `./dev wheel`, in an environment that has Dask and nothing of podpool."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.daemon import ROOT, free_port
from support.manual import example, runnable
from support.waiting import until


def test_a_daemon_and_a_dask_cluster_run_from_the_wheel_alone(tmp_path):
    home, port = tmp_path / "venv", str(free_port())
    variables = {"PATH": f"{home}/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}
    options = {"cwd": tmp_path, "env": variables, "text": True}

    def run(*command):
        return subprocess.run(
            command, stdout=subprocess.PIPE, check=True, timeout=240, **options
        ).stdout

    run(sys.executable, "-m", "venv", "--system-site-packages", home)
    (tmp_path / "build").symlink_to(ROOT / "build")
    run(
        "sh", "-ec", "export PIP_NO_INDEX=1\n" + runnable(example("python.md", "sh", "./dev wheel"))
    )
    config = (ROOT / "config/dask-local.yaml").read_text().replace("8786", port)
    (tmp_path / "pools.yaml").write_text(config)
    (tmp_path / "work.py").write_text(example("dask.md", "python").replace("8786", port))

    command = ["podpool", "serve", "--config", "pools.yaml", "--listen", "127.0.0.1:0"]
    with (
        open(tmp_path / "log", "w") as log,
        subprocess.Popen(command, stderr=log, **options) as daemon,
    ):
        try:
            url = until(lambda: re.search(r"http://[\d.:]+", (tmp_path / "log").read_text()))
            variables["PODPOOL_URL"] = url.group()
            assert run("python", "work.py") == "328350\n"
            loaded = set(re.findall(r"/\S+", Path(f"/proc/{daemon.pid}/maps").read_text()))
        finally:
            daemon.terminate()
    borrowed = {Path(path).name for path in loaded if not path.startswith(str(home))}
    everywhere = re.compile(r"ld-linux|lib(c|m|z|gcc_s|stdc\+\+)\.so")
    assert [name for name in borrowed if ".so" in name and not everywhere.match(name)] == []
    assert any("libssl" in path for path in loaded)
