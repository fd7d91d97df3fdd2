"""Choosing an episode at random, among the modules or functions that ask something."""

import random
import warnings

from ccgym.envs.compiles import Compiles
from ccgym.envs.rollout import Rollout
from ccgym.programs import CompileError, Error

# Of a dataset that may be endless, or slow to build.
_MOST_FAILURES = 100


def _skip(module: str, cause: str, failed: dict[str, str]) -> None:
    failed[module] = cause
    warnings.warn(f"skipping {module}: {cause}", stacklevel=3)


class Drawing:
    """A seed gives an order of episodes that does not depend on what is known of them. So neither
    does the episode that `settle` ends up with."""

    def __init__(self, compiles: Compiles, by_function: bool) -> None:
        self._compiles, self.by_function = compiles, by_function
        self._quiet: set[str] = set()
        self._quiet_functions: dict[str, set[str]] = {}

    def _function_in(self, module: str, place: float) -> str | None:
        """None for one that asks nothing."""
        functions = sorted(self._compiles.meter.plain(module)["functions"])
        quiet = self._quiet_functions.get(module, set())
        if len(quiet) == len(functions):
            self._quiet.add(module)
            return None
        function = functions[int(place * len(functions))]
        return None if function in quiet else function

    def draw(
        self, seed: int, only: str | None = None, failed: dict[str, str] | None = None
    ) -> Rollout:
        """Starts the first of the seed's order that is not known to be of no use."""
        source, failed = self._compiles.source, failed or {}
        modules = [only] if only else source.modules
        dice = random.Random(seed)
        while len(failed) < _MOST_FAILURES and (
            only not in self._quiet and only not in failed
            if only
            else len(self._quiet | failed.keys()) < len(modules)
        ):
            module, place = dice.choice(modules), dice.random() if self.by_function else 0
            if module in self._quiet or module in failed:
                continue
            if not self.by_function:
                return self._compiles.start(module)
            try:
                if function := self._function_in(module, place):
                    return self._compiles.start(module, function)
            except CompileError as error:
                _skip(module, str(error), failed)
        cause = next(iter(failed.values()), "")
        place_name = f"function of {only}" if only else f"module of {source.title}"
        raise Error(f"no {place_name} asks for a {self._compiles.agent.kind} decision. {cause}")

    def settle(self, rollout: Rollout, seed: int, only: str | None = None) -> Rollout:
        """Waits for the first decision of what `draw` started, and draws again if there is none."""
        failed: dict[str, str] = {}
        self._compiles.wait([rollout])
        while rollout.result is not None:
            if "error" in rollout.result:
                _skip(rollout.module, rollout.result["error"], failed)
            elif rollout.function:
                self._quiet_functions.setdefault(rollout.module, set()).add(rollout.function)
            else:
                self._quiet.add(rollout.module)
            rollout = self.draw(seed, only, failed)
            self._compiles.wait([rollout])
        return rollout
