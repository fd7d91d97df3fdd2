"""A small tree search: python tree_search.py CORPUS [TRIALS]

It walks down one module's inlining decisions. At some of them, a fork takes the other branch and
follows the compiler from there. The walk goes that way too if the fork did better.
"""

import random
import sys

import ccgym

FOLLOW, FLIP = 0, 1


def play_out(env: ccgym.CompilerEnv, action: int) -> tuple[float, int]:
    """Returns the reward, and how many decisions there were."""
    with env.fork() as branch:
        while True:
            _, reward, terminated, truncated, info = branch.step(action)
            if terminated or truncated:
                return reward, info["decisions"]
            action = FOLLOW


def main(corpus: str, trials: str = "100") -> None:
    with ccgym.CompilerEnv(corpus, action="flip") as env:
        _, info = env.reset(seed=0)
        best, count = play_out(env, FOLLOW)
        print(f"{info['module']} has {count} decisions")
        tried = set(random.Random(0).sample(range(count), min(int(trials), count)))
        is_over = False
        while not is_over:
            action = FOLLOW
            if env.decision.index in tried and (reward := play_out(env, FLIP)[0]) > best:
                best, action = reward, FLIP
                print(f"{best:+.2%} after a change at decision {env.decision.index}")
            _, _, terminated, truncated, _ = env.step(action)
            is_over = terminated or truncated
    print(f"best: {best:+.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
