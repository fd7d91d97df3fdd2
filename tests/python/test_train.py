import json
import os
import resource
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import eventually

import ccgym
from ccgym import programs
from ccgym.training.checkpoint import Checkpoint
from ccgym.training.lessons import Probe


def source(first):
    """-Oz keeps each `once` as a function, although a link has no use for that."""
    text = "void use(long, long);\n"
    for n in range(first, first + 8, 2):
        body = (
            "".join(f"a = (a ^ {step + first}) * a;" for step in range(4 + n // 2)) + "use(a, 0);"
        )
        text += f"inline void once{n}(long a{', long' * 8}) {{ {body} }}\n"
        text += f"void f{n}(long a) {{ once{n}(a{', 1000' * 8}); use(1, 1); }}\n"
        body += "use(a, 1); use(a, 2);"
        calls = "".join(f"often{n}(a + {step});" for step in range(4))
        text += f"inline void often{n}(long a) {{ {body} }} void g{n}(long a) {{ {calls} }}\n"
    return text


@pytest.fixture(scope="module")
def corpora(tmp_path_factory, clang, surroundings):
    folder = tmp_path_factory.mktemp("training")
    for name, first in ("seen", 2), ("unseen", 3):
        sources = [f"{name}{at or ''}.cpp" for at in range(10 if name == "seen" else 1)]
        for at, path in enumerate(sources):
            (folder / path).write_text(source(first).replace("once", f"once{at}_"))
        command = ["ccgym", "corpus", "-o", name, "--", clang, "-Oz", "-c", *sources]
        subprocess.run(command, cwd=folder, check=True)
    return folder


def command(corpora, *options):
    held_out = ["--validate", corpora / "unseen"]
    inlining = "--levers=inline", "--stages=compile", "--model=none"
    return ["ccgym", "train", corpora / "seen", *held_out, "-o", "m", "-j1", *inlining, *options]


def train(corpora, *options):
    return subprocess.run(command(corpora, *options), capture_output=True, text=True)


def size(corpus, module, policy):
    programs.run("run", "--policy", policy, "--", "ccgym", "rollout", corpus, module, "-o", "a.o")
    return json.loads(programs.run("size", "a.o"))


def test_a_model_shrinks_code_that_it_never_saw_and_training_resumes(corpora):
    assert "makes the held-out modules" in train(corpora, "--rounds", "1").stderr
    unseen = corpora / "unseen", "unseen.o"
    assert size(*unseen, "model:m")["code"] < size(*unseen, "default")["code"]
    assert "<circle" in Path("m.svg").read_text()

    # The model that is there cannot be beaten by one that is no better.
    first, lessons = Path("m").read_bytes(), len(Checkpoint.load(Path("m.checkpoint")).probes)
    with open("said", "w") as said:
        trainer = subprocess.Popen(
            command(corpora, "--rounds", "1000", "--budget", "1d"),
            stderr=said,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        eventually(lambda: "round 2:" in Path("said").read_text())
    finally:
        trainer.send_signal(signal.SIGINT)
    assert trainer.wait() == 0
    said = Path("said").read_text()
    assert "resuming after round 1" in said and "interrupted" in said
    assert (Path("m").read_bytes() == first) == (", the best so far" not in said)
    assert len(Checkpoint.load(Path("m.checkpoint")).probes) > lessons


def test_a_model_that_is_there_is_judged_for_what_it_is(corpora):
    ccgym.Model({"moon_phase": 1}, [([[1]], [0])]).save("m")
    assert (
        'm is there already, and does not suit: unseen.o: the model needs the feature "moon'
        in train(corpora).stderr
    )
    ccgym.Model({"node_count": 1}, [([[0]], [1])]).save("m")
    plain, always = (
        sizes["code"] + sizes["data"]
        for sizes in (size(corpora / "unseen", "unseen.o", one) for one in ("default", "model:m"))
    )
    said = train(corpora, "--rounds", "1").stderr
    assert f"m makes them {100 * (always / plain - 1):.2f}% larger" in said
    assert said.endswith("% smaller\n")

    Path("m").rename(name := b"m\xff".decode(errors="surrogateescape"))
    Path("m.checkpoint").rename(f"{name}.checkpoint")
    shutil.copytree(corpora / "seen", "other")
    other = ["ccgym", "train", "other", "--validate", corpora / "unseen", "-o", name]
    assert b"has lessons from the corpus seen" in subprocess.run(other, capture_output=True).stderr


def test_other_files_are_left_alone(corpora):
    Path("m").write_text("a diary, and not a model")
    assert "m: this is not a safetensors file" in train(corpora).stderr
    Path("m").rename("m.checkpoint")
    refused = train(corpora)
    assert refused.returncode == 1 and "m.checkpoint is damaged" in refused.stderr
    assert Path("m.checkpoint").read_text() == "a diary, and not a model"


def files():
    return {name: Path(name).read_bytes() for name in ("m", "m.checkpoint", "m.svg")}


def test_one_run_writes_at_a_time_and_a_killed_one_can_be_resumed(corpora):
    Path("store").mkdir()
    Path("m").symlink_to("store/real")
    with subprocess.Popen(
        command(corpora, "--rounds", "1000", "--budget", "1d"), stderr=subprocess.PIPE, text=True
    ) as first:
        try:
            assert any("round 1:" in line for line in first.stderr)
            second = train(corpora, "-o", "store/real")
        finally:
            first.kill()
    assert second.returncode == 1 and "another ccgym is writing" in second.stderr

    # Nothing reads what it says, as when Ctrl-C has ended a `tee`.
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run(command(corpora, "--rounds", "1"), stderr=writer, check=True)
    os.close(writer)
    assert len(Checkpoint.load(Path("m.checkpoint")).curve) > 1
    assert Path("m").is_symlink() and os.listdir("store") == ["real"]
    assert ccgym.Model.load("m").kind == "llvm-inline"


def test_resuming_keeps_the_settings(corpora):
    first = train(corpora, "--rounds", "1", "--data-weight", "3", "--seed", "5").stderr
    settings = Checkpoint.load(Path("m.checkpoint")).settings
    bare = ["ccgym", "train", corpora / "seen", "-o", "m", "--rounds", "1"]
    again = subprocess.run(bare, capture_output=True, text=True, check=True).stderr
    assert f"m makes them {first.split()[-2]} smaller" in again
    assert float(again.split()[-2][:-1]) >= float(first.split()[-2][:-1])
    assert Checkpoint.load(Path("m.checkpoint")).settings == settings
    assert (settings["data_weight"], settings["seed"]) == (3, 5)


def test_a_failure_of_the_machine_is_an_error_that_keeps_the_files(corpora, clang):
    Path("clang").write_text(
        f"""#!/bin/sh
case "$*" in *interactive-channel* | *-fpass-plugin*)
    test -e {Path.cwd()}/short-of-memory && kill -9 $$ ;;
esac
exec {clang} "$@"
"""
    )
    Path("clang").chmod(0o755)
    assert train(corpora, "--rounds", "1", "--compiler", "./clang").returncode == 0
    before = files()

    Path("short-of-memory").touch()
    killed = train(corpora, "--rounds", "1")
    assert killed.returncode == 1 and "a failure of the machine" in killed.stderr
    assert "leaving out" not in killed.stderr and files() == before
    Path("short-of-memory").unlink()

    # Only the writer lacks room, so this fails at the commit.
    with subprocess.Popen(command(corpora), stderr=subprocess.PIPE, text=True) as full:
        assert "resuming" in full.stderr.readline()
        resource.prlimit(full.pid, resource.RLIMIT_FSIZE, (100, 100))
        assert "m.checkpoint: File too large" in full.stderr.read()
    assert full.returncode == 1 and files() == before


def test_a_lesson_is_about_a_decision_that_it_flips(corpus):
    probe = Probe.parse("", "", 0, programs.run("probe", corpus, "sample.o", "--trials=9"))
    assert len(probe.inlines) and probe.changes[:, 2].any()
    default = probe.rows[: len(probe.inlines), probe.features.index("inlining_default")]
    assert (default != probe.inlines).all()


def test_a_shared_function_counts_less():
    changes = np.array([[0, 0, 10, 0], [0, 7, -32, -32]])
    rows, none = np.zeros((1, 1), "f4"), np.array([], np.int64)
    probe = Probe("", "", 0, ["inlining_default"], rows, np.array([1]), none, changes, none)
    assert probe.gains(Counter()).tolist() == [54]
    assert probe.gains(Counter({7: 16})).tolist() == [-8]
