"""For tests of the Python package, with the real Dask and Parsl."""

import os
import subprocess
import sys
from contextlib import contextmanager

from .daemon import ROOT


def environment(**variables):
    """For a program that imports podpool from this checkout."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PODPOOL_")}
    return inherited | {"PYTHONPATH": str(ROOT / "python")} | variables


def run_python(code, folder, **variables):
    script = folder / "script.py"
    script.write_text(code)
    result = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def worker_command(host, port, *options):
    return [
        *("dask", "worker", f"tcp://{host}:{port}", "--host", "[$(POD_IP)]", "--nthreads", "1"),
        *("--no-dashboard", *(options or ("--no-nanny", "--name", "$(POD_NAME)"))),
    ]


@contextmanager
def preloaded_scheduler(folder, host, port, **variables):
    """`dask scheduler --preload podpool.dask`. Its log is `folder/scheduler.log`."""
    command = [
        "dask",
        "scheduler",
        "--preload",
        "podpool.dask",
        "--host",
        host,
        "--port",
        str(port),
    ]
    command += ["--no-dashboard", "--dashboard-address", f"{host}:0"]
    with open(folder / "scheduler.log", "w") as log:
        process = subprocess.Popen(command, env=environment(**variables), stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        print((folder / "scheduler.log").read_text()[-10000:])
