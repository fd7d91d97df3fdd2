"""A small tree search: python tree_search.py CORPUS [TRIALS]

It keeps the best path through one module's decisions. A trial returns to a point on that path,
takes the other branch, and follows the compiler from there.
"""

import random
import sys

import ccgym

Path = list[tuple[ccgym.State, int]]


def play_out(env: ccgym.CompilerEnv, action: int) -> tuple[float, Path]:
    path = []
    while True:
        path.append((env.get_state(), action))
        _, reward, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return reward, path
        action = info["default"]


def main(corpus: str, trials: str = "100") -> None:
    env = ccgym.CompilerEnv(corpus)
    _, info = env.reset(seed=0)
    best, path = play_out(env, info["default"])
    print(f"{info['module']} has {len(path)} decisions")
    dice = random.Random(0)
    # A new branch forgets the choices after it, so the forks go from first to last.
    for fork in sorted(dice.sample(range(len(path)), min(int(trials), len(path)))):
        if fork >= len(path):
            break
        state, action = path[fork]
        env.set_state(state)
        reward, rest = play_out(env, 1 - action)
        if reward > best:
            best, path = reward, path[:fork] + rest
            print(f"{best:+.2%} after a change at decision {fork}")
    print(f"best: {best:+.2%}")
    env.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
