"""Compilers as Gymnasium environments. Importing this package registers them.

env = gymnasium.make("ccgym/Order-v0", dataset="mini-v1")
"""

import gymnasium

from ccgym.agent import Agent, Decision, Ending, Episode
from ccgym.corpus import Corpus
from ccgym.daemon import Daemon
from ccgym.datasets import Dataset
from ccgym.env import CompilerEnv, State
from ccgym.evaluation import check_result, evaluate
from ccgym.evaluation.result import Evaluation
from ccgym.exporting import export
from ccgym.halide import HalideEnv
from ccgym.live import Batch, LiveBuild
from ccgym.model import Model, load_models
from ccgym.programs import Error
from ccgym.records import Records, Trajectory, read_record, read_records
from ccgym.rewards import CommandReward, run_time
from ccgym.task import ENVIRONMENTS
from ccgym.vector import CompilerVectorEnv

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
    "load_models",
    "read_record",
    "read_records",
    "run_time",
]

for _name, _options in ENVIRONMENTS.items():
    gymnasium.register(
        _name,
        entry_point="ccgym.env:CompilerEnv",
        vector_entry_point="ccgym.vector:CompilerVectorEnv",
        order_enforce=False,  # it would refuse a step after set_state, and step checks for itself
        disable_env_checker=True,
        kwargs=_options,
    )
gymnasium.register(
    "ccgym/Halide-v0",
    entry_point="ccgym.halide:HalideEnv",
    nondeterministic=True,
    order_enforce=False,
    disable_env_checker=True,
)
