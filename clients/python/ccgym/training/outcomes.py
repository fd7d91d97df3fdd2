"""What probes of passes and options have measured: a move, where it was made, and what it saved."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ccgym.model import FOR_SIZE, Floats, Move
from ccgym.probes import parse
from ccgym.training.lessons import Ints, Probe, copies_in

# These say which question it is or what came before, and nothing of the code.
_LEFT_OUT = "pass", "is_machine", "last_changed", "step", "fingerprint"
INLINE, DEFAULT, ANY_CALLEE = "llvm-inline", "inlining_default", "*"
_MODULE_SIZES = (
    "edge_count",
    "node_count",
)  # a network that saw these would go astray in a larger one
_FADING = 0.85  # with each round, as a lesson is about the model that it was measured under
_TELLING = 5  # probes that tried a move, after which its odds go by what it saved
_CALL_BYTES = 6000  # a flip's effect is as large as that of a pass in a function of so many


@dataclasses.dataclass
class Outcomes:
    """One probe's. Each array has a row for each move that was tried."""

    corpus: str
    module: str
    round: int
    kind: str
    stage: str
    is_for_size: bool
    features: list[str]
    subjects: list[str]
    rows: Floats
    # Its subject's place and its choice, the bytes that it saved, and those that it could alter.
    results: Ints

    @classmethod
    def parse(
        cls, corpus: str, module: str, number: int, kind: str, stage: str, output: bytes
    ) -> "Outcomes | None":
        """From what `ccgym probe` prints. None for a module that has no move to try."""
        facts, table = parse(output)
        if table is None or not facts["lessons"]:
            return None
        names = [name for name in table.dtype.names or () if table[name][0].size == 1]
        names = [name for name in names if name not in _LEFT_OUT]
        subjects = sorted({lesson["subject"] for lesson in facts["lessons"]})
        results = [
            (
                subjects.index(lesson["subject"]),
                lesson["choice"],
                sum(code + data for _, code, data in lesson["changes"])
                * (1 if lesson["takes_back"] else -1),
                lesson["bytes"],
            )
            for lesson in facts["lessons"]
        ]
        rows = np.stack([table[name].ravel() for name in names], 1).astype(np.float32)
        return cls(
            *(corpus, module, number, kind, stage, facts["is_for_size"], names, subjects),
            rows,
            np.array(results, np.int64),
        )

    def of_linker(self) -> "Outcomes":
        """Those of its options that do not steer the code generator."""
        own = [name.startswith("link-") and name != "link-layout" for name in self.subjects]
        kept = np.array(own)[self.results[:, 0]]
        return dataclasses.replace(self, rows=self.rows[kept], results=self.results[kept])

    @property
    def target(self) -> int | None:
        return (
            int(self.rows[0, self.features.index("target")]) if "target" in self.features else None
        )


def outcomes_of_calls(probes: Sequence[Probe]) -> Iterator[Outcomes]:
    """A flip is the move of inlining all calls to a function, or none. One that goes back to the
    default takes back the other move."""
    copies = copies_in(probes)
    for probe in probes:
        if count := len(probe.inlines):
            names = [name for name in probe.features if name not in _MODULE_SIZES]
            rows = probe.rows[:count, [probe.features.index(name) for name in names]]
            choices = (rows[:, names.index(DEFAULT)] == 0).astype(np.int64)
            shared = Counter[int]() if probe.stage == "link" else copies[probe.corpus]
            saved = probe.gains(shared).round() * np.where(choices == probe.inlines, 1, -1)
            results = np.stack([0 * choices, choices, saved, 0 * choices + _CALL_BYTES], 1)
            origin = probe.corpus, probe.module, probe.round, probe.kind, probe.stage
            yield Outcomes(
                *origin, probe.is_for_size, names, [ANY_CALLEE], rows, results.astype(np.int64)
            )


