"""The compile of one module, as a Gymnasium environment."""

import copy
import pickle
from collections.abc import Iterable
from typing import Any

import gymnasium

from ccgym import probes, programs
from ccgym.envs import batch
from ccgym.envs.rollout import Rollout
from ccgym.envs.rollout_env import Info, RolloutEnv
from ccgym.envs.rollout_env import State as State  # where pickles of it look
from ccgym.envs.task import Folders, Task
from ccgym.programs import Error, StrPath


class CompilerEnv(RolloutEnv):
    """An episode is the compile of one module. docs/python.md has the options."""

    _reset_options = ("module", "function")
    _is_whole_job = True

    def __init__(
        self,
        corpus: Folders = None,
        kind: str = "llvm-inline",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._task = task = Task(corpus, kind, render_mode=render_mode, **options)
        self.compiles = task.compiles
        self.corpus: Any = task.compiles.source
        self._is_dense, self._has_facts = not task.pays_at_end, task.has_facts
        super().__init__(task.compiles, task.codec, ends_with_pay=task.ends_with_pay)

    def _check_choice(self, module: str | None, function: str | None) -> None:
        self._check_open()
        self._task.check_choice(module, function)

    def _check_open(self) -> None:
        if self not in self.compiles.users:
            raise Error("the environment is closed")

    def _check_begun(self) -> None:
        self._check_open()
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("call reset() first")

    def _start(self, module: str, function: str | None) -> Rollout:
        if self._task.drawing.by_function and function is None:
            return self._start_any(self._draw_seed(), module)
        return self.compiles.start(module, function)

    def _start_any(self, seed: int, only: str | None = None) -> Rollout:
        drawing = self._task.drawing
        return drawing.settle(drawing.draw(seed, only), seed, only)

    def _look(self) -> None:
        self._task.look(self._rollout, self._last)

    def _earned(self) -> float:
        return self._task.earned(self._rollout)

    def _facts(self) -> Info:
        return self._task.facts_of(self._rollout)

    def model_facts(self) -> dict[str, Any]:
        """What `ccgym.export` needs."""
        return self._task.model_facts(self._last)

    @property
    def action_names(self) -> list[str]:
        """What each action is called, at the last decision."""
        return self._task.action_names(self._last)

    @property
    def agent_options(self) -> dict[str, Any]:
        """The options that an agent which was trained here needs elsewhere."""
        return self._task.agent_options

    def observe(self, view: str, function: str | None = None, *, named: bool = False) -> Any:
        """The module as it is now, or one function of it: "ir", "bitcode", "instructions",
        "counts", "autophase" or "graph". "object", "assembly" and "remarks" are what the safe
        advice from here on gives.

        With `named`, counts come as a dictionary, and a graph has its tokens' `names`.
        """
        self._check_begun()
        with self.compiles.lock:
            return self._task.observe(self._rollout, view, function, named)

    def commandline(self) -> str:
        """An `opt` command that gives the module as it is now."""
        self._check_begun()
        with self.compiles.lock:
            return self._task.command_for(self._rollout)

    def play(self, actions: str | Iterable[Any]) -> tuple[Any, float, bool, bool, Info]:
        """Takes several steps, or those of a pipeline's text, until the episode ends. Returns as
        the last one does, with the sum of their rewards."""
        self._check_begun()
        with self.compiles.lock:
            if isinstance(actions, str):
                actions = self._task.actions_in(self._rollout, actions)
            observation, info = self._shown()
            last, total, is_illegal = (observation, 0.0, False, False, info), 0.0, False
            for action in actions:
                last = self.step(action)
                total, is_illegal = total + last[1], is_illegal or last[4]["illegal"]
                if last[2] or last[3]:
                    break
        return last[0], total, last[2], last[3], last[4] | {"illegal": is_illegal}

    def score(
        self, sequences: Iterable[str | Iterable[Any]], *, width: int | None = None
    ) -> batch.Scores:
        """What each sequence of actions, or pipeline's text, would come to from here, with the safe
        advice after it. This environment does not move.
        `width` of them run at once, or one for each core."""
        self._check_open()
        if not self._is_under_way:
            raise gymnasium.error.ResetNeeded("the episode is over, so call reset()")
        with self.compiles.lock:
            return batch.score(self._task, self._rollout, sequences, width or programs.cores())

    def counterfactuals(
        self, trials: int = 3, *, model: StrPath | None = None, seed: int = 0
    ) -> list[probes.Counterfactual]:
        """What `ccgym probe` measures for this episode's module: the bytes that flipping inlining
        decisions adds, in at most `trials` compiles. The rest follow the compiler, or `model`."""
        self._check_begun()
        if self._last.episode.kind != "llvm-inline":
            raise Error("counterfactuals are measured for inlining, and `score` tries any action")
        return probes.measure(self.corpus, self._rollout.module, trials, model, seed)

    def fork(self) -> "CompilerEnv":
        """Another environment at the same state. Wrappers are not part of it."""
        self._check_open()
        twin = object.__new__(type(self))
        with self.compiles.lock:
            rollout = self._rollout
            if self._is_under_way:
                rollout = self.compiles.copy(rollout)
                if not rollout.decision:
                    raise Error((rollout.result or {}).get("error", "the copy went another way"))
                rollout.decision.view = self._last.view
            else:
                rollout = copy.copy(rollout)
                rollout.tag, rollout.decision, rollout.advice = "", None, rollout.advice.copy()
            vars(twin).update(vars(self), _rollout=rollout, _last=rollout.decision or self._last)
            self.compiles.users.add(twin)
        twin.action_space = copy.copy(self.action_space)
        dice = pickle.dumps((self._np_random, self.action_space._np_random))  # sooner than deepcopy
        twin._np_random, twin.action_space._np_random = pickle.loads(dice)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "CompilerEnv":
        return self.fork()

    def __del__(self) -> None:
        if hasattr(self, "_rollout"):
            self.compiles.dropped.append(self._rollout)
