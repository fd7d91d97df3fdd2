"""What `ccgym probe` measures."""

import dataclasses
import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.corpus import Source
from ccgym.programs import StrPath
from ccgym.wire.tensors import row_type


@dataclasses.dataclass
class Counterfactual:
    """A flip of one call, and of the later calls to the same function."""

    index: int  # of the decision, in the compile without any flip
    caller: str
    callee: str
    features: np.void
    inlines: bool  # what the flip did
    code: int  # the bytes that it added, which are negative if it saved some
    data: int


def parse(output: bytes) -> tuple[dict[str, Any], NDArray[np.void] | None]:
    """Its line of JSON, and its observations if it has any."""
    line, data = output.split(b"\n", 1)
    facts: dict[str, Any] = json.loads(line)
    if not facts["decisions"]:
        return facts, None
    return facts, np.frombuffer(data, row_type(facts["header"]["features"]))


def measure(
    source: Source, module: str, trials: int, model: StrPath | None, seed: int
) -> list[Counterfactual]:
    folder, name = source.locate(module)
    options = [f"--trials={trials}", f"--seed={seed}", f"--compiler={source.compiler}"]
    options += [f"--model={os.path.abspath(model)}"] if model else []
    facts, rows = parse(programs.run("probe", "--leash", *options, folder, f"./{name}"))
    if rows is None:
        return []
    flips = [
        Counterfactual(
            lesson["rows"][0],
            lesson["caller"],
            lesson["callee"],
            rows[lesson["rows"][0]],
            lesson["inlines"],
            code=sum(change[1] for change in lesson["changes"]),
            data=sum(change[2] for change in lesson["changes"]),
        )
        for lesson in facts["lessons"]
    ]
    return sorted(flips, key=lambda flip: flip.index)
