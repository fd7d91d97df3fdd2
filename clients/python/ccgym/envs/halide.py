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


@functools.cache
def _actions(rows: int) -> dict[str, int]:
    names = programs.run("doctor", f"--choices=halide:{rows}").decode().splitlines()
    return {name: number for number, name in enumerate(names)}


def action(stage: int, directive: str, verb: str, rows: int = 32) -> int:
    """The number of a move. For one of `more_actions` it depends on the observation's rows."""
    name, actions = f"{stage} {directive} {verb}", _actions(max(rows, stage + 1))
    programs.check_among("move", name, actions)
    return actions[name]


def _without_mask(decision: Decision) -> NDArray[np.float32]:
    row = decision.features
    return np.concatenate([row[name].ravel() for name in row.dtype.names or () if name != "mask"])


class HalideEnv(RolloutEnv):
    """One generator's process serves every episode, so that no schedule is timed twice.

    `generator` is its command, without `-o`. `pipeline` is one of ccgym's examples instead.
    """

    def __init__(
        self,
        generator: Sequence[StrPath] | None = None,
        *,
        pipeline: str | None = None,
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
        options.setdefault("masked", True)
        is_plain = options.get("observation", "flat") == "flat" and "observation_fn" not in options
        if is_plain:
            options["observation_fn"] = _without_mask
        codec = Codec.take_from(options)
        outputs = tempfile.TemporaryDirectory(prefix="ccgym-")
        self._remove_outputs = weakref.finalize(self, outputs.cleanup)
        self._name = pipeline or " ".join(map(str, generator or ()))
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
            *(["--", *map(str, generator)] if generator else [f"--pipeline={pipeline}"]),
            "-o",
            outputs.name,
        ]
        self._generator: Rollout | None = None
        super().__init__(Runner("halide", **options), codec, ends_with_pay=reward_at_end)
        if is_plain:
            self.feature_names = [
                name for name in self.feature_names if not name.startswith("mask[")
            ]

    def _leave(self) -> None:
        self._runner.wait([self._rollout])
        if self._rollout.decision and self._rollout.decision.index:
            self._runner.answer(self._rollout, STOP)

    def _start(self, module: str, function: str | None = None) -> Rollout:
        if module != self._name:
            raise Error(f"this environment is for {self._name}, and not for {module}")
        if not self._generator or self._generator.result is not None:
            self._generator = self._runner.launch(self._runner.enlist(module), self._command, {})
        return self._generator

    def _start_any(self, seed: int) -> Rollout:
        rollout = self._start(self._name)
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
