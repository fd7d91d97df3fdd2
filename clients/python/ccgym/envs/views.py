"""What `observe` gives, from the bytes that the LLVM plugin writes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.programs import Error

VECTORS = ("counts", "autophase")
NAMES = ("ir", "bitcode", "instructions", *VECTORS, "graph", "object")

_FLOWS = 3  # control, data and calls


def request_for(view: str, function: str | None) -> str:
    programs.check_among("observation", view, NAMES)
    if view in ("bitcode", "object") and function:
        raise Error(f'the {view} is of a whole module, and "ir" shows one function')
    return f"{view} {function}" if function else view


def _one_hot(numbers: NDArray[np.int64], count: int) -> NDArray[np.float32]:
    return np.eye(count, dtype=np.float32)[numbers]


def _graph(names: list[str], numbers: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    count = 2 * int(numbers[0])
    token, function = numbers[1 : 1 + count].reshape(-1, 2).T.copy()
    edges = numbers[1 + count :].reshape(-1, 4).T.copy()
    return {
        "x": _one_hot(token, len(names)),
        "edge_index": edges[:2],
        "edge_attr": np.column_stack([_one_hot(edges[2], _FLOWS), edges[3].astype(np.float32)]),
        "edge_type": edges[2],
        "token": token,
        "function": function,
    }


def names_in(content: bytes) -> list[str]:
    """Those of a vector's elements, or of a graph's tokens."""
    return content[: content.index(b"\n")].decode().split()


def decode(view: str, content: bytes) -> Any:
    if view == "bitcode":
        return content
    if view == "ir":
        return content.decode(errors="backslashreplace")
    start = content.index(b"\n") + 1
    if view == "instructions":
        return int(content[:start])
    numbers = np.frombuffer(content[start:], np.int64)
    return _graph(names_in(content), numbers) if view == "graph" else numbers.copy()
