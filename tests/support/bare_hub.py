"""A real JupyterHub with no proxy and no servers, which gives out tokens."""

import os
import subprocess
from contextlib import suppress

from .daemon import free_port
from .http import request
from .waiting import until

SERVICE_TOKEN = "the-token-of-a-service"
CONFIG = f"""
from jupyterhub.proxy import Proxy

class NoProxy(Proxy):
    should_start = False
    async def add_route(self, *route): pass
    async def delete_route(self, route): pass
    async def get_all_routes(self): return {{}}

c.JupyterHub.proxy_class = NoProxy
c.JupyterHub.authenticator_class = "null"
c.JupyterHub.services = [{{"name": "tests", "api_token": "{SERVICE_TOKEN}"}}]
c.JupyterHub.load_roles = [
    {{"name": "tests", "services": ["tests"], "scopes": ["admin:users", "tokens"]}}
]
"""


class Hub:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/hub/api"
        (folder / "jupyterhub_config.py").write_text(CONFIG)

    def launch(self):
        program = os.path.join(os.environ["LAB_TOOLS"], "hub/bin/jupyterhub")
        command = [program, f"--JupyterHub.hub_bind_url=http://127.0.0.1:{self.port}"]
        self.process = subprocess.Popen(command, cwd=self.folder)

    def start(self):
        self.launch()

        def answers():
            assert self.process.poll() is None
            with suppress(ConnectionError):
                return request("GET", self.url + "/").status == 200

        until(answers, 120)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def token_for(self, user, scopes=("users:activity!user", "access:servers!user")):
        """By default with the scopes that a notebook's own token has."""
        headers = {"Authorization": f"token {SERVICE_TOKEN}"}
        request("POST", f"{self.url}/users/{user}", "", headers)
        body = {"scopes": scopes}
        return request("POST", f"{self.url}/users/{user}/tokens", body, headers).ok["token"]

    def forget(self, user):
        """With all their tokens."""
        headers = {"Authorization": f"token {SERVICE_TOKEN}"}
        assert request("DELETE", f"{self.url}/users/{user}", None, headers).status == 204
