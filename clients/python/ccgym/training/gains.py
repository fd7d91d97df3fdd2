"""Fits networks that say what each move will save, and keeps the moves that can be trusted."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ccgym.model import Floats, Model, squash
from ccgym.training import network
from ccgym.training.network import Batch, Layers
from ccgym.training.outcomes import ANY_CALLEE, DEFAULT, INLINE, Outcomes, Table, tables_of

_HIDDEN = 64, 32
_FOLDS = 3
_BATCH = 512
_PASSES, _LEAST_STEPS, _MOST_STEPS = 12, 100, 5000
_RATE, _DECAY = 4e-3, 1.0
_LARGEST_RATE = 60  # bytes in a function of 400; a larger change is chance
_DOUBT = 2.0  # standard errors, by which a move's saving has to be above 0
_SLIGHT_DOUBT = 0.5  # in choosing where to make a move that has passed that test
_FEWEST_PROBES = 4
_FEWEST_TRIES = 30  # for a hope


def _learn(
    table: Table, inputs: Floats, wanted: Floats, chosen: Batch, dice: np.random.Generator
) -> Layers:
    """Least squares, where each row has a label for one output. Outputs are learned in units of
    about their own spread, so that small effects get a share of the network too."""
    count, weights = len(table.moves), table.weight * table.scale.clip(None, 4)
    totals = np.bincount(table.move[chosen], weights[chosen], count) + 5
    means = np.bincount(table.move[chosen], (weights * wanted)[chosen], count) / totals
    rest = wanted - means[table.move]
    units = (np.bincount(table.move[chosen], (weights * rest**2)[chosen], count) / totals) ** 0.25
    labels = (rest / np.maximum(units, 0.1)[table.move]).astype(np.float32)
    layers = network.new_layers([inputs.shape[1], *_HIDDEN, count], dice)
    layers[-1][0][:] = 0

    def errors_of(outputs: Floats, batch: Batch) -> Floats:
        errors, labelled = np.zeros_like(outputs), (np.arange(len(batch)), table.move[batch])
        errors[labelled] = (outputs[labelled] - labels[batch]) / _BATCH
        return errors

    odds = weights[chosen].astype(np.float64)
    steps = min(max(_PASSES * len(chosen) // _BATCH, _LEAST_STEPS), _MOST_STEPS)
    batches = dice.choice(chosen, (steps, _BATCH), p=odds / odds.sum())
    network.descend(layers, inputs, batches, errors_of, rate=_RATE, decay=_DECAY)
    matrix, bias = layers[-1]
    layers[-1] = (matrix * units[:, None]).astype("f4"), (bias * units + means).astype("f4")
    return layers


def _averaged(members: Sequence[Layers]) -> Layers:
    *hidden, (matrix, bias) = network.side_by_side(members)
    mean = np.tile(np.eye(len(members[0][-1][1]), dtype="f4"), len(members)) / len(members)
    return [*hidden, (mean @ matrix, mean @ bias)]


def _sure_saving(table: Table, chosen: Batch, doubt: float) -> float:
    """What those tries saved, less what chance could explain. Tries of one probe go together, and
    so do those of one project."""
    scale = (table.scale * table.weight)[chosen]
    saved = table.rates[chosen].clip(-_LARGEST_RATE, _LARGEST_RATE) * scale
    if (probes := len(np.unique(table.probe[chosen]))) < _FEWEST_PROBES:
        return 0
    rest = saved - saved.sum() * scale / scale.sum()
    sums: list[Any] = [np.bincount(one[chosen], rest) for one in (table.probe, table.origin)]
    sums.append(np.bincount(table.probe[chosen], saved) / 1.5)  # so that a few cannot decide it
    error = np.sqrt(max((one**2).sum() for one in sums))
    return float(saved.sum() - doubt * (1 + _FEWEST_PROBES / probes) * error)


def _threshold(table: Table, own: Batch, expected: Floats) -> float | None:
    """What a move must be expected to save for it to be made, or None if it never should be."""
    hopeful = expected[expected > 0]
    tried = [0, *np.quantile(hopeful, [0.25, 0.5, 0.75, 0.9])] if len(hopeful) else []
    if not any(_sure_saving(table, own[expected > one], _DOUBT) > 0 for one in tried):
        return None
    return float(max(tried, key=lambda x: _sure_saving(table, own[expected > x], _SLIGHT_DOUBT)))


@dataclasses.dataclass
class Fit:
    table: Table
    kind: str
    seed: list[int]

    def __post_init__(self) -> None:
        self._dice = np.random.default_rng(self.seed)
        self._squashed = squash(self.table.rows)
        self._mean = self._squashed.mean(0)
        self._views = network.evened(np.eye(len(self._mean), dtype="f4"), self._squashed)
        self._inputs = (self._squashed - self._mean) @ self._views.T
        self._rates = self.table.rates.clip(-_LARGEST_RATE, _LARGEST_RATE)

    def _model(self, layers: Layers, kept: Sequence[int], action: str) -> Model:
        table, (matrix, bias) = self.table, layers[-1]
        return network.as_model(
            table.features,
            [*layers[:-1], (matrix[kept], bias[kept])],
            self._views,
            self._mean,
            (self._squashed.min(0), self._squashed.max(0)),
            kind=self.kind,
            action=action,
            moves=[table.moves[at] for at in kept],
            stages=table.stages,
            when=table.when,
        )

    def gains(self) -> Model | None:
        """Each fold's network is tried on the code that it did not learn from. That shows which
        moves pay, and from what expectation on. The model is their mean."""
        table = self.table
        origins = table.origin if table.origin.max() + 1 >= _FOLDS else np.arange(len(table.move))
        if len(origins) < _FOLDS:
            return None
        fold = self._dice.permutation(origins.max() + 1)[origins] % _FOLDS
        members, expected = [], np.zeros(len(fold), np.float32)
        for number in range(_FOLDS):
            own, rest = np.flatnonzero(fold == number), np.flatnonzero(fold != number)
            members.append(_learn(table, self._inputs, self._rates, rest, self._dice))
            outputs = network.outputs_of(members[-1], self._inputs[own])
            expected[own] = outputs[np.arange(len(own)), table.move[own]]
        layers, kept = _averaged(members), []
        for at in range(len(table.moves)):
            own = np.flatnonzero(table.move == at)
            if (least := _threshold(table, own, expected[own])) is not None:
                layers[-1][1][at] -= least
                kept.append(at)
        return self._model(layers, kept, "gain") if kept else None

    def hopes(self) -> Model | None:
        """For `tune`, which keeps a move only where it saves something."""
        table = self.table
        kept = np.flatnonzero(np.bincount(table.move) >= _FEWEST_TRIES).tolist()
        if not kept or self.kind in ("options", INLINE):
            return None
        every = np.arange(len(table.move))
        layers = _learn(table, self._inputs, self._rates.clip(0), every, self._dice)
        return self._model(layers, kept, "hope")


def learn_moves(kind: str, probes: Sequence[Outcomes], seed: list[int]) -> list[Model]:
    """The networks of gains for each target, and those of hopes."""
    fits = [Fit(table, kind, seed) for table in tables_of(probes)]
    return [model for one in fits for model in (one.gains(), one.hopes()) if model]


def idle_model(kind: str, compiler: str) -> Model:
    """It has a move that it never makes."""
    feature = {"options": "option", "llvm-order": "step", INLINE: DEFAULT}.get(kind, "pass")
    layers, move = [([[0.0]], [-1.0])], (ANY_CALLEE if kind == INLINE else "none", 0)
    return Model({feature: 1}, layers, kind, "none", compiler, action="gain", moves=[move])
