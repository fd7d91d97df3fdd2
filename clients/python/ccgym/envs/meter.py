"""Measuring a source's modules, plain or advised, by commands that any thread may run."""

import json
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

from ccgym import programs
from ccgym.corpus import Source
from ccgym.envs import workloads
from ccgym.envs.rollout import Result
from ccgym.programs import CompileError, Error
from ccgym.rewards import Reward, reward_settings

REWARDS = ("size", "object-size", "instructions", "run-time", "none")
_MOST_KEPT = 4096  # a dataset may be endless


def _kept(
    store: dict[tuple[str, str], Result], key: tuple[str, str], make: Callable[[], Result]
) -> Result:
    if (found := store.get(key)) is None:
        if len(store) > _MOST_KEPT:
            store.clear()
        found = store[key] = make()
    return found


class Meter:
    def __init__(self, source: Source, reward: Reward) -> None:
        self.source = source
        self.reward, self.variables = reward_settings(reward, REWARDS)
        self.maximises = self.variables.get("CCGYM_REWARD_MAXIMISE") == "1"
        self._function = reward if callable(reward) else None
        self._known: dict[tuple[str, str], Result] = {}
        self.unoptimised: dict[str, int] = {}  # the instructions of the modules that have begun
        if self.reward == "run-time":
            workloads.runnable(source)

    def command(
        self, module: str, function: str | None, *options: str
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and variables for `ccgym`."""
        variables = self.variables
        if "--reward=run-time" in options:
            options += ("--reward=command",)  # the last one counts
            variables = variables | _kept(
                self._known,
                (module, "workload"),
                lambda: workloads.reward_for(self.source, module, self.plain_object).variables(),
            )
        folder, name = self.source.locate(module)
        options += (f"--compiler={self.source.compiler}",)
        options += (f"--function={function}",) * bool(function)
        return ["rollout", "--leash", *options, folder, f"./{name}"], variables

    def _run(self, module: str, *options: str) -> Result:
        words, variables = self.command(module, None, *options)
        return dict(json.loads(programs.run(*words, variables=variables)))

    def plain(self, module: str, reward: str | None = None) -> Result:
        """The "total" of its plain compile, and the size of each of its "functions"."""
        unit = "instructions" if (reward or self.reward) == "instructions" else "object-size"
        return _kept(
            self._known, (module, unit), lambda: self._run(module, "--plain", f"--reward={unit}")
        )

    def plain_object(self, module: str) -> bytes:
        with tempfile.NamedTemporaryFile(prefix="ccgym-") as file:
            self._run(module, "--plain", "-o", file.name)
            return Path(file.name).read_bytes()

    def of_count(self, module: str, function: str | None, instructions: int) -> Result:
        """As `ccgym rollout` has it, without the cost of a process for each step."""
        plain = self.plain(module, "instructions")
        saved = plain["total"] - instructions
        baseline = float(plain["functions"].get(function, plain["total"]))
        return {"reward": saved / max(baseline, 1), "value": baseline - saved, "baseline": baseline}

    def gains(self, module: str, value: float, baseline: float) -> tuple[float, float]:
        """CompilerGym's reward is the first over the second: the instructions that have gone, and
        those that the plain compile removes."""
        first = self.unoptimised[module]
        return first - value, max(first - baseline, 1)

    def _call(self, content: bytes) -> Result:
        assert self._function
        with tempfile.NamedTemporaryFile(prefix="ccgym-", suffix=".o") as file:
            Path(file.name).write_bytes(content)
            try:
                if not math.isfinite(value := float(self._function(Path(file.name)))):
                    raise ValueError(f"it returned {value}")
            except Exception as error:
                raise CompileError(f"the reward's function failed: {error!r}") from error
        return {"value": value}

    def of_object(self, module: str, content: bytes, reward: str) -> Result:
        if reward != "function":
            with tempfile.NamedTemporaryFile(prefix="ccgym-") as file:
                Path(file.name).write_bytes(content)
                return self._run(module, f"--reward={reward}", f"--score={file.name}")
        try:
            plain = _kept(
                self._known, (module, reward), lambda: self._call(self.plain_object(module))
            )
        except Error as error:
            raise CompileError(f"for the plain {module}, {error}") from error
        value, baseline = self._call(content)["value"], plain["value"]
        share = (baseline - value) / (abs(baseline) or 1)
        return {"reward": share, "value": value, "baseline": baseline}
