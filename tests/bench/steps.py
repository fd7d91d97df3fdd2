"""usage: steps.py COMPILER COUNT. Prints the microseconds for a step of each of COUNT slots."""

import json
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

import ccgym  # noqa: F401

compiler, count = sys.argv[1], int(sys.argv[2])
with tempfile.TemporaryDirectory() as corpus:
    Path(corpus, "corpus_description.json").write_text(json.dumps({"modules": ["m"]}))
    Path(corpus, "m.bc").touch()
    Path(corpus, "m.cmd").write_text("-cc1\0-mllvm\0-Drace=600000")
    options = {"corpus": corpus, "compiler": compiler, "reward": "none"}
    if count > 1:
        env, action = gymnasium.make_vec("ccgym/Inline-v0", count, **options), np.ones(count, int)
    else:
        env, action = gymnasium.make("ccgym/Inline-v0", **options), 1
    env.reset(seed=0)
    steps, started = 0, time.perf_counter()
    while time.perf_counter() < started + 0.2:
        for _ in range(50):
            env.step(action)
        steps += 50 * count
    print(1e6 * (time.perf_counter() - started) / steps)
    env.close()
