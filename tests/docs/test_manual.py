"""Checks the links, commands and paths in the manual, and the references to it in the code."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("BUILD_DIR", ROOT / "build")) / "bin" / "detectnet_v2"
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *DOCS]
SOURCE_FOLDERS = ("apps", "cmake", "docker", "lib", "proto", "scripts", "specs", "tests")
# Accepted by every subcommand, but left out of --help.
HIDDEN_FLAGS = {"--multi-node", "--mpirun-arg"}
# These belong to the BCCD folder that results.md describes, not to the repository.
BCCD_SPECS = {"specs/convert_train.txt", "specs/convert_test.txt", "specs/train.txt"}

FENCED_BLOCK = re.compile(r"^```.*?\n(.*?)^```", re.MULTILINE | re.DOTALL)
INDENTED_BLOCK = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")
INLINE_CODE = re.compile(r"`([^`]+)`")
FLAG = re.compile(r"(?<![^\s\[])--?[a-z][\w-]*")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose_of(page):
    """The page without its code blocks."""
    return INDENTED_BLOCK.sub("", FENCED_BLOCK.sub("", page.read_text()))


def code_of(page):
    """Each line of the page's code blocks, with continuation lines joined, and each inline span."""
    text = page.read_text()
    blocks = FENCED_BLOCK.findall(text) + INDENTED_BLOCK.findall(FENCED_BLOCK.sub("", text))
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return lines + [" ".join(span.split()) for span in INLINE_CODE.findall(prose_of(page))]


def links_of(page):
    """The targets of the page's relative links."""
    targets = re.findall(r"\]\(([^)\s]+)\)", INLINE_CODE.sub("", prose_of(page)))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


@functools.cache
def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, source):
    """Whether `link`, relative to the file `source`, names an existing file and heading."""
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    return target.exists() and (not anchor or anchor in anchors_of(target))


@functools.cache
def help_text(*subcommand):
    return subprocess.check_output([PROGRAM, *subcommand, "--help"], text=True, timeout=60)


def subcommands():
    return re.findall(r"^  (\w+)", help_text().partition("SUBCOMMANDS:")[2], re.MULTILINE)


def flags_of(*subcommand):
    """The flags that --help declares, but not those that a description only mentions."""
    text = help_text(*subcommand)
    declared = re.findall(r"^ {2,12}(?:(-\w),\s+)?(--[\w-]+)", text, re.MULTILINE)
    aliases = re.findall(r"Or (-\w+):", text)
    return {flag for pair in declared for flag in pair if flag} | set(aliases) | HIDDEN_FLAGS


def mistakes_in_command(code):
    """The unknown subcommand or flags in a line of code, if it runs detectnet_v2."""
    code = re.sub(r"""'[^']*'|"[^"]*"|\s#.*""", "", code)
    # Take the last "detectnet_v2" in the line as the program. Skip lines where it is a task of
    # TAO's launcher or a Docker image's tag.
    command = re.match(r"(?:.*[\s/])?detectnet_v2\s+(\S+)(.*)", code)
    if not command or code.strip().startswith(("tao ", "docker build")):
        return []
    first, rest = command.groups()
    if first == "SUBCOMMAND":
        return []
    if first.startswith("-"):
        return sorted(set(FLAG.findall(first + rest)) - flags_of())
    if first not in subcommands():
        return [first]
    return sorted(set(FLAG.findall(rest)) - flags_of(first))


@each_page
def test_links_resolve(page):
    assert [link for link in links_of(page) if not resolves(link, page)] == []


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text().partition("\n## Manual\n")[2]
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in manual] == []


@each_page
def test_commands_use_known_subcommands_and_flags(page):
    assert {code: wrong for code in code_of(page) if (wrong := mistakes_in_command(code))} == {}


@pytest.mark.parametrize(
    ("code", "wrong"),
    [
        ("detectnet_v2 trian -e a.txt", ["trian"]),
        ("build/bin/detectnet_v2 train -e a.txt [--qdq]", ["--qdq"]),
        ("mpirun --bind-to none detectnet_v2 train -np 2 -pth 1", ["-pth"]),
        ("detectnet_v2 --versoin", ["--versoin"]),
        ('detectnet_v2 train --mpirun-arg="-x A"  # --not_a_flag', []),
    ],
)
def test_a_wrong_command_is_noticed(code, wrong):
    assert mistakes_in_command(code) == wrong


@each_page
def test_named_scripts_and_specs_exist(page):
    paths = set(re.findall(r"\b(?:scripts|specs)/[\w/.-]*\w", page.read_text()))
    if page.name == "results.md":
        paths -= BCCD_SPECS
    assert sorted(path for path in paths if not (ROOT / path).exists()) == []


def test_pages_named_in_the_code_exist():
    sources = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
    broken = [
        f"{path.relative_to(ROOT)}: {link}"
        for path in sources + PAGES
        if path.is_file() and "__pycache__" not in path.parts
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
        if not resolves(link, ROOT / "README.md")
    ]
    assert broken == []
