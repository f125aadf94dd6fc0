"""The package installs outside the checkout, with no package index."""

import shutil
import subprocess
import sys

import pytest
from support.daemon import ROOT, podpool
from support.python_package import run_python

CHECK = """
import importlib.metadata, pathlib, sys
import podpool
assert not {"dask", "distributed", "parsl"} & set(sys.modules)
import podpool.celery.scaler, podpool.dask, podpool.parsl
home = pathlib.Path(podpool.__file__).parent
assert (home / "py.typed").exists()
assert all("extra ==" in requirement for requirement in importlib.metadata.requires("podpool"))
print(home, importlib.metadata.version("podpool"))
"""


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stdout + result.stderr


def pip(command, *arguments):
    run(sys.executable, "-m", "pip", command, "--no-index", "--no-build-isolation", *arguments)


def from_wheel(checkout):
    pip("wheel", "--wheel-dir", checkout / "dist", checkout / "python")
    (wheel,) = (checkout / "dist").iterdir()
    return f"podpool[dask,parsl] @ {wheel.as_uri()}"


def from_git(checkout):
    git = ("git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org")
    run(*git, "init")
    run(*git, "add", "python")
    run(*git, "commit", "-m", "Add the package")
    return f"podpool[dask,parsl] @ git+{checkout.as_uri()}#subdirectory=python"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_installs(source, tmp_path):
    checkout, site = tmp_path / "checkout", tmp_path / "site"
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "python", checkout / "python", ignore=leftovers)
    pip("install", "--no-deps", "--target", site, source(checkout))
    home, version = run_python(CHECK, tmp_path, PYTHONPATH=str(site)).split()
    assert home == str(site / "podpool")
    assert version in podpool("--version").stdout
