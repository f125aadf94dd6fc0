"""The files in deploy/jupyterhub, and what the Zero to JupyterHub chart adds to them."""

import yaml

from ..daemon import ROOT

FOLDER = ROOT / "deploy/jupyterhub"
WORKERS = "podpool-workers"

# As seen in that chart's output and its spawner's settings, for JupyterHub 5.5 and KubeSpawner 7.1.
HUB_PORT = 8081
HUB_ADMITS = {"hub.jupyter.org/network-access-hub": "true"}
HOME, USER_ID, GROUP_ID = "/home/jovyan", 1000, 100


def hub_chart_labels(component):
    return {
        **dict.fromkeys(("app", "app.kubernetes.io/name"), "jupyterhub"),
        **dict.fromkeys(("release", "app.kubernetes.io/instance"), "jhub"),
        **dict.fromkeys(("component", "app.kubernetes.io/component"), component),
    }


def shipped_text(name, *replacements):
    text = (FOLDER / name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return text


def shipped(name, *replacements):
    return yaml.safe_load(shipped_text(name, *replacements))


def notebook_labels(singleuser):
    return hub_chart_labels("singleuser-server") | HUB_ADMITS | singleuser["extraLabels"]
