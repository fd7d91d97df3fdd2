"""Scheduling a Halide pipeline, as a Gymnasium environment."""

import functools
import tempfile
import weakref
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.envs.codec import Codec, refuse_rendering
from ccgym.envs.rollout import Rollout, Runner
from ccgym.envs.rollout_env import Info, RolloutEnv
from ccgym.programs import Error, StrPath
from ccgym.wire.agent import Decision

STOP, UNDO, BACK_TO_BEST = 0, 1, 2
VERDICTS = ("good", "invalid", "wrong", "crashed", "slow")
_SPLIT_SIZE = 1_000_000
_FIRST_SEEDS = {"train": 0, "validate": _SPLIT_SIZE, "test": 2 * _SPLIT_SIZE}
# For each reward, how many generators stay alive. One that times holds its buffers.
_MOST_WARM = {"time": 2, "model": 100}


@functools.cache
def _actions(rows: int) -> dict[str, int]:
    names = programs.run("doctor", f"--choices=halide:{rows}").decode().splitlines()
    return {name: number for number, name in enumerate(names)}


def action(stage: int, directive: str, verb: str, rows: int = 32) -> int:
    """The number of a move. For one of `more_actions` it depends on the observation's rows."""
    name, actions = f"{stage} {directive} {verb}", _actions(max(rows, stage + 1))
    programs.check_among("move", name, actions)
    return actions[name]


def generated(count: int, split: str = "train") -> list[str]:
    """The names of that many seeded pipelines. No two splits share one."""
    programs.check_among("split", split, _FIRST_SEEDS)
    if not 0 < count <= _SPLIT_SIZE:
        raise Error(f"a split has from 1 to {_SPLIT_SIZE} pipelines, and not {count}")
    return [f"generated-{_FIRST_SEEDS[split] + number}" for number in range(count)]


def _without_mask(decision: Decision) -> NDArray[np.float32]:
    row = decision.features
    return np.concatenate([row[name].ravel() for name in row.dtype.names or () if name != "mask"])


class HalideEnv(RolloutEnv):
    """A generator's process serves many episodes, so that no schedule is timed twice.

    `generator` is its command, without `-o`. `pipeline` is one of ccgym's examples instead, or a
    list of them to draw from.
    """

    def __init__(
        self,
        generator: Sequence[StrPath] | None = None,
        *,
        pipeline: str | Sequence[str] | None = None,
        reward: str = "time",
        start: str = "guess",
        estimates: Sequence[str] = (),
        inputs: Sequence[StrPath] = (),
        seeded_inputs: int = 3,
        max_steps: int = 50,
        max_stage_directives: int = 10,
        max_stages: int = 32,
        more_actions: bool = False,
        libraries: Sequence[StrPath] = (),
        reward_at_end: bool = False,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        refuse_rendering(render_mode)
        if bool(generator) == bool(pipeline) or isinstance(generator, str):
            raise Error("give either `generator`, as a list of arguments, or `pipeline`")
        programs.check_among("reward for Halide-v0,", reward, _MOST_WARM)
        programs.check_among("start", start, ("guess", "simple"))
        if any(isinstance(one, str) for one in (inputs, estimates, libraries)):
            raise Error("`inputs`, `estimates` and `libraries` are lists")
        options.setdefault("masked", True)
        is_plain = options.get("observation", "flat") == "flat" and "observation_fn" not in options
        if is_plain:
            options["observation_fn"] = _without_mask
        codec = Codec.take_from(options)
        self._outputs = outputs = tempfile.TemporaryDirectory(prefix="ccgym-")
        self._remove_outputs = weakref.finalize(self, outputs.cleanup)
        words = [str(word) for word in generator or ()]
        names = [pipeline] if isinstance(pipeline, str) else pipeline or ()
        self._sources = {name: [f"--pipeline={name}"] for name in names} or {
            " ".join(words): ["--", *words]
        }
        self._command = [
            programs.path("ccgym"),
            "halide",
            "--leash",
            "--budget=none",
            f"--steps={max_steps}",
            f"--seeded-inputs={seeded_inputs}",
            f"--max-stage-directives={max_stage_directives}",
            f"--max-stages={max_stages}",
            *["--reward-at-end"] * reward_at_end,
            *["--more-actions"] * more_actions,
            *[f"--link={path}" for path in libraries],
            *[f"--input={path}" for path in inputs],
            *[f"--estimate={text}" for text in estimates],
            *["--by-model"] * (reward == "model"),
            f"--start={start}",
        ]
        self._warm: dict[str, Rollout] = {}  # the one that was used last comes last
        self._most_warm = _MOST_WARM[reward]
        super().__init__(Runner("halide", **options), codec, ends_with_pay=reward_at_end)
        if is_plain:
            self.feature_names = [
                name for name in self.feature_names if not name.startswith("mask[")
            ]

    def _leave(self) -> None:
        self._runner.wait([self._rollout])
        if self._rollout.decision and self._rollout.decision.index:
            self._runner.answer(self._rollout, STOP)

    def _check_choice(self, module: str | None, function: str | None) -> None:
        if module is not None:
            programs.check_among("pipeline", module, self._sources)

    def _start(self, module: str, function: str | None = None) -> Rollout:
        programs.check_among("pipeline", module, self._sources)
        rollout = self._warm.pop(module, None)
        if not rollout or rollout.result is not None:
            if len(self._warm) >= self._most_warm:
                self._runner.abandon(self._warm.pop(next(iter(self._warm))))
            rollout = self._runner.enlist(module)
            folder = f"{self._outputs.name}/{rollout.tag}"
            self._runner.launch(rollout, [*self._command, *self._sources[module], "-o", folder], {})
        self._warm[module] = rollout
        return rollout

    def _start_any(self, seed: int) -> Rollout:
        rollout = self._start(list(self._sources)[seed % len(self._sources)])
        self._runner.wait([rollout])
        if rollout.result is not None:
            raise Error(rollout.result["error"])
        return rollout

    def _checksum(self, decision: Decision) -> int:
        return zlib.crc32(decision.features["schedule"].tobytes())

    def _info(self) -> Info:
        row = self._last.features
        times = {name: float(row[name][0]) for name in ("milliseconds", "best_milliseconds")}
        return super()._info() | times | {"verdict": VERDICTS[int(row["verdict"][0])]}

    def _conclude(self, info: Info) -> tuple[float, bool]:
        ending = self._rollout.ending
        if self._rollout.result is not None or not ending:
            return super()._conclude(info)
        # An illegal action counts as a stop, and anything else ended it only by the step limit.
        moves = np.flatnonzero(self._last.mask)[1:]
        return ending.reward or 0.0, self._rollout.advice[-1] in moves

    def close(self) -> None:
        super().close()
        self._remove_outputs()
