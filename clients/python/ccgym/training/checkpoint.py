"""All that a later run needs: the settings, lessons and curve. Models are fitted afresh."""

import dataclasses
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ccgym.programs import Error
from ccgym.training.lessons import Probe
from ccgym.training.outcomes import Outcomes

FORMAT = 2
_FACTS = "corpus", "module", "round", "features", "stage", "is_for_size"
_ARRAYS = "rows", "inlines", "followers", "changes", "functions"
_OUTCOME_FACTS = *_FACTS, "kind", "subjects"
_OUTCOME_ARRAYS = "rows", "results"


def _facts(probes: Sequence[Probe | Outcomes], keys: Sequence[str]) -> list[dict[str, Any]]:
    return [{key: getattr(probe, key) for key in keys} for probe in probes]


def _arrays(archive: zipfile.ZipFile, at: int, keys: Sequence[str]) -> dict[str, Any]:
    member = io.BytesIO(archive.read(str(at)))
    return {key: np.load(member) for key in keys}


@dataclasses.dataclass
class Checkpoint:
    compiler: str
    probes: list[Probe] = dataclasses.field(default_factory=list)
    # For each round, the seconds so far and the percentage saved on the held-out modules.
    curve: list[tuple[float, float]] = dataclasses.field(default_factory=list)
    # Those that decide which model is best, by their names in Settings. A file may have none.
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
    outcomes: list[Outcomes] = dataclasses.field(default_factory=list)

    def every(self) -> list[Probe | Outcomes]:
        return [*self.probes, *self.outcomes]

    def count(self) -> int:
        """Of lessons."""
        calls = sum(len(probe.inlines) for probe in self.probes)
        return calls + sum(len(probe.rows) for probe in self.outcomes)

    def forget(self, modules: set[tuple[str, str]]) -> None:
        self.probes = [one for one in self.probes if (one.corpus, one.module) not in modules]
        self.outcomes = [one for one in self.outcomes if (one.corpus, one.module) not in modules]

    def to_bytes(self) -> bytes:
        head = {
            "format": FORMAT,
            "compiler": self.compiler,
            "curve": self.curve,
            "settings": self.settings,
            "probes": _facts(self.probes, _FACTS),
            "outcomes": _facts(self.outcomes, _OUTCOME_FACTS),
        }
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("checkpoint.json", json.dumps(head))
            for at, probe in enumerate(self.every()):
                with archive.open(str(at), "w") as member:
                    for key in _ARRAYS if isinstance(probe, Probe) else _OUTCOME_ARRAYS:
                        np.save(member, getattr(probe, key))
        return packed.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with zipfile.ZipFile(path) as archive:
                head = json.loads(archive.read("checkpoint.json"))
                if head["format"] not in range(1, FORMAT + 1):
                    raise Error(
                        f"{path} has format {head['format']}, and this ccgym reads up to {FORMAT}"
                        " (upgrade it)"
                    )
                loaded = cls(head["compiler"], [], [(x, y) for x, y in head["curve"]])
                loaded.settings = dict(head.get("settings", {}))
                for at, facts in enumerate(head["probes"]):
                    loaded.probes.append(Probe(**facts, **_arrays(archive, at, _ARRAYS)))
                for at, facts in enumerate(head.get("outcomes", []), len(loaded.probes)):
                    arrays = _arrays(archive, at, _OUTCOME_ARRAYS)
                    loaded.outcomes.append(Outcomes(**facts, **arrays))
                return loaded
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, EOFError) as error:
            raise Error(f"{path} is damaged ({error}); delete it to start afresh") from None
