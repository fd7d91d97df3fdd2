"""Plays episodes with random legal actions: python random_agent.py CORPUS [EPISODES]"""

import sys

import gymnasium

import ccgym  # noqa: F401 (registers the environments)


def main(corpus: str, episodes: str = "5") -> None:
    env = gymnasium.make("ccgym/Inline-v0", corpus=corpus, growth=10)
    env.action_space.seed(0)
    for seed in range(int(episodes)):
        _, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            action = env.action_space.sample(mask=info["action_mask"])
            _, reward, terminated, truncated, info = env.step(action)
        print(f"{reward:+.2%} in {info.get('decisions')} decisions: {info['module']}")
    env.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
