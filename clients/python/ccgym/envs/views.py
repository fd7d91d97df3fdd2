"""What `observe` gives, from the bytes that the LLVM plugin writes."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.programs import Error

VECTORS = ("counts", "autophase")
OF_OUTPUT = ("object", "assembly", "remarks")  # which the safe advice from here on would give
NAMES = ("ir", "bitcode", "instructions", *VECTORS, "graph", *OF_OUTPUT)

_FLOWS = 3  # control, data and calls


def request_for(view: str, function: str | None) -> str:
    programs.check_among("observation", view, NAMES)
    if view in ("bitcode", *OF_OUTPUT) and function:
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


def _scalar(text: str) -> str:
    """One of YAML's, as LLVM writes it."""
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    return text.strip('"').replace("\\n", " ")


def remarks_in(content: str) -> str:
    """A line for each of LLVM's remarks that says what was or was not done. gcc's are lines."""
    if not content.startswith("--- !"):
        return content
    lines = []
    for sort, body in re.findall(r"^--- !(Passed|Missed)\n(.*?)^\.\.\.$", content, re.M | re.S):
        head = {key: _scalar(value) for key, value in re.findall(r"^(\w+): +(.*)", body, re.M)}
        # LLVM's advisor lists all of its features after the callee.
        key = "Callee" if head["Pass"] == "inline-ml" else r"\w+"
        said = "".join(map(_scalar, re.findall(rf"^  - {key}: +(.*)", body, re.M)))
        lines.append(f"{head['Function']}: {head['Pass']}: {sort.lower()}: {said}\n")
    return "".join(lines)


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
