"""Runs the commands and programs of each page of the manual, in order, in a small project.

`<!-- file: NAME -->` before a block saves it under that name, and `<!-- not run: WHY -->` skips it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from ccgym import programs

BLOCK = re.compile(r"^(?:<!-- (file|not run): (.*) -->\n)?```(\w*)\n((?:.*\n)*?)```$", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

MAKEFILE = """CFLAGS = -Os
CXXFLAGS = -Os
app: main.o left.o right.o
\t$(CXX) $(CXXFLAGS) $^ -o $@
clean:
\trm -f app *.o
"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.21)
project(app C CXX)
add_compile_options(-Os)
add_executable(app main.c left.cpp right.cpp)
"""
# The commands that would take minutes stop early.
HURRIED = """#!/bin/bash
case $1 in
tune) set -- tune --trials 2 "${@:2}" ;;
evaluate) set -- "${@/#4/1}" ;;
train) set -- "${@/#30s/3s}" ;;
halide) set -- halide --candidates 1 --no-compare "${@:2}" ;;
esac
exec PROGRAM "$@"
"""


def script_of(page):
    lines = []
    for number, (mark, name, language, text) in enumerate(BLOCK.findall(page.read_text())):
        if mark == "file":
            lines.append(f"printf %s {shlex.quote(text)} >{shlex.quote(name)}")
        elif not mark and language == "python":
            lines.append(f"{shlex.quote(sys.executable)} - <<'END{number}'\n{text}END{number}")
        elif not mark and language == "sh":
            lines.append(text)
    return "\n".join(lines)


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda p: p.stem)
def test_the_commands_of_a_page_work(page, clang, llvm_plugin):
    script = script_of(page).replace("clang-22", clang)
    script = script.replace("clang++-22", clang.replace("clang", "clang++"))
    if "ccgym halide" in script and not any(Path(programs.folder()).glob("halide/pipelines-*")):
        pytest.skip("the autoscheduler is not built (make halide)")
    shutil.copytree(ROOT / "tests/system/project", ".", dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/system/sample.c", "main.c")
    Path("Makefile").write_text(MAKEFILE)
    Path("CMakeLists.txt").write_text(CMAKE_LISTS)
    hurried = Path("hurried/ccgym").absolute()
    hurried.parent.mkdir()
    hurried.write_text(HURRIED.replace("PROGRAM", shlex.quote(f"{programs.folder()}/ccgym")))
    hurried.chmod(0o755)
    outside_make = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    ending = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", script],
        env=outside_make | {"PATH": f"{hurried.parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert ending.returncode == 0, ending.stdout[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    text = page.read_text()
    assert all(language for _, _, language, _ in BLOCK.findall(text))
    assert not re.search(r"\n\n {4,}(ccgym|make|pip|sudo)\b", BLOCK.sub("", text))
