"""Named datasets. Each is a recipe, and is built with the user's compiler a project at a time."""

import dataclasses
import json
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from ccgym import programs
from ccgym.corpus import DESCRIPTION, Flags, Source, split_flags
from ccgym.datasets import archives, csmith
from ccgym.datasets.recipes import SPLITS, Recipe, recipes_of
from ccgym.programs import Error, StrPath

ENDLESS = "csmith-v1"
NAMES = {
    "mini-v1": "a few small projects of c-v1",
    "c-v1": "real C projects",
    "cpp-v1": "real C++ projects",
    "programs-v1": "those with a program and a workload",
    ENDLESS: "random C programs, one for each seed",
}


class Dataset(Source):
    """A split of a dataset, or with `split="all"` the whole. A module is named PROJECT/MODULE.

    `flags` come after -Oz, or after -Os with gcc. With `sizes`, a project's plain sizes are
    measured as soon as it is built.
    """

    def __init__(
        self,
        name: str = "mini-v1",
        split: str = "train",
        compiler: StrPath | None = None,
        modules: Sequence[str] | None = None,
        *,
        sizes: bool = False,
        flags: Flags = None,
    ) -> None:
        programs.check_among("dataset", name, NAMES)
        programs.check_among("split", split, [*SPLITS, "all"])
        self.name, self.split, self._sizes = name, split, sizes
        self.title = name if split == "all" else f"the {split} split of {name}"
        options = [f"--compiler={compiler}"] * bool(compiler)
        self._adopt(json.loads(programs.run("corpus", "--leash", "--which", *options)))
        self.flags = ["-Oz" if "clang" in self.compiler_version else "-Os", *split_flags(flags)]
        self._built: dict[str, str] = {}
        every = {} if name == ENDLESS else recipes_of(name)
        self.projects: dict[str, Recipe] = {
            project: recipe for project, recipe in every.items() if split in ("all", recipe.split)
        }
        self._known: Sequence[str]
        if name == ENDLESS:
            self._known, self.version = csmith.Modules(split), csmith.version()
        else:
            self._known = [
                f"{project}/{module}"
                for project, recipe in self.projects.items()
                for module in recipe.sources
            ]
            self.version = programs.digest([dataclasses.asdict(one) for one in every.values()])
        self.modules = self._choose(self._known, modules)

    def _lack_of(self, module: str) -> str:
        project, _, name = str(module).partition("/")
        if self.name == ENDLESS:
            split = module in csmith.Modules("all") and csmith.split_of(int(project))
            way_out = f" (a module is named SEED/{csmith.MODULE})"
        else:
            recipe = recipes_of(self.name).get(project)
            split = bool(recipe and name in recipe.sources) and recipe.split  # type: ignore[union-attr]
            way_out = programs.hint(module, self._known)
        if split:
            return f"{module!r} is in the {split} split of {self.name}, and not in {self.split}"
        return super()._lack_of(module) + way_out

    def check_chosen(self, module: str) -> None:
        if module not in self._known:
            raise Error(self._lack_of(module))
        super().check_chosen(module)

    def locate(self, module: str) -> tuple[str, str]:
        project, _, name = module.partition("/")
        if project not in self._built and module not in self._known:
            raise Error(self._lack_of(module))
        return self._built.get(project) or self.build(project), name

    def link_command(self, project: str, objects: Sequence[str]) -> list[str]:
        """Makes `program` in the working folder, of all of a project's objects."""
        recipe = self.projects.get(project)
        has_cpp = bool(recipe and not all(one.endswith(".c") for one in recipe.sources.values()))
        libraries = ["-lstdc++"] * has_cpp + ["-lm", "-pthread"]
        return [self.compiler, *self.flags, *objects, *libraries, "-o", "program"]

    def _capture(
        self, made: Path, folder: Path, options: list[str], sources: dict[str, str]
    ) -> None:
        entries = [
            {
                "directory": str(folder),
                "file": source,
                "arguments": [self.compiler, "-w", *options, *self.flags, "-c", source, "-o", name],
            }
            for name, source in sources.items()
        ]
        said: list[str] = []

        def report() -> None:
            done = sum(name.endswith(".cmd") for _, _, names in os.walk(made) for name in names)
            programs.show_progress(f"parsed {done} of {len(sources)} modules")

        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(entries, file)
            file.flush()
            try:
                programs.run(
                    "corpus", "--leash", file.name, "-o", made, warnings=said, meanwhile=report
                )
                programs.show_progress("")
            except Error as error:
                cause, flags = str(error).partition("\n")[0], " ".join(self.flags)
                raise Error(f"cannot build {self.name} with {flags}: {cause}") from None
        if said[:-1]:
            warnings.warn("\n".join(said[:-1][:10]), stacklevel=2)

    def _build_random(self, seed: str) -> str:
        key = programs.digest(self.version, self.compiler, self.compiler_version, self.flags)
        made = programs.cache("datasets", "csmith", f"{seed}-{key}")
        with programs.making(made):
            if (made / DESCRIPTION).exists():
                os.utime(made)
                return str(made)
            with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
                options = csmith.generate(seed, Path(folder))
                self._capture(made, Path(folder), options, {csmith.MODULE: "main.c"})
        csmith.prune(made.parent)
        return str(made)

    def build(self, project: str) -> str:
        """Returns the folder of the project's corpus."""
        if self.name == ENDLESS:
            return self._build_random(project)
        programs.check_among(f"project in {self.title},", project, self.projects)
        recipe = self.projects[project]
        facts = dataclasses.asdict(recipe), self.compiler, self.compiler_version, self.flags
        made = programs.cache("datasets", "built", programs.digest(*facts), project)
        with programs.making(made):
            if not (made / DESCRIPTION).exists():
                count = len(recipe.sources)
                programs.say(f"building {project} for {self.name}, once: {count} modules")
                self._capture(made, archives.sources_of(recipe), recipe.options, recipe.sources)
            if self._sizes:
                programs.show_progress(f"measuring the plain sizes of {project}")
                options = ["--sizes", f"--compiler={self.compiler}"]
                programs.run("corpus", "--leash", "--describe", made, *options)
                programs.show_progress("")
        self._built[project] = str(made)
        return str(made)
