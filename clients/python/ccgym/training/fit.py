"""Fits a network to labelled rows, by logistic regression in which each row counts its stakes."""

import itertools

import numpy as np

from ccgym.model import Floats, Model, squash
from ccgym.training.lessons import DEFAULT

_HIDDEN = 64, 64
_BATCH = 256
_PASSES, _LEAST_STEPS, _MOST_STEPS = 20, 1000, 12000
_RATE, _DECAY = 3e-3, 1.0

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


def fit(features: list[str], rows: Floats, stakes: Floats, compiler: str, seed: list[int]) -> Model:
    dice = np.random.default_rng(seed)
    inputs = squash(rows)
    mean, spread = inputs.mean(0), inputs.std(0)
    # A feature that never varied says nothing, and a rare one must not swamp the others.
    scale = np.where(spread > 1e-3, 1 / np.maximum(spread, 0.5), 0).astype(np.float32)
    layers: Layers = [
        (dice.normal(0, before**-0.5, (after, before)).astype("f4"), np.zeros(after, "f4"))
        for before, after in itertools.pairwise([len(features), *_HIDDEN, 1])
    ]
    _descend(layers, (inputs - mean) * scale, stakes, dice)
    counts = dict.fromkeys(features, 1)
    return Model(counts, layers, compiler=compiler, log=True, mean=mean, scale=scale)
