import json
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import imageio.v3 as images
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ccgym
from ccgym import programs
from ccgym.envs import halide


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
        names = programs.run("doctor", "--choices=halide").decode().splitlines()
        legal = [names[number] for number in np.flatnonzero(info["action_mask"])]
        assert "0 vectorize remove" in legal
        assert not [name for name in legal if name.startswith("0 ") and name.endswith(" add")]


def test_a_generators_error_is_raised(generator):
    with pytest.raises(ccgym.Error, match="needs estimates"):
        ccgym.HalideEnv([generator[0], "-g", "vague", "target=host"])


def test_more_actions_come_after_the_others_and_change_none(generator):
    varied = [generator[0], "-g", "varied", "target=host"]
    with ccgym.HalideEnv(varied, observation="named", seeded_inputs=1) as env:
        plain, _ = env.reset()
    with ccgym.HalideEnv(varied, observation="named", seeded_inputs=1, more_actions=True) as env:
        more, _ = env.reset()
        stages = int(plain["obs"]["stages"][:, 0].sum())
        assert stages == 8 < more["obs"]["stages"][:, 0].sum()
        assert plain["action_mask"].shape == (3 + 32 * 15 * 4,)
        assert plain["obs"]["schedule"].shape == (32, 12)
        end = halide.action(stages, "compute", "add")
        assert np.array_equal(plain["action_mask"][:end], more["action_mask"][:end])

        output = stages - 1
        had_strip = more["obs"]["schedule"][output, 13] != 0
        after, *_ = env.step(halide.action(output, "strip", "remove" if had_strip else "add"))
        assert (after["obs"]["schedule"][output, 13] != 0) != had_strip


def test_a_generator_in_python_is_tuned_on_a_jpeg(generator):
    Path("gen.py").write_text("""
import halide as hl

@hl.generator(name="pairs")
class Pairs:
    source = hl.InputBuffer(hl.UInt(8), 2)
    result = hl.OutputBuffer(hl.UInt(8), 2)

    def generate(g):
        x, y = hl.Var("x"), hl.Var("y")
        value = g.source[x, y]
        g.result[x, y] = hl.require(hl.absd(value, hl.u8(200)) < 5, value)
        g.source.set_estimates([(0, 64), (0, 64)])
        g.result.set_estimates([(0, 64), (0, 64)])

hl.main()
""")
    images.imwrite("grey.jpg", np.full((9, 7, 3), 200, np.uint8))
    tune = [programs.path("ccgym"), "halide", "--candidates=1", "--no-compare"]
    command = ["--", sys.executable, "gen.py", "-g", "pairs", "-o", "out", "target=host"]
    command += ["autoscheduler.tuning=kept.json"]
    on_noise = subprocess.run([*tune, *command], capture_output=True, text=True)
    assert on_noise.returncode and "Requirement Failed" in on_noise.stderr
    subprocess.run([*tune, "--input=grey.jpg", *command], check=True)
    assert json.loads(Path("out/pairs.tuning.json").read_text())["comparison"]["tuned"]["ms"] > 0
    assert json.loads(Path("kept.json").read_text())["schedules"]
    assert "vectorize" in Path("out/pairs.schedule.h").read_text()


def test_the_model_rewards_moves_in_seeded_pipelines(generator):
    names = halide.generated(3, "test")
    assert not set(names) & set(halide.generated(1000))
    options = {"pipeline": names, "reward": "model", "start": "simple", "max_steps": 4}
    with gymnasium.make("ccgym/Halide-v0", **options) as env:
        check_env(env.unwrapped)
        assert {env.reset(seed=seed)[1]["module"] for seed in range(20)} == set(names)

        _, first = env.reset(options={"module": names[0]})
        actions = programs.run("doctor", "--choices=halide").decode().splitlines()
        legal = [actions[number] for number in np.flatnonzero(first["action_mask"])]
        scalar = actions.index([name for name in legal if name.endswith("vectorize remove")][-1])
        _, reward, *_, info = env.step(scalar)
        assert reward == pytest.approx(
            np.log2(first["milliseconds"] / info["milliseconds"]), abs=1e-4
        )
        assert reward < 0
        with env.unwrapped.fork() as fork:
            assert fork.step(halide.UNDO)[1] == pytest.approx(-reward)
        with pytest.raises(ccgym.Error, match="pipeline"):
            env.reset(options={"module": "blur"})

    with ccgym.HalideEnv(**options | {"start": "guess"}) as env:
        assert env.reset(options={"module": names[0]})[1]["milliseconds"] < first["milliseconds"]
