import json
import subprocess

import yaml

from .daemon import ROOT

CHART = ROOT / "deploy/chart"


def helm(*arguments, values=None):
    command = ["helm", *map(str, arguments), "--values", "-"]
    return subprocess.run(
        command, input=json.dumps(values or {}), capture_output=True, text=True, timeout=400
    )


def render(values=None, release="podpool", namespace="home"):
    """The chart's objects, in a list for each kind."""
    result = helm("template", release, CHART, "--namespace", namespace, values=values)
    assert result.returncode == 0, result.stderr
    objects = {}
    for item in filter(None, yaml.safe_load_all(result.stdout)):
        objects.setdefault(item["kind"], []).append(item)
    return objects
