"""The rounds of training: probe under the latest networks, fit the next, and judge them."""

import array
import dataclasses
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ccgym import programs
from ccgym.corpus import Corpus
from ccgym.model import Model, models_from, models_to_bytes
from ccgym.programs import Error, say
from ccgym.training import pieces
from ccgym.training.checkpoint import Checkpoint
from ccgym.training.gains import idle_model, learn_moves
from ccgym.training.judge import Judge, Verdict, in_words
from ccgym.training.outcomes import INLINE, outcomes_of_calls
from ccgym.training.parent import Parent
from ccgym.training.probing import Field, Prober
from ccgym.training.settings import Settings
from ccgym.training.workers import Result, Task, Workers


@dataclasses.dataclass
class Entry:
    """Networks that are judged together, and would take the place of all others of those kinds."""

    title: str
    models: list[Model]
    kinds: set[str]

    def among(self, others: Sequence[Model]) -> list[Model]:
        return [*self.models, *(model for model in others if model.kind not in self.kinds)]


class Trainer:
    def __init__(self, settings: Settings, parent: Parent) -> None:
        self._started = time.monotonic()
        self._settings, self._parent = settings, parent
        self.output = Path(settings.output)
        self.checkpoint = Path(f"{settings.output}.checkpoint")
        self.best: Verdict | None = None  # the output's, once it has one
        self._kept: list[Model] = []  # what the output holds, unless that is no gain
        self._latest: list[Entry] = []

        # Before minutes are spent, and so that no other file is overwritten.
        if self.output.exists():
            programs.run("model", "--check", self.output.absolute())
        earlier = Checkpoint.load(self.checkpoint) if self.checkpoint.exists() else None
        if earlier:
            settings.inherit(earlier.settings)
        self._starts = settings.starts()

        folders = [os.path.realpath(path) for path in settings.corpora + settings.validate]
        if twice := [folder for folder, count in Counter(folders).items() if count > 1]:
            raise Error(f"{twice[0]} is named twice")
        self.corpora = [Corpus(folder, settings.compiler) for folder in folders]
        if len(versions := {corpus.compiler_version for corpus in self.corpora}) > 1:
            raise Error(f"the corpora have different compilers (--compiler): {sorted(versions)}")
        settings.take_defaults(self.corpora[0])
        if "link" in settings.stages and "clang" not in min(versions):
            raise Error("--stages link needs corpora of clang's")
        # By their last names, so that a corpus may move between runs.
        names = [Path(folder).name for folder in folders]
        self._names = [name + "'" * names[:at].count(name) for at, name in enumerate(names)]
        self._pieces, self._held = pieces.split(
            self.corpora, len(settings.corpora), settings.stages
        )
        self._state = self._resume(earlier, versions.pop())
        self._state.settings = settings.lasting()
        self._earlier_seconds = self._state.curve[-1][0] if self._state.curve else 0

    def _resume(self, state: Checkpoint | None, compiler: str) -> Checkpoint:
        if not state:
            return Checkpoint(compiler)
        if state.compiler != compiler:
            raise Error(f"{self.checkpoint} is from {state.compiler}; delete it to start afresh")
        if strangers := {probe.corpus for probe in state.every()} - set(self._names):
            raise Error(
                f"{self.checkpoint} has lessons from the corpus {min(strangers)}; name that too, or"
                " delete the checkpoint to start afresh"
            )
        state.forget({(self._names[piece.corpus], piece.name) for piece in self._held})
        say(f"resuming after round {len(state.curve)}, with {state.count()} lessons")
        return state

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _bytes_of(self, models: Sequence[Model]) -> bytes:
        compiler = self._state.compiler
        idle = [idle_model(kind, compiler) for kind in self._settings.levers]
        return models_to_bytes(models if any(one.action != "hope" for one in models) else idle)

    def _fit(self) -> Iterator[Entry]:
        """The networks that it started from stay, and its own add moves to theirs."""
        seed = [self._settings.seed, len(self._state.curve)]
        outcomes = [*self._state.outcomes, *outcomes_of_calls(self._state.probes)]
        if self._settings.has_gates:
            outcomes = [one.of_linker() if one.kind == "options" else one for one in outcomes]
        groups = {"passes and options": set(self._settings.levers) - {INLINE}}
        groups["inlining"] = set(self._settings.levers) & {INLINE}
        for title, kinds in groups.items():
            learned = [
                dataclasses.replace(model, compiler=self._state.compiler)
                for kind in sorted(kinds)
                for model in learn_moves(kind, [x for x in outcomes if x.kind == kind], seed)
            ]
            if learned or kinds & {one.kind for one in outcomes}:
                models = [*learned, *(model for model in self._starts if model.kind in kinds)]
                yield Entry(title, models, kinds)

    def _model_for(self, field: Field) -> bytes:
        """A lever is probed under its latest networks, and the best of the others."""
        models = self._kept
        for entry in self._latest:
            if field.kind in entry.kinds:
                models = entry.among(models)
        return self._bytes_of([model for model in models if model.action != "hope"])

    def _fields(self, judge: Judge) -> list[Field]:
        """A model for which the held-out modules have no question could not be judged."""
        settings, fields = self._settings, []
        for kind in settings.levers:
            for stage in settings.stages:
                if kind == "options" and stage == "compile" and settings.has_gates:
                    continue
                if judge.asked[kind, stage]:
                    own = [piece for piece in self._pieces if piece.stage == stage]
                    fields.append(Field(kind, stage, own))
                elif any(judge.asked.values()):
                    say(f"the held-out modules ask nothing about {kind} in a {stage}")
        if not fields:
            raise Error(
                f"the held-out modules ask nothing about {' or '.join(settings.levers)}, so no"
                " model could be judged (hold out others with --validate)"
            )
        return fields

    def _weigh_output(self, judge: Judge) -> None:
        data = self.output.read_bytes()
        try:
            self.best = judge.weigh(data)
            models = models_from(data, self.output)
            kinds = {model.kind for model in models}
            if self.best.score <= 0 and not kinds & set(self._settings.levers):
                raise Error(
                    f"the model is for {models[0].kind}, and not {self._settings.levers[0]}"
                )
        except Error as error:
            raise Error(f"{self.output} is there already, and does not suit: {error}") from None
        say(f"{self.output} makes them {in_words(self.best.saved)}, and stays until beaten")
        self._kept = models if self.best.score > 0 else []

    def _try_start(self, judge: Judge) -> None:
        title = self._settings.model or "the shipped model"
        try:
            verdict = judge.weigh(self._bytes_of(self._starts))
        except Error as error:
            raise Error(f"{title} does not suit: {error} (--model none does without)") from None
        if verdict.saved or self._settings.model:
            say(f"{title} makes them {in_words(verdict.saved)}")
        if verdict.score > 0:
            self._kept, self.best = self._starts, verdict
            self._parent.commit(model=self._bytes_of(self._kept))
        else:
            self._starts = []

    def _start(self, judge: Judge) -> Prober:
        trained, held = (
            len({(x.corpus, name) for x in side for name in x.modules})
            for side in (self._pieces, self._held)
        )
        say(f"modules to train on: {trained}; held out: {held}")
        for piece, error in judge.calibrate(self._bytes_of([])).items():
            say(f"leaving out {piece.name}: {error}")
        prober = Prober(self._fields(judge), self._state, self._names, self._settings)
        if self.output.exists():
            self._weigh_output(judge)
        elif self._starts:
            self._try_start(judge)
        if not self._kept:
            self._latest = [*self._fit()]
        return prober

    def _keep_lessons(self) -> None:
        if self._state.every():
            self._parent.commit(checkpoint=self._state.to_bytes())

    def _judge_entry(self, judge: Judge, entry: Entry) -> tuple[Verdict | None, str]:
        """It has to beat the compiler, and whatever is there. Also gives the verdict in words."""
        models = entry.among(self._kept)
        is_same = self.best and self._bytes_of(models) == self._bytes_of(self._kept) and self._kept
        try:
            verdict = self.best if is_same and self.best else judge.weigh(self._bytes_of(models))
        except Error as error:
            return None, f"and its model is dropped: {error}"
        each = [
            f"{self._names[at]}{' with LTO' * (stage == 'link')} {in_words(saved)}"
            for (at, stage), saved in verdict.each.items()
        ]
        is_best = verdict.score > max(self.best.score if self.best else 0, 0)
        detail = f" ({', '.join(each)})" if len(each) > 1 else ""
        if is_best:
            self._kept, self.best = models, verdict
        return verdict, f"held out {in_words(verdict.saved)}{', the best so far' * is_best}{detail}"

    def _judge(self, judge: Judge) -> None:
        """Writes a round's result."""
        state = self._state
        if not self.best:
            self._parent.commit(model=self._bytes_of([]))
            self.best = Verdict({}, 0, 0)
        title = f"round {len(state.curve) + 1}: {state.count()} lessons"
        before, has_several = (self._kept, self.best), len(self._latest) > 1
        try:
            verdicts = [self._judge_entry(judge, entry) for entry in self._latest]
            if saved := [verdict.saved for verdict, _ in verdicts if verdict]:
                state.curve.append((self._earlier_seconds + self._elapsed(), max(saved)))
                points = array.array("d", [v for x, y in state.curve for v in (x / 60, y)])
                files = {"checkpoint": state.to_bytes(), "plot": points.tobytes()}
                is_new = self._kept is not before[0]
                self._parent.commit(
                    **files | ({"model": self._bytes_of(self._kept)} if is_new else {})
                )
        except KeyboardInterrupt:
            self._kept, self.best = before
            raise
        for entry, (_, words) in zip(self._latest, verdicts, strict=True):
            say(f"{title}{f', {entry.title}' * has_several}, {words}")

    def _probe(self, prober: Prober, workers: Workers, until: float) -> None:
        def goes_on(started: int) -> bool:
            left = max(self._settings.seconds - self._elapsed(), 0)
            programs.show_progress(
                f"round {len(self._state.curve) + 1}: {started} modules probed, {left:.0f} s left"
            )
            return self._elapsed() < until

        try:
            prober.probe(workers, self._model_for, goes_on)
        except (KeyboardInterrupt, Error):
            self._keep_lessons()
            raise
        self._keep_lessons()

    def run(self, hired: Workers) -> None:
        def workers(tasks: Iterable[Task]) -> Iterator[Result]:
            """An error that gets past here is the module's or the model's own."""
            for task, result, seconds in hired(tasks):
                if isinstance(result, Error):
                    self._parent.check_blame(task.piece.name, result)
                yield task, result, seconds

        settings = self._settings
        judge = Judge(workers, self._held, settings)
        before = self._elapsed()
        prober = self._start(judge)
        overhead = self._elapsed() - before
        left = settings.rounds
        while left:
            # Fewer rounds, if judging would otherwise take most of the time.
            seconds = settings.seconds - self._elapsed()
            left = max(1, min(left, int(seconds / (3 * overhead))))
            self._probe(prober, workers, self._elapsed() + seconds / left - overhead)
            before = self._elapsed()
            self._latest = [*self._fit()]
            self._judge(judge)
            overhead, left = self._elapsed() - before, left - 1
