"""Heuristics in C and Lua, as a search that writes them has them scored."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT
from test_datasets import ccgym_says

import ccgym

pytestmark = pytest.mark.usefixtures("llvm_plugin")


def in_c(body, name="my heuristic.c"):
    head = "#include <ccgym_heuristic.h>\n#include <stdlib.h>\n"
    Path(name).write_text(f"{head}double decide(const struct ccgym_decision *d) {{ {body} }}\n")
    return Path(name)


def test_c_lua_and_python_give_the_same_result(corpus):
    Path("h.lua").write_text("function decide(f) return f.cost_estimate > 20 end")
    policies = [
        in_c('return feature("cost_estimate") > 20;'),
        "h.lua",
        lambda _, info: int(info["decision"].features["cost_estimate"][0] > 20),
    ]
    results = [ccgym.evaluate(one, "Inline-v0", corpus=corpus, growth=10) for one in policies]
    rows = [[(row.actions, row.measures, row.checksum) for row in one.rows] for one in results]
    assert rows[0] == rows[1] == rows[2]
    assert results[0].score != 1 and results[0].error is None
    assert ccgym.check_result(results[0], corpus) == []


def test_a_name_does_what_its_number_does(corpus, make):
    env = make("Order")
    env.reset()
    wanted = env.step("sroa")[4]["value"]
    assert env.unwrapped.get_state().advice == (8,)
    with pytest.raises(ccgym.Error, match="did you mean 'sroa'"):
        env.step("sora")
    Path("passes").write_text("sroa, stop")
    Path("h.lua").write_text('function decide(f) return f.step == 0 and "sroa" or "stop" end')
    own = in_c('return advice_named(feature("step") ? "stop" : "sroa");')
    for policy in "sequence:passes", "h.lua", own:
        (row,) = ccgym.evaluate(policy, corpus=corpus, modules=["sample.o"]).rows
        assert (row.actions, row.measures["instructions"][0]) == ([8, 0], wanted)
    Path("passes").write_text("sora")
    with pytest.raises(ccgym.Error, match='did you mean "sroa"'):
        ccgym.evaluate("sequence:passes", corpus=corpus)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("return nothing;", "nothing"),
        ('puts("last words"); abort();', "last words"),
        ("if (d->index) return 1;", "return-type"),
        ("function decide(f) return f.nope end", "features.nope does not exist"),
        ("return *(volatile int *)0;", "Segmentation"),
        ('return feature("cost");', 'no feature "cost"'),
        ("for (;;) memset(malloc(1 << 28) ?: (exit(9), NULL), 1, 1);", "status 9"),
        ("function decide( end", "h.lua:1:"),
        ("function decide(f) return f.cost_estimate < {} end", "attempt to compare"),
        ('function decide() return "sroa" end', "no choice of llvm-inline"),
    ],
)
def test_what_goes_wrong_comes_back_as_text(corpus, text, message):
    path = in_c(f"static void *volatile kept; {text.replace('memset(', 'kept = memset(')}")
    if text.startswith("function"):
        (path := Path("h.lua")).write_text(text)
    words = "--env", "llvm-inline", "--policy", path, "--limit", "1", "--json"
    said = ccgym_says("evaluate", corpus, *words)
    result = json.loads(said.stdout)
    assert (said.returncode, result["score"]) == (1, None) and message in result["error"]


def test_a_heuristics_own_names_are_not_the_c_librarys(corpus):
    path = in_c("int select_it(void); return step++ < 0 || select_it();")
    text = path.read_text().replace("double", "int step, error = 1;\ndouble")
    path.write_text(f"{text}int select_it(void) {{ return error; }}\n")
    (row,) = ccgym.evaluate(path, "Inline-v0", corpus=corpus, modules=["sample.o"]).rows
    assert set(row.actions) == {1}


def test_a_module_that_fails_earns_nothing(corpus):
    sizes = iter([1.0])  # for the plain object
    options = {"corpus": corpus, "modules": ["sample.o"], "reward": lambda _: next(sizes)}
    result = ccgym.evaluate(
        in_c('return advice_named("sroa");'), "Classic-v0", flags="-Oz", **options
    )
    assert result.score is None and "StopIteration" in result.error
    assert result.interval("gain") == (0, 0) and result.geomean("instructions") < 1


def test_one_hang_ends_the_evaluation(corpus):
    result = ccgym.evaluate(in_c("for (;;) {}"), "Inline-v0", corpus=corpus, width=1, timeout=1)
    assert result.score is None and "no decision for 1 s" in result.rows[0].error
    assert all("not played" in row.error for row in result.rows[1:])


def test_a_masked_choice_is_counted_and_is_no_error(corpus):
    Path("h.lua").write_text('function decide(f) return f.step == 0 and "sink" or nil end')
    for policy in "h.lua", lambda seen, _: "stop" if seen[0] else "sink":
        result = ccgym.evaluate(policy, corpus=corpus, modules=["sample.o"])
        assert result.score and result.rows[0].masked == 1 and "masked" in str(result)


def test_a_first_stage_rejects_a_poor_one(corpus):
    poor = in_c("return 0;")
    result = ccgym.evaluate(poor, corpus=corpus, reject_below=0.99)
    assert result.rejected and len(result.rows) == 1 and result.score < 0.99
    assert ccgym.check_result(result, corpus) == []
    result = ccgym.evaluate(poor, corpus=corpus, reject_below=0.01)
    assert not result.rejected and len(result.rows) == 4


def test_a_policy_sees_the_code(corpus):
    def policy(_, info):
        assert len(info["observe"]("graph")["token"]) > info["observe"]("instructions")
        return "mem2reg" if " alloca " in info["observe"]("ir") and not seen.pop() else "stop"

    seen = [True, False]
    assert ccgym.evaluate(policy, corpus=corpus, modules=["sample.o"]).rows[0].actions == [9, 0]


def test_the_example_improves_its_heuristic(corpus):
    command = [sys.executable, ROOT / "clients/python/examples/evolve.py", "7", corpus]
    best = float(subprocess.check_output(command, text=True).split()[-1])
    assert (
        1
        < best
        == pytest.approx(ccgym.evaluate("best.c", "Gate-v0", corpus=corpus).score, abs=1e-4)
    )
