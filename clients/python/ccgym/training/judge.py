"""Judges a model by compiling the held-out modules with it."""

import dataclasses
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccgym import programs
from ccgym.programs import Error
from ccgym.training.pieces import Piece
from ccgym.training.settings import Settings
from ccgym.training.workers import Task, Workers

Program = tuple[int, str]  # a corpus's number, and a stage
Built = tuple[dict[str, Any], bytes]  # what `ccgym probe` says, and the object


@dataclasses.dataclass
class Verdict:
    """Percentages that a model saves. `score` counts a corpus that grows threefold."""

    each: dict[Program, float]
    saved: float
    score: float


def in_words(saved: float) -> str:
    return f"{abs(saved):.2f}% {'larger' if saved < 0 else 'smaller'}"


class Judge:
    def __init__(self, workers: Workers, pieces: Sequence[Piece], settings: Settings) -> None:
        self._workers, self._pieces, self._settings = workers, pieces, settings
        self._plain: dict[Program, float] = {}
        self.asked: Counter[tuple[str, str]] = Counter()  # questions, by their kind and stage

    def _build(self, model: bytes, levers: Sequence[str]) -> dict[Piece, Built | Error]:
        tasks = (
            Task(piece, model, self._settings.compiler, tuple(levers)) for piece in self._pieces
        )
        built: dict[Piece, Built | Error] = {}
        for task, result, _ in self._workers(tasks):
            if isinstance(result, Error):
                built[task.piece] = result
            else:
                line, data = result.split(b"\n", 1)
                built[task.piece] = json.loads(line), data
        return {piece: built[piece] for piece in self._pieces}  # in the order of the link

    def _size(self, stage: str, members: Sequence[Built]) -> float:
        if stage == "link":
            return float(sum(facts["bytes"] for facts, _ in members))
        with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
            paths = [Path(folder, str(at)) for at in range(len(members))]
            for path, (_, data) in zip(paths, members, strict=True):
                path.write_bytes(data)
            weight = f"--data-weight={self._settings.data_weight}"
            return float(json.loads(programs.run("size", weight, *paths))["cost"])

    def _sizes(self, built: dict[Piece, Built | Error]) -> dict[Program, float]:
        members: dict[Program, list[Built]] = defaultdict(list)
        for piece, result in built.items():
            if not isinstance(result, Error):
                members[piece.corpus, piece.stage].append(result)
        return {key: max(self._size(key[1], own), 1) for key, own in members.items()}

    def calibrate(self, idle: bytes) -> dict[Piece, Error]:
        """Returns the pieces that do not compile, which are left out from here on."""
        built = self._build(idle, self._settings.levers)
        failures = {piece: error for piece, error in built.items() if isinstance(error, Error)}
        self._pieces = [piece for piece in self._pieces if piece not in failures]
        self._plain = self._sizes(built)
        if not self._plain:
            levers, cause = ",".join(self._settings.levers), next(iter(failures.values()))
            raise Error(f"no held-out module compiles with --levers {levers}: {cause}")
        for piece, result in built.items():
            for kind, count in ({} if isinstance(result, Error) else result[0]["asked"]).items():
                self.asked[kind, piece.stage] += count
        return failures

    def weigh(self, model: bytes) -> Verdict:
        """Raises the error of a module that does not compile with the model."""
        built = self._build(model, self._settings.levers[:1])
        for piece, result in built.items():
            if isinstance(result, Error):
                raise Error(f"{piece.name}: {result}")
        each = {at: 100 * (1 - size / self._plain[at]) for at, size in self._sizes(built).items()}
        shares = [one * self._plain[at] / sum(self._plain.values()) for at, one in each.items()]
        return Verdict(each, sum(shares), sum(min(one, 3 * one) for one in shares))
