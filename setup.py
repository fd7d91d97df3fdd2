"""Builds the C programs into the wheel, unless CCGYM_NO_PROGRAMS=1 asks for the Python alone."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.errors import ExecError

BUILD = Path("build/wheel")


def build_programs() -> None:
    jobs = f"-j{os.cpu_count() or 1}"
    try:
        subprocess.run(["make", "-s", jobs, f"BUILD={BUILD}", "CFLAGS=-O2"], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ExecError(
            f"ccgym's programs did not build: {error}\ndocs/python.md lists what they need. If"
            " they are installed already, CCGYM_NO_PROGRAMS=1 installs only the Python package."
        ) from None


def halide_source() -> list[tuple[str, list[str]]]:
    """What clients/halide/first-use needs, which `ccgym halide` runs when it is first used."""
    trees = [path for top in ("base", "proto", "clients/halide") for path in Path(top).rglob("*")]
    files = [path for path in [Path("flags.mk"), *trees] if path.is_file()]
    return [(str("lib/ccgym/source" / path.parent), [str(path)]) for path in files]


class Wheel(bdist_wheel):
    def run(self) -> None:
        if os.environ.get("CCGYM_NO_PROGRAMS", "0") in ("", "0"):
            build_programs()
            self.distribution.data_files = [
                ("bin", [str(BUILD / "ccgym"), str(BUILD / "ccgymd")]),
                ("include", ["proto/ccgym_policy.h", "proto/ccgym_heuristic.h"]),
                ("lib/ccgym", [str(BUILD / "host.so")]),
                ("lib/ccgym/policies", [str(path) for path in BUILD.glob("policies/*")]),
                ("lib/ccgym/llvm", [str(path) for path in BUILD.glob("llvm/*.so")]),
                ("lib/cmake/ccgym", ["clients/halide/ccgymConfig.cmake"]),
                *halide_source(),
            ]
        super().run()

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class Native(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r'"(.*)"', Path("base/version.h").read_text())[0],
    distclass=Native,
    cmdclass={"bdist_wheel": Wheel},
)
