"""Images for the test cluster's node, which has no registry."""

import json
import os
import subprocess
import sys

from .daemon import BINARY, ROOT

IMAGE = {"repository": "localhost/podpool", "tag": "dev"}
# For the manual's Helm commands, as the `words` of a Shell.
IMAGE_OPTIONS = {
    "REGISTRY/podpool": "{repository},image.tag={tag},resources.requests.cpu=1m".format(**IMAGE)
}


def load_podpool_image(folder):
    """The Dockerfile's image under `./dev image`; otherwise its last step, on the test binary."""
    archive = os.environ.get("PODPOOL_IMAGE_ARCHIVE")
    if not archive:
        archive = folder / "image.tar"
        config = {"Entrypoint": ["podpool"], "Env": ["PATH=/usr/bin"], "User": "65532:65532"}
        subprocess.run([ROOT / "scripts/image-root.sh", BINARY, folder / "root"], check=True)
        pack = sys.executable, ROOT / "tests/cluster/image.py", archive, folder / "root"
        subprocess.run(
            [*pack, json.dumps(config), "{repository}:{tag}".format(**IMAGE)], check=True
        )
    subprocess.run([ROOT / "tests/cluster/lab", "load", archive], check=True)


def name_python_image(*names):
    subprocess.run(
        [ROOT / "tests/cluster/lab", "tag", "docker.io/lab/python:1", *names], check=True
    )
