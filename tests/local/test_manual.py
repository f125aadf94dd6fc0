"""The manual as a whole: a test covers every example, and every link leads somewhere."""

import ast
import re
import subprocess

import pytest
from support.daemon import ROOT
from support.manual import (
    DOCS,
    FENCE,
    NOT_RUN,
    assert_reads_like,
    assert_shaped_like,
    blocks,
    find,
    pages,
    runnable,
)

pytestmark = pytest.mark.tooling

DIAGRAMS = [("concepts.md", "text", "--->"), ("architecture.md", "", "+-----")]
FIRST_PAGES = ["start/hub.md", "start/notebook.md", "start/queue.md"]


def every_block():
    return [block for page in pages() for block in blocks(page)]


def examples_named_in(source):
    """The arguments of each call of `example`, if they are all literal."""
    return [
        tuple(argument.value for argument in node.args)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "example"
        if all(isinstance(argument, ast.Constant) for argument in node.args)
    ]


def test_a_test_covers_every_block():
    sources = [path.read_text() for path in (ROOT / "tests").rglob("test_*.py")]
    named = [arguments for source in sources for arguments in examples_named_in(source)]
    covered = {find(*arguments) for arguments in named + DIAGRAMS}
    left = [
        f"docs/{block.page}:{block.line}"
        for block in every_block()
        if block not in covered and runnable(block.text)
    ]
    assert not left, 'run these in a test, by example("PAGE", "LANGUAGE", "TEXT IN IT")'


@pytest.mark.parametrize("start", NOT_RUN)
def test_a_command_that_is_not_run_parses_and_names_what_exists(start):
    lines = [line for b in every_block() for line in b.text.splitlines() if line.startswith(start)]
    assert lines, "the manual no longer has it"
    for line in lines:
        subprocess.run(["bash", "-n", "-c", line], check=True)
        for path in re.findall(r"(?<!\S)(?:tests|deploy|scripts|config)/\S+", line):
            assert (ROOT / path).exists()
        program, command = line.split()[:2]
        if program in ("./dev", "tests/cluster/lab"):
            assert re.search(rf"^# +(\./dev|lab) {command}\b", (ROOT / program).read_text(), re.M)


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    """As GitHub makes them from the headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(path), re.M):
        found.append(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if n else name for name in found for n in range(found.count(name))}


def links(path):
    """The relative ones, each as (file, anchor)."""
    text = re.sub(r"`[^`]*`", "", prose(path))
    targets = re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"^\[.+\]: (\S+)", text, re.M)
    parts = [target.partition("#") for target in targets if not re.match(r"\w+:", target)]
    return [((path.parent / (file or path.name)).resolve(), anchor) for file, _, anchor in parts]


def broken_links(path):
    return [
        f"{file.name}#{anchor}"
        for file, anchor in links(path)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", pages())
def test_links_lead_somewhere_and_fences_are_closed(page):
    assert broken_links(DOCS / page) == []
    assert "```" not in prose(DOCS / page)


def test_the_index_lists_every_page():
    listed = {file for file, _ in links(DOCS / "README.md")}
    assert [page for page in pages() if DOCS / page not in listed] == ["../README.md", "README.md"]


def test_the_readmes_first_screen_leads_to_each_first_page():
    screen = "\n".join((ROOT / "README.md").read_text().splitlines()[:24])
    assert [page for page in FIRST_PAGES if f"](docs/{page})" not in screen] == []


def test_files_outside_the_manual_name_only_its_pages():
    files = [path for folder in ("config", "deploy") for path in (ROOT / folder).rglob("*.yaml")]
    named = {page for path in files for page in re.findall(r"docs/(\S+\.md)", path.read_text())}
    assert named and named <= set(pages())


def test_the_checks_find_what_is_wrong(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# A `b`: c\n[1](#a-b-c) [`2`](#d) [3](b.md) [4](a.md)\n```sh\n# d\n```\n")
    assert broken_links(page) == ["a.md#d", "b.md#"]
    assert examples_named_in('example("a.md", "sh")\nexample(page, "sh")\n# example("b")') == [
        ("a.md", "sh")
    ]
    for real in ({"a": [{"b": "1"}]}, {"a": [{"b": True}]}, {"a": [{"c": 1}]}, {"a": []}, {}):
        with pytest.raises(AssertionError):
            assert_shaped_like({"a": [{"b": 1}]}, real)
    for text in ("took 3s", "it took 3s in all, or so"):
        with pytest.raises(AssertionError):
            assert_reads_like("it took ... in all", text)
