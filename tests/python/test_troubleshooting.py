"""The messages that docs/troubleshooting.md quotes still exist, and the manual's links resolve."""

import ast
import functools
import re

import pytest
from conftest import ROOT

FOLDERS = [
    "advice",
    "base",
    "clients",
    "daemon",
    "driver",
    "kinds",
    "model",
    "plugins",
    "proto",
    "tuner",
]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
C_STRING = r'"(?:\\.|[^"\\\n])*"'
# Comments and characters are matched too, so that a quote in them starts no string.
C_TOKEN = re.compile(rf"/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\])'|({C_STRING}(?:\s*{C_STRING})*)", re.S)


def c_strings(text):
    for adjacent in filter(None, C_TOKEN.findall(text)):
        joined = "".join(literal[1:-1] for literal in re.findall(C_STRING, adjacent))
        joined = re.sub(r"'\\n +'", "", joined)  # the adjacent literals of Python inside C
        joined = re.sub(r"(?<=[a-z])%s ", "s ", joined)  # a plural, as in "module%s"
        yield joined.replace('\\"', '"').replace("%%", "%")


def strings_of(path):
    text = path.read_text()
    if path.suffix == ".py":
        constants = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
        return [node.value for node in constants if isinstance(node.value, str)]
    return [text] if path.suffix == ".sh" else c_strings(text)


@functools.cache
def sources():
    """The string literals of each file."""
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    suffixes = ".c", ".h", ".cpp", ".hpp", ".py", ".sh"
    return ["\n".join(strings_of(path)) for path in paths if path.suffix in suffixes]


def is_in_source(message):
    """Whether one file has all the parts of the message that are not a <placeholder>."""
    parts = [part.strip(" :") for part in re.split(r"<\w+>", message)]
    return any(all(part in strings for part in parts) for strings in sources())


def test_each_quoted_message_is_in_the_source():
    blocks = FENCED.findall((ROOT / "docs/troubleshooting.md").read_text())
    messages = [line for kind, text in blocks if kind == "text" for line in text.splitlines()]
    assert messages
    missing = [message for message in messages if not is_in_source(message)]
    assert not missing, "\n".join(missing)


def test_a_reworded_message_is_noticed():
    assert not is_in_source("no daemon is running in <folder> (start ccgymd, or try ccgym run)")


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them, where the second heading of a name gets -1."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {*names, *(f"{name}-{n}" for name in names for n in range(1, names.count(name)))}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_relative_link_resolves(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    assert [link for link in links if "://" not in link and not resolves(page, link)] == []
