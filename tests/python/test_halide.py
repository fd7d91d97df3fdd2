import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ccgym
from ccgym import halide, programs


@pytest.fixture
def generator():
    built = sorted(programs.folder().glob("halide-oddities-*"))
    if not built:
        pytest.skip("the autoscheduler is not built (make halide-tests)")
    return [built[-1], "-g", "fragile", "target=host"]


def test_check_env(generator):
    with gymnasium.make("ccgym/Halide-v0", generator=generator) as env:
        assert env.spec.nondeterministic
        assert set(env.observation_space) == {"obs", "action_mask"}
        check_env(env.unwrapped)


def test_rewards_limits_and_states(generator):
    narrower, scalar = (halide.action(0, "vectorize", verb) for verb in ("decrease", "remove"))
    with ccgym.HalideEnv(generator, max_steps=3) as env:
        _, first = env.reset()
        observation, reward, *_, info = env.step(narrower)
        assert reward == pytest.approx(
            np.log2(first["milliseconds"] / info["milliseconds"]), abs=1e-4
        )
        state = pickle.loads(pickle.dumps(env.get_state()))
        assert env.step(scalar)[2:4] == (False, False)
        assert env.step(halide.UNDO)[2:4] == (False, True)

        again, later = env.set_state(state)
        assert later["milliseconds"] == info["milliseconds"]
        assert np.array_equal(again["action_mask"], observation["action_mask"])
        with env.fork() as fork:
            assert fork.get_state() == state
        assert env.step(halide.STOP)[1:4] == (0, True, False)


def test_a_stage_keeps_to_its_limit_on_directives(generator):
    with ccgym.HalideEnv(generator, max_stage_directives=2, observation="named") as env:
        observation, info = env.reset()
        assert np.count_nonzero(observation["obs"]["schedule"][0]) == 2
        assert not any(
            info["action_mask"][halide.action(0, name, "add")] for name in halide.DIRECTIVES
        )


def test_a_generators_error_is_raised(generator):
    with pytest.raises(ccgym.Error, match="has no estimate"):
        ccgym.HalideEnv([generator[0], "-g", "vague", "target=host"])
