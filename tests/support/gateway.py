import re
import subprocess
import tempfile
from pathlib import Path

from .daemon import BINARY, ROOT, Daemon
from .waiting import until


class Gateway:
    """A `podpool gateway` process. `folder` holds the files of `with_users`."""

    request, get, metric, log = Daemon.request, Daemon.get, Daemon.metric, Daemon.log

    def __init__(self, folder, server, *arguments, host="127.0.0.1", tls=None):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.token, self.tls = None, tls
        command = [BINARY, "gateway", f"--listen={host}:0", f"--server={server}", "--profile=dask"]
        command += [f"--token-file={folder}/reader.token", *map(str, arguments)]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

        def announced():
            if self.process.poll() is not None:
                raise RuntimeError(f"the gateway ended at start:\n{self.log()}")
            return re.search(r"listening.*?url\W+(https?://(\S+):(\d+))", self.log())

        self.url, self.host, port = until(announced).groups()
        self.port = int(port)

    def api(self, method, path, body=None, user="ann"):
        """As Dask Gateway's client calls."""
        headers = {"Authorization": f"jupyterhub {user}"}
        return self.request(method, f"/api/v1{path}", body, headers)

    def new_cluster(self, user="ann", **options):
        """Its report, once it runs."""
        name = self.api("POST", "/clusters/", {"cluster_options": options}, user).ok["name"]

        def running():
            report = self.api("GET", f"/clusters/{name}?wait", user=user).ok
            return report["status"] == "RUNNING" and report

        return until(running, 120)

    def finish(self):
        """A second signal cuts what is open."""
        self.process.terminate()
        until(lambda: "stopping" in self.log() or self.process.poll() is not None)
        self.process.terminate()
        status = self.process.wait(60)
        print(f"--- log of the gateway\n{self.log()[-10000:]}")
        assert status == 0


def browse(scene, url):
    command = "/usr/bin/python3", "-m", "support.hub.visit", scene, url
    result = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
