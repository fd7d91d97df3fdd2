"""What is compiled in training: a module, or some modules as one LTO link."""

import dataclasses
import hashlib
import math
import os
from collections.abc import Iterator, Sequence

from ccgym.corpus import Corpus
from ccgym.programs import Error

_HELD_OUT = 5  # one module in so many
_LARGEST_LINK = 1 << 19  # bytes of bitcode, so that a trial takes seconds


@dataclasses.dataclass(frozen=True)
class Piece:
    corpus: int
    modules: tuple[str, ...]
    stage: str = "compile"

    @property
    def name(self) -> str:
        return self.modules[0] if self.stage == "compile" else f"the link from {self.modules[0]} on"


def _links(corpus: Corpus, modules: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Neighbours, in runs of about the same size."""
    sizes = [os.path.getsize(os.path.join(corpus.dir, f"{name}.bc")) for name in modules]
    share, taken, run = sum(sizes) / math.ceil(sum(sizes) / _LARGEST_LINK), 0, []
    for name, size in zip(modules, sizes, strict=True):
        run.append(name)
        if (taken := taken + size) >= share:
            yield tuple(run)
            taken, run = 0, []
    if run:
        yield tuple(run)


def _in_stages(
    corpora: Sequence[Corpus], modules: Sequence[Piece], stages: Sequence[str]
) -> list[Piece]:
    pieces = [*modules] if "compile" in stages else []
    for at, corpus in enumerate(corpora):
        names = [piece.modules[0] for piece in modules if piece.corpus == at]
        if names and "link" in stages:
            pieces += [Piece(at, run, "link") for run in _links(corpus, names)]
    return pieces


def split(
    corpora: Sequence[Corpus], trained: int, stages: Sequence[str]
) -> tuple[list[Piece], list[Piece]]:
    """The pieces to train on and those held out. The seed has no say, so a later run agrees."""
    modules = [Piece(at, (name,)) for at, corpus in enumerate(corpora) for name in corpus.modules]
    if trained < len(corpora):
        held = {module for module in modules if module.corpus >= trained}
    elif len(modules) < 2:
        raise Error("training needs two modules or more, so that one can be held out")
    else:
        by_name = sorted(modules, key=lambda module: hashlib.sha256(module.name.encode()).digest())
        held = set(by_name[: math.ceil(len(modules) / _HELD_OUT)])
    return (
        _in_stages(corpora, [one for one in modules if one not in held], stages),
        _in_stages(corpora, [one for one in modules if one in held], stages),
    )
