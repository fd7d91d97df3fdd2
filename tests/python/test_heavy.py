import os
import subprocess
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, eventually, play
from test_model import flat, served

import ccgym

pytestmark = pytest.mark.heavy


def test_the_ppo_example_learns_and_its_model_decides_as_it_does(corpus, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "clients/python/examples")
    import ppo

    monkeypatch.setattr(ppo, "OPTIONS", ppo.OPTIONS | {"dataset": None, "corpus": corpus})
    agent = ppo.train(0, 1500)
    ccgym.export(agent, "m")
    own = ccgym.evaluate(agent, corpus=corpus, reward="object-size")
    agent.get_env().close()
    built = ccgym.evaluate("model:m", corpus=corpus, reward="object-size", start="optimised")
    assert [row.actions for row in own.rows] == [row.actions for row in built.rows]
    assert own.geomean() > 1


def test_sb3_contrib_keeps_to_the_mask(corpus):
    from sb3_contrib import MaskablePPO

    legal = []

    def note(action, decision):
        legal.append(decision.mask[action])
        return action

    with gymnasium.make("ccgym/Evict-v0", corpus=corpus, action_fn=note) as env:
        MaskablePPO("MlpPolicy", env, n_steps=128, device="cpu").learn(128)
    assert legal == [1] * 128


def test_rollouts_survive_the_loss_of_a_ray_node(corpus, tmp_path):
    import ray.cluster_utils

    from ccgym.cluster import Cluster

    def policy(_, info):
        """The second node's actor stops in the middle of an episode, until it is killed."""
        if "SECOND_NODE" in os.environ:
            Path(tmp_path, "stopped").touch()
            threading.Event().wait()
        return 1 - info["default"]

    nodes = ray.cluster_utils.Cluster(
        initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False}
    )
    try:
        second = nodes.add_node(num_cpus=1, env_vars={"SECOND_NODE": "1"})
        killer = threading.Thread(
            target=lambda: (
                eventually(Path("stopped").exists),
                nodes.remove_node(second, allow_graceful=False),
            )
        )
        killer.start()
        with Cluster(corpus, address=nodes.address) as cluster:
            places = cluster.map(lambda *_: "SECOND_NODE" in os.environ, range(2))
            assert sorted(places) == [False, True]
            played = cluster.rollouts(policy, range(8))
            assert cluster.retries > 0
        killer.join()
    finally:
        nodes.shutdown()
    with gymnasium.make("ccgym/Inline-v0", corpus=corpus) as env:
        assert [one.reward for one in played] == [
            play(env, policy, seed=seed)[0][-1] for seed in range(8)
        ]


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_an_exported_policy_decides_in_the_daemon_as_in_python(corpus, algorithm):
    import stable_baselines3
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("ccgym/Inline-v0", corpus=corpus)]))
    agent = getattr(stable_baselines3, algorithm)("MlpPolicy", env, seed=1, device="cpu").learn(
        1000
    )
    ccgym.export(agent, "m")
    chosen = set()
    for module in "left.o", "right.o", "sample.o":
        episode, said = served(corpus, "model:m", module=module)
        seen = env.normalize_obs(flat(episode).astype("f4"))
        assert episode.advice.tolist() == agent.predict(seen, deterministic=True)[0].tolist()
        assert "0 replaced" in said
        chosen |= set(episode.advice)
    env.close()
    assert chosen == {0, 1}


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize(
    ("name", "options", "in_workers"),
    [
        ("Inline", {}, True),
        ("Inline", {"masked": True}, False),
        ("Inline", {"observation": "named"}, False),
        ("Evict", {"masked": True}, False),
    ],
    ids=["subprocesses", "masked", "named", "masked-evict"],
)
def test_an_agent_from_make_vec_env_exports(corpus, name, options, in_workers):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

    env_id, options = f"ccgym:ccgym/{name}-v0", {"corpus": corpus, **options}
    if in_workers:  # a fork server would outlive the test
        workers = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    env = VecNormalize(make_vec_env(env_id, 2, env_kwargs=options, **workers if in_workers else {}))
    policy = "MlpPolicy" if in_workers else "MultiInputPolicy"
    agent = PPO(policy, env, n_steps=64, seed=1, device="cpu").learn(128)
    model = ccgym.export(agent, "m")
    env.close()

    def choose(observation, _):
        seen = agent.policy.obs_to_tensor(env.normalize_obs(observation))[0]
        wanted = agent.policy.get_distribution(seen).distribution.probs[0].tolist()
        decision = single.unwrapped.decision
        row = np.hstack([decision.features[feature].ravel() for feature in model.features])
        assert torch.tensor(model.scores(row)).softmax(0).tolist() == pytest.approx(wanted, 1e-5)
        advice.append(model.predict(decision))
        return advice[-1]

    advice = []
    with gymnasium.make(env_id, **options) as single:
        play(single, choose, options={"module": "sample.o"})
    assert served(corpus, "model:m", model.kind, "sample.o")[0].advice.tolist() == advice


