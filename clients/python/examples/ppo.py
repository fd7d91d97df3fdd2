"""PPO from Stable-Baselines3, beside a random agent: python ppo.py CORPUS [STEPS] [CURVE.svg]

It needs stable-baselines3, and matplotlib for the curve.
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor

import ccgym

WINDOW = 40


def squash(decision: ccgym.Decision) -> NDArray[np.float32]:
    """Features run from 0 to the tens of thousands, which is too wide for a small network."""
    values = np.frombuffer(decision.raw, np.int64).astype(np.float32)
    squashed: NDArray[np.float32] = np.sign(values) * np.log1p(np.abs(values))
    return squashed


def random_reward(env: gymnasium.Env[Any, Any]) -> float:
    rewards = []
    env.action_space.seed(0)
    for seed in range(WINDOW):
        env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        rewards.append(float(reward))
    return float(np.mean(rewards))


def plot(path: str, steps: NDArray[Any], means: NDArray[Any], by_chance: float) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
    axes.plot(steps, means, label=f"PPO, mean of {WINDOW} episodes")
    axes.axhline(by_chance, color="C1", label="random agent")
    axes.axhline(0, color="grey", linestyle=":", label="the compiler's default")
    axes.set(xlabel="steps", ylabel="reward")
    axes.legend()
    figure.savefig(path)


def main(corpus: str, steps: str = "300000", curve: str | None = None) -> None:
    torch.set_num_threads(1)
    env = gymnasium.make("ccgym/Inline-v0", corpus=corpus, observation_fn=squash, growth=10)
    by_chance = random_reward(env)
    monitor: Monitor[Any, Any] = Monitor(env)
    # The only reward comes at the end of hundreds of steps, so nothing is discounted.
    model = PPO(
        "MlpPolicy",
        monitor,
        gamma=1,
        gae_lambda=1,
        n_steps=8192,
        batch_size=512,
        learning_rate=1e-3,
        seed=0,
        device="cpu",
    )
    model.learn(int(steps))
    env.close()

    rewards = monitor.get_episode_rewards()
    window = min(WINDOW, len(rewards))
    means = np.convolve(rewards, np.ones(window) / window, "valid")
    print(f"mean reward: random {by_chance:+.3f}, PPO {means[0]:+.3f} then {means[-1]:+.3f}")
    if curve:
        plot(curve, np.cumsum(monitor.get_episode_lengths())[window - 1 :], means, by_chance)


if __name__ == "__main__":
    main(*sys.argv[1:])
