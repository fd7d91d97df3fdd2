"""What the environments of one compile at a time share."""

import copy
import dataclasses
import inspect
import os
import zlib
from typing import Any, TypeVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ccgym.envs.codec import Codec, checked
from ccgym.envs.rollout import Rollout, Runner
from ccgym.envs.time_limit import is_last_step
from ccgym.programs import AsksNothing, CompileError, Error
from ccgym.wire.agent import Decision

Info = dict[str, Any]
Self = TypeVar("Self", bound="Remade")


@dataclasses.dataclass(frozen=True)
class State:
    """A point of an episode, as the advice that leads there. It suits any environment that has the
    same module and compiler."""

    module: str
    advice: tuple[float, ...]
    checksum: int | None  # of the observation there, or None at the episode's end
    function: str | None = None


def _absolute(folders: Any) -> Any:
    if isinstance(folders, str | os.PathLike):
        return os.path.abspath(folders)
    return [_absolute(one) for one in folders] if isinstance(folders, list | tuple) else folders


class Remade:
    """Processes do not pickle, so this pickles as the arguments that made it, and its state."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls: type[Self], *args: Any, **options: Any) -> Self:
        made = super().__new__(cls)
        # The process that loads it may be in another folder.
        if options.get("corpus") is not None:
            options["corpus"] = _absolute(options["corpus"])
        elif (
            args
            and args[0] is not None
            and "corpus" in [*inspect.signature(cls.__init__).parameters][:2]
        ):
            args = _absolute(args[0]), *args[1:]
        made._arguments = args, options
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return _remake, (type(self), *self._arguments), self._saved()

    def _saved(self) -> Info:
        """For `__setstate__`."""
        raise NotImplementedError


def _remake(cls: type, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return cls(*args, **options)


class RolloutEnv(Remade, gymnasium.Env[Any, Any]):
    """A subclass says how an episode starts."""

    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012
    _reset_options: tuple[str, ...] = ("module",)
    _is_dense = False  # whether `_earned` can be other than 0
    _has_facts = False  # beyond the decision's, for a step's info
    _is_whole_job = False  # an episode is all of a job's streams

    def __init__(self, runner: Runner, codec: Codec, *, ends_with_pay: bool = True) -> None:
        """`ends_with_pay` says that an episode which is cut short must still be finished."""
        self._ends_with_pay = ends_with_pay
        self._runner, self._codec = runner, codec
        self._is_under_way = self._has_begun = False
        runner.users.add(self)
        try:
            self._rollout = self._start_any(0)
            assert self._rollout.decision
            self._last: Decision = self._rollout.decision
            self._look()
            self.observation_space, self.action_space = codec.bind(self._last)
        except BaseException:
            runner.close()
            raise
        self.feature_names = codec.feature_names

    def _start(self, module: str, function: str | None) -> Rollout:
        raise NotImplementedError

    def _start_any(self, seed: int) -> Rollout:
        """Returns one that has a decision."""
        raise NotImplementedError

    def _check_choice(self, module: str | None, function: str | None) -> None:
        """Raises if `reset` may not take these."""

    def _leave(self) -> None:
        self._runner.abandon(self._rollout)

    def _look(self) -> None:
        """Readies the last decision for the codec."""

    def _earned(self) -> float:
        """What the episode has been paid so far, beyond the rewards that its decisions bring."""
        return 0.0

    def _checksum(self, decision: Decision) -> int:
        return zlib.crc32(decision.raw)

    def _info(self) -> Info:
        last, codec = self._last, self._codec
        info = {
            "module": self._rollout.module,
            "default": codec.default(last),
            "action_mask": codec.mask(last),
        }
        return info | self._facts() if self._has_facts else info

    def _facts(self) -> Info:
        return {}

    def _shown(self) -> tuple[Any, Info]:
        if self._codec.view:
            self._look()
        return self._codec.observe(self._last), self._info()

    def _draw_seed(self) -> int:
        return int(self.np_random.integers(1 << 62))

    def _begin(self, module: str | None, function: str | None) -> None:
        self._is_under_way = self._has_begun = False
        self._leave()
        if module is None:
            self._rollout = self._start_any(self._draw_seed())
        else:
            self._rollout = self._start(module, function)
            self._runner.wait([self._rollout])
        if not self._rollout.decision:
            if cause := (self._rollout.result or {}).get("error"):
                raise CompileError(cause)
            raise AsksNothing(f"{function or module} asks for no decision")
        self._last = self._rollout.decision
        self._rollout.advice.clear()
        self._is_under_way = self._has_begun = True

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Takes a module at random, or the one that `options={"module": NAME}` names."""
        super().reset(seed=seed)
        options = checked(options, *self._reset_options)
        chosen = options.get("module"), options.get("function")
        with self._runner.lock:
            self._check_choice(*chosen)
            self._begin(*chosen)
            return self._shown()

    def _advance(self, advice: float) -> Decision | None:
        rollout = self._rollout
        self._is_under_way = False  # until it is through, in case of Ctrl-C
        self._runner.advance(rollout, advice)
        if not rollout.decision or (
            rollout.decision.episode is not self._last.episode and not self._is_whole_job
        ):
            return None
        self._last = rollout.decision
        self._is_under_way = True
        return self._last

    def _conclude(self, info: Info) -> tuple[float, bool]:
        """Returns the last step's reward, and whether the episode was cut short."""
        return self._codec.conclude(self._rollout.result or {}, info, self._earned())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """An illegal action counts as the safe one, and sets `info["illegal"]`. The last step
        repeats the last observation. At a time limit, safe advice finishes the compile."""
        if not self._is_under_way:
            raise gymnasium.error.ResetNeeded("the episode is over, so call reset()")
        self._runner.check_process()
        codec, asked = self._codec, self._last
        advice = codec.advise(action, asked)
        with self._runner.lock:
            before = self._earned() if self._is_dense else 0.0
            decision = self._advance(advice)
            if decision and self._ends_with_pay and is_last_step(self):
                while decision:
                    decision = self._advance(decision.default)
                self._last.view = asked.view
            observation, info = self._shown()
        info["illegal"] = not asked.allows(advice)
        if decision:
            reward = decision.reward + (self._earned() - before if self._is_dense else 0.0)
            terminated = truncated = False
        else:
            reward, truncated = self._conclude(info)
            terminated = not truncated
        if codec.reward_fn:
            reward = float(codec.reward_fn(reward, info))
        return observation, reward, terminated, truncated, info

    @property
    def decision(self) -> Decision:
        """The last question, with its features by name and its context."""
        return self._last

    def model_facts(self) -> dict[str, Any]:
        """What `ccgym.export` needs."""
        return self._codec.model_facts(self._last.episode)

    def action_masks(self) -> NDArray[np.bool_]:
        """As sb3-contrib wants it. `info["action_mask"]` suits `sample(mask=)`."""
        return self._codec.mask(self._last).astype(np.bool_)

    def get_state(self) -> State:
        rollout = self._rollout
        checksum = self._checksum(self._last) if self._is_under_way else None
        return State(rollout.module, tuple(rollout.advice), checksum, rollout.function)

    def set_state(self, state: State) -> tuple[Any, Info]:
        """Returns as `reset` does. Going back means compiling up to there again."""
        with self._runner.lock:
            now = self.get_state()
            start = dataclasses.replace(
                state, advice=state.advice[: len(now.advice)], checksum=now.checksum
            )
            if not (self._is_under_way and start == now):
                self._begin(state.module, state.function)
            for advice in state.advice[len(self._rollout.advice) :]:
                if self._is_under_way:
                    self._advance(advice)
            reached = self.get_state()
            if (len(reached.advice), reached.checksum) != (len(state.advice), state.checksum):
                self._is_under_way = False
                raise Error(
                    f"{state.module} went another way, so the state is not from this environment"
                )
            return self._shown()

    def _kept(self) -> Info:
        """What a copy takes over as it is."""
        return {name: getattr(self, name) for name in ("_np_random", "_np_random_seed")}

    def _saved(self) -> Info:
        is_whole = self._has_begun and "error" not in (self._rollout.result or {})
        state = self.get_state() if is_whole else None
        return {
            "kept": self._kept() | {"spec": self.spec},
            "state": state,
            "lowest": self._codec.lowest_reward,
        }

    def __setstate__(self, saved: Info) -> None:
        if saved["state"]:
            self.set_state(saved["state"])
        self._codec.lowest_reward = saved["lowest"]
        vars(self).update(saved["kept"])

    def fork(self: Self) -> Self:
        """Another environment at the same state. Wrappers are not part of it."""
        return copy.deepcopy(self)

    def close(self) -> None:
        self._is_under_way = self._has_begun = False
        with self._runner.lock:
            self._runner.users.discard(self)
            if self._runner.users:
                self._runner.abandon(self._rollout)
            else:
                self._runner.close()
