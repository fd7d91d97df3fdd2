"""Forks, copies and batches."""

import copy
import os
import pickle
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import NAMES, eventually, finish, play, processes_of, wander

import ccgym


def outcome(env, seed):
    observation = wander(env, 2, seed)[0]
    index = env.unwrapped.decision.index
    reward, info = finish(env)
    return observation.tolist(), index, reward, info["value"], info["decisions"]


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_goes_as_a_new_compile_with_the_same_advice_does(make, name):
    env, recorded = make(name), make(name, record="records")
    env.reset()
    wander(env, 2)
    state = env.get_state()
    copies = [env.fork().fork(), copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for seed, one in enumerate([*copies, env]):
        assert one.get_state() == state
        recorded.set_state(state)
        assert outcome(one, seed) == outcome(recorded, seed)
        one.close()


@pytest.mark.parametrize("name", NAMES[:5])
def test_resets_and_forks_start_no_compiler_and_repeat_no_decision(make, name, monkeypatch):
    env = make(name, reward="none")
    env.reset()
    monkeypatch.setattr(subprocess, "Popen", None)
    env.reset()
    wander(env, 3)
    monkeypatch.setattr(ccgym.Agent, "answer", None)
    assert env.fork().get_state() == env.get_state()


def compilers(mark):
    return sum(b"-cc1" in command for command in processes_of(mark))


def test_a_fork_outlives_its_parent_and_goes_when_it_is_dropped(make, tmp_path):
    env = make("Order")
    env.reset()
    forks = [env.fork() for _ in range(20)]
    kept = forks[-1].fork()
    assert compilers(tmp_path) == 23
    env.close()
    with pytest.raises(ccgym.Error, match="closed"):
        env.reset()
    del forks
    assert kept.fork().step(9)[1] > 0
    kept.reset()
    eventually(lambda: compilers(tmp_path) == 2)
    launcher = kept._rollout.root.process.pid
    children = Path(f"/proc/{launcher}/task/{launcher}/children")
    eventually(lambda: len(children.read_text().split()) == 1)  # no zombie is left
    kept.close()
    eventually(lambda: not processes_of(tmp_path))


def test_only_so_many_modules_stay_warm(make, tmp_path):
    env = make("Order", modules=None, warm=1)
    env.reset(options={"module": "left.o"})
    left = env.fork()
    for module in "right.o", "sample.o":
        env.reset(options={"module": module})
    eventually(lambda: compilers(tmp_path) == 4)
    assert left.step(9)[1] > 0


def test_the_death_of_a_compiler_ends_one_episode(make):
    env = make("Order")
    env.reset()
    fork = env.fork()
    os.kill(fork._rollout.pid, signal.SIGKILL)
    _, reward, terminated, _, info = fork.step(9)
    assert (reward, terminated, info["error"]) == (-10, True, "the compiler was killed")
    assert env.step(9)[1] > 0
    launcher = env._rollout.root.process.pid
    root = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()[0]
    os.kill(int(root), signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{root}").exists())
    env.reset()
    assert env.step(9)[1] > 0


def test_too_many_forks_get_a_clear_error(make):
    env, forks = make("Order"), []
    env.reset()
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        for spare in range(20, 26):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + spare, limits[1])
            )
            with pytest.raises(ccgym.Error, match="ulimit -n"):
                while True:
                    forks.append(env.fork())
            while forks:
                forks.pop().close()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert env.fork().step(9)[1] == env.step(9)[1]


def test_forks_can_be_stepped_on_threads(make):
    env = make("Order")
    env.reset()
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda seed: outcome(env.fork(), seed), range(12)))
    assert outcomes == [outcome(env.fork(), seed) for seed in range(12)]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_keeps_its_time_limit_and_its_seed(make, duplicate):
    env = make("Inline", modules=None, max_episode_steps=3)
    env.reset(seed=1)
    env.step(0)
    with duplicate(env) as other:
        for one in env, other:
            one.step(1)
        (*ours, _), (*theirs, _) = env.step(0), other.step(0)
        assert ours[1:] == theirs[1:] and ours[2] and ours[3]
        draws = [[one.reset()[1]["module"] for _ in range(8)] for one in (env, other)]
        assert draws[0] == draws[1]


def test_an_environment_copies_before_and_after_an_episode(make):
    env = make("Order")
    for _ in range(2):
        for other in env.fork(), pickle.loads(pickle.dumps(env)):
            with pytest.raises(gymnasium.error.ResetNeeded):
                other.step(1)
            assert play(other, lambda *_: 0)[1]["decisions"] == 1
            other.close()
        play(env, lambda *_: 0)


def test_a_pickle_finds_its_corpus_from_another_folder(corpus, monkeypatch):
    monkeypatch.chdir(corpus.parent)
    with ccgym.CompilerEnv(corpus.name) as env:
        stored = pickle.dumps(env)
    monkeypatch.chdir("/")
    with pickle.loads(stored) as env:
        assert env.corpus.dir == str(corpus)


def test_a_vector_pickles(corpus, llvm_plugin):
    envs = gymnasium.make_vec("ccgym/Order-v0", 2, corpus=corpus)
    envs.reset(seed=0)
    envs.step([9, 0])
    other = pickle.loads(pickle.dumps(envs))
    for _ in range(2):
        ours, theirs = envs.step([1, 9]), other.step([1, 9])
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
    envs.close()
    other.close()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Order", {}),
        ("Inline", {"action": "flip"}),
        ("Gate", {"record": "records"}),
        ("Options", {}),
    ],
)
def test_a_batch_scores_as_steps_do(make, name, options):
    env = make(name, **options)
    env.reset()
    state = (env.step(1), env.get_state())[1]
    sequences = [[], [1, 0, 1], np.array([9, 2] if name == "Order" else [0, 0, 0, 0]), [1] * 3000]
    scores = env.score(sequences, width=3)
    assert env.get_state() == state and scores.errors == [None] * 4
    for actions, reward, value in zip(sequences, scores.rewards, scores.values, strict=True):
        with env.fork() as fork:
            total, is_over = 0, False
            for action in actions:
                if not is_over:
                    _, earned, is_over, _, info = fork.step(action)
                    total += earned
            rest, info = (0, info) if is_over else finish(fork)
        assert (reward, value) == (pytest.approx(total + rest), info["value"])


def test_records_load_as_one_dataset_of_what_was_played(make):
    env = make("Order", modules=None, reward="object-size", record="records")
    last = []
    for module, actions in ("left.o", [9, 1, 0]), ("sample.o", [8, 0]), ("right.o", [9]):
        env.reset(options={"module": module})
        env.score([[2]])
        last.append([env.step(action) for action in actions][-1][4])
    env.close()
    records = ccgym.read_records("records")
    played = np.unique(records.episodes)
    assert (records.kind, len(records)) == ("llvm-order", 6)
    assert records.advice.tolist() == [9, 1, 0, 8, 0, 9]
    assert records.features["step"].ravel().tolist() == [0, 1, 2, 0, 1, 0]
    assert records.modules[played].tolist() == ["left.o", "sample.o", "right.o"]
    assert records.endings[played].tolist() == ["complete", "complete", "abandoned"]
    rewards = [1 - info["value"] / info["baseline"] for info in last[:2]]
    assert records.rewards[played].tolist() == pytest.approx([*rewards, np.nan], nan_ok=True)
    with pytest.raises(ccgym.Error, match="no llvm-gate episode"):
        ccgym.read_records("records", "llvm-gate")
    with pytest.raises(ccgym.Error, match="holds no record"):
        ccgym.read_records(".")
