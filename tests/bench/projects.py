"""Real builds of the datasets' projects, from their sources."""

import contextlib
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from ccgym.datasets import archives

CLANG = os.environ.get("CLANG", "clang-22")
TOOLS = os.environ.get("LLVM_TOOLS", "-22")


def loaded_bytes(path):
    said = subprocess.check_output([f"llvm-size{TOOLS}", path], text=True)
    return sum(map(int, said.splitlines()[1].split()[:2]))


def code_bytes(path):
    said = subprocess.check_output([f"llvm-size{TOOLS}", "-A", path], text=True)
    return sum(int(line.split()[1]) for line in said.splitlines() if line.startswith(".text"))


class Build:
    def __init__(self, recipe, folder, flags):
        self.recipe, self.folder, self.flags = recipe, folder, flags
        self.objects = [folder / name for name in recipe.sources]
        self.program, self._has_roots = folder / "program", False

    def _write_makefile(self):
        recipe, options = self.recipe, shlex.join(self.recipe.options).replace("$", "$$")
        is_cxx = any(not source.endswith(".c") for source in recipe.sources.values())
        linker = "$(CXX)" if is_cxx else "$(CC)"
        lines = [f"objects: {' '.join(map(str, self.objects))}"]
        for path, source in zip(self.objects, recipe.sources.values(), strict=True):
            lines += [f"{path}:", f"\t$(CC) -w {options} $(FLAGS) -c {source} -o $@"]
        lines += ["program:"]
        lines += [
            f"\t{linker} $(FLAGS) -Qunused-arguments -fuse-ld=lld -Wl,--gc-sections,--icf=all"
            f" {' '.join(map(str, self.objects))} @{self.folder}/roots -lm -o {self.program}"
            " -Wl,--unresolved-symbols=ignore-all"  # a few call the project that carries them
        ]
        (self.folder / "Makefile").write_text("\n".join(lines) + "\n")

    def make(self, flags, policy=None):
        """Returns the seconds that a clean build took. The first must be one without LTO."""
        seconds = self.reach("objects", flags, policy)
        if not self._has_roots:
            self._keep_interface()
        return seconds + self.reach("program", flags, policy)

    def reach(self, goal, flags, policy):
        self._write_makefile()
        launcher = "ccgym " * bool(policy)
        command = ["ccgym", "run", "--quiet", "--strict", "--policy", policy, "--"] * bool(policy)
        command += ["make", "-sB", f"-j{os.cpu_count()}", "-f", self.folder / "Makefile", goal]
        command += [f"CC={launcher}{CLANG}", f"CXX={launcher}{CLANG.replace('clang', 'clang++')}"]
        started = time.monotonic()
        subprocess.run(
            [*command, f"FLAGS={self.flags} {flags}"],
            cwd=archives.sources_of(self.recipe),
            check=True,
            timeout=1800,
        )
        return time.monotonic() - started

    def _keep_interface(self):
        """A library has no `main`, so it is linked as a program that uses each
        of its external functions that it does not call from another source itself."""
        said = subprocess.check_output([f"llvm-nm{TOOLS}", "-gP", *self.objects], text=True)
        symbols = [line.split()[:2] for line in said.splitlines() if len(line.split()) > 1]
        defined = {name for name, kind in symbols if kind == "T"}
        unused = sorted(defined - {name for name, kind in symbols if kind == "U"})
        roots = ["-Wl,--defsym=main=_start", *(f"-u {name}" for name in unused)]
        (self.folder / "roots").write_text("" if "main" in defined else "\n".join(roots))
        self._has_roots = True


@contextlib.contextmanager
def building(recipe, flags):
    with tempfile.TemporaryDirectory(prefix="ccgym-bench-") as folder:
        yield Build(recipe, Path(folder), flags)
