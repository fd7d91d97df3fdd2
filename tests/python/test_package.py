import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from ccgym import programs


@pytest.mark.timeout(900)  # it builds the programs
def test_a_wheel_runs_an_episode_away_from_the_checkout(corpus, clang):
    pip = ["-m", "pip", "-q", "--disable-pip-version-check"]
    # These would come out the same, and take most of the time. The copies must not outlast the
    # test, as make would not know which headers they depend on.
    others, folder = shutil.ignore_patterns("halide-*", "*.d"), ROOT / "build/wheel"
    try:
        for name in "llvm", "obj":
            if (built := Path(programs.folder(), name)).exists():
                shutil.copytree(built, folder / name, ignore=others, dirs_exist_ok=True)
        subprocess.run([sys.executable, *pip, "wheel", "--no-deps", ROOT], check=True)
    finally:
        shutil.rmtree(folder)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    python = os.path.abspath("venv/bin/python")
    (wheel,) = Path().glob("ccgym-*.whl")
    clean = {
        key: value
        for key, value in os.environ.items()
        if key not in ("CCGYM_BIN", "CCGYM_PYTHON", "PYTHONPATH")
    }
    subprocess.run(
        [sys.executable, *pip, "--python", python, "install", "--no-deps", wheel],
        check=True,
        env=clean,
    )

    # NumPy and Gymnasium are borrowed, which saves installing them again.
    clean |= {"PYTHONPATH": site.getsitepackages()[0], "PATH": "/usr/bin:/bin"}
    command = [python, ROOT / "clients/python/examples/random_agent.py", corpus, "1"]
    assert "decisions" in subprocess.check_output(command, env=clean, text=True)
    (first_step,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    if subprocess.check_output([ROOT / "clients/llvm/locate", f"llvm-config{clang[5:]}"]):
        subprocess.run([python, "-c", first_step], env=clean, check=True)
    assert "mini-v1" in subprocess.check_output(["venv/bin/ccgym", "dataset"], env=clean, text=True)
    subprocess.run(["venv/bin/ccgymd", "--check", "--policy", "example"], check=True)

    assert Path("venv/lib/ccgym/source/clients/halide/runner/timer.c").exists()
    assert Path("venv/include/ccgym_policy.h").read_text().strip()
    report = subprocess.check_output(["venv/bin/ccgym", "doctor", clang], text=True)
    has_headers = subprocess.check_output([ROOT / "clients/llvm/locate", f"llvm-config{clang[5:]}"])
    assert ("lib/ccgym/llvm/" in report) == bool(has_headers)

    Path("venv/bin/ccgymd").unlink()
    lost = subprocess.run(command, env=clean, text=True, capture_output=True)
    assert "sudo make install" in lost.stderr or Path("/usr/bin/ccgymd").exists()


@pytest.mark.heavy
@pytest.mark.timeout(1800)  # it builds the programs, and then the autoscheduler
def test_the_halide_extra_works_away_from_the_checkout():
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    clean = {key: value for key, value in os.environ.items() if not key.startswith("CCGYM_")}
    clean |= {"PATH": "/usr/bin:/bin", "PYTHONPATH": "", "XDG_CACHE_HOME": os.path.abspath("cache")}
    subprocess.run(["venv/bin/pip", "install", "-q", f"{ROOT}[halide]"], check=True, env=clean)
    episode = "import ccgym; ccgym.HalideEnv(pipeline='blur').reset()"
    subprocess.run(["venv/bin/python", "-c", episode], check=True, env=clean)
    tune = ["venv/bin/ccgym", "halide", "--candidates=3", "--pipeline=blur", "-o", "out"]
    said = subprocess.run(tune, check=True, env=clean, capture_output=True, text=True).stderr
    assert "Adams2019" in said and "building" not in said
    assert Path("out/blur.a").stat().st_size


def test_pip_fails_if_the_programs_do_not_build():
    for name in "base", "clients/python":
        shutil.copytree(ROOT / name, Path("source", name))
    for name in "setup.py", "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, "source")
    Path("source/Makefile").write_text("all:\n\tfalse\n")
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "./source"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode and "programs did not build" in failed.stderr
    assert not list(Path().glob("*.whl"))
    subprocess.run(command, env=os.environ | {"CCGYM_NO_PROGRAMS": "1"}, check=True)
    assert list(Path().glob("*.whl"))
