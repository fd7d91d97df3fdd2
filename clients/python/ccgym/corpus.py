"""Where an environment's modules come from: a corpus, several, or a dataset."""

import json
import os
import shlex
import shutil
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from ccgym import programs, unpacking
from ccgym.programs import Error, StrPath

DESCRIPTION = "corpus_description.json"
_IR = (".bc", ".ll")

Flags = str | Sequence[str] | None


def split_flags(flags: Flags) -> list[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else list(flags or ())
    except ValueError as error:
        raise Error(f"cannot read the flags {flags!r}: {error}") from None


class Source:
    """Named modules, and the compiler that they are for."""

    title: str
    modules: Sequence[str]
    compiler: str
    compiler_version: str
    lacks_plugin: str | None  # why the compiler cannot load the LLVM plugin
    _chosen: set[str] | None = None

    def _adopt(self, facts: dict[str, Any]) -> None:
        self.compiler, self.compiler_version = facts["compiler"], facts["compiler_version"]
        self.lacks_plugin = facts["lacks_plugin"]

    def _choose(self, known: Sequence[str], modules: Sequence[str] | None) -> Sequence[str]:
        if modules is None:
            return known
        wanted = list(dict.fromkeys([modules] if isinstance(modules, str) else modules))
        if not modules:
            raise Error("`modules` is empty")
        for name in wanted:
            if name not in known:
                raise Error(self._lack_of(name))
        self._chosen = {os.path.normpath(name) for name in wanted}
        return wanted

    def _lack_of(self, module: str) -> str:
        return f"{self.title} has no module {module!r}"

    def check_chosen(self, module: str) -> None:
        """Raises if `modules` leaves it out, as it does a test module from a training set."""
        if self._chosen is not None and os.path.normpath(module) not in self._chosen:
            raise Error(
                f"{module!r} is not among this environment's `modules` (add it there, or make"
                " another environment for it)"
            )

    def locate(self, module: str) -> tuple[str, str]:
        """The folder of its corpus, which is built if need be, and its name there."""
        raise NotImplementedError


def _captured(folder: str, options: list[str], flags: list[str]) -> str:
    """A corpus of the folder's modules, kept in the cache until one of them changes."""
    files = [path for path in sorted(Path(folder).rglob("*")) if path.is_file()]
    stamp = programs.digest([(str(path), path.stat().st_mtime_ns) for path in files])
    made = programs.cache("captured", programs.digest(folder, options, flags))
    with programs.making(made):
        if not (made / stamp).exists():
            said: list[str] = []
            words = [*options, *[f"--flags={shlex.join(flags)}"] * bool(flags), folder]
            programs.run("corpus", "--leash", *words, "-o", made, warnings=said)
            (made / stamp).touch()
            if said[:-1]:
                warnings.warn("\n".join(said[:-1][:10]), stacklevel=3)
    return str(made)


def _members(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, zipped.open(name)) for name in zipped.namelist())
    else:
        yield from unpacking.files_in_tar(path)


def _unpack(path: str, top: Path) -> None:
    if path.endswith(_IR):
        shutil.copy(path, top)
        return
    try:
        for name, file in _members(path):
            place = unpacking.place_in(top, name, path)
            if name.endswith(_IR):
                unpacking.put(place, file.read())
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
        raise Error(f"{path} is no folder, and no whole tar or zip archive") from None
    if not holds_ir(top):
        raise Error(f"{path} has no .bc or .ll file")


def _unpacked(path: str) -> str:
    """A folder in the cache with the archive's bitcode, or with the file if it is bitcode."""
    facts = os.stat(path)
    top = programs.cache("unpacked", programs.digest(path, facts.st_size, facts.st_mtime_ns))
    unpacking.make_once(top, lambda draft: _unpack(path, draft))
    return str(top)


def holds_ir(folder: StrPath) -> bool:
    """Whether it is no corpus and no build's folder, but has .bc or .ll files."""
    path = Path(folder)
    if any((path / name).exists() for name in (DESCRIPTION, "compile_commands.json")):
        return False
    return any(file.suffix in _IR for file in path.rglob("*"))


class Corpus(Source):
    """The modules of a folder that `ccgym corpus` or MLGO's tools wrote, or a folder or archive of
    .bc and .ll files.

    With `sizes`, it compiles each module once without advice, caches the result, and leaves out
    those that do not compile. `flags` sets the level of optimisation.
    """

    def __init__(
        self,
        folder: StrPath,
        compiler: StrPath | None = None,
        modules: Sequence[str] | None = None,
        *,
        sizes: bool = False,
        flags: Flags = None,
    ) -> None:
        self.dir = self.title = os.path.abspath(folder)
        if os.path.isfile(folder):
            self.dir = folder = _unpacked(self.dir)
        if not os.path.isdir(folder):
            raise Error(f"{folder} is not a corpus: there is no such folder")
        options = [f"--compiler={compiler}"] * bool(compiler)
        if flags or holds_ir(folder):
            self.dir = _captured(self.dir, options, split_flags(flags))
        said: list[str] = []
        options += ["--sizes"] * sizes
        facts = json.loads(
            programs.run("corpus", "--leash", "--describe", self.dir, *options, warnings=said)
        )
        self._adopt(facts)
        known = {module["name"]: module.get("size", 0) for module in facts["modules"]}
        wanted = self._choose(list(known), modules)
        self.modules: list[str] = [name for name in wanted if known[name] is not None]
        self.sizes: dict[str, int] = {name: known[name] for name in self.modules if sizes}
        if not self.modules:
            raise Error(
                f"no module of {self.title} compiles with {self.compiler}. {' '.join(said[:1])}"
            )
        if said:
            warnings.warn("\n".join(said[:10]), stacklevel=2)

    def locate(self, module: str) -> tuple[str, str]:
        return self.dir, module


def names_of(folders: Sequence[StrPath]) -> list[str]:
    """The fewest last parts of their paths that tell them all apart."""
    paths = [Path(os.path.abspath(folder)).parts[1:] for folder in folders]
    for count in range(1, max(map(len, paths)) + 1):
        if len(set(names := ["/".join(parts[-count:]) for parts in paths])) == len(paths):
            return names
    raise Error("the list has a corpus twice")


class Corpora(Source):
    """Several corpora as one. A module is named FOLDER/MODULE."""

    def __init__(
        self,
        folders: Sequence[StrPath],
        compiler: StrPath | None = None,
        modules: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        if not folders:
            raise Error("the list of corpora is empty")
        corpora = [Corpus(folder, compiler, **options) for folder in folders]
        first = corpora[0]
        for other in corpora:
            if other.compiler_version != first.compiler_version:
                raise Error(
                    f"{first.title} is for {first.compiler_version}, and {other.title} for"
                    f" {other.compiler_version} (capture them with one compiler)"
                )
        self._adopt(vars(first))
        self.title = "the list of corpora"
        self._places = {
            f"{name}/{module}": corpus.locate(module)
            for name, corpus in zip(names_of(folders), corpora, strict=True)
            for module in corpus.modules
        }
        self.modules = self._choose(list(self._places), modules)

    def locate(self, module: str) -> tuple[str, str]:
        if module not in self._places:
            raise Error(self._lack_of(module) + programs.hint(module, self._places))
        return self._places[module]
