"""Fits a network to labelled calls, by logistic regression in which each row counts its stakes."""

import dataclasses

import numpy as np

from ccgym.model import Floats, Model, squash
from ccgym.training import network
from ccgym.training.lessons import DEFAULT, MODULE_SIZES
from ccgym.training.network import Batch, Layers

_HIDDEN = 64, 64
_BATCH = 256
_PASSES, _LEAST_STEPS, _MOST_STEPS = 20, 1000, 12000
_RATE, _DECAY = 3e-3, 1.0
_WARM_RATE, _WARM_DECAY = 1e-3, 3.0

# A network would learn modules by their sizes, and go astray in a larger one. It sees only
# their ratio, which tells C from C++, and that only if it has many modules to learn from.
_MANY_MODULES = 60
_FUNCTIONS, _REACH = "node_count", 1.5  # times those of the largest module that it learned from


def default_model(compiler: str) -> Model:
    """It decides as the compiler does."""
    return Model({DEFAULT: 1}, [([[1.0]], [-0.5])], activation="none", compiler=compiler)


def _descend(
    layers: Layers, inputs: Floats, stakes: Floats, dice: np.random.Generator, is_warm: bool
) -> None:
    """Rows are drawn by the root of their stakes, which keeps each batch's weights mild."""
    totals = stakes.sum(1, keepdims=True)
    wanted, roots = stakes[:, 1:] / totals, np.sqrt(totals)
    odds = roots.ravel().astype(np.float64)
    steps = min(max(_PASSES * len(inputs) // _BATCH, _LEAST_STEPS), _MOST_STEPS)

    def errors_of(logits: Floats, batch: Batch) -> Floats:
        errors: Floats = (0.5 + 0.5 * np.tanh(logits / 2) - wanted[batch]) * (roots[batch] / _BATCH)
        return errors

    batches = dice.choice(len(odds), (steps, _BATCH), p=odds / odds.sum())
    rate, decay = (_WARM_RATE, _WARM_DECAY) if is_warm else (_RATE, _DECAY)
    network.descend(layers, inputs, batches, errors_of, rate=rate, decay=decay, is_warm=is_warm)


def _views(features: list[str], inputs: Floats, modules: int) -> Floats:
    views = np.eye(len(features), dtype=np.float32)
    if sizes := [features.index(name) for name in MODULE_SIZES if name in features]:
        views[sizes] = 0
        if len(sizes) == 2 and modules >= _MANY_MODULES:
            views[sizes[0], sizes] = 1, -1
    return network.evened(views, inputs)


def fit(features: list[str], rows: Floats, stakes: Floats, modules: int, seed: list[int]) -> Model:
    """The rows come from so many `modules`."""
    dice = np.random.default_rng(seed)
    inputs = squash(rows)
    mean, views = inputs.mean(0), _views(features, inputs, modules)
    layers = network.new_layers([len(features), *_HIDDEN, 1], dice)
    _descend(layers, (inputs - mean) @ views.T, stakes, dice, is_warm=False)
    is_size = np.isin(features, MODULE_SIZES)
    bounds = np.where(is_size, 0, inputs.min(0)), np.where(is_size, 32, inputs.max(0))
    return network.as_model(features, layers, views, mean, bounds)


def refit(
    start: Model, features: list[str], rows: Floats, stakes: Floats, seed: list[int]
) -> Model:
    """The same from an earlier model's weights, whose use of the modules' sizes stays as it is.
    In a much larger module than any of the rows', the earlier model goes on deciding."""
    layers = network.layers_of(start)
    inputs = start.normalise(network.inputs_for(start, features, rows))
    sizes = np.isin(list(start.features), MODULE_SIZES)
    _descend(layers, inputs, stakes, np.random.default_rng(seed), is_warm=True)
    layers[0][0][:, sizes] = network.layers_of(start)[0][0][:, sizes]
    if _FUNCTIONS in start.features and _FUNCTIONS in features:
        column = list(start.features).index(_FUNCTIONS)
        farthest = network.inputs_for(start, features, _REACH * rows.max(0, keepdims=True))
        limit = float(start.normalise(farthest)[0, column])
        layers = network.switched(layers, network.layers_of(start), column, limit)
    return dataclasses.replace(start, layers=layers)
