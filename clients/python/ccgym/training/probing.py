"""One round's probes. Each lever and stage gets its share of the time."""

import dataclasses
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ccgym.programs import Error, say
from ccgym.training.checkpoint import Checkpoint
from ccgym.training.lessons import Probe
from ccgym.training.outcomes import INLINE, Outcomes, odds_of, tables_of
from ccgym.training.pieces import Piece
from ccgym.training.settings import Settings
from ccgym.training.workers import Task, Workers

_MOST_VISITS = 4  # to a module in one round
_SHARES = {INLINE: 0.5, "options": 0.15}  # and 1 for any other lever


@dataclasses.dataclass
class Field:
    """A lever in a stage, and the pieces that have something for it."""

    kind: str
    stage: str
    pieces: list[Piece]
    seconds: float = 0

    def has(self, probe: Probe | Outcomes) -> bool:
        return (probe.kind, probe.stage) == (self.kind, self.stage)


class Prober:
    def __init__(
        self, fields: list[Field], state: Checkpoint, names: Sequence[str], settings: Settings
    ) -> None:
        self.fields, self._state, self._names, self._settings = fields, state, names, settings

    def _tasks_in(self, field: Field, model: bytes) -> Iterator[Task]:
        """The pieces that have been probed least come first."""
        state, settings = self._state, self._settings
        dice = random.Random(f"{settings.seed} {len(state.curve)} {field.kind}")
        visits = Counter((one.corpus, one.module) for one in state.every() if field.has(one))
        order = sorted(
            field.pieces, key=lambda one: (visits[self._names[one.corpus], one.name], dice.random())
        )
        tables = tables_of(one for one in state.outcomes if one.kind == field.kind)
        tables.sort(key=lambda table: len(table.move))  # so that a target's largest counts
        odds = {target: odds_of(table) for table in tables for target in table.targets or [None]}
        targets = {one.corpus: one.target for one in state.outcomes if one.target is not None}
        # For each compile that they are compared with.
        trials = 4 if field.kind == "options" and settings.has_gates else 8
        for piece in order * _MOST_VISITS:
            if piece in field.pieces:
                seed = dice.getrandbits(63)
                own = odds.get(None) or odds.get(targets.get(self._names[piece.corpus]), {})
                yield Task(piece, model, settings.compiler, (field.kind,), trials, seed, own)

    def _tasks(
        self, model_for: Callable[[Field], bytes], goes_on: Callable[[int], bool]
    ) -> Iterator[Task]:
        queues = [(field, self._tasks_in(field, model_for(field))) for field in self.fields]
        started = 0
        while queues and (goes_on(started) or started < len(queues)):
            queue = min(queues, key=lambda one: one[0].seconds / _SHARES.get(one[0].kind, 1))
            if task := next(queue[1], None):
                queue[0].seconds += 1e-6  # so that the next free worker takes another field
                started += 1
                yield task
            else:
                queues.remove(queue)

    def _take(self, task: Task, output: bytes) -> bool:
        state, piece, (kind,) = self._state, task.piece, task.levers
        origin = self._names[piece.corpus], piece.name, len(state.curve)
        if kind == INLINE and (probe := Probe.parse(*origin, output, piece.stage)):
            state.probes.append(probe)
        elif kind != INLINE and (outcomes := Outcomes.parse(*origin, kind, piece.stage, output)):
            state.outcomes.append(outcomes)
        else:
            return False
        return True

    def probe(
        self, workers: Workers, model_for: Callable[[Field], bytes], goes_on: Callable[[int], bool]
    ) -> None:
        """`goes_on` gets the number of probes so far. Whatever it says, there are probes until
        there is something to learn from."""
        before, kinds = len(self._state.every()), {field.kind for field in self.fields}
        while self.fields and len(self._state.every()) == before:
            for task, result, seconds in workers(self._tasks(model_for, goes_on)):
                key = task.levers[0], task.piece.stage
                field = next(one for one in self.fields if (one.kind, one.stage) == key)
                field.seconds += seconds
                if isinstance(result, Error):
                    say(f"leaving out {task.piece.name}: {result}")
                if isinstance(result, Error) or not self._take(task, result):
                    field.pieces = [other for other in field.pieces if other != task.piece]
            self.fields = [field for field in self.fields if field.pieces]
        if not self.fields:
            wanted = "for an inlining decision" if kinds == {INLINE} else "about those levers"
            raise Error(f"no module that is trained on compiles and asks {wanted}")
