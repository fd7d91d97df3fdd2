"""From what has been measured to networks, for each lever."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ccgym.model import FOR_SIZE, Floats, Model
from ccgym.training import network
from ccgym.training.fit import default_model, fit, refit
from ccgym.training.gains import Fit
from ccgym.training.lessons import Guide, Probe, label
from ccgym.training.outcomes import Outcomes, tables_of

INLINE = "llvm-inline"


def idle_model(kind: str, compiler: str) -> Model:
    """It decides as the compiler does."""
    if kind == INLINE:
        return default_model(compiler)
    feature = {"options": "option", "llvm-order": "step"}.get(kind, "pass")
    layers = [([[0.0]], [-1.0])]
    return Model({feature: 1}, layers, kind, "none", compiler, action="gain", moves=[("none", 0)])


def _column(probes: Sequence[Probe], name: str) -> list[int]:
    """The values that a feature has."""
    at = probes[0].features.index(name)
    return sorted({int(value) for probe in probes for value in np.unique(probe.rows[:, at])})


def _start_among(models: Sequence[Model], probes: Sequence[Probe]) -> Model | None:
    """A link's calls have more features, which only a network for links can use."""
    is_for_link = probes[0].stage == "link"
    for model in models:
        is_single = model.action == "advice" and np.shape(model.layers[-1][1]) == (1,)
        is_alike = model.kind == INLINE and ("target" in model.features) == is_for_link
        if is_single and is_alike and network.can_grow_from(model):
            return dataclasses.replace(model, stages=(), when={})
    return None


def _guide(start: Model, features: list[str]) -> Guide:
    def inlines(rows: Floats) -> Floats:
        return start.scores(network.inputs_for(start, features, rows))[:, 0]

    return inlines


def learn_calls(
    probes: Sequence[Probe], starts: Sequence[Model], data_weight: float, seed: list[int]
) -> Model:
    """The probes are of one stage. It goes on from the first of `starts` that suits."""
    features, start = probes[0].features, _start_among(starts, probes)
    rows, stakes = label(probes, data_weight, _guide(start, features) if start else None)
    if start:
        return refit(start, features, rows, stakes, seed)
    modules = len({(probe.corpus, probe.module) for probe in probes})
    return fit(features, rows, stakes, modules, seed)


def confined(model: Model, probes: Sequence[Probe]) -> list[Model]:
    """Copies that keep to the probes' stage, and to their levels and targets where those show."""
    levels = {probe.is_for_size for probe in probes}
    when: dict[str, float] = {FOR_SIZE: int(levels.pop())} if len(levels) == 1 else {}
    targets = _column(probes, "target") if "target" in probes[0].features else []
    return [
        dataclasses.replace(model, stages=(probes[0].stage,), when=when | target)
        for target in [{"target": target} for target in targets] or [{}]
    ]


def learn_moves(kind: str, probes: Sequence[Outcomes], seed: list[int]) -> list[Model]:
    """The networks of gains for each target, and those of hopes."""
    fits = [Fit(table, kind, seed) for table in tables_of(probes)]
    return [model for one in fits for model in (one.gains(), one.hopes()) if model]
