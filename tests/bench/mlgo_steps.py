"""usage: mlgo_steps.py COMPILER. Prints the microseconds for a step of MLGO's own environment."""

import sys
import time

import numpy as np
from compiler_opt.rl import corpus, env


class Race(env.MLGOTask):
    def get_cmdline(self, clang_path, base_args, interactive_base_path, working_dir):
        channel = [f"-inliner-interactive-channel-base={interactive_base_path}"]
        return [clang_path, "-Drace=600000", *(channel if interactive_base_path else [])]

    def get_module_scores(self, working_dir):
        return {}


theirs = env.MLGOEnvironmentBase(
    clang_path=sys.argv[1], task_type=Race, obs_spec={}, action_spec={}
)
theirs.reset(corpus.LoadedModuleSpec(name="m", loaded_ir=b""))
action, started = np.ones(1, np.int64), time.perf_counter()
for _ in range(1000):
    theirs.step(action)
print(1e3 * (time.perf_counter() - started))
theirs._clang_generator.close()  # the one way to end its compiler
