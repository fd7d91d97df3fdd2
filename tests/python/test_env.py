import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, eventually, follow, play, processes_of
from gymnasium.utils.env_checker import check_env

import ccgym

IDS = ["ccgym/Inline-v0", "ccgym/Evict-v0", "ccgym/Priority-v0"]


@pytest.fixture
def env(corpus):
    with ccgym.CompilerEnv(corpus) as made:
        yield made


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("options", [{}, {"observation": "named"}], ids=["flat", "named"])
@pytest.mark.parametrize("name", IDS)
def test_check_env(name, options, corpus):
    with gymnasium.make(name, corpus=corpus, **options) as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize(
    "reward",
    ["size", "object-size", ccgym.CommandReward("date +%N")],
    ids=["size", "object", "command"],
)
def test_the_default_decisions_earn_exactly_zero(corpus, reward):
    with ccgym.CompilerEnv(corpus, reward=reward) as env:
        for module in ("left.o", "right.o", "sample.o"):
            rewards, info = play(env, follow, options={"module": module})
            assert rewards == [0] * info["decisions"]


@pytest.mark.parametrize("name", IDS)
def test_a_seed_gives_the_same_episode(name, corpus):
    def episodes(seeds):
        with gymnasium.make(name, corpus=corpus) as env:
            seen = {}
            for seed in seeds:
                env.action_space.seed(seed)
                steps = seen[seed] = []

                def choose(observation, info, steps=steps):
                    steps.append(observation.tobytes())
                    mask = info["action_mask"]
                    return env.action_space.sample(mask=mask if len(mask) else None)

                rewards, info = play(env, choose, seed=seed)
                assert "error" not in info
                steps += rewards
            return seen

    first = episodes([1, 2, 3])
    assert first == episodes([3, 2, 1])
    assert first[1] != first[2]


def test_modules_without_decisions_are_skipped(env, corpus):
    assert {env.reset(seed=seed)[1]["module"] for seed in range(20)} == {
        "left.o",
        "right.o",
        "sample.o",
    }
    with pytest.raises(ccgym.Error, match=r"quiet\.o asks for no decision"):
        env.reset(options={"module": "quiet.o"})
    with pytest.raises(ccgym.Error, match="no module of"):
        ccgym.CompilerEnv(corpus, modules=["quiet.o"])


def test_bad_options_get_clear_errors(corpus):
    with pytest.raises(ccgym.Error, match="is not a corpus"):
        ccgym.CompilerEnv("nowhere")
    with pytest.raises(ccgym.Error, match="gcc has no interactive mode"):
        ccgym.CompilerEnv(corpus, compiler="gcc")
    with pytest.raises(ccgym.Error, match="unknown reward"):
        ccgym.CompilerEnv(corpus, reward="speed")
    with pytest.raises(ccgym.Error, match="cannot reach a daemon"):
        ccgym.CompilerEnv(corpus, daemon="nowhere")


def test_flat_and_named_observations_agree(corpus):
    with (
        ccgym.CompilerEnv(corpus, "llvm-evict", masked="observations") as flat,
        ccgym.CompilerEnv(corpus, "llvm-evict", observation="named") as named,
    ):
        both, by_name = flat.reset(seed=0)[0], named.reset(seed=0)[0]
        assert both["observations"][flat.feature_names.index("mask[32]")] == by_name["mask"][0, 32]
        assert list(both["action_mask"]) == list(by_name["mask"][0]) == list(flat.action_masks())
        assert flat.decision.context


def test_the_functions_can_be_replaced(corpus, env):
    with ccgym.CompilerEnv(
        corpus,
        observation_fn=lambda decision: decision.features["callee_users"].copy(),
        action_fn=lambda flip, decision: int(decision.default) ^ flip,
        reward_fn=lambda reward, info: 1 + 100 * reward,
    ) as own:
        assert own.observation_space.shape == (1,)
        flipped, _ = play(own, lambda *_: 1, seed=0)
    plain, _ = play(env, lambda _, info: 1 - info["default"], seed=0)
    assert plain[-1] != 0
    assert flipped == [1 + 100 * reward for reward in plain]


