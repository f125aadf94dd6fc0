"""A hub whose notebooks are pods. Neither Debian nor conda-forge's cache has KubeSpawner, so this
spawner stands in for it. Each user's options hold the pod that it would make.
"""

import asyncio
import json
import os

from jupyterhub.spawner import Spawner


async def kubectl(*arguments, text=""):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec("kubectl", *arguments, **pipes)
    output, _ = await process.communicate(text.encode())
    assert process.returncode == 0
    return output.decode()


class PodSpawner(Spawner):
    async def start(self):
        pod = json.loads(self.user_options["pod"])
        variables = [{"name": name, "value": value} for name, value in self.get_env().items()]
        pod["spec"]["containers"][0]["env"] += variables
        await kubectl("create", "-f-", text=json.dumps(pod))
        this = "-n", pod["metadata"]["namespace"], "pod/" + pod["metadata"]["name"]
        await kubectl("wait", *this, "--for=jsonpath={.status.podIP}", "--timeout=240s")
        return await kubectl("get", *this, "-o=jsonpath={.status.podIP}"), self.port

    async def poll(self):
        return None

    async def stop(self, now=False):
        """The pods end with their namespace."""


c = get_config()  # noqa: F821
c.JupyterHub.spawner_class = PodSpawner
c.Spawner.ip, c.Spawner.port = "0.0.0.0", 8888
c.Spawner.env_keep = []
c.Spawner.start_timeout = c.Spawner.http_timeout = 240
c.Spawner.apply_user_options = lambda spawner, options: None
c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 0}
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.JupyterHub.services = [{"name": "tests", "api_token": os.environ["TESTS_TOKEN"]}]
scopes = ["admin:users", "admin:groups", "admin:servers", "tokens"]
c.JupyterHub.load_roles = [{"name": "tests", "services": ["tests"], "scopes": scopes}]
