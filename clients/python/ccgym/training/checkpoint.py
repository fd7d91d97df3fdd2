"""All that a later run needs: the settings, lessons and curve. Models are fitted afresh."""

import dataclasses
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ccgym.programs import Error
from ccgym.training.lessons import Probe

FORMAT = 1
_FACTS = "corpus", "module", "round", "features"
_ARRAYS = "rows", "inlines", "followers", "changes", "functions"


@dataclasses.dataclass
class Checkpoint:
    compiler: str
    probes: list[Probe] = dataclasses.field(default_factory=list)
    # For each round, the seconds so far and the percentage saved on the held-out modules.
    curve: list[tuple[float, float]] = dataclasses.field(default_factory=list)
    # Those that decide which model is best, by their names in Settings. A file may have none.
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    def to_bytes(self) -> bytes:
        facts = [{key: getattr(probe, key) for key in _FACTS} for probe in self.probes]
        head = {"format": FORMAT, "compiler": self.compiler, "curve": self.curve, "probes": facts}
        head["settings"] = self.settings
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("checkpoint.json", json.dumps(head))
            for at, probe in enumerate(self.probes):
                with archive.open(str(at), "w") as member:
                    for key in _ARRAYS:
                        np.save(member, getattr(probe, key))
        return packed.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with zipfile.ZipFile(path) as archive:
                head = json.loads(archive.read("checkpoint.json"))
                if head["format"] != FORMAT:
                    raise Error(
                        f"{path} has format {head['format']}, and this ccgym reads up to {FORMAT}"
                        " (upgrade it)"
                    )
                loaded = cls(head["compiler"], [], [(x, y) for x, y in head["curve"]])
                loaded.settings = dict(head.get("settings", {}))
                for at, facts in enumerate(head["probes"]):
                    member = io.BytesIO(archive.read(str(at)))
                    loaded.probes.append(Probe(**facts, **{k: np.load(member) for k in _ARRAYS}))
                return loaded
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, EOFError) as error:
            raise Error(f"{path} is damaged ({error}); delete it to start afresh") from None
