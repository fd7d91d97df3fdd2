import contextlib
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from ccgym import programs

NAMES = ["Inline", "Evict", "Priority", "Order", "Gate", "Options", "GccGate"]
ROOT = Path(__file__).resolve().parents[2]


def processes_of(mark):
    """The processes that inherited this test's mark."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if f"CCGYM_TEST={mark}\0".encode() in (entry / "environ").read_bytes():
                found.append((entry / "cmdline").read_bytes()[:200])
        except OSError:
            pass
    return found


def eventually(condition):
    """The limit only keeps a failing test from hanging."""
    until = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < until, "it never came true"
        time.sleep(0.02)


def play(env, choose, **reset):
    """Returns every step's reward, and the last info."""
    observation, info = env.reset(**reset)
    rewards, is_over = [], False
    while not is_over:
        observation, reward, terminated, truncated, info = env.step(choose(observation, info))
        rewards.append(reward)
        is_over = terminated or truncated
    return rewards, info


def follow(_, info):
    return info["default"]


@pytest.fixture(scope="session", autouse=True)
def surroundings(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["PATH"] = f"{programs.folder()}:{programs.folder()}/tests:{os.environ['PATH']}"
    os.environ["PYTHONPATH"] = str(ROOT / "clients/python")
    os.environ["CCGYM_PYTHON"] = sys.executable
    os.environ.pop("CCGYM_DIR", None)
    os.umask(0o022)


@pytest.fixture(autouse=True)
def leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CCGYM_TEST", str(tmp_path))
    yield
    eventually(lambda: not processes_of(tmp_path))


@pytest.fixture(scope="session")
def clang():
    return subprocess.check_output([ROOT / "scripts/newest-clang"], text=True).strip()


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "tests/system/project", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests/system/sample.c", folder)
    (folder / "quiet.c").write_text("int nothing_to_decide;\n")
    return folder


@pytest.fixture(scope="session")
def corpus(project, clang, surroundings):
    sources = ["left.cpp", "right.cpp", "sample.c", "quiet.c"]
    command = ["ccgym", "corpus", "-o", "corpus", "--", clang, "-Os", "-c", *sources]
    subprocess.run(command, cwd=project, check=True)
    return project / "corpus"


@pytest.fixture(scope="session")
def gcc_corpus(project, surroundings):
    command = ["ccgym", "corpus", "-o", "gcc-corpus", "--", "gcc", "-Os", "-c", "sample.c"]
    subprocess.run(command, cwd=project, check=True)
    return project / "gcc-corpus"


@pytest.fixture
def make(corpus, gcc_corpus, llvm_plugin):
    """Makes an environment by its short name, on the sample, and closes it in the end."""
    with contextlib.ExitStack() as made:

        def make(name, **options):
            own = {"corpus": gcc_corpus if name == "GccGate" else corpus, "modules": ["sample.o"]}
            return made.enter_context(gymnasium.make(f"ccgym/{name}-v0", **own | options))

        yield make


def wander(env, steps, seed=0):
    """Takes legal actions at random, but never stops a pass order. Returns the last step."""
    dice, core = random.Random(seed), env.unwrapped
    for _ in range(steps):
        legal = np.flatnonzero(core.action_masks())[core.decision.episode.kind == "llvm-order" :]
        step = env.step(dice.choice(legal) if len(legal) else [dice.random()])
        assert not step[2]
    return step


def finish(env):
    """Follows the default to the end. Returns the rewards' sum, and the last info."""
    total, core = 0, env.unwrapped
    while True:
        _, reward, terminated, truncated, info = env.step(core._codec.default(core.decision))
        total += reward
        if terminated or truncated:
            return total, info


@pytest.fixture(scope="session")
def llvm_plugin(clang, surroundings):
    said = subprocess.check_output(["ccgym", "doctor", clang], text=True)
    if "\nplugin " not in said:
        pytest.skip(f"the LLVM plugin is not built for {clang}")
    return said.split("\nplugin ")[1].splitlines()[0].strip()
