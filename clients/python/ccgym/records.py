"""Records as NumPy arrays."""

import dataclasses
import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.programs import StrPath
from ccgym.tensors import row_type


@dataclasses.dataclass
class Trajectory:
    """One episode, with a row for each decision in every array."""

    features: dict[str, NDArray[Any]]
    advice: NDArray[Any] | None  # None for a stream that was logged without its answers
    rewards: NDArray[np.float64]
    contexts: list[str]
    # As in a Decision.
    subjects: list[str] = dataclasses.field(default_factory=list)
    locations: list[str] = dataclasses.field(default_factory=list)
    callee_leaves: list[bool] = dataclasses.field(default_factory=list)

    def __len__(self) -> int:
        return len(self.contexts)


def _unpack(line: dict[str, Any], data: bytes, start: int) -> tuple[Trajectory, int]:
    header, count = line["header"], line["rows"]
    specs = header["features"]
    dtype = row_type(
        specs + [{**header[key], "name": " score"} for key in ["score"] if key in header]
    )
    rows = np.frombuffer(data, dtype, count, start) if count else np.empty(0, dtype)
    features = {spec["name"]: rows[spec["name"]].copy() for spec in specs}
    advice = features.pop(specs[-1]["name"]) if specs and "advice" not in header else None
    if advice is not None and advice.size == count:
        advice = advice.reshape(count)
    rewards = np.zeros(count)
    if "score" in header and count:
        rewards[:] = rows[" score"].reshape(count, -1)[:, 0]
    contexts: list[str] = []
    for name, first in reversed(line["contexts"]):
        contexts += [name] * (count - first - len(contexts))
    details: list[dict[str, Any]] = [{}] * count
    for detail, row in line.get("details", ()):
        details[row] = detail
    episode = Trajectory(
        features,
        advice,
        rewards,
        contexts[::-1],
        subjects=[detail.get("subject", "") for detail in details],
        locations=[detail.get("location", "") for detail in details],
        callee_leaves=[detail.get("callee_leaves", False) for detail in details],
    )
    return episode, start + rows.nbytes


def read_record(path: StrPath) -> list[Trajectory]:
    """The episodes of a record, or of any log in LLVM's format."""
    data = programs.run("log", "--packed", os.path.abspath(path))
    episodes, at = [], 0
    while at < len(data):
        end = data.index(b"\n", at)
        episode, at = _unpack(json.loads(data[at:end]), data, end + 1)
        episodes.append(episode)
    return episodes
