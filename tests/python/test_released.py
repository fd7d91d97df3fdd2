"""Files that the first release stored still open. The README beside them has their origin."""

import json
import pickle
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT
from test_model import served

import ccgym
from ccgym.training.checkpoint import Checkpoint

STORED = ROOT / "tests/released/python"


@pytest.fixture
def version(clang):
    """Makes the corpora again, and returns their compiler's version."""
    for name in "seen", "unseen":
        command = [clang, "-Oz", "-c", STORED / "unit.c", "-o", "unit.o"]
        subprocess.run(["ccgym", "corpus", "-o", name, "--", *command], check=True)
    return ccgym.Corpus("seen").compiler_version


def test_a_model_loads_and_decides(version):
    shutil.copyfile(STORED / "model.safetensors", "m")
    assert ccgym.Model.load("m").scores([[24], [26]]).tolist() == [[1], [-1]]
    episode, said = served("seen", "model:m", module="unit.o")
    assert episode.advice.tolist() == (episode.features["cost_estimate"].ravel() < 25).tolist()
    assert "0 replaced" in said


def test_training_resumes_from_a_checkpoint(version):
    lessons = sum(len(probe.inlines) for probe in Checkpoint.load(STORED / "checkpoint").probes)
    # A checkpoint suits only the compiler that it names, and that one's features.
    with zipfile.ZipFile(STORED / "checkpoint") as old, zipfile.ZipFile("m.checkpoint", "w") as new:
        head = json.loads(old.read("checkpoint.json"))
        for name in old.namelist():
            is_head = name == "checkpoint.json"
            new.writestr(
                name, json.dumps(head | {"compiler": version}) if is_head else old.read(name)
            )
    if "version 22." not in version:
        pytest.skip("its lessons have the features of clang 22")
    shutil.copyfile(STORED / "model.safetensors", "m")
    command = ["ccgym", "train", "seen", "--validate", "unseen", "-o", "m", "--rounds", "1"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert lessons and f"resuming after round 1, with {lessons} lessons" in said
    assert len(Checkpoint.load(Path("m.checkpoint")).curve) == 2


def test_a_pickled_state_leads_back(version):
    state = pickle.loads((STORED / "state.pickle").read_bytes())
    assert (state.module, state.advice) == ("unit.o", (1, 0))
    if "version 22." not in version:
        pytest.skip("its checksum is of an observation from clang 22")
    with ccgym.CompilerEnv("seen") as env:
        env.set_state(state)
        assert env.get_state() == state
