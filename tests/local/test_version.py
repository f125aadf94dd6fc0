"""The version is set in one place, and all that carries it agrees."""

import re
import shutil
import subprocess

import pytest
from support.daemon import ROOT, podpool
from support.local import local_config

pytestmark = pytest.mark.tooling

[VERSION] = re.findall(r"project\(podpool VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
COPIES = (
    "deploy/chart/Chart.yaml",
    "deploy/podpool.yaml",
    "python/pyproject.toml",
    "docs/deployment.md",
)


def script(root, *arguments):
    command = [root / "scripts/version.sh", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_the_literal_copies_are_up_to_date():
    result = script(ROOT, "--check")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_new_version_fails_the_check_until_the_script_has_written_it(tmp_path):
    for name in (*COPIES, "scripts/version.sh", "scripts/common.sh"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "CMakeLists.txt").write_text("project(podpool VERSION 12.34.56 LANGUAGES CXX)\n")

    stale = script(tmp_path, "--check")
    assert stale.returncode == 1 and all(name in stale.stderr for name in COPIES)
    assert script(tmp_path).returncode == script(tmp_path, "--check").returncode == 0
    for name in COPIES:
        expected = (ROOT / name).read_text().replace(VERSION, "12.34.56")
        assert (tmp_path / name).read_text() == expected


def test_the_binary_and_what_it_serves_carry_it(start_daemon):
    assert podpool("--version").stdout == f"podpool {VERSION}\n"
    daemon = start_daemon(local_config())
    assert daemon.get("/openapi.json").ok["info"]["version"] == VERSION
    assert f">{VERSION}<" in daemon.get("/").text
    assert daemon.metric("podpool_build_info", version=VERSION) == 1
