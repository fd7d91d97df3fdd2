"""`ccgym evaluate`. Its --help is in clients/cli/command/evaluate.c."""

import argparse
import os
import re
from typing import Any

from ccgym import commands, programs
from ccgym.datasets import NAMES
from ccgym.evaluation import check_result, evaluate
from ccgym.evaluation.result import Evaluation
from ccgym.programs import Error, say

_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|s|m|h|)", text)
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"it must be a time such as 30s, and not {text!r}")
    return float(found[1]) * _UNITS[found[2]]


def _source(places: list[str]) -> dict[str, Any]:
    if places[1:]:
        return {"corpus": places}
    if places[0] in NAMES:
        return {"dataset": places[0]}
    if not os.path.exists(places[0]):
        raise Error(
            f"{places[0]} is no folder, archive or dataset{programs.hint(places[0], NAMES)}"
        )
    return {"corpus": places[0]}


def _evaluate(asked: argparse.Namespace) -> int:
    output = asked.output and os.path.realpath(asked.output)
    if output and (os.path.isdir(output) or not os.access(os.path.dirname(output), os.W_OK)):
        raise Error(f"cannot write {asked.output}")
    names = "split limit budget reward start flags compiler seed test width reject_below"
    options = {
        key: one for key, one in vars(asked).items() if key in names.split() and one is not None
    }
    options |= {"max_episode_steps": asked.steps} if asked.steps else {}
    result = evaluate(asked.policy, asked.env, **_source(asked.places), **options)
    try:
        if output:
            result.save(output)
    finally:
        print(result.to_json().rstrip() if asked.json else result, flush=True)
    for fault in result.faults():
        say(fault)
    return int(bool(result.faults()) or result.rejected)


def _check(asked: argparse.Namespace) -> int:
    result = Evaluation.load(asked.check)
    options = {name: getattr(asked, name) for name in ("compiler", "flags", "test", "width")}
    source = _source(asked.places) if asked.places else {}
    problems = check_result(result, source.get("corpus"), **options)
    for problem in problems:
        say(problem)
    if not problems:
        mean = f"{result.measures[0]} {result.geomean():.3f}"
        how = {"all": "are all of them", "named": "its author chose"}
        choice = how.get(str(result.options.get("modules")), "--limit chose")
        print(f"it holds for its {len(result.rows)} modules, which {choice}: {mean}", flush=True)
    return int(bool(problems))


def main(*words: str) -> int:
    parser = commands.Parser()
    parser.add_argument("places", nargs="*")
    for name in "env", "policy", "split", "reward", "start", "flags", "compiler", "test", "check":
        parser.add_argument(f"--{name}")
    parser.add_argument("--limit", type=commands.count)
    parser.add_argument("--steps", type=commands.count)
    parser.add_argument("--budget", type=_seconds)
    parser.add_argument("--reject-below", type=float)
    parser.add_argument("--seed", type=int)
    parser.add_argument("-j", dest="width", type=commands.count)
    parser.add_argument("-o", dest="output")
    parser.add_argument("--json", action="store_true")
    asked = parser.read(words)
    if asked.check and (asked.env or asked.policy or asked.output or asked.json or asked.limit):
        parser.error("--check takes the environment, the modules and the actions from its file")
    needed = {"a corpus or dataset": asked.places, "--env": asked.env, "--policy": asked.policy}
    if not asked.check and not all(needed.values()):
        parser.error(f"give {' and '.join(name for name, value in needed.items() if not value)}")
    return commands.run(lambda: _check(asked) if asked.check else _evaluate(asked))
