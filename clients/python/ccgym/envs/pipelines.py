"""Between a module's actions and the text of `opt -passes`."""

import os
import re
import shlex
from collections.abc import Sequence

from ccgym import programs
from ccgym.corpus import Source
from ccgym.programs import Error

# These run their passes one after another, each on all that it is given.
_IN_ORDER = ("module", "function")
_IN_TURNS = ("cgscc", "loop", "loop-mssa")
_FILES = re.compile(r"(.*/)?opt(-\d+)?|-o|-S|.*\.(bc|ll)")


def command_for(source: Source, module: str, pipeline: str) -> str:
    opt = os.path.join(os.path.dirname(os.path.realpath(source.compiler)), "opt")
    folder, name = source.locate(module)
    passes = f"-passes={pipeline or 'no-op-module'}"
    return shlex.join([opt, passes, f"{folder}/{name}.bc", "-o", "output.bc"])


def passes_in(text: str) -> str:
    """Of a pipeline, a list of names or flags, or a whole command of opt's."""
    try:
        words = [word for word in shlex.split(text) if not _FILES.fullmatch(word)]
    except ValueError as error:
        raise Error(f"cannot read the pipeline: {error}") from None
    joined = ",".join(re.sub(r"^--?(passes=|p=)?", "", word) for word in words)
    return re.sub(r",+(?=[,)])|(?<=\(),+", "", joined).strip(",")


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part for part in parts if part]


def _leaves(text: str) -> list[str]:
    """The passes that amount to it when they run one after another."""
    leaves = []
    for part in _split(text):
        inner = re.fullmatch(r"([\w-]+)(?:<[^()]*>)?\((.*)\)", part)
        if inner and (
            inner[1] in _IN_ORDER or (inner[1] in _IN_TURNS and len(_split(inner[2])) == 1)
        ):
            leaves += _leaves(inner[2])
        else:
            leaves.append(part)
    return leaves


def names_for(text: str, names: Sequence[str], texts: Sequence[str]) -> list[str]:
    """The actions that play it. `texts` has the pipeline that each of the `names` stands for."""
    parts, finish = _split(passes_in(text)), _split(texts[names.index("stop")])
    ends = len(parts) >= len(finish) and parts[len(parts) - len(finish) :] == finish
    known: dict[str, str] = {name: name for name in names}
    for name, spelled in zip(names, texts, strict=True):
        for key in [spelled, *(leaves if len(leaves := _leaves(spelled)) == 1 else ())]:
            # Where several actions run one pass, the one that has its name is meant.
            if key not in known or (key not in names and name in spelled):
                known[key] = name
    found = []
    for part in parts[: len(parts) - len(finish) * ends]:
        for one in [part] if part in known else _leaves(part):
            if one not in known:
                way_out = programs.hint(one, names) or " (`score` takes any pipeline)"
                raise Error(f"no action runs {one!r}{way_out}")
            found.append(known[one])
    return found + ["stop"] * ends
