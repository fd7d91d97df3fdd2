"""PPO learns to make each function's code smaller than -Oz does: python ppo.py [SEED] [STEPS]

It needs sb3-contrib. One agent adds settings of the code generator, and another skips its passes.
Both go into agent.safetensors, for `ccgym run --policy model:agent.safetensors`.
"""

import dataclasses
import sys
from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import ccgym

SETTINGS = ["layout-for-size", "schedule-in-order", "merge-short-tails", "lsr-post-indexed"]
GATES = ["early-machinelicm", "loop-reduce", "machine-cse", "x86-fixup-leas"]
# They differ in an LTO link, which the agents never train on but are to advise.
HIDDEN = ["in_link", "frame_pointer", "users", "is_private", "is_pic"]
OPTIONS = {
    "dataset": "mini-v1",
    "episode": "function",
    "observation": "log",
    "reward": "object-size",
    # In bytes and not shares, so that a large function counts for more.
    "reward_fn": lambda reward, info: reward * info.get("baseline", 0) / 20,
    "warm": 40,
}


class FewGates(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Runs every other pass without asking the agent."""

    def _go_on(self, *outcome: Any) -> Any:
        while not any(outcome[2:4]) and self.get_wrapper_attr("decision").subject not in GATES:
            outcome = self.env.step(1)
        return outcome

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        observation, _, *ends, info = self._go_on(observation, 0, False, False, info)
        return self.reset() if any(ends) else (observation, info)

    def step(self, action: Any) -> Any:
        return self._go_on(*self.env.step(action))


def train(name: str, seed: int, steps: int, wrapper: Any = None, **options: Any) -> ccgym.Model:
    envs = make_vec_env(
        f"ccgym:ccgym/{name}",
        2,
        seed,
        wrapper_class=wrapper,
        env_kwargs=OPTIONS | options,
        vec_env_cls=SubprocVecEnv,
    )
    scaled = VecNormalize(envs, norm_reward=False)
    # An episode has a few steps, and only the last is paid.
    agent = MaskablePPO("MlpPolicy", scaled, gamma=1, n_steps=256, learning_rate=1e-3, seed=seed)
    model = ccgym.export(agent.learn(steps), "agent.safetensors", stages=("compile", "link"))
    envs.close()
    return model


def numbers_of_gates() -> list[int]:
    """Their values of the feature `pass`, by which the daemon knows where the agent applies."""
    numbers: set[int] = set()
    with FewGates(gymnasium.make("ccgym/Gate-v0", **OPTIONS)) as env:
        while len(numbers) < len(GATES):
            env.reset()
            is_over = False
            while not is_over:
                numbers.add(int(env.get_wrapper_attr("decision").features["pass"][0]))
                is_over = any(env.step(1)[2:4])
    return sorted(numbers)


def main(seed: str = "0", steps: str = "12000") -> None:
    torch.set_num_threads(1)
    hidden = [*HIDDEN, "fingerprint", "mask"]
    order = train(
        "Order-v0", int(seed), int(steps), start="optimised", passes=SETTINGS, hidden=hidden
    )
    gate = train("Gate-v0", int(seed), int(steps), FewGates, hidden=[*HIDDEN, "last_changed"])
    gates = [dataclasses.replace(gate, when={"pass": number}) for number in numbers_of_gates()]
    ccgym.save_models([order, *gates], "agent.safetensors")


if __name__ == "__main__":
    main(*sys.argv[1:])
