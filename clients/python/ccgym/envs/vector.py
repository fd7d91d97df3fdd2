"""Several compiles in lockstep, over one connection."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from ccgym.envs.codec import checked
from ccgym.envs.rollout import Rollout
from ccgym.envs.rollout_env import Info, Remade
from ccgym.envs.task import Folders, Task
from ccgym.programs import Error
from ccgym.wire.agent import Decision


class CompilerVectorEnv(Remade, VectorEnv[Any, Any, Any]):
    """What `gymnasium.make_vec` gives. A slot starts its next compile as soon as one ends, and
    shows that compile's first observation at the next step."""

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, corpus: Folders = None, num_envs: int = 1, kind: str = "llvm-inline", **options: Any
    ) -> None:
        self._most_steps: int | None = options.pop("max_episode_steps", None)
        self.num_envs = num_envs
        self._task = task = Task(corpus, kind, **options)
        self._codec, self._runner, self._drawing = task.codec, task.compiles, task.drawing
        self._slots: list[Rollout] = []
        self._seen: list[Rollout] = []  # those that the last observations are of
        # For the slots whose episode has ended: a seed, and the module if it is not free to choose.
        self._starting: dict[int, tuple[int, str | None]] = {}
        self._dice = [np.random.default_rng() for _ in range(num_envs)]
        self._unused: dict[int, int] = {}  # seeds that were drawn ahead, for an episode not played
        self._last: list[Decision] = []
        try:
            probe = self._drawing.settle(self._drawing.draw(0), 0)
            assert probe.decision
            self._first = probe.decision
            task.look(probe, self._first)
            self.single_observation_space, self.single_action_space = self._codec.bind(self._first)
            self._runner.abandon(probe)
        except BaseException:
            self._runner.close()
            raise
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.feature_names = self._codec.feature_names
        self.corpus: Any = self._runner.source

    def _draw(self, slot: int, only: str | None = None) -> Rollout:
        seed = self._unused.pop(slot, None) or int(self._dice[slot].integers(1 << 62))
        self._starting[slot] = seed, only
        return self._drawing.draw(seed, only)

    def _settle(self, slots: Sequence[int]) -> None:
        for slot in slots:
            if choice := self._starting.pop(slot, None):
                self._slots[slot] = self._drawing.settle(self._slots[slot], *choice)

    def _info(self) -> Info:
        lasts, codec = self._last, self._codec
        if codec.choices and codec.action == "advice":
            defaults = np.array([last.default for last in lasts]).astype(np.int64)
        else:
            defaults = np.array([codec.default(last) for last in lasts])
        if codec.action == "flip" or codec.passes is not None or self._runner.kinds[1:]:
            masks = np.array([codec.mask(last) for last in lasts])
        else:
            masks = np.frombuffer(bytearray().join([last.legal for last in lasts]), np.int8)
            masks = masks.reshape(self.num_envs, lasts[0].episode.choices)[:, : codec.choices]
        info: Info = {
            "module": np.array([rollout.module for rollout in self._seen], object),
            "default": defaults,
            "action_mask": masks,
        }
        info["_module"] = info["_default"] = info["_action_mask"] = np.ones(self.num_envs, np.bool_)
        for slot, rollout in enumerate(self._seen if self._task.has_facts or codec.view else ()):
            self._task.look(rollout, lasts[slot])
            info = self._add_info(info, self._task.facts_of(rollout), slot)
        return info

    def _seeds_in(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None or isinstance(seed, int | np.integer):
            return [None if seed is None else int(seed) + slot for slot in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise ValueError(f"{len(seed)} seeds for {self.num_envs} environments")
        return [None if one is None else int(one) for one in seed]

    def _chosen_by(self, mask: Any) -> NDArray[np.bool_]:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError("reset_mask must be a NumPy array of booleans")
        if mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(f"reset_mask must have {self.num_envs} flags, and one that is true")
        if not self._last and not mask.all():
            raise gymnasium.error.ResetNeeded("reset every environment first")
        return mask

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Slot N plays the episodes that a single environment would with `seed + N`.

        The options are `module`, `function`, and Gymnasium's `reset_mask`.
        """
        options = checked(options, "module", "function", "reset_mask")
        named, function = options.get("module"), options.get("function")
        self._task.check_choice(named, function)
        is_chosen = named and (function or not self._drawing.by_function)
        seeds, mask = self._seeds_in(seed), self._chosen_by(options.get("reset_mask"))
        super().reset(seed=seeds[0])
        chosen: list[int] = np.flatnonzero(mask).tolist()
        slots, seen = dict(enumerate(self._slots)), dict(enumerate(self._seen))
        lasts = dict(enumerate(self._last))
        self._last = []
        for slot in chosen:
            if slot in slots:
                self._runner.abandon(slots[slot])
            if drawn := self._starting.pop(slot, None):
                self._unused[slot] = drawn[0]
            if seeds[slot] is not None:
                self._dice[slot] = np.random.default_rng(seeds[slot])
                self._unused.pop(slot, None)
            slots[slot] = (
                self._runner.start(str(named), function) if is_chosen else self._draw(slot, named)
            )
        self._slots = list(slots.values())
        self._settle(chosen)
        self._runner.wait([self._slots[slot] for slot in chosen])
        for slot in chosen:
            seen[slot] = rollout = self._slots[slot]
            if not rollout.decision:
                raise Error((rollout.result or {}).get("error", f"{rollout.module} asks nothing"))
            lasts[slot] = rollout.decision
        self._seen, self._last = list(seen.values()), list(lasts.values())
        info = self._info()
        info |= {key: flags & mask for key, flags in info.items() if key.startswith("_")}
        return self._codec.observe_all(self._last), info

    def _at_limit(self, moving: list[int]) -> list[int]:
        """Safe advice finishes those, as in a single environment."""
        slots, most = self._slots, self._most_steps
        cut = [slot for slot in moving if len(slots[slot].advice) == most] if most else []
        while self._task.ends_with_pay and (
            asking := [slots[at] for at in cut if slots[at].decision]
        ):
            self._runner.answer_all([(one, one.decision.default) for one in asking if one.decision])
            self._runner.wait(asking)
        return cut

    def step(
        self, actions: Any
    ) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], Info]:
        if len(self._last) != self.num_envs:
            raise gymnasium.error.ResetNeeded("call reset() first")
        self._runner.check_process()
        codec, slots = self._codec, self._slots
        if isinstance(actions, list | tuple) or (
            isinstance(actions, np.ndarray) and actions.ndim == 1
        ):
            each = actions.tolist() if isinstance(actions, np.ndarray) else list(actions)
        else:
            each = list(iterate(self.action_space, actions))
        if len(each) != self.num_envs:
            raise ValueError(f"{len(each)} actions for {self.num_envs} environments")
        moving = [slot for slot in range(self.num_envs) if slot not in self._starting]
        advice = {at: codec.advise(each[at], self._last[at]) for at in moving}
        illegal = np.zeros(self.num_envs, np.bool_)
        illegal[[at for at in moving if not self._last[at].allows(advice[at])]] = True
        is_dense = not self._task.pays_at_end
        paid = {at: self._task.earned(slots[at]) for at in moving} if is_dense else {}
        self._runner.answer_all([(slots[at], advice[at]) for at in moving])
        self._runner.wait([slots[slot] for slot in moving])
        cut = self._at_limit(moving)
        self._settle([*self._starting])
        self._seen = slots.copy()
        self._last = [
            rollout.decision or last for rollout, last in zip(slots, self._last, strict=True)
        ]

        info = self._info()
        info["illegal"], info["_illegal"] = illegal, info["_module"]
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        for slot in moving:
            rollout = slots[slot]
            if rollout.result is None and not (codec.reward_fn or is_dense):
                continue
            own = {key: info[key][slot] for key in ("module", "default", "action_mask", "illegal")}
            own |= self._task.facts_of(rollout)
            if rollout.result is None:
                rewards[slot] = self._task.earned(rollout) - paid.get(slot, 0)
            else:
                more: Info = {}
                rewards[slot], truncated[slot] = codec.conclude(
                    rollout.result, more, paid.get(slot, 0)
                )
                terminated[slot] = not truncated[slot]
                info = self._add_info(info, more, slot)
                own |= more
            truncated[slot] |= slot in cut
            if terminated[slot] or truncated[slot]:
                self._runner.abandon(rollout)
                slots[slot] = self._draw(slot)
            if codec.reward_fn:
                rewards[slot] = codec.reward_fn(float(rewards[slot]), own)
        return self._codec.observe_all(self._last), rewards, terminated, truncated, info

    @property
    def action_names(self) -> list[str]:
        """As a single environment has them, for the first slot."""
        return self._task.action_names((self._last or [self._first])[0])

    def observe(self, view: str, *, named: bool = False) -> list[Any]:
        """As a single environment does, for each slot."""
        if not self._last:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return [self._task.observe(rollout, view, None, named) for rollout in self._seen]

    def model_facts(self) -> dict[str, Any]:
        """What `ccgym.export` needs."""
        return self._task.model_facts(self._first)

    def action_masks(self) -> NDArray[np.bool_]:
        return np.array([self._codec.mask(last) for last in self._last], np.bool_)

    def _saved(self) -> Info:
        slots = [(one.module, one.function, one.advice) for one in self._slots if self._last]
        drawn = {"starting": self._starting, "dice": self._dice, "unused": self._unused}
        return {"slots": slots, "spec": self.spec} | drawn

    def __setstate__(self, saved: Info) -> None:
        self._starting, self.spec = saved["starting"], saved["spec"]
        self._dice, self._unused = saved["dice"] or self._dice, saved.get("unused", {})
        self._slots = [
            self._runner.replay(self._runner.start(module, function), advice)
            for module, function, advice in saved["slots"]
        ]
        self._last = [rollout.decision or self._first for rollout in self._slots]
        self._seen = self._slots.copy()
        for rollout in self._slots:
            self._task.facts_of(rollout)

    def close_extras(self, **kwargs: Any) -> None:
        self._last = []
        self._runner.close()
