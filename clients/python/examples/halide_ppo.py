"""MaskablePPO learns to schedule Halide pipelines: python halide_ppo.py [SEED] [STEPS]

It needs sb3-contrib and Halide. It trains on generated pipelines, with the cost model's reward, and
writes halide.zip. It then scores itself, by the model too, on pipelines that it never saw.
"""

import statistics
import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

import ccgym

MOVES, FIRST_MOVE = 60, 3  # for each stage, and after the actions that are no moves
NEXT, UNDO = MOVES, MOVES + 1
SWEEPS, MOST_MOVES = 3, 30
# About the largest value of each column of `stages`.
SCALES = np.array([1, 1, 4, 32, 1, 1, 1, 24, 8, 4, 11, 11, 3, 4, 3, 3], np.float32)


class OneStage(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Shows one stage at a time, from the output back, so that one small network suits them all.

    An action is one of that stage's moves, going on to the next stage, or undoing the last move.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(ccgym.HalideEnv(observation="named", max_steps=1000, **options))
        self.action_space = gymnasium.spaces.Discrete(MOVES + 2)
        self.observation_space = gymnasium.spaces.Box(-4, 4, (2 * (16 + 12) + 2 * MOVES + 2,))

    def action_masks(self) -> NDArray[np.bool_]:
        own = self._seen["action_mask"][FIRST_MOVE + MOVES * self._stage :][:MOVES]
        return np.append((own > 0) & ~self._tried, [True, self._gain < 0]).astype(np.bool_)

    def _observe(self) -> NDArray[np.float32]:
        stages, schedule = self._seen["obs"]["stages"], self._seen["obs"]["schedule"]
        host = int(stages[self._stage, 3])
        rows = [self._stage, host if host >= 0 else self._stage]
        parts = [stages[rows] / SCALES, np.log2(1 + schedule[rows]) / 4, self._tried]
        parts += [
            self.action_masks()[:MOVES],
            np.array([np.tanh(10 * self._gain), self._turn / self._count]),
        ]
        return np.concatenate([part.ravel() for part in parts], dtype=np.float32).clip(-4, 4)

    def _go_on(self) -> None:
        self._turn += 1
        self._stage = -(self._turn + 1) % self._count
        self._tried, self._gain = np.zeros(MOVES, np.bool_), 0.0

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._seen, self._info = self.env.reset(**options)
        self._count, self._turn, self._moves = int(self._seen["obs"]["stages"][:, 0].sum()), -1, 0
        self._go_on()
        return self._observe(), self._info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        best = self._info["best_milliseconds"]
        if action == NEXT:
            self._go_on()
        elif action == UNDO:
            self._seen, *_, self._info = self.env.step(ccgym.halide.UNDO)
            self._gain = 0.0
        else:
            self._seen, gain, *_, self._info = self.env.step(
                FIRST_MOVE + MOVES * self._stage + action
            )
            self._tried[action], self._moves = True, self._moves + 1
            self._gain = float(gain) if self._info["verdict"] == "good" else 0.0
        is_over = self._moves >= MOST_MOVES or self._turn >= SWEEPS * self._count
        # Only the best schedule counts, as that is the one that a search would keep.
        reward = float(np.log2(best / self._info["best_milliseconds"]))
        return self._observe(), reward, is_over, False, self._info


def play(agent: MaskablePPO, env: OneStage, pipeline: str) -> float:
    """Returns how many times as fast its best schedule is as the one that it started from."""
    observation, first = env.reset(options={"module": pipeline})
    is_over = False
    while not is_over:
        action, _ = agent.predict(observation, action_masks=env.action_masks(), deterministic=True)
        observation, _, is_over, _, last = env.step(int(action))
    return float(first["milliseconds"] / last["best_milliseconds"])


def train(seed: int, steps: int) -> MaskablePPO:
    torch.set_num_threads(1)
    names = ccgym.halide.generated(96)
    makers = [
        lambda at=at: OneStage(pipeline=names[at::16], reward="model", start="simple")
        for at in range(16)
    ]
    envs = DummyVecEnv(makers)
    agent = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        learning_rate=1e-3,
        ent_coef=0.003,
        seed=seed,
    )
    agent.learn(steps)
    envs.close()
    return agent


def main(seed: str = "0", steps: str = "500000") -> None:
    agent = train(int(seed), int(steps))
    agent.save("halide.zip")
    names = ccgym.halide.generated(20, "test")
    with OneStage(pipeline=names, reward="model", start="simple") as env:
        gain = statistics.geometric_mean(play(agent, env, name) for name in names)
    print(f"by the cost model, its schedules are {gain:.2f} times as fast as the simple ones")


if __name__ == "__main__":
    main(*sys.argv[1:])
