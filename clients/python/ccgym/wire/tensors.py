"""A header's tensor specs as NumPy types."""

from typing import Any

import numpy as np

Spec = dict[str, Any]


def element_type(spec: Spec) -> np.dtype[Any]:
    name: str = spec["type"]
    return np.dtype("float32" if name == "float" else name.removesuffix("_t"))


def row_type(specs: list[Spec]) -> np.dtype[np.void]:
    """The tensors side by side without padding, each a field under its own name."""
    return np.dtype([(spec["name"], element_type(spec), tuple(spec["shape"])) for spec in specs])
