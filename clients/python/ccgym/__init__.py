"""Compilers as Gymnasium environments. Importing this package registers them.

env = gymnasium.make("ccgym/Order-v0", dataset="mini-v1")
"""

import sys

import gymnasium

from ccgym.corpus import Corpus
from ccgym.datasets import Dataset
from ccgym.envs import halide
from ccgym.envs.env import CompilerEnv, State
from ccgym.envs.halide import HalideEnv
from ccgym.envs.live import Batch, LiveBuild
from ccgym.envs.task import ENVIRONMENTS, STEP_LIMITS
from ccgym.envs.vector import CompilerVectorEnv
from ccgym.evaluation import check_result, evaluate
from ccgym.evaluation.result import Evaluation
from ccgym.exporting import export
from ccgym.model import Model, load_models, save_models
from ccgym.programs import Error
from ccgym.records import Records, Trajectory, read_record, read_records
from ccgym.rewards import CommandReward, run_time
from ccgym.wire.agent import Agent, Decision, Ending, Episode
from ccgym.wire.daemon import Daemon

__all__ = [
    "Agent",
    "Batch",
    "CommandReward",
    "CompilerEnv",
    "CompilerVectorEnv",
    "Corpus",
    "Daemon",
    "Dataset",
    "Decision",
    "Ending",
    "Episode",
    "Error",
    "Evaluation",
    "HalideEnv",
    "LiveBuild",
    "Model",
    "Records",
    "State",
    "Trajectory",
    "check_result",
    "evaluate",
    "export",
    "halide",
    "load_models",
    "read_record",
    "read_records",
    "run_time",
    "save_models",
]

# Stored pickles name these modules, and the manual shows ccgym.halide.
for _name in "env", "halide", "rollout", "rollout_env", "time_limit", "vector":
    sys.modules[f"ccgym.{_name}"] = sys.modules[f"ccgym.envs.{_name}"]

for _name, _options in ENVIRONMENTS.items():
    gymnasium.register(
        _name,
        entry_point="ccgym.envs.env:CompilerEnv",
        vector_entry_point="ccgym.envs.vector:CompilerVectorEnv",
        order_enforce=False,  # it would refuse a step after set_state, and step checks for itself
        disable_env_checker=True,
        max_episode_steps=STEP_LIMITS.get(_name),
        kwargs=_options,
    )
gymnasium.register(
    "ccgym/Halide-v0",
    entry_point="ccgym.envs.halide:HalideEnv",
    nondeterministic=True,
    order_enforce=False,
    disable_env_checker=True,
)
