"""The catalogue. Each section of an .ini file here is the recipe of one project."""

import configparser
import dataclasses
import functools
import shlex
from collections import Counter
from pathlib import Path, PurePosixPath

SPLITS = ("train", "validate", "test")


@dataclasses.dataclass(frozen=True)
class Recipe:
    name: str
    split: str
    package: str  # on PyPI
    archive: str
    sha256: str
    licence: str
    folder: str  # within the archive. The paths below start from it.
    options: list[str]
    sources: dict[str, str]  # by the name of the module
    written: dict[str, str]  # files that stand in for what the project's configuration makes
    copied: dict[str, str]
    run: list[str] | None  # the arguments of the program that its modules link into, if they do
    is_mini: bool


def _by_module(sources: list[str]) -> dict[str, str]:
    """A module is named after its source, with the source's folders only where they must be."""
    paths = [PurePosixPath(source) for source in sources]
    stems = Counter(path.stem for path in paths)
    names = [
        path.stem
        if stems[path.stem] == 1
        else "-".join(part for part in path.with_suffix("").parts if part != "..")
        for path in paths
    ]
    return {f"{name}.o": source for name, source in zip(names, sources, strict=True)}


def _recipe(section: configparser.SectionProxy) -> Recipe:
    def files(verb: str) -> dict[str, str]:
        return {key.removeprefix(verb): section[key] for key in section if key.startswith(verb)}

    if "from" in section:
        other = recipes_of(section["from"])[section.name]
        run = shlex.split(section["run"]) if "run" in section else other.run
        sources = _by_module([*other.sources.values(), *section.get("sources", "").split()])
        written = other.written | files("write ")
        return dataclasses.replace(other, run=run, sources=sources, written=written)
    return Recipe(
        section.name,
        section["split"],
        section["package"],
        section["archive"],
        section["sha256"],
        section["licence"],
        section["folder"],
        shlex.split(section.get("options", "")),
        _by_module(section["sources"].split()),
        files("write "),
        files("copy "),
        shlex.split(section["run"]) if "run" in section else None,
        section.getboolean("mini", False),
    )


class _Parser(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


@functools.cache
def recipes_of(dataset: str) -> dict[str, Recipe]:
    if dataset == "mini-v1":
        return {name: recipe for name, recipe in recipes_of("c-v1").items() if recipe.is_mini}
    parser = _Parser(interpolation=None, comment_prefixes=(";",), delimiters=("=",))
    parser.read_string(Path(__file__).with_name(f"{dataset}.ini").read_text("utf-8"))
    return {name: _recipe(parser[name]) for name in parser.sections()}
