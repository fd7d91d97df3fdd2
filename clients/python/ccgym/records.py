"""Records as NumPy arrays."""

import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.programs import Error, StrPath
from ccgym.wire.tensors import row_type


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


@dataclasses.dataclass
class Records:
    """The episodes of many records, all of one kind, as one labelled dataset."""

    kind: str
    # These have a row for each decision.
    features: dict[str, NDArray[Any]]
    advice: NDArray[Any]
    functions: NDArray[np.str_]
    subjects: NDArray[np.str_]
    episodes: NDArray[np.int64]  # each decision's row in the arrays below
    # These have a row for each episode.
    modules: NDArray[np.str_]  # or its source, if it was not of a corpus
    endings: NDArray[np.str_]  # "complete", "broken" or "abandoned"
    rewards: NDArray[np.float64]  # its job's, or NaN if that has none
    paths: NDArray[np.str_]  # of its record

    def __len__(self) -> int:
        return len(self.episodes)


def _logs_in(folders: Sequence[StrPath]) -> list[Path]:
    logs: list[Path] = []
    for folder in map(Path, folders):
        found = [*folder.glob("record.json"), *sorted(folder.glob("[!.]*/record.json"))]
        if not found:
            raise Error(f"{folder} holds no record")
        for facts in found:
            logs += sorted(facts.parent.glob("*.log"), key=lambda log: (len(log.name), log.name))
    return logs


def _facts_of(record: Path) -> tuple[str, str, float, str]:
    try:
        facts = json.loads((record / "record.json").read_bytes())
        reward = np.nan if facts["reward"] is None else facts["reward"]
        return facts.get("module", facts["source"]), facts["ending"], reward, str(record)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise Error(f"cannot read {record / 'record.json'}: {error}") from None


def read_records(folders: StrPath | Sequence[StrPath], kind: str | None = None) -> Records:
    """Every record in those folders, oldest first. `kind` chooses among several."""
    logs = _logs_in([folders] if isinstance(folders, str | os.PathLike) else folders)
    kinds = sorted({log.name.partition(".")[0] for log in logs})
    if kind is None and len(kinds) > 1:
        raise Error(f"the records have several kinds, so give `kind`: {', '.join(kinds)}")
    kind = kind or "".join(kinds)
    pairs = [
        (episode, _facts_of(log.parent))
        for log in logs
        if log.name.partition(".")[0] == kind
        for episode in read_record(log)
    ]
    if not pairs:
        raise Error(f"the records have no {kind or 'such'} episode{programs.hint(kind, kinds)}")
    episodes = [episode for episode, _ in pairs]
    layouts = [{name: one.shape[1:] for name, one in each.features.items()} for each in episodes]
    for layout, (_, facts) in zip(layouts, pairs, strict=True):
        if layout != layouts[0]:
            raise Error(f"{facts[3]} has other features than {pairs[0][1][3]}, so read them apart")
    modules, endings, rewards, paths = map(
        np.array, zip(*(facts for _, facts in pairs), strict=True)
    )
    return Records(
        kind,
        {name: np.concatenate([one.features[name] for one in episodes]) for name in layouts[0]},
        np.concatenate([one.advice.ravel() for one in episodes if one.advice is not None]),
        np.array([name for one in episodes for name in one.contexts], np.str_),
        np.array([name for one in episodes for name in one.subjects], np.str_),
        np.repeat(np.arange(len(episodes)), [len(one) for one in episodes]),
        modules,
        endings,
        rewards.astype(np.float64),
        paths,
    )
