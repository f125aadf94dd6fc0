"""A real JupyterHub and its proxy, beside the test cluster, with JupyterLab in pods."""

import json
import os
import signal
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from ..daemon import ROOT, free_port
from ..http import request
from ..waiting import until
from .example import GROUP_ID, HOME, USER_ID, notebook_labels

TOKEN = "the-token-of-the-tests"


def notebook_pod(namespace, singleuser, slug, image):
    """What the hub's chart makes of its values. Jupyter and podpool are mounted into the image."""
    jupyter = f"{os.environ['LAB_TOOLS']}/hub"
    home = singleuser["storage"]["static"]
    variables = singleuser["extraEnv"] | {
        "JUPYTER_IMAGE_SPEC": image,
        "HOME": HOME,
        "USER": "jovyan",
        # The image's own Dask and Parsl, which the workers have too.
        "PYTHONPATH": f"/podpool:{sysconfig.get_path('purelib')}",
    }
    container = {
        "name": "notebook",
        "image": image,
        "command": [
            f"{jupyter}/bin/jupyterhub-singleuser",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ],
        "workingDir": HOME,
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "securityContext": {"runAsUser": USER_ID, "runAsGroup": GROUP_ID},
        "volumeMounts": [
            {"name": "home", "mountPath": HOME, "subPath": home["subPath"].format(username=slug)},
            {"name": "jupyter", "mountPath": jupyter, "readOnly": True},
            {"name": "podpool", "mountPath": "/podpool", "readOnly": True},
        ],
    }
    volumes = [
        {"name": "home", "persistentVolumeClaim": {"claimName": home["pvcName"]}},
        {"name": "jupyter", "hostPath": {"path": jupyter}},
        {"name": "podpool", "hostPath": {"path": str(ROOT / "python")}},
    ]
    labels = notebook_labels(singleuser)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"jupyter-{slug}", "namespace": namespace, "labels": labels},
        "spec": {"containers": [container], "volumes": volumes},
    }


class Hub:
    def __init__(self, folder, ip):
        self.folder = folder
        self.url = f"http://127.0.0.1:{free_port()}"
        self.address = f"{ip}:{free_port()}"

    def __enter__(self):
        tools = os.environ["LAB_TOOLS"]
        command = [
            f"{tools}/hub/bin/jupyterhub",
            f"--config={Path(__file__).with_name('jupyterhub_config.py')}",
            f"--JupyterHub.bind_url={self.url}",
            f"--JupyterHub.hub_bind_url=http://{self.address}",
            f"--ConfigurableHTTPProxy.api_url=http://127.0.0.1:{free_port()}",
        ]
        variables = {"TESTS_TOKEN": TOKEN, "PATH": f"{os.environ['PATH']}:{tools}/proxy/bin"}
        self.process = subprocess.Popen(command, cwd=self.folder, env=os.environ | variables)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        # The proxy is in a session of its own.
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((self.folder / "jupyterhub-proxy.pid").read_text()), signal.SIGKILL)

    def call(self, method, path, body=None):
        reply = request(
            method, f"{self.url}/hub/api{path}", body, {"Authorization": f"token {TOKEN}"}
        )
        assert reply.status < 300, reply.text
        return reply.json if reply.text else None

    def wait_ready(self):
        def answers():
            if self.process.poll() is not None:
                raise RuntimeError("the hub ended")
            with suppress(ConnectionError):
                return self.call("GET", "/")

        until(answers, 120)

    def start_server(self, user, group, pod):
        self.call("POST", f"/users/{quote(user)}")
        if group not in [each["name"] for each in self.call("GET", "/groups")]:
            self.call("POST", f"/groups/{group}")
        self.call("POST", f"/groups/{group}/users", {"users": [user]})
        self.call("POST", f"/users/{quote(user)}/server", {"pod": json.dumps(pod)})

    def server_of(self, user):
        """Its address and a token for it, once it is ready."""
        path = f"/users/{quote(user)}"
        url = self.url + until(lambda: self.call("GET", path)["server"], 240)
        return url, self.call("POST", f"{path}/tokens", {})["token"]
