"""Builds the C programs into the wheel. Where they do not build, the package looks on PATH."""

import os
import re
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel

BUILD = Path("build/wheel")


class Wheel(bdist_wheel):
    def run(self) -> None:
        jobs = f"-j{os.cpu_count() or 1}"
        try:
            subprocess.run(["make", "-s", jobs, f"BUILD={BUILD}", "CFLAGS=-O2"], check=True)
        except (OSError, subprocess.CalledProcessError):
            print("warning: ccgym's programs did not build (see scripts/setup)", file=sys.stderr)
        else:
            self.distribution.data_files = [
                ("bin", [str(BUILD / "ccgym"), str(BUILD / "ccgymd")]),
                ("lib/ccgym/policies", [str(path) for path in BUILD.glob("policies/*")]),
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
