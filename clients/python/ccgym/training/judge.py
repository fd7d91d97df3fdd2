"""Judges a model by compiling the held-out modules with it."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ccgym import programs
from ccgym.programs import Error
from ccgym.training.workers import Task, Workers

Module = tuple[int, str]  # a corpus's number, and a name in it


class Judge:
    def __init__(
        self, workers: Workers, modules: Sequence[Module], compiler: str | None, data_weight: float
    ) -> None:
        self._workers, self._compiler, self._data_weight = workers, compiler, data_weight
        self._modules = modules
        self._plain: dict[int, float] = {}

    def _compile(self, model: bytes) -> dict[Module, bytes | Error]:
        results = self._workers(Task(*module, model, self._compiler) for module in self._modules)
        return {(task.corpus, task.module): result for task, result in results}

    def _link(self, objects: Sequence[bytes]) -> float:
        with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
            paths = [Path(folder, str(at)) for at in range(len(objects))]
            for path, data in zip(paths, objects, strict=True):
                path.write_bytes(data)
            size = json.loads(programs.run("size", *paths))
        return float(max(size["code"] + self._data_weight * size["data"], 1))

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

    def savings(self, model: bytes) -> dict[int, float]:
        """The percentage for each corpus. One with a module that fails has lost it all."""
        objects = self._compile(model)
        sizes = self._sizes(objects)
        failed = {corpus for (corpus, _), result in objects.items() if isinstance(result, Error)}
        return {
            corpus: -100 if corpus in failed else 100 * (1 - sizes[corpus] / plain)
            for corpus, plain in self._plain.items()
        }

    def score(self, savings: dict[int, float]) -> float:
        """The mean by size, in which a corpus that grows counts its growth threefold."""
        weighted = (min(saved, 3 * saved) * self._plain[at] for at, saved in savings.items())
        return sum(weighted) / sum(self._plain.values())
