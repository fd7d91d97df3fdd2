"""What an RL library, or a person who knows one, takes for granted."""

import os
import resource

import gymnasium
import numpy as np
import pytest
from conftest import follow, play

import ccgym
from ccgym.envs.codec import Codec


@pytest.mark.parametrize(
    "make",
    [
        ccgym.CompilerEnv,
        ccgym.CompilerVectorEnv,
        lambda _, **options: ccgym.HalideEnv(pipeline="any", **options),
    ],
    ids=["single", "vector", "halide"],
)
def test_a_render_mode_is_a_type_error(corpus, make):
    with pytest.raises(TypeError, match="nothing to render") as caught:
        make(corpus, render_mode="rgb_array")
    assert isinstance(caught.value, ccgym.Error)


def test_a_failure_pays_less_than_any_episode_that_has_finished():
    codec, fixed = Codec(), Codec(failure_reward=-1)
    for reward in (0.2, -3.8, -70):
        for one in (codec, fixed):
            assert one.conclude({"reward": reward}, {})[0] == reward
        assert codec.conclude({"error": "crash"}, {})[0] < min(reward, -3.8)
        assert fixed.conclude({"error": "crash"}, {})[0] == -1


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_episode_at_its_time_limit_earns_what_its_decisions_cost(corpus, by_hand):
    steps, module = 6, {"module": "sample.o"}
    with ccgym.CompilerEnv(corpus) as env:
        flips = iter([1] * steps)
        whole, _ = play(env, lambda _, info: info["default"] ^ next(flips, 0), options=module)
    assert whole[-1] != 0 and len(whole) > steps
    with (
        gymnasium.wrappers.TimeLimit(ccgym.CompilerEnv(corpus), steps)
        if by_hand
        else gymnasium.make("ccgym/Inline-v0", corpus=corpus, max_episode_steps=steps)
    ) as env:
        for _ in range(2):
            rewards, _ = play(env, lambda _, info: 1 - info["default"], options=module)
            assert rewards == [0] * (steps - 1) + whole[-1:]


@pytest.mark.parametrize("kind", ["llvm-inline", "llvm-evict", "llvm-priority"])
def test_info_marks_the_actions_that_the_daemon_replaces(corpus, kind):
    with ccgym.CompilerEnv(corpus, kind, record="records") as env:
        env.reset(options={"module": "sample.o"})
        actions, marks, is_over = [], [], False
        while not is_over:
            actions.append([0, 1, -1, 0.5, np.nan, 32, 2.0**40][len(actions) % 7])
            *_, is_over, _, info = env.step(actions[-1])
            marks.append(info["illegal"])
    (episode,) = ccgym.read_record(os.path.join("records", max(os.listdir("records"))))
    assert marks == (episode.advice != np.array(actions)).tolist()
    assert any(marks)


def test_a_vector_marks_illegal_actions_by_slot(corpus):
    env = ccgym.CompilerVectorEnv(corpus, 2)
    env.reset(seed=0)
    assert env.step([7, 1])[4]["illegal"].tolist() == [True, False]
    env.close()


@pytest.mark.parametrize("make", [ccgym.CompilerEnv, ccgym.CompilerVectorEnv])
def test_reset_keeps_to_the_chosen_modules(corpus, make):
    env = make(corpus, modules=["left.o"])
    with pytest.raises(ccgym.Error, match=r"'right\.o' is not among this environment's `modules`"):
        env.reset(options={"module": "right.o"})
    assert env.reset(options={"module": "left.o"})[1]["module"] == "left.o"
    env.close()


def test_descriptors_above_1023_work(corpus):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 2048:
        pytest.skip("this process may not open so many")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    held = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    try:
        with ccgym.CompilerEnv(corpus) as env:
            assert "error" not in play(env, follow, seed=0)[1]
    finally:
        for descriptor in held:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_named_spaces_sample_more_than_one_value(corpus):
    with ccgym.CompilerEnv(corpus, "llvm-evict", observation="named") as env:
        for space in env.observation_space.values():
            samples = [space.sample() for _ in range(4)]
            assert len(np.unique(samples)) > 1 and all(one in space for one in samples)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
def test_the_space_of_an_observation_fn_samples_too(corpus, dtype):
    with ccgym.CompilerEnv(corpus, observation_fn=lambda _: np.ones(8, dtype)) as env:
        sample = env.observation_space.sample()
        assert len(np.unique(sample)) > 1 and sample in env.observation_space
