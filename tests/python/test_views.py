"""What `observe` gives."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import NAMES, finish, wander

import ccgym

TINY = """
declare i32 @outside(i64)

define internal i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}

define i32 @pick(i32 %a) {
entry:
  %c = icmp eq i32 %a, 0
  br i1 %c, label %then, label %join
then:
  %t = call i32 @twice(i32 1)
  %u = call i32 @outside(i64 7)
  br label %join
join:
  %r = phi i32 [ %t, %then ], [ %a, %entry ]
  ret i32 %r
}
"""


@pytest.fixture
def tiny(make):
    Path("ir").mkdir()
    Path("ir/tiny.ll").write_text(TINY)
    with pytest.warns(UserWarning, match="for another target, or names none"):
        env = make("Order", corpus="ir", modules=None)
    assert env.reset()[1]["module"] == "tiny"
    return env


def test_autophase_has_the_papers_features(tiny):
    features = tiny.observe("autophase", named=True)
    assert list(features.values()) == tiny.observe("autophase").tolist() and len(features) == 56
    assert [list(features)[at] for at in (0, 25, 51, 55)] == [
        "BBNumArgsHi",
        "NumAShrInst",
        "TotalInsts",
        "testUnary",
    ]
    wanted = (
        "BBNumArgsLo=1 onePred=1 onePredOneSuc=1 oneSuccessor=1 twoPred=1 twoSuccessor=1 BB03Phi=1"
        " BBNoPhi=3 BeginPhi=1 BranchCount=2 returnInt=2 CriticalCount=1 NumEdges=3 const32Bit=2"
        " const64Bit=1 numConstZeroes=1 numConstOnes=1 UncondBranches=1 NumAddInst=1 BlockLow=4"
        " NumBrInst=2 NumCallInst=2 NumICmpInst=1 NumPHIInst=1 NumRetInst=2 TotalBlocks=4"
        " TotalInsts=9 TotalMemInst=2 TotalFuncs=3 ArgsPhi=2"
    )
    assert " ".join(f"{name}={count}" for name, count in features.items() if count) == wanted


def test_the_graph_has_control_data_and_calls(tiny):
    graph = tiny.observe("graph", named=True)
    names = [graph["names"][token] for token in graph["token"]]
    edges = Counter(
        (("control", "data", "call")[flow], names[start], names[end])
        for (start, end), flow in zip(graph["edge_index"].T, graph["edge_type"], strict=True)
    )
    assert {edge[1:] for edge in edges if edge[0] == "control"} == {
        *[("Add", "Ret"), ("ICmp", "Br"), ("Br", "Call"), ("Br", "PHI")],
        *[("Call", "Call"), ("Call", "Br"), ("PHI", "Ret")],
    }
    assert {edge[1:] for edge in edges if edge[0] == "call"} == {
        *[("outside", "ICmp"), ("Ret", "outside"), ("Call", "Add"), ("Ret", "Call")],
        *[("Call", "outside"), ("outside", "Call")],
    }
    assert edges["data", "value:i32", "Add"] == 2 and edges["data", "constant:i64", "Call"] == 1
    assert edges["data", "ICmp", "value:i1"] == edges["data", "value:i1", "Br"] == 1
    assert graph["x"].argmax(1).tolist() == graph["token"].tolist()
    assert graph["edge_attr"].shape == (edges.total(), 4) and graph["edge_attr"][:, 3].max() == 1
    assert Counter(graph["function"].tolist()) == {-1: 4, 0: 4, 1: 12}
    assert (graph["x"].dtype, graph["edge_index"].dtype) == (np.float32, np.int64)
    assert len(tiny.observe("graph", "twice")["x"]) == 5


def test_a_function_can_be_seen_alone(tiny):
    assert tiny.observe("instructions", "twice") == 2
    assert "@twice" in tiny.observe("ir", "twice") and "@pick" not in tiny.observe("ir", "twice")
    for view, function, message in [
        ("ir", "gone", "now has no function gone"),
        ("bitcode", "twice", "of a whole module"),
        ("grpah", None, "did you mean 'graph'"),
    ]:
        with pytest.raises(ccgym.Error, match=message):
            tiny.observe(view, function)
    assert tiny.step(1)[4]["value"] <= 9


@pytest.mark.parametrize("name", NAMES[:6])
def test_views_agree_with_llvms_tools_and_change_nothing(make, clang, name):
    env = make(name)
    env.reset()
    wander(env, 3)
    unseen = env.fork()
    for _ in range(2):
        opt = [clang.replace("clang", "opt"), "-passes=verify", "-S"]
        text = subprocess.run(
            opt, input=env.observe("bitcode"), capture_output=True, check=True
        ).stdout.decode()
        opcodes = Counter(re.findall(r"^  (?:%\S+ = )?(?:tail )?(\w+)", text, re.M))
        counts = env.observe("counts", named=True)
        assert len(counts) == 70 and counts.pop("TotalInstsCount") == opcodes.total()
        assert {name[:-5].lower(): n for name, n in list(counts.items())[2:] if n} == opcodes
        assert re.findall("^define.*", env.observe("ir"), re.M) == re.findall(
            "^define.*", text, re.M
        )
        if unseen:
            assert finish(env)[1]["value"] == finish(unseen)[1]["value"]
            unseen = None
