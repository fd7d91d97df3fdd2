"""MaskablePPO learns what to add to each function after -Oz: python ppo.py [SEED] [STEPS]

It needs sb3-contrib. It writes order.safetensors, and scores itself on code that it never saw.
"""

import sys

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import ccgym

OPTIONS = {
    "dataset": "mini-v1",
    "start": "optimised",
    "episode": "function",
    "passes": ["layout-for-size", "schedule-in-order", "even-branches", "lsr-post-indexed"],
    "observation": "log",
    "hidden": ["fingerprint", "mask"],
    "reward": "object-size",
    # In bytes and not shares, so that a large function counts for more.
    "reward_fn": lambda reward, info: reward * info.get("baseline", 0) / 20,
    "warm": 40,
}


def train(seed: int, steps: int) -> MaskablePPO:
    torch.set_num_threads(1)
    envs = make_vec_env(
        "ccgym:ccgym/Order-v0", 2, seed, env_kwargs=OPTIONS, vec_env_cls=SubprocVecEnv
    )
    scaled = VecNormalize(envs, norm_reward=False)
    # An episode has at most five steps, and only the last is paid.
    agent = MaskablePPO("MlpPolicy", scaled, gamma=1, n_steps=256, learning_rate=1e-3, seed=seed)
    return agent.learn(steps)


def main(seed: str = "0", steps: str = "10000") -> None:
    agent = train(int(seed), int(steps))
    ccgym.export(agent, "order.safetensors")
    result = ccgym.evaluate(agent, dataset="c-v1", split="test", reward="object-size")
    result.save("order.json")
    print(f"objects are {1 - 1 / result.geomean():.1%} smaller than with -Oz")


if __name__ == "__main__":
    main(*sys.argv[1:])
