"""Compilers as Gymnasium environments. Importing this package registers them.

env = gymnasium.make("ccgym/Inline-v0", corpus="corpus")
"""

import gymnasium

from ccgym.agent import Agent, Decision, Ending, Episode
from ccgym.corpus import Corpus
from ccgym.daemon import Daemon
from ccgym.env import CompilerEnv, State
from ccgym.exporting import export
from ccgym.halide import HalideEnv
from ccgym.live import Batch, LiveBuild
from ccgym.model import Model
from ccgym.programs import Error
from ccgym.records import Trajectory, read_record
from ccgym.rollout import CommandReward
from ccgym.vector import CompilerVectorEnv

__all__ = [
    "Agent",
    "Batch",
    "CommandReward",
    "CompilerEnv",
    "CompilerVectorEnv",
    "Corpus",
    "Daemon",
    "Decision",
    "Ending",
    "Episode",
    "Error",
    "HalideEnv",
    "LiveBuild",
    "Model",
    "State",
    "Trajectory",
    "export",
    "read_record",
]

for _name in ("Inline", "Evict", "Priority"):
    gymnasium.register(
        f"ccgym/{_name}-v0",
        entry_point="ccgym.env:CompilerEnv",
        vector_entry_point="ccgym.vector:CompilerVectorEnv",
        order_enforce=False,  # it would refuse a step after set_state, and step checks for itself
        disable_env_checker=True,
        kwargs={"kind": f"llvm-{_name.lower()}"},
    )
gymnasium.register(
    "ccgym/Halide-v0",
    entry_point="ccgym.halide:HalideEnv",
    nondeterministic=True,
    order_enforce=False,
    disable_env_checker=True,
)
