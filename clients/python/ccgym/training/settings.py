"""What a run was asked for, and what it takes over from the run that it resumes."""

import dataclasses
import os
import shutil
from typing import Any

from ccgym import programs
from ccgym.corpus import Source
from ccgym.model import Model, load_models, models_from
from ccgym.programs import Error, say


@dataclasses.dataclass
class Settings:
    corpora: list[str]
    validate: list[str]
    output: str
    compiler: str | None
    ray: str | None
    seconds: float
    rounds: int
    width: int | None
    data_weight: float
    seed: int
    has_data_weight: bool  # on the command line
    has_seed: bool
    levers: list[str]  # by their kinds. These three are empty if they were left out.
    stages: list[str]
    model: str | None

    @property
    def has_gates(self) -> bool:
        """Then only the linker's own options are learned. A model sees nothing of the code that an
        option is for, and a gate does for one function what most options do."""
        return "llvm-gate" in self.levers

    def starts(self) -> list[Model]:
        """The networks to beat, and to go on from."""
        if self.model == "none":
            return []
        if self.model:
            return load_models(self.model)
        return models_from(programs.run("model", "--bytes", "--small"), "")

    def lasting(self) -> dict[str, Any]:
        """Those that a checkpoint keeps. The others are about one run's time and machines."""
        compiler = self.compiler
        return {
            "data_weight": self.data_weight,
            "seed": self.seed,
            "levers": self.levers,
            "stages": self.stages,
            "model": self.model if self.model in (None, "none") else os.path.abspath(self.model),
            "compiler": os.path.abspath(compiler) if compiler and "/" in compiler else compiler,
            "validate": [os.path.realpath(folder) for folder in self.validate],
        }

    def take_defaults(self, corpus: Source) -> None:
        """What `--policy small` uses, or else what the compiler has."""
        others = "llvm-inline" if "clang" in corpus.compiler_version else "gcc-gate"
        levers = [others] if corpus.lacks_plugin else ["llvm-gate", "llvm-order"]
        self.levers = self.levers or [*levers, "options"]
        self.stages = self.stages or (["compile"] if corpus.lacks_plugin else ["compile", "link"])

    def inherit(self, earlier: dict[str, Any]) -> None:
        """Fills in what the command line left out from an earlier run's `lasting`. One that names
        no levers learned inlining."""
        self.levers = self.levers or earlier.get("levers", ["llvm-inline"])
        self.stages = self.stages or earlier.get("stages", ["compile"])
        self.model = self.model or earlier.get("model")
        weight = earlier.get("data_weight", self.data_weight)
        if not self.has_data_weight:
            self.data_weight = weight
        elif weight != self.data_weight:
            say(f"--data-weight was {weight:g}, and models are now judged by {self.data_weight:g}")
        if not self.has_seed:
            self.seed = earlier.get("seed", self.seed)
        # Where it is gone, another of the same version will do, and the version is checked.
        if not self.compiler and shutil.which(earlier.get("compiler") or ""):
            self.compiler = earlier["compiler"]
        if not self.validate:
            trained = {os.path.realpath(folder) for folder in self.corpora}
            self.validate = [one for one in earlier.get("validate", []) if one not in trained]
            if gone := [folder for folder in self.validate if not os.path.isdir(folder)]:
                raise Error(
                    f"{self.output} was validated on {gone[0]}, which is gone; say where it is with"
                    " --validate, or delete the checkpoint to start afresh"
                )
