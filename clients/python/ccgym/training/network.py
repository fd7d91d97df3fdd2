"""Small ReLU networks in NumPy: how they start, how they learn, and how they become models."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym.model import Floats, Model

Layers = list[tuple[Floats, Floats]]
Batch = NDArray[np.int64]


def new_layers(widths: Sequence[int], dice: np.random.Generator) -> Layers:
    return [
        (dice.normal(0, before**-0.5, (after, before)).astype("f4"), np.zeros(after, "f4"))
        for before, after in itertools.pairwise(widths)
    ]


def _activations(layers: Layers, inputs: Floats) -> list[Floats]:
    """What each layer takes, and then the outputs."""
    seen = [inputs]
    for matrix, bias in layers[:-1]:
        seen.append(np.maximum(seen[-1] @ matrix.T + bias, 0))
    return [*seen, seen[-1] @ layers[-1][0].T + layers[-1][1]]


def outputs_of(layers: Layers, inputs: Floats) -> Floats:
    return _activations(layers, inputs)[-1]


def descend(
    layers: Layers,
    inputs: Floats,
    batches: Batch,
    errors_of: Callable[[Floats, Batch], Floats],
    *,
    rate: float,
    decay: float,
) -> None:
    """AdamW, with a step for each row of `batches`. `errors_of` takes a batch's outputs to the
    loss's gradient."""
    parts = [part for layer in layers for part in layer]
    means, squares = ([np.zeros_like(part) for part in parts] for _ in range(2))
    for step, batch in enumerate(batches, 1):
        *seen, outputs = _activations(layers, inputs[batch])
        errors = errors_of(outputs, batch).astype(np.float32, copy=False)
        gradients: list[Floats] = []
        for (matrix, _), before in zip(layers[::-1], seen[::-1], strict=True):
            gradients[:0] = errors.T @ before, errors.sum(0)
            errors = (errors @ matrix) * (before > 0)
        now = rate * min(step / 50, 1 - step / len(batches))
        for part, gradient, mean, square in zip(parts, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / step) * (gradient * gradient + 1e-20 - square)
            part -= now * (mean / np.sqrt(square) + decay * (part.ndim - 1) * part)
            part[abs(part) < 1e-20] = 0  # denormal numbers are slow
            mean[abs(mean) < 1e-20] = 0


def _apart(*blocks: Floats) -> Floats:
    """A matrix with those along its diagonal."""
    return np.block(
        [
            [
                one if row == column else np.zeros((len(one), other.shape[1]), "f4")
                for column, other in enumerate(blocks)
            ]
            for row, one in enumerate(blocks)
        ]
    )


def side_by_side(members: Sequence[Layers]) -> Layers:
    """One network that gives all their outputs. They have the same inputs and depth."""
    joined: Layers = []
    for stage in zip(*members, strict=True):
        matrices, biases = zip(*stage, strict=True)
        matrix = _apart(*matrices) if joined else np.concatenate(matrices)
        joined.append((matrix, np.concatenate(biases)))
    return joined


def evened(views: Floats, inputs: Floats) -> Floats:
    """`views` takes inputs to what a network sees, and the result gives that a spread of about 1.
    A feature that never varied says nothing, and a rare one must not swamp the others."""
    spread = (inputs @ views.T).std(0)[:, None]
    return (views * np.where(spread > 1e-3, 1 / np.maximum(spread, 0.5), 0)).astype(np.float32)


def as_model(
    features: Sequence[str],
    layers: Layers,
    views: Floats,
    mean: Floats,
    bounds: tuple[Floats, Floats],
    **fields: Any,
) -> Model:
    """For layers that were trained on `(squash(rows) - mean) @ views.T`.

    A network does anything beyond what it has seen, so the model's inputs are clipped to the
    bounds. The rest of the way to the network's view goes into its first layer."""
    low, high = bounds
    middle, reach = (low + high) / 2, np.maximum((high - low) / 2, 1e-3)
    weights = layers[0][0] @ views
    layers = [(weights * reach, layers[0][1] + weights @ (middle - mean)), *layers[1:]]
    return Model(
        dict.fromkeys(features, 1), layers, log=True, mean=middle, scale=1 / reach, clip=1, **fields
    )
