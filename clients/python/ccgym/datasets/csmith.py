"""csmith-v1: random C programs. Each seed is a project with one module."""

import functools
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccgym import programs
from ccgym.programs import Error

MODULE = "main.o"

_SEEDS = 100_000_000
_LARGEST_SEED = 1 << 32  # that Csmith tells apart
_LAST_DIGITS = {"test": [0], "validate": [1], "train": [*range(2, 10)], "all": [*range(10)]}
_OPTIONS = ["--no-argc", "--concise", "--no-packed-struct", "--max-funcs", "4"]
_OPTIONS += ["--max-block-depth", "4", "--max-array-dim", "2", "--max-array-len-per-dim", "6"]
_MOST_KEPT = 2000

# Csmith's programs loop only by these two words. A count, unlike a clock, is the same everywhere.
_COUNTED = """
#include <stdlib.h>
static long turns;
#define TURN if (++turns > 1000000) _Exit(1); else
#define for(...) for (__VA_ARGS__) TURN
#define goto TURN goto
#include "main.c"
"""


def split_of(seed: int) -> str:
    return next(split for split, digits in _LAST_DIGITS.items() if seed % 10 in digits)


class Modules(Sequence[str]):
    """A split's names, SEED/main.o, in the order of the seeds. They are too many for a list."""

    def __init__(self, split: str) -> None:
        self._digits = _LAST_DIGITS[split]

    def __len__(self) -> int:
        return _SEEDS // 10 * len(self._digits)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        tens, digit = divmod(range(len(self))[index], len(self._digits))
        return f"{10 * tens + self._digits[digit]}/{MODULE}"

    def __contains__(self, name: object) -> bool:
        found = re.fullmatch(rf"(0|[1-9][0-9]{{0,7}})/{re.escape(MODULE)}", str(name))
        return bool(found and int(found[1]) < _SEEDS and int(found[1]) % 10 in self._digits)

    def __repr__(self) -> str:
        return f"[{self[0]!r}, {self[1]!r}, ...]"


@functools.cache
def _installed() -> tuple[str, Path]:
    """The program, and the folder of its headers."""
    program = shutil.which("csmith")
    places = Path(program).resolve().parents[1].glob("include/**/csmith.h") if program else ()
    for header in places:
        return str(program), header.parent
    raise Error("csmith-v1 needs Csmith and its headers (on Debian, csmith and libcsmith-dev)")


@functools.cache
def version() -> str:
    said = subprocess.run([_installed()[0], "--version"], capture_output=True, text=True).stdout
    return said.partition("\n")[0]


def _ends(folder: Path, options: list[str]) -> bool:
    (folder / "counted.c").write_text(_COUNTED)
    command = ["cc", "-w", *options, "counted.c", "-o", "counted"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if built.returncode:
        raise Error(f"cc cannot build a program of Csmith's: {built.stderr[:300]}")
    return not subprocess.run([folder / "counted"], capture_output=True).returncode


def generate(seed: str, folder: Path) -> list[str]:
    """Writes main.c there, and returns the options that it needs.

    A program that never ends is passed over. It cannot be checked, and whoever first sees that may
    delete nearly all of it, which would outweigh every other module in a mean.
    """
    program, headers = _installed()
    options = ["-std=gnu99", f"-I{headers}"]
    for tried in range(int(seed), _LARGEST_SEED, _SEEDS):
        command = [program, "--seed", str(tried), *_OPTIONS]
        made = subprocess.run(command, cwd=folder, capture_output=True)
        (folder / "main.c").write_bytes(made.stdout)
        if not made.returncode and _ends(folder, options):
            return options
    raise Error(f"Csmith makes no program for the seed {seed}")


def prune(folder: Path) -> None:
    """Keeps the cache from growing without end, by removing the programs that were last used
    longest ago."""
    with programs.making(folder):
        kept = [path for path in folder.iterdir() if path.suffix != ".lock"]
        if len(kept) > _MOST_KEPT:
            for path in sorted(kept, key=lambda path: path.stat().st_mtime)[: _MOST_KEPT // 4]:
                shutil.rmtree(path, ignore_errors=True)
                Path(f"{path}.lock").unlink(missing_ok=True)
