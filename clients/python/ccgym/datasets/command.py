"""`ccgym dataset`. Its --help is in clients/cli/command/dataset.c."""

import argparse

from ccgym import commands, programs
from ccgym.datasets import ENDLESS, NAMES, Dataset
from ccgym.datasets.recipes import SPLITS, recipes_of


def _list_all() -> str:
    rows: list[list[object]] = [["dataset", "holds", "projects", *SPLITS]]
    for name, summary in NAMES.items():
        if name == ENDLESS:
            rows.append([name, summary, *["endless"] * (1 + len(SPLITS))])
            continue
        recipes = recipes_of(name).values()
        counts = [sum(len(one.sources) for one in recipes if one.split == at) for at in SPLITS]
        rows.append([name, summary, len(recipes), *counts])
    return commands.columns(rows, left=2)


def _list_projects(name: str, split: str) -> str:
    programs.check_among("dataset", name, NAMES)
    programs.check_among("split", split, [*SPLITS, "all"])
    if name == ENDLESS:
        return "A seed is a project. One that ends in 0 is test, in 1 validate, and else train."
    rows: list[list[object]] = [["project", "split", "licence", "archive", "runs", "modules"]]
    for one in recipes_of(name).values():
        if split in ("all", one.split):
            runs = "no" if one.run is None else "yes"
            rows.append([one.name, one.split, one.licence, one.archive, runs, len(one.sources)])
    return commands.columns(rows, left=5)


def _get(asked: argparse.Namespace, name: str, projects: list[str]) -> None:
    dataset = Dataset(name, asked.split, asked.compiler, flags=asked.flags)
    if name == ENDLESS:
        for module in [f"{seed}/main.o" for seed in projects] or dataset.modules[: asked.count]:
            print(dataset.locate(module)[0], flush=True)
        return
    for project in projects or dataset.projects:
        print(dataset.build(project), flush=True)


def main(*words: str) -> int:
    parser = commands.Parser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--split", default="all")
    parser.add_argument("--compiler")
    parser.add_argument("--flags")
    parser.add_argument("--count", type=commands.count, default=10)
    asked = parser.read(words)
    match asked.words:
        case [] | ["list"]:
            return commands.run(lambda: print(_list_all(), flush=True))
        case ["list", name]:
            return commands.run(lambda: print(_list_projects(name, asked.split), flush=True))
        case ["get", name, *projects]:
            return commands.run(lambda: _get(asked, name, projects))
    parser.error("say `list`, `list NAME` or `get NAME`")
