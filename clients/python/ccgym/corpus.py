"""A corpus, as the C side reads it."""

import json
import os
import warnings
from collections.abc import Sequence

from ccgym import programs
from ccgym.programs import Error, StrPath


class Corpus:
    """The modules of a folder that `ccgym corpus` or MLGO's tools wrote.

    With `sizes`, it compiles each module once without advice, caches the result, and leaves out
    those that do not compile.
    """

    def __init__(
        self,
        folder: StrPath,
        compiler: StrPath | None = None,
        modules: Sequence[str] | None = None,
        *,
        sizes: bool = False,
    ) -> None:
        self.dir = os.path.abspath(folder)
        options = [f"--compiler={compiler}"] * bool(compiler) + ["--sizes"] * sizes
        said: list[str] = []
        facts = json.loads(
            programs.run("corpus", "--leash", "--describe", self.dir, *options, warnings=said)
        )
        known = {module["name"]: module.get("size", 0) for module in facts["modules"]}
        wanted = dict.fromkeys([modules] if isinstance(modules, str) else modules or known)
        if modules is not None and not modules:
            raise Error("`modules` is empty")
        for name in wanted:
            if name not in known:
                raise Error(f"{self.dir} has no module {name!r}")
        self._chosen = None if modules is None else {os.path.normpath(name) for name in wanted}
        self.compiler: str = facts["compiler"]
        self.compiler_version: str = facts["compiler_version"]
        self.modules: list[str] = [name for name in wanted if known[name] is not None]
        self.sizes: dict[str, int] = {name: known[name] for name in self.modules if sizes}
        if not self.modules:
            raise Error(
                f"no module of {self.dir} compiles with {self.compiler}. {' '.join(said[:1])}"
            )
        if said:
            warnings.warn("\n".join(said[:10]), stacklevel=2)

    def check_chosen(self, module: str) -> None:
        """Raises if `modules` leaves it out, as it does a test module from a training set."""
        if self._chosen is not None and os.path.normpath(module) not in self._chosen:
            raise Error(
                f"{module!r} is not among this environment's `modules` (add it there, or make"
                " another environment for it)"
            )
