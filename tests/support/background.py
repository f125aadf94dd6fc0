import subprocess

from .daemon import BINARY
from .waiting import until


class Background:
    """A podpool command that runs while the test acts. It is killed on leaving the block."""

    def __init__(self, folder, *arguments):
        folder.mkdir(exist_ok=True)
        self.files = folder / "stdout", folder / "stderr"
        with open(self.files[0], "w") as out, open(self.files[1], "w") as err:
            self.process = subprocess.Popen([BINARY, *map(str, arguments)], stdout=out, stderr=err)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        print(self.stderr[-5000:])

    @property
    def stdout(self):
        return self.files[0].read_text()

    @property
    def stderr(self):
        return self.files[1].read_text()

    def wait_for(self, text):
        until(lambda: text in self.stdout + self.stderr, what=repr(text))

    def wait(self):
        return self.process.wait(120)
