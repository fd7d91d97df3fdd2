"""Knowing when Gymnasium's TimeLimit is about to cut an episode short.

The reward, or the last of it, comes when the compile ends. An episode that is cut short would miss
that, whatever harm it had done. Gymnasium keeps `max_episode_steps` from the environment, and
registering a wrapper of our own would make `make_vec` refuse the vector environment. So a step
looks among its callers for the wrapper, and asks a copy of it what it will do.
"""

import copy
import sys
from types import FrameType
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit


class _Endless(gymnasium.Env[Any, Any]):
    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return action, 0, False, False, {}


def is_last_step(env: gymnasium.Env[Any, Any]) -> bool:
    """For `env.step` to call."""
    frame: FrameType | None = sys._getframe(1)
    while frame := frame and frame.f_back:
        if frame.f_code.co_name != "step":
            continue
        caller = frame.f_locals.get("self")
        if isinstance(caller, TimeLimit) and caller.unwrapped is env:
            rehearsal = copy.copy(caller)
            rehearsal.env = _Endless()
            if rehearsal.step(None)[3]:
                return True
    return False


class TimeLimits:
    """Stored pickles of environments have one."""

    def __setstate__(self, _: object) -> None:
        pass
