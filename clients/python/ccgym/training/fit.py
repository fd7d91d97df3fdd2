"""Fits a network to labelled rows, by logistic regression in which each row counts its stakes."""

import itertools

import numpy as np

from ccgym.model import Floats, Model, squash
from ccgym.training.lessons import DEFAULT

_HIDDEN = 64, 64
_BATCH = 256
_PASSES, _LEAST_STEPS, _MOST_STEPS = 20, 1000, 12000
_RATE, _DECAY = 3e-3, 1.0

# A network would learn modules by these, and go astray in a larger one. It sees only their ratio,
# which tells C from C++, and that only if it has many modules to learn from.
_MODULE_SIZES = "edge_count", "node_count"
_MANY_MODULES = 60

Layers = list[tuple[Floats, Floats]]


def default_model(compiler: str) -> Model:
    """It decides as the compiler does."""
    return Model({DEFAULT: 1}, [([[1.0]], [-0.5])], activation="none", compiler=compiler)


def _gradients(layers: Layers, inputs: Floats, wanted: Floats, weights: Floats) -> list[Floats]:
    seen = [inputs]
    for matrix, bias in layers[:-1]:
        seen.append(np.maximum(seen[-1] @ matrix.T + bias, 0))
    logits = seen[-1] @ layers[-1][0].T + layers[-1][1]
    errors = (0.5 + 0.5 * np.tanh(logits / 2) - wanted) * weights
    gradients: list[Floats] = []
    for (matrix, _), before in zip(layers[::-1], seen[::-1], strict=True):
        gradients[:0] = (errors.T @ before).astype(np.float32, copy=False), errors.sum(0)
        errors = (errors @ matrix) * (before > 0)
    return gradients


def _descend(layers: Layers, inputs: Floats, stakes: Floats, dice: np.random.Generator) -> None:
    """AdamW. Rows are drawn by the root of their stakes, which keeps each batch's weights mild."""
    totals = stakes.sum(1, keepdims=True)
    wanted, roots = stakes[:, 1:] / totals, np.sqrt(totals)
    odds = roots.ravel().astype(np.float64)
    steps = min(max(_PASSES * len(inputs) // _BATCH, _LEAST_STEPS), _MOST_STEPS)
    parts = [part for layer in layers for part in layer]
    means, squares = ([np.zeros_like(part) for part in parts] for _ in range(2))
    for step, batch in enumerate(dice.choice(len(odds), (steps, _BATCH), p=odds / odds.sum()), 1):
        rate = _RATE * min(step / 50, 1 - step / steps)
        gradients = _gradients(layers, inputs[batch], wanted[batch], roots[batch] / _BATCH)
        for part, gradient, mean, square in zip(parts, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / step) * (gradient * gradient + 1e-20 - square)
            part -= rate * (mean / np.sqrt(square) + _DECAY * (part.ndim - 1) * part)
            part[abs(part) < 1e-20] = 0  # denormal numbers are slow
            mean[abs(mean) < 1e-20] = 0


def _views(features: list[str], inputs: Floats, modules: int) -> Floats:
    """The matrix that takes inputs, less their mean, to what the network sees."""
    views = np.eye(len(features), dtype=np.float32)
    if sizes := [features.index(name) for name in _MODULE_SIZES if name in features]:
        views[sizes] = 0
        if len(sizes) == 2 and modules >= _MANY_MODULES:
            views[sizes[0], sizes] = 1, -1
    # A feature that never varied says nothing, and a rare one must not swamp the others.
    spread = (inputs @ views.T).std(0)[:, None]
    return (views * np.where(spread > 1e-3, 1 / np.maximum(spread, 0.5), 0)).astype(np.float32)


def fit(features: list[str], rows: Floats, stakes: Floats, modules: int, seed: list[int]) -> Model:
    """The rows come from so many `modules`."""
    dice = np.random.default_rng(seed)
    inputs = squash(rows)
    mean, views = inputs.mean(0), _views(features, inputs, modules)
    layers: Layers = [
        (dice.normal(0, before**-0.5, (after, before)).astype("f4"), np.zeros(after, "f4"))
        for before, after in itertools.pairwise([len(features), *_HIDDEN, 1])
    ]
    _descend(layers, (inputs - mean) @ views.T, stakes, dice)

    # A network does anything beyond what it has seen, so the model's inputs are clipped to that
    # range. The rest of the way to the network's view goes into its first layer.
    is_size = np.isin(features, _MODULE_SIZES)
    low, high = np.where(is_size, 0, inputs.min(0)), np.where(is_size, 32, inputs.max(0))
    middle, reach = (low + high) / 2, np.maximum((high - low) / 2, 1e-3)
    weights = layers[0][0] @ views
    layers[0] = weights * reach, layers[0][1] + weights @ (middle - mean)
    return Model(dict.fromkeys(features, 1), layers, log=True, mean=middle, scale=1 / reach, clip=1)
