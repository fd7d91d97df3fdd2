import os
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium
import pytest
from conftest import ROOT, eventually, play

pytestmark = pytest.mark.heavy


def test_ppo_runs(corpus):
    command = [sys.executable, ROOT / "clients/python/examples/ppo.py", corpus, "1"]
    assert "mean reward" in subprocess.check_output(command, text=True)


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

    def policy(observation, info):
        """The second node's actor stops in the middle of an episode, until it is killed."""
        if "SECOND_NODE" in os.environ and observation.sum() % 3 == 0:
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
            played = cluster.rollouts(policy, range(40))
            assert cluster.retries > 0
        killer.join()
    finally:
        nodes.shutdown()
    with gymnasium.make("ccgym/Inline-v0", corpus=corpus) as env:
        assert [one.reward for one in played] == [
            play(env, policy, seed=seed)[0][-1] for seed in range(40)
        ]
