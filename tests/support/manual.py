"""The manual's fenced blocks, and ways to hold them against the real thing.

A test covers a block by calling `example` with literal arguments. tests/local/test_manual.py reads
those calls from the tests' source, and fails for a block that none of them names.
"""

import re
import textwrap
from typing import NamedTuple

from .daemon import ROOT

DOCS = ROOT / "docs"
FENCE = re.compile(r"^([ >]*)(`{3,}|~{3,})([^\n]*)\n(.*?)^\1\2$", re.S | re.M)

# The manual's commands that no test runs, by how their line starts, and why.
NOT_RUN = {
    "./dev ": "It builds podpool, or runs these very tests. .ci/run calls it.",
    "tests/cluster/lab ": "It starts and stops the cluster that the tests run in.",
    "docker build ": "It needs Docker and a registry. `./dev image` builds podpool's with buildah.",
    "helm upgrade jhub ": "It needs the hub's chart and images. test_hub.py has a stand-in.",
    "kubectl -n NAMESPACE delete jobs.batch.volcano.sh ": "It needs Volcano.",
    "sudo cmake --install ": "It changes the machine. test_packages.py installs into a folder.",
    "(cd build && cpack) ": "It changes the machine. test_packages.py unpacks into a folder.",
}


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str


def pages():
    """Each as `example` takes it, which is from docs/."""
    return ["../README.md", *sorted(str(path.relative_to(DOCS)) for path in DOCS.rglob("*.md"))]


def blocks(page):
    text = (DOCS / page).read_text()
    return [
        Block(page, text.count("\n", 0, each.start()) + 1, each[3], textwrap.dedent(each[4]))
        for each in FENCE.finditer(text)
    ]


def find(page, language, containing=""):
    for block in blocks(page):
        if block.language == language and containing in block.text:
            return block
    raise AssertionError(f"{page} has no {language} block that contains {containing!r}")


def example(page, language, containing=""):
    """The text of the page's first such block."""
    return find(page, language, containing).text


def fit(text, *replacements):
    """Fits an example to the test. Each (old, new) must apply, so none outlives its reason."""
    for old, new in replacements:
        assert old in text, f"the example no longer has {old!r}:\n{text}"
        text = text.replace(old, str(new))
    return text


def runnable(script):
    """Without the commands of NOT_RUN."""
    return "".join(line for line in script.splitlines(True) if not line.startswith(tuple(NOT_RUN)))


def transcript(console):
    """The (command, output) pairs of a `console` block."""
    return [tuple(part.split("\n", 1)) for part in re.split(r"^\$ ", console, flags=re.M)[1:]]


def assert_reads_like(sample, text):
    """`...` in the sample stands for any text, and the width of white space does not count."""
    pattern = r"\s+".join(map(re.escape, sample.split())).replace(re.escape("..."), ".*")
    assert re.fullmatch(pattern, text.strip(), re.S), f"the manual:\n{sample}\nreally:\n{text}"


def assert_shaped_like(sample, real, path="$"):
    """The same keys and types at every depth. Null fits any type."""
    if sample is None or real is None:
        return
    kinds = [float if type(each) is int else type(each) for each in (sample, real)]
    assert kinds[0] is kinds[1], f"{path}: the manual has {sample!r}, but it is {real!r}"
    if isinstance(sample, dict):
        assert sample.keys() == real.keys(), f"{path}: only one has {sample.keys() ^ real.keys()}"
        for key in sample:
            assert_shaped_like(sample[key], real[key], f"{path}.{key}")
    elif isinstance(sample, list):
        assert real or not sample, f"{path}: there is nothing to compare the manual's with"
        for item in sample:
            assert_shaped_like(item, real[0], f"{path}[]")
