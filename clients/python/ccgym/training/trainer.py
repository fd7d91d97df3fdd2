"""The rounds of training: probe under the latest model, fit the next, and judge it."""

import dataclasses
import hashlib
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ccgym import programs
from ccgym.corpus import Corpus
from ccgym.model import replace_file
from ccgym.programs import Error, say
from ccgym.training.checkpoint import Checkpoint
from ccgym.training.curve import plot
from ccgym.training.fit import default_model, fit
from ccgym.training.judge import Judge, Module
from ccgym.training.lessons import Probe, label
from ccgym.training.workers import Task, Workers

_TRIALS = 4  # for each compile that they are compared with
_MOST_VISITS = 4  # to a module in one round
_HELD_OUT = 5  # one module in so many


@dataclasses.dataclass
class Settings:
    corpora: list[str]
    validate: list[str]
    output: str
    compiler: str | None
    ray: str | None
    seconds: float
    rounds: int
    width: int | None
    data_weight: float
    seed: int


def _split(corpora: list[Corpus], trained: int) -> tuple[list[Module], list[Module]]:
    """The modules to train on and those held out. The seed has no say, so a later run agrees."""
    modules = [(at, name) for at, corpus in enumerate(corpora) for name in corpus.modules]
    if trained < len(corpora):
        held = {module for module in modules if module[0] >= trained}
    elif len(modules) < 2:
        raise Error("training needs two modules or more, so that one can be held out")
    else:
        by_name = sorted(modules, key=lambda module: hashlib.sha256(module[1].encode()).digest())
        held = set(by_name[: max(1, len(modules) // _HELD_OUT)])
    return [one for one in modules if one not in held], [one for one in modules if one in held]


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self._started = time.monotonic()
        self._settings = settings
        self.output = Path(settings.output)
        self.checkpoint = Path(f"{settings.output}.checkpoint")
        self.best: float | None = None  # the output's score, once it has one

        folders = [os.path.realpath(path) for path in settings.corpora + settings.validate]
        if twice := [folder for folder, count in Counter(folders).items() if count > 1]:
            raise Error(f"{twice[0]} is named twice")
        self.corpora = [Corpus(folder, settings.compiler) for folder in folders]
        if len(versions := {corpus.compiler_version for corpus in self.corpora}) > 1:
            raise Error(f"the corpora have different compilers (--compiler): {sorted(versions)}")
        self._modules, self._held = _split(self.corpora, len(settings.corpora))
        self._state = self._resume(versions.pop())
        self._earlier_seconds = self._state.curve[-1][0] if self._state.curve else 0

    def _resume(self, compiler: str) -> Checkpoint:
        """Before minutes are spent, and so that no other file is overwritten."""
        if not os.access(self.output.parent, os.W_OK):
            raise Error(f"cannot write in {self.output.parent}")
        if self.output.exists():
            programs.run("model", "--check", self.output.absolute())
        if not self.checkpoint.exists():
            return Checkpoint(compiler)
        state = Checkpoint.load(self.checkpoint)
        if state.compiler != compiler:
            raise Error(f"{self.checkpoint} is from {state.compiler}; delete it to start afresh")
        held = {self._name(module) for module in self._held}
        state.probes = [one for one in state.probes if (one.corpus, one.module) not in held]
        say(f"resuming after round {len(state.curve)}, with {_count(state)} lessons")
        return state

    def _name(self, module: Module) -> tuple[str, str]:
        return self.corpora[module[0]].dir, module[1]

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _tasks(self, model: bytes, until: float) -> Iterator[Task]:
        """The modules that have been probed least come first."""
        state, settings = self._state, self._settings
        dice = random.Random(f"{settings.seed} {len(state.curve)}")
        visits = Counter((probe.corpus, probe.module) for probe in state.probes)
        order = sorted(self._modules, key=lambda one: (visits[self._name(one)], dice.random()))
        for started in range(_MOST_VISITS * len(order)):
            if started and self._elapsed() >= until:
                return
            left = max(settings.seconds - self._elapsed(), 0)
            programs.show_progress(
                f"round {len(state.curve) + 1}: {started} modules probed, {left:.0f} s left"
            )
            module = order[started % len(order)]
            yield Task(*module, model, settings.compiler, _TRIALS, dice.getrandbits(63))

    def _probe(self, workers: Workers, model: bytes, until: float) -> None:
        """Goes on past the time until there is something to learn from."""
        state, before = self._state, len(self._state.probes)
        while self._modules and len(state.probes) == before:
            for task, result in workers(self._tasks(model, until)):
                module = task.corpus, task.module
                if isinstance(result, Error):
                    say(f"leaving out {task.module}: {result}")
                elif probe := Probe.parse(*self._name(module), len(state.curve), result):
                    state.probes.append(probe)
                    continue
                self._modules = [other for other in self._modules if other != module]
        if not self._modules:
            raise Error("no module that is trained on compiles and asks for an inlining decision")

    def _fit(self) -> bytes:
        state = self._state
        rows, stakes = label(state.probes, self._settings.data_weight)
        seed = [self._settings.seed, len(state.curve)]
        return fit(state.probes[0].features, rows, stakes, state.compiler, seed).to_bytes()

    def _start(self, judge: Judge) -> bytes:
        """Returns the model to probe under. One that is there already has to be beaten."""
        model = default_model(self._state.compiler).to_bytes()
        say(f"modules to train on: {len(self._modules)}; held out: {len(self._held)}")
        for (_, name), error in judge.calibrate(model).items():
            say(f"leaving out {name}: {error}")
        if not self.output.exists():
            replace_file(self.output, model)
            self.best = 0
            return self._fit() if self._state.probes else model
        model = self.output.read_bytes()
        self.best = judge.score(judge.savings(model))
        say(f"{self.output} scores {self.best:.2f}%, and is kept until a model does better")
        return model

    def _report(self, savings: dict[int, float], score: float, is_best: bool) -> None:
        each = [f"{Path(self.corpora[at].dir).name} {saved:.2f}%" for at, saved in savings.items()]
        detail = f" ({', '.join(each)})" if len(each) > 1 else ""
        say(
            f"round {len(self._state.curve)}: {_count(self._state)} lessons, held out {score:.2f}%"
            f" smaller{', the best so far' * is_best}{detail}"
        )

    def run(self, workers: Workers) -> None:
        settings, state = self._settings, self._state
        judge = Judge(workers, self._held, settings.compiler, settings.data_weight)
        before = self._elapsed()
        model = self._start(judge)
        overhead = self._elapsed() - before
        left = settings.rounds
        while left:
            # Fewer rounds, if judging would otherwise take most of the time.
            seconds = settings.seconds - self._elapsed()
            left = max(1, min(left, int(seconds / (3 * overhead))))
            self._probe(workers, model, self._elapsed() + seconds / left - overhead)
            before = self._elapsed()
            state.save(self.checkpoint)
            model = self._fit()
            savings = judge.savings(model)
            score = judge.score(savings)
            if is_best := self.best is None or score > self.best:
                replace_file(self.output, model)
                self.best = score
            state.curve.append((self._earlier_seconds + self._elapsed(), score))
            state.save(self.checkpoint)
            replace_file(f"{self.output}.svg", plot(state.curve))
            self._report(savings, score, is_best)
            overhead, left = self._elapsed() - before, left - 1


def _count(state: Checkpoint) -> int:
    return sum(len(probe.inlines) for probe in state.probes)
