import shutil
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import play

import ccgym


def test_each_slot_plays_what_a_single_environment_would(corpus):
    envs = gymnasium.make_vec("ccgym/Inline-v0", 3, corpus=corpus)
    assert isinstance(envs, ccgym.CompilerVectorEnv)
    observations, _ = envs.reset(seed=5)
    played = [[], [], []]
    while min(map(len, played)) < 2:
        assert observations in envs.observation_space
        observations, rewards, terminated, _, info = envs.step(np.zeros(3, int))
        for slot in np.flatnonzero(terminated):
            played[slot].append((info["module"][slot], rewards[slot], info["decisions"][slot]))
    envs.close()

    with gymnasium.make("ccgym/Inline-v0", corpus=corpus) as env:
        for slot, episodes in enumerate(played):
            for seed, episode in zip([5 + slot, None], episodes, strict=False):
                rewards, info = play(env, lambda *_: 0, seed=seed)
                assert (info["module"], rewards[-1], len(rewards)) == episode


@pytest.mark.parametrize(
    ("name", "options"), [("Evict", {"masked": True}), ("Priority", {"observation": "named"})]
)
def test_other_spaces_batch_too(corpus, name, options):
    envs = gymnasium.make_vec(f"ccgym/{name}-v0", 2, corpus=corpus, **options)
    envs.reset(seed=0)
    while not (step := envs.step(envs.action_space.sample()))[2].any():
        assert step[0] in envs.observation_space
    assert "error" not in step[4]
    envs.close()


def test_a_live_build_is_served_as_it_comes(project, clang):
    for source in project.glob("*.?pp"):
        shutil.copy(source, ".")
    make = ["make", "-sBj8", "CXXFLAGS=-Oz", "left.o", "right.o"]
    subprocess.run([*make, f"CXX={clang}"], check=True)
    plain = Path("left.o").read_bytes()
    for flip in (0, 1):
        with ccgym.LiveBuild([*make, f"CXX=ccgym {clang}"]) as build:
            rewards = {}
            for batch in build:
                assert not len(batch) or batch.observations[0] in build.observation_space
                build.send(batch, [default ^ flip for default in batch.defaults])
                rewards |= {one.episode.source: one.reward for one in batch.ended}
        assert build.returncode == 0
        assert sorted(rewards) == ["left.cpp", "right.cpp"]
        assert (rewards["left.cpp"] == 0) == (Path("left.o").read_bytes() == plain) == (not flip)


def test_reset_takes_a_module_and_a_mask(corpus):
    envs = gymnasium.make_vec("ccgym/Inline-v0", 2, corpus=corpus)
    envs.reset(options={"module": "left.o"})
    _, info = envs.reset(options={"module": "right.o", "reset_mask": np.array([False, True])})
    assert list(info["module"]) == ["left.o", "right.o"]
    with pytest.raises(ccgym.Error, match="unknown option 'modul'"):
        envs.reset(options={"modul": "left.o"})
    envs.close()


def test_the_mask_of_a_flip_leaves_only_no_flip_where_there_is_a_risk(clang):
    Path("boot.c").write_text("""
        static int twice(int x) { return 2 * x; }
        __attribute__((section(".ram"))) int boot(int x) { return twice(x); }""")
    subprocess.run(
        ["ccgym", "corpus", "-o", "boot", "--", clang, "-Oz", "-c", "boot.c"], check=True
    )
    with ccgym.CompilerEnv("boot", action="flip") as env:
        _, info = env.reset(seed=0)
        assert (env.decision.risk, env.decision.default) == ("section", 1)
        assert (env.decision.mask.tolist(), info["action_mask"].tolist()) == ([0, 1], [1, 0])
    envs = gymnasium.make_vec("ccgym/Inline-v0", 2, corpus="boot", action="flip")
    assert envs.reset(seed=0)[1]["action_mask"].tolist() == [[1, 0]] * 2
    envs.close()