def test_a_state_pickles_and_leads_back(env, corpus):
    env.reset(options={"module": "sample.o"})
    for action in (1, 0, 0, 1):
        observation, *_ = env.step(action)
    state = pickle.loads(pickle.dumps(env.get_state()))

    def finish(env):
        while not (step := env.step(0))[2]:
            pass
        return step[1]

    reward = finish(env)
    end = env.get_state()
    with ccgym.CompilerEnv(corpus) as other:
        for one in (env, other):
            assert np.array_equal(one.set_state(state)[0], observation)
            assert finish(one) == reward
    env.set_state(end)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    with pytest.raises(ccgym.Error, match="went another way"):
        env.set_state(ccgym.State("left.o", state.advice, state.checksum))


def compiler_of(env):
    if not env._rollout.process:
        return env._rollout.pid
    pid = env._rollout.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def test_a_crash_ends_the_episode_with_its_cause(env):
    env.reset(seed=0)
    os.kill(compiler_of(env), signal.SIGBUS)
    while not (step := env.step(0))[2]:
        pass
    assert step[1] == -10
    assert "died of signal 7" in step[4]["error"]
    assert play(env, follow, seed=0)[0][-1] == 0


def test_a_timeout_truncates_the_episode(env):
    env.reset(seed=0)
    os.kill(compiler_of(env), signal.SIGSTOP)
    env._runner.timeout = 0.2
    _, _, terminated, truncated, info = env.step(0)
    assert (terminated, truncated) == (False, True)
    assert "silent for 0.2 s" in info["error"]


def test_a_running_daemon_serves_and_records(corpus):
    with (
        ccgym.Daemon(record="records") as daemon,
        ccgym.CompilerEnv(corpus, daemon=daemon.dir) as env,
    ):
        users = []

        def choose(observation, _):
            users.append(observation[env.feature_names.index("callee_users")])
            return len(users) % 2

        rewards, _ = play(env, choose, seed=0)
    (episode,) = ccgym.read_record(max(Path("records").iterdir()))
    assert episode.features["callee_users"][:, 0].tolist() == users
    assert episode.advice.tolist() == [(step + 1) % 2 for step in range(len(users))]
    assert episode.rewards == pytest.approx(rewards)
    assert len(episode.contexts) == len(users) and all(episode.contexts)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "sigkill"])
def test_nothing_outlives_the_process(corpus, ending, tmp_path):
    script = f"""
import ccgym, os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` leaves it ignored
env = ccgym.CompilerVectorEnv({str(corpus)!r}, 3)
env.reset()
build = ccgym.LiveBuild(["sh", "-c", "sleep 999 | cat"])
if not os.fork():  # a worker that lasts as long as the daemons do
    while os.listdir(os.environ["TMPDIR"]):
        time.sleep(0.02)
    os._exit(0)
print(flush=True)
while True:  # one long sleep would miss a signal that comes just before it
    time.sleep(0.05)
"""
    (tmp_path / "tmp").mkdir()
    variables = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, env=variables
    ) as process:
        try:
            assert process.stdout.readline() == b"\n"
            process.send_signal(ending)
            process.wait(60)
        finally:
            process.kill()
    eventually(lambda: not processes_of(tmp_path))
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("example", "wanted"), [("random_agent", "decisions"), ("tree_search", "best: +")]
)
def test_the_examples_run(corpus, example, wanted):
    command = [sys.executable, ROOT / f"clients/python/examples/{example}.py", corpus, "4"]
    assert wanted in subprocess.check_output(command, text=True)


def test_an_edited_reward_script_gets_a_new_baseline(corpus):
    rewards = []
    for factor in (1, 10):
        Path("bench.sh").write_text(f"echo $(( $(wc -c <$1) * {factor} ))")
        with ccgym.CompilerEnv(corpus, reward=ccgym.CommandReward("sh bench.sh $1")) as env:
            rewards.append(play(env, lambda *_: 0, seed=0)[0][-1])
    assert rewards[0] == pytest.approx(rewards[1])
    assert rewards[0] != 0


def test_a_fresh_environment_takes_a_state(env, corpus):
    env.reset(seed=0)
    with gymnasium.make("ccgym/Inline-v0", corpus=corpus) as fresh:
        fresh.unwrapped.set_state(env.get_state())
        assert np.array_equal(fresh.step(1)[0], env.step(1)[0])
