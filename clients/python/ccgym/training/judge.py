"""Judges a model by compiling the held-out modules with it."""

import dataclasses
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ccgym import programs
from ccgym.programs import Error
from ccgym.training.workers import Task, Workers

Module = tuple[int, str]  # a corpus's number, and a name in it


@dataclasses.dataclass
class Verdict:
    """Percentages that a model saves. `score` counts a corpus that grows threefold."""

    each: dict[int, float]
    saved: float
    score: float


def in_words(saved: float) -> str:
    return f"{abs(saved):.2f}% {'larger' if saved < 0 else 'smaller'}"


class Judge:
    def __init__(
        self, workers: Workers, modules: Sequence[Module], compiler: str | None, data_weight: float
    ) -> None:
        self._workers, self._compiler, self._data_weight = workers, compiler, data_weight
        self._modules = modules
        self._plain: dict[int, float] = {}

    def _compile(self, model: bytes) -> dict[Module, bytes | Error]:
        results = self._workers(Task(*module, model, self._compiler) for module in self._modules)
        objects = {(task.corpus, task.module): result for task, result in results}
        return {module: objects[module] for module in self._modules}  # in the order of the link

    def _link(self, objects: Sequence[bytes]) -> float:
        with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
            paths = [Path(folder, str(at)) for at in range(len(objects))]
            for path, data in zip(paths, objects, strict=True):
                path.write_bytes(data)
            size = json.loads(programs.run("size", f"--data-weight={self._data_weight}", *paths))
        return float(max(size["cost"], 1))

    def _sizes(self, objects: dict[Module, bytes | Error]) -> dict[int, float]:
        by_corpus: dict[int, list[bytes]] = {}
        for (corpus, _), result in objects.items():
            if isinstance(result, bytes):
                by_corpus.setdefault(corpus, []).append(result)
        return {corpus: self._link(members) for corpus, members in by_corpus.items()}

    def calibrate(self, default: bytes) -> dict[Module, Error]:
        """Returns the modules that do not compile, which are left out from here on."""
        objects = self._compile(default)
        failures = {key: error for key, error in objects.items() if isinstance(error, Error)}
        self._modules = [module for module in self._modules if module not in failures]
        self._plain = self._sizes(objects)
        if not self._plain:
            raise Error(f"no held-out module compiles: {next(iter(failures.values()))}")
        return failures

    def weigh(self, model: bytes) -> Verdict:
        """Raises the error of a module that does not compile with the model."""
        objects = self._compile(model)
        for (_, name), result in objects.items():
            if isinstance(result, Error):
                raise Error(f"{name}: {result}")
        saved = {at: self._plain[at] - size for at, size in self._sizes(objects).items()}
        total = sum(self._plain.values())
        return Verdict(
            {at: 100 * one / self._plain[at] for at, one in saved.items()},
            100 * sum(saved.values()) / total,
            100 * sum(min(one, 3 * one) for one in saved.values()) / total,
        )
