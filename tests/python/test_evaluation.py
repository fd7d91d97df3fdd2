"""`ccgym.evaluate`, `ccgym evaluate` and result files."""

import dataclasses
import json
import math
import re
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from test_datasets import ccgym_says

import ccgym
from ccgym.evaluation.result import Row

pytestmark = pytest.mark.usefixtures("llvm_plugin")


def tidy(observation, _):
    return [8, 1, 2, 0][int(observation[0])]


def test_a_function_is_measured_on_each_module(corpus, make):
    result = ccgym.evaluate(tidy, corpus=corpus)
    assert [row.module for row in result.rows] == ["left.o", "quiet.o", "right.o", "sample.o"]
    assert [row.actions for row in result.rows] == [[8, 1, 2, 0], None, *[[8, 1, 2, 0]] * 2]
    for measure in "instructions", "object-size":
        env = make("Order", reward=measure)
        env.reset()
        info = [env.step(action) for action in (8, 1, 2, 0)][-1][4]
        assert result.rows[3].measures[measure] == (info["value"], info["baseline"])
        ratios = [
            row.measures[measure][1] / row.measures[measure][0]
            for row in result.rows
            if row.actions
        ]
        low, high = result.interval(measure)
        assert (
            low < result.geomean(measure) == pytest.approx(statistics.geometric_mean([*ratios, 1]))
        )
        assert result.geomean(measure) < high
    assert f"instructions: geometric mean {result.geomean():.3f}" in str(result)


@pytest.mark.slow
def test_the_built_in_policies_rank_as_they_should(corpus):
    def mean(policy, **options):
        return ccgym.evaluate(policy, corpus=corpus, modules=["sample.o"], **options).geomean()

    stopped = mean(lambda *_: 0)
    assert mean("default") == 1 and mean("random") == mean("random") != mean("random", seed=1)
    assert mean("greedy") >= mean(tidy) > stopped
    assert mean("search", budget=2) > stopped
    Path("passes").write_text("9 1 2 12 1 0")
    assert mean("sequence:passes", max_episode_steps=1) == mean(lambda *_: 9, max_episode_steps=1)
    assert mean("search", budget=0.5, max_episode_steps=1) <= mean("greedy", max_episode_steps=1)
    assert mean("greedy", environment="Inline-v0", reward="object-size") >= 1


@pytest.mark.parametrize(
    ("kind", "policy"),
    [
        ("llvm-inline", "model"),
        ("llvm-priority", "random"),
        ("options", "random"),
        ("gcc-gate", "random"),
        ("llvm-order", "sequence:passes"),
    ],
)
def test_the_command_writes_a_result_that_can_be_checked(corpus, gcc_corpus, kind, policy):
    folder = gcc_corpus if kind == "gcc-gate" else corpus
    Path("passes").write_text("9 64 1 0")
    words = ["--env", kind, "--policy", policy, "--limit", "2", "-o", "r.json", "--json"]
    said = ccgym_says("evaluate", folder, *words)
    assert (said.returncode, said.stderr) == (0, "")
    result = json.loads(said.stdout)
    assert result == json.loads(Path("r.json").read_text()) and result["rows"][-1]["actions"]
    assert ("GCC" in result["compiler"] or "gcc" in result["compiler"]) == (kind == "gcc-gate")
    assert "it holds for its" in ccgym_says("evaluate", "--check", "r.json", folder).stdout


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("script:raises.lua", "fails or crashes"),
        ("script:illegal.lua", "gives illegal advice"),
        (lambda *_: 77, "an illegal action at step 1"),
        (lambda *_: signal.pause(), "no decision for 5 s"),
    ],
)
def test_a_broken_policy_is_an_error_and_no_tie(corpus, policy, message):
    Path("raises.lua").write_text('function decide() error("broken") end')
    Path("illegal.lua").write_text("function decide() return 77 end")
    options = {"corpus": corpus, "modules": ["sample.o"], "timeout": 5}
    result = ccgym.evaluate(policy, "Inline-v0", **options)
    assert message in result.rows[0].error and math.isnan(result.geomean())
    assert "no score" in str(result)
    result.save("r.json")
    assert "NaN" not in Path("r.json").read_text()
    assert "no score" in ccgym.check_result("r.json", corpus)[0]


