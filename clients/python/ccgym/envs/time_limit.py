"""Knowing when Gymnasium's TimeLimit is about to cut an episode short.

The reward, or the last of it, comes when the compile ends. An episode that is cut short would miss
that, whatever harm it had done. Gymnasium keeps `max_episode_steps` from the environment, and
registering a wrapper of our own would make `make_vec` refuse the vector environment. So the
environment looks for the limit among the wrappers through which its `reset` was called.
"""

import inspect
import weakref
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit


class TimeLimits:
    """Those around `env`. Make it during `reset`."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        # Weak, so that dropping the wrapper still ends the environment's processes at once.
        self._limits: list[weakref.ref[TimeLimit[Any, Any]]] = []
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            caller = frame.f_locals.get("self") if frame.f_code.co_name == "reset" else None
            if isinstance(caller, TimeLimit) and caller.unwrapped is env:
                self._limits.append(weakref.ref(caller))

    def end_with_this_step(self) -> bool:
        for reference in self._limits:
            limit = reference()
            if limit and (limit._elapsed_steps or 0) + 1 == limit._max_episode_steps:
                return True
        return False

    def among(self, memo: dict[int, Any]) -> "TimeLimits":
        """The copies that `copy.deepcopy` has begun of them."""
        copies = object.__new__(TimeLimits)
        copies.__setstate__([memo.get(id(reference())) for reference in self._limits])
        return copies

    def __getstate__(self) -> list[Any]:
        """A copy of the wrappers then gets a copy of the environment that knows them."""
        return [limit for reference in self._limits if (limit := reference())] or [None]

    def __setstate__(self, limits: list[Any]) -> None:
        self._limits = [weakref.ref(limit) for limit in limits if limit]