def test_a_network_that_does_not_fit_the_format_is_refused():
    from torch import nn

    ccgym.export(nn.Sequential(nn.Linear(1, 4), nn.ReLU(), nn.Linear(4, 1)), "m", features={"a": 1})
    with pytest.raises(ccgym.Error, match="cannot export a GELU"):
        ccgym.export(nn.Sequential(nn.Linear(1, 1), nn.GELU()), "m", features={"a": 1})


def test_training_runs_on_ray(corpus):
    command = ["ccgym", "train", corpus, "-o", "m", "--ray", "local", "--rounds", "1"]
    assert "round 1: " in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_passes_and_options_run_on_ray_from_a_dataset_or_a_list(corpus, gcc_corpus):
    import ray

    from ccgym.cluster import Cluster

    def policy(_, info):
        return 1 - info["default"]

    ray.init(num_cpus=2, include_dashboard=False)
    try:
        for name, folders, options in [
            ("Order", None, {"dataset": "mini-v1", "max_episode_steps": 5}),
            ("Gate", [corpus], {"episode": "function"}),
            ("Options", corpus, {}),
            ("GccGate", gcc_corpus, {}),
        ]:
            with Cluster(folders, f"ccgym/{name}-v0", **options) as cluster:
                played = cluster.rollouts(policy, range(3))
            with gymnasium.make(f"ccgym/{name}-v0", corpus=folders, **options) as env:
                for one in played:
                    rewards, info = play(env, policy, seed=one.seed)
                    assert (one.reward, one.info["module"]) == (sum(rewards), info["module"])
    finally:
        ray.shutdown()


@pytest.mark.parametrize(
    ("name", "options"),
    [("Order", {"max_episode_steps": 20, "masked": True}), ("Gate", {"action": "flip"})],
)
def test_an_agent_and_its_exported_model_are_evaluated_alike(corpus, name, options):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    name, options = f"ccgym/{name}-v0", {"corpus": corpus, "modules": ["sample.o"], **options}
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make(name, **options)]))
    policy = "MultiInputPolicy" if "masked" in options else "MlpPolicy"
    agent = MaskablePPO(policy, env, n_steps=64, seed=1, device="cpu").learn(128)
    ccgym.export(agent, "m")
    env.close()
    options = {key: options[key] for key in options if key not in ("action", "masked")}
    ours, theirs = (ccgym.evaluate(one, name, **options).rows[0] for one in (agent, "model:m"))
    assert theirs.actions and ours.actions[: len(theirs.actions)] == theirs.actions
    assert ours.measures == theirs.measures


def test_pytorch_geometric_takes_the_graph(corpus, monkeypatch):
    import torch

    # PyTorch Geometric calls this as it is imported, and PyTorch 2.16 no longer has it.
    monkeypatch.setattr(torch.jit, "script", lambda one: one, raising=False)
    from torch_geometric import data, nn

    with gymnasium.make("ccgym/Order-v0", corpus=corpus) as env:
        graphs = [env.reset(seed=seed) and env.observe("graph") for seed in range(2)]
    each = [data.Data(**{key: torch.from_numpy(one[key]) for key in one}) for one in graphs]
    batch = data.Batch.from_data_list(each)
    assert batch.validate() and batch.num_nodes == sum(len(one["x"]) for one in graphs)
    assert nn.RGCNConv(88, 8, 3)(batch.x, batch.edge_index, batch.edge_type).shape[1] == 8
    assert (
        nn.GINEConv(torch.nn.Linear(88, 8), edge_dim=4)(
            batch.x, batch.edge_index, batch.edge_attr
        ).shape[1]
        == 8
    )
