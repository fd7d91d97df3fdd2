"""The rounds of training: probe under the latest model, fit the next, and judge it."""

import dataclasses
import hashlib
import math
import os
import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ccgym import programs
from ccgym.corpus import Corpus
from ccgym.programs import Error, say
from ccgym.training.checkpoint import Checkpoint
from ccgym.training.curve import plot
from ccgym.training.fit import default_model, fit
from ccgym.training.judge import Judge, Module, Verdict, in_words
from ccgym.training.lessons import Probe, label
from ccgym.training.parent import Parent
from ccgym.training.settings import Settings
from ccgym.training.workers import Result, Task, Workers

_TRIALS = 4  # for each compile that they are compared with
_MOST_VISITS = 4  # to a module in one round
_HELD_OUT = 5  # one module in so many


def _split(corpora: list[Corpus], trained: int) -> tuple[list[Module], list[Module]]:
    """The modules to train on and those held out. The seed has no say, so a later run agrees."""
    modules = [(at, name) for at, corpus in enumerate(corpora) for name in corpus.modules]
    if trained < len(corpora):
        held = {module for module in modules if module[0] >= trained}
    elif len(modules) < 2:
        raise Error("training needs two modules or more, so that one can be held out")
    else:
        by_name = sorted(modules, key=lambda module: hashlib.sha256(module[1].encode()).digest())
        held = set(by_name[: math.ceil(len(modules) / _HELD_OUT)])
    return [one for one in modules if one not in held], [one for one in modules if one in held]


class Trainer:
    def __init__(self, settings: Settings, parent: Parent) -> None:
        self._started = time.monotonic()
        self._settings, self._parent = settings, parent
        self.output = Path(settings.output)
        self.checkpoint = Path(f"{settings.output}.checkpoint")
        self.best: Verdict | None = None  # the output's, once it has one

        # Before minutes are spent, and so that no other file is overwritten.
        if self.output.exists():
            programs.run("model", "--check", self.output.absolute())
        earlier = Checkpoint.load(self.checkpoint) if self.checkpoint.exists() else None
        if earlier:
            settings.inherit(earlier.settings)

        folders = [os.path.realpath(path) for path in settings.corpora + settings.validate]
        if twice := [folder for folder, count in Counter(folders).items() if count > 1]:
            raise Error(f"{twice[0]} is named twice")
        self.corpora = [Corpus(folder, settings.compiler) for folder in folders]
        if len(versions := {corpus.compiler_version for corpus in self.corpora}) > 1:
            raise Error(f"the corpora have different compilers (--compiler): {sorted(versions)}")
        # By their last names, so that a corpus may move between runs.
        names = [Path(folder).name for folder in folders]
        self._names = [name + "'" * names[:at].count(name) for at, name in enumerate(names)]
        self._modules, self._held = _split(self.corpora, len(settings.corpora))
        self._state = self._resume(earlier, versions.pop())
        self._state.settings = settings.lasting()
        self._earlier_seconds = self._state.curve[-1][0] if self._state.curve else 0

    def _resume(self, state: Checkpoint | None, compiler: str) -> Checkpoint:
        if not state:
            return Checkpoint(compiler)
        if state.compiler != compiler:
            raise Error(f"{self.checkpoint} is from {state.compiler}; delete it to start afresh")
        if strangers := {probe.corpus for probe in state.probes} - set(self._names):
            raise Error(
                f"{self.checkpoint} has lessons from the corpus {min(strangers)}; name that too, or"
                " delete the checkpoint to start afresh"
            )
        held = {self._name(module) for module in self._held}
        state.probes = [one for one in state.probes if (one.corpus, one.module) not in held]
        say(f"resuming after round {len(state.curve)}, with {_count(state)} lessons")
        return state

    def _name(self, module: Module) -> tuple[str, str]:
        return self._names[module[0]], module[1]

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
        modules = len({(probe.corpus, probe.module) for probe in state.probes})
        model = fit(state.probes[0].features, rows, stakes, modules, seed)
        return dataclasses.replace(model, compiler=state.compiler).to_bytes()

    def _start(self, judge: Judge) -> bytes:
        """Returns the model to probe under."""
        default = default_model(self._state.compiler).to_bytes()
        say(f"modules to train on: {len(self._modules)}; held out: {len(self._held)}")
        for (_, name), error in judge.calibrate(default).items():
            say(f"leaving out {name}: {error}")
        if self.output.exists():
            model = self.output.read_bytes()
            try:
                self.best = judge.weigh(model)
            except Error as error:
                raise Error(f"{self.output} is there already, and does not suit: {error}") from None
            say(f"{self.output} makes them {in_words(self.best.saved)}, and stays until beaten")
            if self.best.score > 0:
                return model
        return self._fit() if self._state.probes else default

    def _keep(self, model: bytes, verdict: Verdict) -> bool:
        """Writes a round's result. Its model has to beat the compiler, and whatever is there."""
        state = self._state
        is_best = verdict.score > max(self.best.score if self.best else 0, 0)
        state.curve.append((self._earlier_seconds + self._elapsed(), verdict.saved))
        files = {"checkpoint": state.to_bytes(), "plot": plot(state.curve)}
        self._parent.commit(**files, **({"model": model} if is_best else {}))
        if is_best:
            self.best = verdict
        return is_best

    def _keep_lessons(self) -> None:
        if self._state.probes:
            self._parent.commit(checkpoint=self._state.to_bytes())

    def _judge(self, judge: Judge, model: bytes) -> None:
        state = self._state
        if not self.best:
            self._parent.commit(model=default_model(state.compiler).to_bytes())
            self.best = Verdict({}, 0, 0)
        title = f"round {len(state.curve) + 1}: {_count(state)} lessons"
        try:
            verdict = judge.weigh(model)
        except Error as error:
            say(f"{title}, and its model is dropped: {error}")
            return
        each = [f"{self._names[at]} {in_words(saved)}" for at, saved in verdict.each.items()]
        detail = f" ({', '.join(each)})" if len(each) > 1 else ""
        mark = ", the best so far" if self._keep(model, verdict) else ""
        say(f"{title}, held out {in_words(verdict.saved)}{mark}{detail}")

    def run(self, hired: Workers) -> None:
        def workers(tasks: Iterable[Task]) -> Iterator[Result]:
            """An error that gets past here is the module's or the model's own."""
            for task, result in hired(tasks):
                if isinstance(result, Error):
                    self._parent.check_blame(task.module, result)
                yield task, result

        settings = self._settings
        judge = Judge(workers, self._held, settings.compiler, settings.data_weight)
        before = self._elapsed()
        model = self._start(judge)
        overhead = self._elapsed() - before
        left = settings.rounds
        while left:
            # Fewer rounds, if judging would otherwise take most of the time.
            seconds = settings.seconds - self._elapsed()
            left = max(1, min(left, int(seconds / (3 * overhead))))
            try:
                self._probe(workers, model, self._elapsed() + seconds / left - overhead)
            except (KeyboardInterrupt, Error):
                self._keep_lessons()
                raise
            self._keep_lessons()
            before = self._elapsed()
            model = self._fit()
            self._judge(judge, model)
            overhead, left = self._elapsed() - before, left - 1


def _count(state: Checkpoint) -> int:
    return sum(len(probe.inlines) for probe in state.probes)
