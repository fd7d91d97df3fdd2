"""What probes of inlining have measured."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ccgym.model import Floats
from ccgym.probes import parse

# LLVM before 21 has no right value for it, and a model should run there too.
_LEFT_OUT = "callee_basic_block_count"

_LARGEST_GAIN = 400

# A model treats every copy of a shared function alike, so each module gets a share of its bytes.
# The share is less than even, because one module that keeps its copy is enough to undo the gain.
_SHARING = 1.25

Ints = NDArray[np.int64]


@dataclasses.dataclass
class Probe:
    """One module's lessons. Row N is where lesson N's two compiles part."""

    corpus: str
    module: str
    round: int
    features: list[str]
    rows: Floats  # in a stored probe, others may follow
    inlines: Ints  # what each lesson's flip did
    followers: Ints  # the format has this, and nothing reads it
    changes: Ints  # lesson, shared function or 0, bytes of code, bytes of data
    functions: Ints
    stage: str = "compile"
    is_for_size: bool = True

    kind = "llvm-inline"

    @classmethod
    def parse(
        cls, corpus: str, module: str, number: int, output: bytes, stage: str = "compile"
    ) -> "Probe | None":
        """From what `ccgym probe` prints. None for a module that asks nothing."""
        facts, table = parse(output)
        if table is None:
            return None
        names = [name for name in table.dtype.names or () if table[name][0].size == 1]
        names = [name for name in names if name != _LEFT_OUT]
        lessons = list(enumerate(facts["lessons"]))
        kept = table[[lesson["rows"][0] for _, lesson in lessons]]
        changes = [(at, *change) for at, lesson in lessons for change in lesson["changes"]]
        return cls(
            corpus,
            module,
            number,
            names,
            np.stack([kept[name].ravel() for name in names], 1).astype(np.float32),
            np.array([lesson["inlines"] for _, lesson in lessons], np.int64),
            np.zeros(0, np.int64),
            np.array(changes, np.int64).reshape(-1, 4),
            np.array(facts["functions"], np.int64),
            stage,
            facts["is_for_size"],
        )

    def gains(self, copies: Counter[int]) -> NDArray[np.floating]:
        lesson, function, code, data = self.changes.T
        shares = np.array([max(copies[one], 1) for one in function.tolist()]) ** -_SHARING
        saved = np.bincount(lesson, -(code + data) * shares, len(self.inlines))
        return np.clip(saved, -_LARGEST_GAIN, _LARGEST_GAIN)


def copies_in(probes: Sequence[Probe]) -> dict[str, Counter[int]]:
    """For each corpus, how many of its modules have each function."""
    copies: dict[str, Counter[int]] = defaultdict(Counter)
    compiles = {(one.corpus, one.module): one for one in probes if one.stage == "compile"}
    for probe in compiles.values():
        copies[probe.corpus].update(probe.functions.tolist())
    return copies