@pytest.mark.parametrize(
    ("source", "message"), [("crash", "crashes"), ("hang", "no decision|late")]
)
def test_a_plugin_that_crashes_or_hangs_is_an_error(clang, project, source, message):
    shutil.copy(project / "sample.c", f"{source}.c")
    assert not ccgym_says("corpus", "-o", "c", "--", clang, "-Os", "-c", f"{source}.c").returncode
    plugin = f"{ccgym.programs.folder()}/tests/faulty.so"
    (row,) = ccgym.evaluate(plugin, "Inline-v0", corpus="c", timeout=5).rows
    assert re.search(message, row.error)


@pytest.mark.parametrize(
    ("value", "baseline", "maximises", "ratio"),
    [(2, 4, False, 2), (2, 4, True, 0.5), (0, 4, False, math.e), (-2, -4, True, math.exp(0.5))],
)
def test_a_commands_number_is_scored_in_its_own_direction(value, baseline, maximises, ratio):
    row = Row("a.o", [], measures={"command": (value, baseline)}, maximises=maximises)
    assert row.ratio("command") == pytest.approx(ratio)


@pytest.fixture
def stored():
    result = ccgym.evaluate(tidy, dataset="csmith-v1", limit=2)
    result.save("r.json")
    return result


def test_a_result_names_its_dataset_and_runs_its_programs(stored):
    assert (stored.dataset["name"], stored.dataset["split"]) == ("csmith-v1", "test")
    assert stored.dataset["version"].startswith("csmith ")
    assert [row.prints_the_same for row in stored.rows] == [True, True]
    assert ccgym.Evaluation.load("r.json") == stored and ccgym.check_result("r.json") == []


def test_a_result_that_was_altered_does_not_hold(stored):
    stored.rows[0].actions, stored.rows[1].error = [0], "hidden"
    problems = ccgym.check_result(stored)
    assert "0/main.o: instructions is " in problems[0] and "here it does not" in problems[-1]
    assert (
        "not those that it claims"
        in ccgym.check_result(dataclasses.replace(stored, rows=stored.rows[1:]))[0]
    )
    stored.compiler = "clang version 3.0.0"
    stored.options["flags"] = ["-fplugin=x.so"]
    with pytest.raises(ccgym.Error, match="to trust them, give them again"):
        ccgym.check_result(stored)
    with pytest.warns(UserWarning, match=r"made with clang version 3\.0\.0, and this is"):
        ccgym.check_result(stored, flags="")
    text = Path("r.json").read_text()
    for altered, message in [
        (text.replace('"geomean": ', '"geomean": 1'), "is not that of its rows"),
        (text.replace('evaluation": 1', 'evaluation": 2'), "has format 2"),
        (text[:200], "is not a result of ccgym evaluate"),
        ("[]", "is not a result of ccgym evaluate"),
    ]:
        Path("bad.json").write_text(altered)
        with pytest.raises(ccgym.Error, match=message):
            ccgym.check_result("bad.json")


def test_a_program_that_prints_something_else_fails_it(clang):
    Path("p.c").write_text(
        "#include <stdio.h>\n"
        'int main(void) { int n = 1; printf("%d\\n", __builtin_constant_p(n)); }'
    )
    subprocess.run(["ccgym", "corpus", "-o", "c", "--", clang, "-Oz", "-c", "p.c"], check=True)
    test = ["--test", f'{clang} "$1" -o p && ./p']
    for passes, output in ("9 1 0", "same"), ("0", "DIFFERS"):
        Path("passes").write_text(passes)
        said = ccgym_says(
            "evaluate", "c", "--env", "Order-v0", "--policy", "sequence:passes", *test
        )
        assert output in said.stdout and said.returncode == (output == "DIFFERS")


def test_a_real_project_is_linked_and_run():
    result = ccgym.evaluate(tidy, dataset="mini-v1", modules=["lzfse/lzvn_decode_base.o"])
    assert result.rows[0].prints_the_same is True


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mini --env llvm-order --policy random", "did you mean 'mini-v1'"),
        ("csmith-v1 --env llvm-ordre --policy random", "did you mean 'llvm-order'"),
        ("csmith-v1 --env llvm-order --policy gredy", "did you mean 'greedy'"),
        ("csmith-v1 --env llvm-gate --policy search --limit 1", "ccgym tune searches the rest"),
        ("csmith-v1 --env llvm-order --policy random --limit 0", "a whole number above 0"),
        ("csmith-v1 --env llvm-order --policy random -o no/r.json", "cannot write no/r.json"),
        ("csmith-v1 --env llvm-order", "give --policy"),
    ],
)
def test_bad_commands_get_clear_errors(words, message):
    said = ccgym_says("evaluate", *words.split())
    assert said.returncode and message in said.stderr and "Traceback" not in said.stderr
