"""From what has been measured to networks, for each lever."""

from collections.abc import Sequence

import numpy as np

from ccgym.model import Floats, Model
from ccgym.training import network
from ccgym.training.fit import fit, refit
from ccgym.training.gains import Fit
from ccgym.training.lessons import DEFAULT, Guide, Probe, label
from ccgym.training.outcomes import ANY_CALLEE, Outcomes, tables_of

INLINE = "llvm-inline"


def idle_model(kind: str, compiler: str) -> Model:
    """It has a move that it never makes."""
    feature = {"options": "option", "llvm-order": "step", INLINE: DEFAULT}.get(kind, "pass")
    layers, move = [([[0.0]], [-1.0])], (ANY_CALLEE if kind == INLINE else "none", 0)
    return Model({feature: 1}, layers, kind, "none", compiler, action="gain", moves=[move])


def _start_among(models: Sequence[Model]) -> Model | None:
    for model in models:
        is_single = model.action == "advice" and np.shape(model.layers[-1][1]) == (1,)
        if is_single and model.kind == INLINE and network.can_grow_from(model):
            return model
    return None


def _guide(start: Model, features: list[str]) -> Guide:
    def inlines(rows: Floats) -> Floats:
        return start.scores(network.inputs_for(start, features, rows))[:, 0]

    return inlines


def learn_calls(
    probes: Sequence[Probe], starts: Sequence[Model], data_weight: float, seed: list[int]
) -> Model:
    """One network that decides every call. It goes on from the first of `starts` that suits."""
    features, start = probes[0].features, _start_among(starts)
    rows, stakes = label(probes, data_weight, _guide(start, features) if start else None)
    if start:
        return refit(start, features, rows, stakes, seed)
    modules = len({(probe.corpus, probe.module) for probe in probes})
    return fit(features, rows, stakes, modules, seed)


def learn_moves(kind: str, probes: Sequence[Outcomes], seed: list[int]) -> list[Model]:
    """The networks of gains for each target, and those of hopes."""
    fits = [Fit(table, kind, seed) for table in tables_of(probes)]
    return [model for one in fits for model in (one.gains(), one.hopes()) if model]
