"""What probes of inlining have measured, and the labelled rows that follow from it."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ccgym.model import Floats
from ccgym.probes import parse

DEFAULT = "inlining_default"

# LLVM before 21 has no right value for it, and a model should run there too.
_LEFT_OUT = "callee_basic_block_count"

MODULE_SIZES = "edge_count", "node_count"
_USERS, _COST = "callee_users", "cost_estimate"

_ANCHORS = 32  # rows of each probe that are not lessons, and only pull towards the default
_DEFAULT_WORTH = 0.5  # bytes that leaving the default has to save
# A small corpus may never show that an inlined function can stay in the link, or that a callee can
# have hundreds of calls. So the default gets these bytes for each call, whatever the lessons say.
_SURVIVAL = 0.3  # for each unit of the callee's cost, where the default is to call
_REPEAT = 0.1  # where it is to inline
_FEW_MODULES = 10  # with so many, those two are halved, and they go on falling
_IMAGINED = 0.1  # what a row counts that no compile asked about

_CAUTION = 1.5  # how many bytes of gain a byte of loss outweighs
_LARGEST_GAIN = 400
FADING = 0.85  # with each round, as a lesson is about the model that it was measured under

# A model treats every copy of a shared function alike, so each module gets a share of its bytes.
# The share is less than even, because one module that keeps its copy is enough to undo the gain.
_SHARING = 1.25

Ints = NDArray[np.int64]
# An earlier model, whose decisions take the default's place. It gives more than 0 to inline.
Guide = Callable[[Floats], Floats]


@dataclasses.dataclass
class Probe:
    """One module's lessons. Row N is where lesson N's two compiles part."""

    corpus: str
    module: str
    round: int
    features: list[str]
    rows: Floats  # then the followers, and then the anchors
    inlines: Ints  # what each lesson's flip did
    followers: Ints  # the lesson of each row that only a flip led to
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
        later = [(at, row) for at, lesson in lessons for row in lesson["rows"][1:]]
        anchors = range(0, facts["decisions"], 1 + facts["decisions"] // _ANCHORS)
        kept = table[
            [*(lesson["rows"][0] for _, lesson in lessons), *(row for _, row in later), *anchors]
        ]
        changes = [(at, *change) for at, lesson in lessons for change in lesson["changes"]]
        return cls(
            corpus,
            module,
            number,
            names,
            np.stack([kept[name].ravel() for name in names], 1).astype(np.float32),
            np.array([lesson["inlines"] for _, lesson in lessons], np.int64),
            np.array([at for at, _ in later], np.int64),
            np.array(changes, np.int64).reshape(-1, 4),
            np.array(facts["functions"], np.int64),
            stage,
            facts["is_for_size"],
        )

    def gains(self, copies: Counter[int], data_weight: float) -> NDArray[np.floating]:
        lesson, function, code, data = self.changes.T
        shares = np.array([max(copies[one], 1) for one in function.tolist()]) ** -_SHARING
        saved = np.bincount(lesson, -(code + data_weight * data) * shares, len(self.inlines))
        return np.clip(saved, -_LARGEST_GAIN, _LARGEST_GAIN)

    def stakes(
        self, copies: Counter[int], data_weight: float, prior: float, guide: Guide | None = None
    ) -> Floats:
        """For each row, the bytes that speak for calling and those that speak for inlining."""
        gains, count = self.gains(copies, data_weight), len(self.inlines)
        stakes = np.zeros((len(self.rows), 2), np.float32)
        stakes[np.arange(count), np.where(gains > 0, self.inlines, 1 - self.inlines)] = abs(gains)
        # A flip that paid did so only because the later calls went along with it.
        company = 1 + np.bincount(self.followers, minlength=count)
        later = count + np.arange(len(self.followers))
        stakes[later, self.inlines[self.followers]] = (gains.clip(0) / company)[self.followers]
        usual = ((guide or self._defaults)(self.rows) > 0).astype(np.int64)
        plain = np.delete(np.arange(len(self.rows)), later)
        stakes[plain, usual[plain]] *= _CAUTION
        stakes[plain] += self._priors(self.rows[plain], prior, guide)
        return stakes

    def _column(self, rows: Floats, name: str) -> Floats:
        known = name in self.features
        return rows[:, self.features.index(name)] if known else np.zeros(len(rows), np.float32)

    def _defaults(self, rows: Floats) -> Floats:
        return self._column(rows, DEFAULT)

    def _priors(self, rows: Floats, prior: float, guide: Guide | None) -> Floats:
        """Stakes on the usual decision. Where that is the default, they grow with what leaving it
        could cost."""
        inlines = (guide or self._defaults)(rows) > 0
        calls = np.maximum(self._column(rows, _USERS) - 1, 1)
        risk = np.where(inlines, _REPEAT, _SURVIVAL * self._column(rows, _COST).clip(0)) * calls
        risk *= inlines == (self._defaults(rows) > 0)
        worth = _DEFAULT_WORTH + np.minimum(prior * risk, _LARGEST_GAIN)
        return np.array([~inlines * worth, inlines * worth], np.float32).T

    def crowds(
        self, dice: np.random.Generator, prior: float, guide: Guide | None
    ) -> tuple[Floats, Floats]:
        """Its anchors as if their callees had many users, with stakes on the default. Few modules
        have such a callee, so a network would otherwise guess, and a wrong guess costs the most."""
        rows = self.rows[len(self.inlines) + len(self.followers) :].copy()
        if _USERS in self.features:
            rows[:, self.features.index(_USERS)] = 2 ** dice.uniform(4, 10, len(rows))
        return rows, _IMAGINED * self._priors(rows, prior, guide)


def copies_in(probes: Sequence[Probe]) -> dict[str, Counter[int]]:
    """For each corpus, how many of its modules have each function."""
    copies: dict[str, Counter[int]] = defaultdict(Counter)
    compiles = {(one.corpus, one.module): one for one in probes if one.stage == "compile"}
    for probe in compiles.values():
        copies[probe.corpus].update(probe.functions.tolist())
    return copies


def label(
    probes: Sequence[Probe], data_weight: float, guide: Guide | None = None
) -> tuple[Floats, Floats]:
    """The rows and stakes of them all."""
    copies = copies_in(probes)
    prior = _FEW_MODULES / (_FEW_MODULES + len({(one.corpus, one.module) for one in probes}))
    latest = max(probe.round for probe in probes)
    dice = np.random.default_rng(0)
    parts = [
        (rows, stakes * FADING ** (latest - probe.round))
        for probe in probes
        for rows, stakes in [
            (probe.rows, probe.stakes(copies[probe.corpus], data_weight, prior, guide)),
            probe.crowds(dice, prior, guide),
        ]
    ]
    rows, stakes = (np.concatenate(each) for each in zip(*parts, strict=True))
    matters = stakes.any(1)
    return rows[matters], stakes[matters]
