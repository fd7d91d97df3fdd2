"""One compile at a time, as a Gymnasium environment."""

import dataclasses
import zlib
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ccgym.agent import Decision
from ccgym.codec import Codec, checked, refuse_rendering
from ccgym.programs import Error, StrPath
from ccgym.rollout import CorpusRunner, Rollout, Runner
from ccgym.time_limit import TimeLimits

Info = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class State:
    """A point of an episode, as the advice that leads there. It suits any environment that has the
    same module and compiler."""

    module: str
    advice: tuple[float, ...]
    checksum: int | None  # of the observation there, or None at the episode's end


class RolloutEnv(gymnasium.Env[Any, Any]):
    """What the environments share. A subclass says how an episode starts."""

    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init__(self, runner: Runner, codec: Codec, *, pays_at_end: bool = True) -> None:
        self._pays_at_end = pays_at_end
        self._limits: TimeLimits | None = None
        self._runner, self._codec = runner, codec
        self._advice: list[float] = []
        self._is_under_way = False
        try:
            self._rollout = self._start_any(0)
            assert self._rollout.decision
            self._last: Decision = self._rollout.decision
            self.observation_space, self.action_space = codec.bind(self._last)
        except BaseException:
            runner.close()
            raise
        self.feature_names = codec.feature_names

    def _start(self, module: str) -> Rollout:
        raise NotImplementedError

    def _start_any(self, seed: int) -> Rollout:
        """Returns one that has a decision."""
        raise NotImplementedError

    def _check_choice(self, module: str) -> None:
        """Raises if `reset` may not take this module."""

    def _leave(self) -> None:
        self._runner.abandon(self._rollout)

    def _checksum(self, decision: Decision) -> int:
        return zlib.crc32(decision.raw)

    def _info(self) -> Info:
        last = self._last
        return {
            "module": self._rollout.module,
            "default": self._codec.default(last),
            "action_mask": last.mask,
        }

    def _begin(self, module: str | None) -> None:
        self._is_under_way = False
        self._leave()
        if module is None:
            self._rollout = self._start_any(int(self.np_random.integers(1 << 62)))
        else:
            self._rollout = self._start(module)
            self._runner.wait([self._rollout])
        if not self._rollout.decision:
            raise Error((self._rollout.result or {}).get("error", f"{module} asks for no decision"))
        self._last = self._rollout.decision
        self._advice = []
        self._is_under_way = True

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Takes a module at random, or the one that `options={"module": NAME}` names."""
        super().reset(seed=seed)
        if (module := checked(options, "module").get("module")) is not None:
            self._check_choice(module)
        self._limits = TimeLimits(self) if self._pays_at_end else None
        self._begin(module)
        return self._codec.observe(self._last), self._info()

    def _advance(self, advice: float) -> Decision | None:
        rollout = self._rollout
        self._is_under_way = False  # until it is through, in case of Ctrl-C
        self._advice.append(advice)
        if rollout.decision:
            self._runner.answer(rollout, advice)
        self._runner.wait((rollout,))
        if not rollout.decision or rollout.decision.episode is not self._last.episode:
            return None
        self._last = rollout.decision
        self._is_under_way = True
        return self._last

    def _conclude(self, info: Info) -> tuple[float, bool]:
        """Returns the last step's reward, and whether the episode was cut short."""
        return self._codec.conclude(self._rollout.result or {}, info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """An illegal action counts as the safe one, and sets `info["illegal"]`. The last step
        repeats the last observation. At a time limit, safe advice finishes the compile."""
        if not self._is_under_way:
            raise gymnasium.error.ResetNeeded("the episode is over, so call reset()")
        codec = self._codec
        advice = codec.advise(action, self._last)
        is_illegal = not self._last.allows(advice)
        decision = self._advance(advice)
        if self._limits and self._limits.end_with_this_step():
            while decision:
                decision = self._advance(decision.default)
        info = self._info()
        info["illegal"] = is_illegal
        if decision:
            reward, terminated, truncated = decision.reward, False, False
        else:
            reward, truncated = self._conclude(info)
            terminated = not truncated
        if codec.reward_fn:
            reward = float(codec.reward_fn(reward, info))
        return codec.observe(self._last), reward, terminated, truncated, info

    @property
    def decision(self) -> Decision:
        """The last question, with its features by name and its context."""
        return self._last

    def model_facts(self) -> dict[str, Any]:
        """What `ccgym.export` needs."""
        return self._codec.model_facts(self._last.episode)

    def action_masks(self) -> NDArray[np.bool_]:
        """As sb3-contrib wants it. `info["action_mask"]` suits `sample(mask=)`."""
        return self._last.mask.astype(np.bool_)

    def get_state(self) -> State:
        checksum = self._checksum(self._last) if self._is_under_way else None
        return State(self._rollout.module, tuple(self._advice), checksum)

    def set_state(self, state: State) -> tuple[Any, Info]:
        """Returns as `reset` does. Going back means compiling up to there again."""
        played = len(self._advice)
        is_ahead = (
            self._rollout.module == state.module and list(state.advice[:played]) == self._advice
        )
        if not (self._is_under_way and is_ahead):
            self._begin(state.module)
        for advice in state.advice[len(self._advice) :]:
            if not self._is_under_way:
                break
            self._advance(advice)
        reached = self.get_state()
        if (len(reached.advice), reached.checksum) != (len(state.advice), state.checksum):
            self._is_under_way = False
            raise Error(
                f"{state.module} went another way, so the state is not from this environment"
            )
        return self._codec.observe(self._last), self._info()

    def close(self) -> None:
        self._is_under_way = False
        self._runner.close()


class CompilerEnv(RolloutEnv):
    """An episode is the compile of one module of a corpus. docs/python.md has the options."""

    def __init__(
        self,
        corpus: StrPath,
        kind: str = "llvm-inline",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        refuse_rendering(render_mode)
        codec = Codec.take_from(options)
        self._compiles = CorpusRunner(kind, corpus, **options)
        self.corpus = self._compiles.corpus
        super().__init__(self._compiles, codec)

    def _check_choice(self, module: str) -> None:
        self.corpus.check_chosen(module)

    def _start(self, module: str) -> Rollout:
        return self._compiles.start(module)

    def _start_any(self, seed: int) -> Rollout:
        return self._compiles.settle(self._compiles.draw(seed), seed)
