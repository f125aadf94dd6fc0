import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress

from .daemon import BINARY, ROOT, free_port
from .local import is_alive
from .manual import runnable
from .waiting import until


class Shell:
    """Runs the manual's commands in a scratch copy of the checkout, with `podpool` on the path.

    Background jobs run until the `with` ends. `words` replaces placeholders in every script. The
    daemon's usual port becomes a free one, or that of the daemon given to `use`.
    """

    def __init__(self, parent, words=None):
        self.folder = parent / "checkout"
        leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__", ".*_cache")
        for name in ("config", "deploy", "python", "scripts"):
            shutil.copytree(ROOT / name, self.folder / name, ignore=leftovers)
        (self.folder / "build").mkdir()
        (self.folder / "build/podpool").symlink_to(os.path.abspath(BINARY))
        self.write(".curlrc", "fail-with-body\nno-progress-meter\nnoproxy = *\n")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("PODPOOL_")} | {
            "PATH": f"{self.folder}/build:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "python"),
            "CURL_HOME": str(self.folder),
            "XDG_STATE_HOME": str(self.folder / "state"),
        }
        self.words = dict(words or {})
        self.groups = []
        self.port = free_port()
        self.point_at(f"127.0.0.1:{self.port}")
        self.words["podpool serve"] = f"podpool serve --listen 127.0.0.1:{self.port}"

    def point_at(self, address):
        self.words["localhost:8780"] = address
        self.url = self.env["PODPOOL_URL"] = f"http://{address}"

    def use(self, daemon):
        self.point_at(daemon.address)
        if daemon.token:
            self.env["PODPOOL_TOKEN"] = daemon.token

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def run(self, script, status=0, errors=False, **variables):
        """Stops at the first command that fails. Returns the output, with `errors` if asked."""
        script = runnable(script)
        assert script.strip(), "no command of this block can be run"
        for word, replacement in self.words.items():
            script = script.replace(word, replacement)
        script = f"trap 'jobs -p >>{self.folder}/.jobs' EXIT\n{script}"
        # Files, since a background job would hold a pipe open.
        with tempfile.TemporaryFile("a+") as out, tempfile.TemporaryFile("a+") as err:
            process = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", script],
                cwd=self.folder,
                env=self.env | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out if errors else err,
                start_new_session=True,
            )
            self.groups.append(process.pid)
            try:
                process.wait(400)
            finally:
                out.seek(0), err.seek(0)
                output = out.read()
                print(f"--- {script}\n{output}{err.read()}")
        assert process.returncode == status, f"exit status {process.returncode} from:\n{script}"
        return output

    def python(self, code, **variables):
        self.write("script.py", code)
        return self.run("python script.py", **variables)

    def __enter__(self):
        self.write(".jobs", "")
        return self

    def __exit__(self, *_):
        for group in self.groups:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGTERM)
        jobs = (self.folder / ".jobs").read_text().split()
        until(lambda: not any(map(is_alive, jobs)), what="the background jobs to end")
