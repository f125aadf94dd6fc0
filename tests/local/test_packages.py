"""What `cmake --install` and the Debian package put on a machine."""

import subprocess
from pathlib import Path

import pytest
import support.daemon

pytestmark = pytest.mark.tooling

BUILD = Path(support.daemon.BINARY).parent


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install_with_cmake(folder):
    run("cmake", "--install", BUILD, "--prefix", folder / "usr")


def unpack_the_deb(folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("podpool_*.deb")
    assert "libssl" in run("dpkg-deb", "--field", package, "Depends")
    version = run("dpkg-deb", "--field", package, "Version")
    assert run(BUILD / "podpool", "--version") == f"podpool {version}"
    run("dpkg-deb", "--extract", package, folder)


@pytest.mark.parametrize("install", [install_with_cmake, unpack_the_deb])
def test_an_installed_copy_serves_a_pool(install, tmp_path, monkeypatch, start_daemon):
    install(tmp_path)
    shared = tmp_path / "usr/share/podpool"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(support.daemon, "BINARY", tmp_path / "usr/bin/podpool")

    daemon = start_daemon(None, args=["--config", shared / "config/local.yaml"])

    assert daemon.cli("scale", "demo", 2, "--wait").returncode == 0
    assert len(daemon.pool("demo").workers("running")) == 2
    assert "<title>podpool</title>" in daemon.get("/").text
    assert (shared / "deploy/chart/Chart.yaml").exists()