@dataclasses.dataclass
class Table:
    """The outcomes that one network learns from."""

    is_for_size: bool
    stages: tuple[str, ...]
    features: list[str]
    moves: list[Move]
    rows: Floats
    move: Ints
    saved: Floats
    scale: Floats  # how many times what a move does in a function of 400 bytes it is apt to do
    weight: Floats
    probe: Ints
    origin: Ints  # the same for code that is alike: of one corpus, or with few corpora one module

    @property
    def targets(self) -> range:
        """It is empty if the questions do not say."""
        if "target" not in self.features:
            return range(0)
        seen = self.rows[:, self.features.index("target")]
        return range(int(seen.min()), int(seen.max()) + 1)

    @property
    def when(self) -> dict[str, float | list[int]]:
        when: dict[str, float | list[int]] = {FOR_SIZE: int(self.is_for_size)}
        return when | ({"target": [self.targets[0], self.targets[-1]]} if self.targets else {})

    @property
    def rates(self) -> Floats:
        return self.saved / self.scale


def _origins(probes: Sequence[Outcomes]) -> list[int]:
    """A project that is there several times, as for several targets, has one name."""
    names = [probe.corpus.rstrip("'") for probe in probes]
    if len(set(names)) < 6:
        names = [f"{name}/{probe.module}" for name, probe in zip(names, probes, strict=True)]
    places = {name: at for at, name in enumerate(sorted(set(names)))}
    return [places[name] for name in names]


def _table(is_for_size: bool, stages: tuple[str, ...], parts: list[tuple[Outcomes, Ints]]) -> Table:
    probes = [probe for probe, _ in parts]
    named = [
        (probe.subjects[subject], choice)
        for probe, chosen in parts
        for subject, choice in probe.results[chosen, :2].tolist()
    ]
    places = {move: at for at, move in enumerate(sorted(set(named)))}
    results = np.concatenate([probe.results[chosen] for probe, chosen in parts]).astype("f4")
    counts, latest = [len(chosen) for _, chosen in parts], max(probe.round for probe in probes)
    return Table(
        is_for_size,
        stages,
        probes[0].features,
        list(places),
        np.concatenate([probe.rows[chosen] for probe, chosen in parts]),
        np.array([places[move] for move in named]),
        results[:, 2],
        ((results[:, 3] + 20) / 400) ** 0.7,
        np.repeat(np.array([_FADING ** (latest - one.round) for one in probes], "f4"), counts),
        np.repeat(np.arange(len(probes)), counts),
        np.repeat(_origins(probes), counts),
    )


def tables_of(probes: Iterable[Outcomes]) -> list[Table]:
    """One for each level and set of features, and for passes each target. Where a stream says
    whether it is a link's, both stages share it."""
    parts: dict[tuple[Any, ...], list[tuple[Outcomes, Ints]]] = defaultdict(list)
    for probe in probes:
        keys = np.tile([0, probe.is_for_size], (len(probe.rows), 1))
        if FOR_SIZE in probe.features:
            keys[:, 1] = probe.rows[:, probe.features.index(FOR_SIZE)]
        if is_of_pass := "in_link" in probe.features:
            keys[:, 0] = probe.rows[:, probe.features.index("target")]
        stages = ("compile", "link") if is_of_pass else (probe.stage,)
        for key in np.unique(keys, axis=0):
            chosen = np.flatnonzero((keys == key).all(1))
            parts[(int(key[0]), bool(key[1]), stages, *probe.features)].append((probe, chosen))
    return [_table(level, stages, own) for (_, level, stages, *_), own in sorted(parts.items())]


def odds_of(table: Table) -> dict[Move, float]:
    """How often each move is worth trying: mostly by what it may save on average, and a little by
    what it saves where it saves anything."""
    odds: dict[Move, float] = {}
    for at, move in enumerate(table.moves):
        own = np.flatnonzero(table.move == at)
        saved, total = table.saved[own], table.scale[own].sum()
        by_probe = np.bincount(table.probe[own], saved)
        if (probes := len(np.unique(table.probe[own]))) >= _TELLING:
            mean = (by_probe.sum() + 1.5 * np.sqrt((by_probe**2).sum())) / total
            worth = max(mean, 0) + 0.15 * saved.clip(0).sum() / total + 0.3 / probes
            odds[move] = min(float(worth), 2) ** 1.5
    return odds
