"""What lets a result stand beside published ones: CompilerGym's actions, opt, and archives."""

import random
import shlex
import shutil
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import follow, play

import ccgym

pytestmark = pytest.mark.usefixtures("llvm_plugin")

# As LLVM 10 wrote it, with typed pointers.
OLD_IR = """target triple = "x86_64-unknown-linux-gnu"
define i32 @twice(i32 %0) #0 {
  %2 = alloca i32, align 4
  store i32 %0, i32* %2, align 4
  %3 = load i32, i32* %2, align 4
  %4 = add nsw i32 %3, %3
  ret i32 %4
}
attributes #0 = { noinline nounwind optnone uwtable "no-frame-pointer-elim"="true" }
"""


def test_the_classic_environment_has_compilergyms_shape_and_reward(make, corpus):
    env = make("Classic", flags="-Oz")
    observation, info = env.reset()
    names, first, plain = env.unwrapped.action_names, info["value"], info["baseline"]
    assert (env.action_space.n, observation.shape) == (124, (56,)) and info["action_mask"].all()
    assert (names[0], names[53], names[103], names[123]) == (
        "add-discriminators", "instcombine", "mem2reg", "mergereturn",
    )  # fmt: skip
    rewards, last = play(env, lambda *_: "-mem2reg")
    assert len(rewards) == 45 and rewards[1:] == [0] * 44
    assert env.unwrapped.step(0)[2] is False  # the limit has only cut it short
    assert rewards[0] == pytest.approx((first - last["value"]) / max(first - plain, 1))
    Path("passes").write_text("-mem2reg")
    for policy in "sequence:passes", lambda *_: 103:
        result = ccgym.evaluate(
            policy, "Classic-v0", corpus=corpus, modules=["sample.o"], flags="-Oz"
        )
        assert result.geomean("gain") == pytest.approx(rewards[0])
        assert ccgym.check_result(result, corpus) == []


def test_no_build_is_asked_about_the_classic_passes(clang, project):
    run = ["ccgym", "run", "--strict", "--env", "llvm-classic", "--policy", "random", "--"]
    said = subprocess.run([*run, clang, "-Os", "-c", project / "sample.c"], capture_output=True)
    assert said.returncode and b"can break a program" in said.stderr


@pytest.mark.parametrize("name", ["Order", "Classic"])
def test_an_episode_is_a_command_of_opts_and_plays_again(make, name):
    env, dice = make(name).unwrapped, random.Random(1)
    for ends in False, True:
        env.reset()
        legal = [env.action_names[at] for at in np.flatnonzero(env.action_masks())[1:]]
        value = env.play(["sroa", *dice.sample(legal, 40), *["stop"] * ends])[4]["value"]
        command, ours = env.commandline(), env.observe("ir")
        theirs = subprocess.check_output([*shlex.split(command)[:-1], "-", "-S"], text=True)
        assert theirs.partition("\n")[2] == ours.partition("\n")[2]
        env.reset()
        assert env.play(command)[2] == ends and env.observe("ir") == ours
        assert env.observe("instructions") == value


def test_any_pipeline_can_be_scored(make):
    env = make("Order").unwrapped
    info = env.reset()[1]
    texts = ["function(sroa,gvn)", "opt -sroa -gvn in.bc -o out.bc", "sroa, gvn", ["sroa", "gvn"]]
    scores = env.score([*texts, "default<Os>", "sroa,newgvn", "sroa,no-such-pass"])
    assert len(set(scores.values[:4])) == 1 and scores.values[5] < info["value"]
    assert scores.values[4] == pytest.approx(info["baseline"], rel=0.05)
    assert scores.errors[:6] == [None] * 6 and "no-such-pass" in scores.errors[6]
    with pytest.raises(ccgym.Error, match="no action runs 'loop-mssa"):
        env.play("loop-mssa(licm,loop-rotate)")


@pytest.mark.parametrize("form", ["bztar", "zip"])
def test_an_archive_of_old_bitcode_is_a_dataset(form):
    Path("set/old-v0/contents").mkdir(parents=True)
    Path("set/old-v0/contents/twice.ll").write_text(OLD_IR)
    archive = shutil.make_archive("old v0", form, "set")
    (row,) = ccgym.evaluate(lambda *_: "sroa", "Classic-v0", dataset=archive).rows
    assert row.module.endswith("twice") and row.measures["instructions"] == (2, 2)
    Path(archive).write_bytes(Path(archive).read_bytes()[:90])
    with pytest.raises(ccgym.Error, match="no whole tar or zip"):
        gymnasium.make("ccgym/Classic-v0", dataset=archive)


@pytest.mark.parametrize("name", ["Gate", "Options"])
def test_a_function_of_the_object_is_a_reward(make, name):
    env = make(name, reward=lambda path: path.stat().st_size)
    assert play(env, follow)[0][-1] == 0
    rewards, info = play(
        env, lambda _, info: int(np.flatnonzero(info["action_mask"])[-(name != "Gate")])
    )
    assert info["value"] == len(env.unwrapped.observe("object")) != info["baseline"]
    assert rewards[-1] == pytest.approx(1 - info["value"] / info["baseline"])
    assert "ZeroDivisionError" in play(make(name, reward=lambda _: 1 / 0), follow)[1]["error"]


def test_one_episode_decides_several_kinds(make):
    def only(kind):
        return lambda _, info: 0 if info.get("kind", kind) == kind else info["default"]

    env, kinds = make("Mixed"), set()

    def look(observation, info):
        kinds.add(info["kind"])
        assert observation in env.observation_space
        assert observation[env.unwrapped.feature_names.index(f"is_{info['kind']}")] == 1
        return info["default"]

    assert play(env, look)[0][-1] == 0 and len(kinds) == 4
    alone = play(make("Gate"), only("llvm-gate"))[0][-1]
    assert play(env, only("llvm-gate"))[0][-1] == alone != 0


@pytest.mark.parametrize(
    ("name", "remark"), [("Inline", "mix: inline-ml: passed: turn\n"), ("GccGate", "missed")]
)
def test_the_assembly_and_the_remarks_are_text(make, name, remark):
    env = make(name).unwrapped
    env.reset()
    assert ".globl" in env.observe("assembly") and remark in env.observe("remarks")


def test_a_vector_resets_as_gymnasiums_own_does(corpus):
    def story(mode):
        envs = gymnasium.make_vec("ccgym/Order-v0", 2, vectorization_mode=mode, corpus=corpus)
        dice, told = random.Random(3), [envs.reset(seed=(3, 4))[0].tolist()]
        for _ in range(30):
            if dice.random() < 0.6:
                told.append(
                    [one.tolist() for one in envs.step(np.array([dice.randrange(2), 0]))[:4]]
                )
                continue
            mask = np.array(dice.choice([[True, False], [False, True]]))
            seen, info = envs.reset(
                seed=dice.choice([None, [5, None], 8]), options={"reset_mask": mask}
            )
            told.append((seen.tolist(), info["_module"].tolist()))
        with pytest.raises(ValueError, match="reset_mask"):
            envs.reset(options={"reset_mask": np.ones(3, bool)})
        envs.close()
        return told

    assert story("vector_entry_point") == story("sync")
