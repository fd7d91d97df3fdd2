"""`ccgym train` for passes, options and links."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ccgym
from ccgym import programs
from ccgym.training.checkpoint import Checkpoint
from ccgym.training.gains import Fit
from ccgym.training.outcomes import Outcomes, odds_of, tables_of


def source(first):
    """A jump table is larger than the branches for a few cases, and smaller than those for many."""
    text = "void use(long), other(long);\n" + "".join(f"void f{i}(void);" for i in range(24))
    for n in range(first, first + 30):
        for name, count in ("few", 4), ("many", 24):
            cases = "".join(f"case {i}: f{i}(); break;" for i in range(count))
            loop = f"for (long i = 0; i < b; i++) {{ if (i & {n + 1}) use(70001); else other(b); }}"
            text += f"void {name}{n}(long a, long b) {{ switch (a) {{ {cases} }} {loop} }}\n"
    return text


def capture(folder, name, text, *compiler):
    Path(folder, f"{name}.c").write_text(text)
    command = ["ccgym", "corpus", "-o", name, "--", *compiler, "-c", f"{name}.c"]
    subprocess.run(command, cwd=folder, check=True)
    return Path(folder, name)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory, clang, llvm_plugin):
    folder = tmp_path_factory.mktemp("levers")
    compiler = [clang, "--target=x86_64-linux", "-Oz", "-ffunction-sections"]
    return [capture(folder, name, source(n), *compiler) for name, n in (("seen", 0), ("new", 50))]


def train(seen, held_out, *options):
    command = ["ccgym", "train", seen, "--validate", held_out, "-o", "m", "--rounds=1", "-j1"]
    return subprocess.run([*command, *options], capture_output=True, text=True)


def probe(corpus, *options):
    said = programs.run("probe", corpus, f"{corpus.name}.o", *options)
    return json.loads(said.partition(b"\n")[0])


def test_a_lesson_has_the_bytes_that_its_move_really_saves(corpora):
    names = programs.run("doctor", "--choices=llvm-order").decode().split()
    choice = names.index("no-jump-tables")
    odds = [f"--odds=:{number}={int(number == choice)}" for number in range(len(names))]
    for options in [], ["--lto"]:
        plain = probe(corpora[0], "--levers=order", "--trials=1", *odds, *options)
        assert {lesson["choice"] for lesson in plain["lessons"]} == {choice}
        always = ccgym.Model({"step": 1}, [([[0]], [1])], "llvm-order", action="gain")
        always.moves = [("", choice)]
        always.save("always")
        advised = probe(corpora[0], "--levers=order", "--trials=1", "--model=always", *options)
        changes = {one["function"]: sum(x[1] for x in one["changes"]) for one in plain["lessons"]}
        assert len(changes) == 60 and changes["few2"] < 0 < changes["many2"]
        assert sum(changes.values()) == pytest.approx(advised["bytes"] - plain["bytes"], abs=8)


@pytest.mark.slow
def test_passes_are_learned_for_compiles_and_links_and_training_resumes(corpora, clang):
    said = train(*corpora, "--levers=order,gate", "--stages=link,compile", "--model=none").stderr
    assert "new with LTO" in said and said.endswith("% smaller\n")
    gains = [model for model in ccgym.load_models("m") if model.action == "gain"]
    assert {tuple(model.when["target"]) for model in gains} == {(1, 1)}
    with pytest.raises(ccgym.Error, match="load_models"):
        ccgym.Model.load("m")

    def size(policy):
        compile = [clang, "--target=x86_64-linux", "-Oz", "-c", f"{corpora[1]}.c", "-o", "a.o"]
        programs.run("run", "--strict", "--policy", policy, "--", *compile)
        return sum(json.loads(programs.run("size", "a.o")).values())

    assert size("model:m") < 0.98 * size("default")
    before = Checkpoint.load(Path("m.checkpoint"))
    assert "resuming" in train(*corpora, "--budget=1s").stderr
    after = Checkpoint.load(Path("m.checkpoint"))
    assert after.settings == before.settings and after.count() > before.count()


def test_a_run_starts_from_the_shipped_models_where_they_gain(corpora):
    said = train(*corpora, "--budget=1s").stderr
    settings = Checkpoint.load(Path("m.checkpoint")).settings
    assert settings["levers"] == ["llvm-gate", "llvm-order", "options"]
    assert settings["stages"] == ["compile", "link"]
    shipped = float(said.partition("the shipped model makes them ")[2].partition("% smaller")[0])
    assert float(said.split()[-2][:-1]) >= shipped > 0
    assert {"llvm-gate", "options"} < {model.kind for model in ccgym.load_models("m")}


def test_gccs_levers_are_learned_too(tmp_path):
    few = "\n".join(source(0).splitlines()[:7])
    seen, new = (capture(tmp_path, name, few, "gcc", "-Os") for name in ("seen", "new"))
    done = train(seen, new, "--budget=1s")
    assert done.returncode == 0, done.stderr
    kinds = {one.kind for one in Checkpoint.load(Path("m.checkpoint")).outcomes}
    assert kinds == {"options", "gcc-gate"}
    programs.run("run", "--strict", "--policy=model:m", "--", "gcc", "-Os", "-c", "new.c")
    assert "no held-out module compiles" in train(seen, new, "--levers=gate", "-o", "other").stderr
    assert not Path("other").exists()


def test_held_out_modules_that_ask_nothing_are_an_error(corpora, clang, tmp_path):
    quiet = capture(tmp_path, "quiet", "int nothing_to_decide;\n", clang, "-Oz")
    done = train(corpora[0], quiet, "--levers=gate")
    assert done.returncode == 1 and "held-out modules ask nothing about llvm-gate" in done.stderr
    assert not Path("m").exists()


def made_up(saving, count=600, origins=9):
    """Three moves, each tried on functions whose one feature is from 0 to 9."""
    dice = np.random.default_rng(0)
    for origin in range(origins):
        loops, choices = dice.integers(0, 10, count), dice.integers(1, 4, count)
        saved = [saving(*one, origin, dice) for one in zip(choices, loops, strict=True)]
        results = np.stack([0 * loops, choices, saved, 0 * loops + 380], 1)
        rows = loops[:, None].astype("f4")
        yield Outcomes(str(origin), "", 0, "", "compile", True, ["loops"], [""], rows, results)


def test_only_a_move_that_pays_on_other_code_is_kept_and_only_where_it_pays():
    def saving(choice, loops, origin, dice):
        noise = dice.integers(-8, 9)
        return noise + [0, 5 if loops > 5 else -5, 0, 40 if origin == 0 else -2][choice]

    (table,) = tables_of(made_up(saving))
    model = Fit(table, "llvm-order", [0]).gains()
    assert model.moves == [("", 1)]
    assert (model.scores([[1], [4], [8]]).ravel() > 0).tolist() == [False, False, True]
    hopes = Fit(table, "llvm-order", [0]).hopes().scores([[1], [8]])[:, 0]
    assert hopes == pytest.approx([6 / 17, 91 / 17], abs=0.7)


def test_a_move_that_does_nothing_is_tried_less():
    (table,) = tables_of(made_up(lambda choice, *_: [0, 3, 0, -3][choice]))
    odds = odds_of(table)
    assert odds["", 1] > 5 * max(odds["", 2], odds["", 3]) and min(odds.values()) > 0


def test_training_again_keeps_the_width_of_every_network(corpora):
    train(*corpora, "--levers=inline,order", "--stages=compile", "--budget=1s").check_returncode()
    options = "--levers=inline,order", "--stages=compile", "--budget=1s", "--model=m", "-o", "again"
    train(*corpora, *options).check_returncode()
    first, again = (
        max(len(model.layers[0][1]) for model in ccgym.load_models(name)) for name in ("m", "again")
    )
    assert again == first


def test_without_the_plugin_it_learns_what_the_compiler_has(corpora, monkeypatch):
    monkeypatch.setenv("CCGYM_LLVM_PLUGIN", "none")
    done = train(*corpora, "--budget=1s")
    assert done.returncode == 0, done.stderr
    assert Checkpoint.load(Path("m.checkpoint")).settings["levers"] == ["llvm-inline", "options"]
