"""Several compiles in lockstep, over one connection."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from ccgym.agent import Decision
from ccgym.codec import Codec, checked, refuse_rendering
from ccgym.programs import Error, StrPath
from ccgym.rollout import CorpusRunner, Rollout

Info = dict[str, Any]


class CompilerVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gymnasium.make_vec` gives. A slot starts its next compile as soon as one ends, and
    shows that compile's first observation at the next step."""

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, corpus: StrPath, num_envs: int = 1, kind: str = "llvm-inline", **options: Any
    ) -> None:
        refuse_rendering(options.pop("render_mode", None))
        if options.pop("max_episode_steps", None):
            raise Error('max_episode_steps needs vectorization_mode="sync"')
        self.num_envs = num_envs
        self._codec = Codec.take_from(options)
        self._runner = CorpusRunner(kind, corpus, **options)
        self._slots: list[Rollout] = []
        self._starting: dict[int, int] = {}  # the seeds of the slots whose episode has ended
        self._dice: list[np.random.Generator] = []
        self._last: list[Decision] = []
        try:
            probe = self._runner.settle(self._runner.draw(0), 0)
            assert probe.decision
            self.single_observation_space, self.single_action_space = self._codec.bind(
                probe.decision
            )
            self._episode = probe.decision.episode
            self._runner.abandon(probe)
        except BaseException:
            self._runner.close()
            raise
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.feature_names = self._codec.feature_names
        self.corpus = self._runner.corpus

    def _draw(self, slot: int) -> Rollout:
        self._starting[slot] = int(self._dice[slot].integers(1 << 62))
        return self._runner.draw(self._starting[slot])

    def _settle(self) -> None:
        for slot, seed in self._starting.items():
            self._slots[slot] = self._runner.settle(self._slots[slot], seed)
        self._starting = {}

    def _info(self) -> Info:
        lasts = self._last
        if lasts[0].episode.choices:
            defaults = np.array([last.default for last in lasts]).astype(np.int64)
        else:
            defaults = np.array([self._codec.default(last) for last in lasts])
        masks = np.frombuffer(bytearray().join([last.legal for last in lasts]), np.int8)
        info: Info = {
            "module": np.array([rollout.module for rollout in self._slots], object),
            "default": defaults,
            "action_mask": masks.reshape(self.num_envs, lasts[0].episode.choices),
        }
        info["_module"] = info["_default"] = info["_action_mask"] = np.ones(self.num_envs, np.bool_)
        return info

    def reset(
        self, *, seed: int | list[int] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Slot N plays the episodes that a single environment would with `seed + N`.

        The options are `module`, and Gymnasium's `reset_mask`.
        """
        options = checked(options, "module", "reset_mask")
        if named := options.get("module"):
            self.corpus.check_chosen(named)
        super().reset(seed=seed[0] if isinstance(seed, list) else seed)
        if seed is not None or not self._dice:
            seeds = (
                seed
                if isinstance(seed, list)
                else [None if seed is None else seed + slot for slot in range(self.num_envs)]
            )
            self._dice = [np.random.default_rng(one) for one in seeds]
        kept = dict(enumerate(self._slots))
        chosen = options.get("reset_mask") if kept else None
        self._last = []
        for slot in range(self.num_envs):
            if chosen is not None and not chosen[slot]:
                continue
            if slot in kept:
                self._runner.abandon(kept[slot])
            self._starting.pop(slot, None)
            kept[slot] = self._runner.start(named) if named else self._draw(slot)
        self._slots = list(kept.values())
        self._settle()
        self._runner.wait(self._slots)
        for rollout in self._slots:
            if not rollout.decision:
                raise Error((rollout.result or {}).get("error", f"{rollout.module} asks nothing"))
        self._last = [rollout.decision for rollout in self._slots if rollout.decision]
        return self._codec.observe_all(self._last), self._info()

    def step(
        self, actions: Any
    ) -> tuple[Any, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], Info]:
        if len(self._last) != self.num_envs:
            raise gymnasium.error.ResetNeeded("call reset() first")
        codec, slots = self._codec, self._slots
        if isinstance(actions, list) or (isinstance(actions, np.ndarray) and actions.ndim == 1):
            each = actions if isinstance(actions, list) else actions.tolist()
        else:
            each = list(iterate(self.action_space, actions))
        if len(each) != self.num_envs:
            raise ValueError(f"{len(each)} actions for {self.num_envs} environments")
        moving = [slot for slot in range(self.num_envs) if slot not in self._starting]
        advice = {at: codec.advise(each[at], self._last[at]) for at in moving}
        illegal = np.zeros(self.num_envs, np.bool_)
        illegal[[at for at in moving if not self._last[at].allows(advice[at])]] = True
        self._runner.answer_all([(slots[at], advice[at]) for at in moving])
        self._runner.wait([slots[slot] for slot in moving])
        self._settle()
        self._last = [
            rollout.decision or last for rollout, last in zip(slots, self._last, strict=True)
        ]

        info = self._info()
        info["illegal"], info["_illegal"] = illegal, info["_module"]
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        for slot in moving:
            result = slots[slot].result
            if result is None and not codec.reward_fn:
                continue
            own = {key: info[key][slot] for key in ("module", "default", "action_mask", "illegal")}
            if result is not None:
                more: Info = {}
                rewards[slot], truncated[slot] = codec.conclude(result, more)
                terminated[slot] = not truncated[slot]
                info = self._add_info(info, more, slot)
                own |= more
                slots[slot] = self._draw(slot)
            if codec.reward_fn:
                rewards[slot] = codec.reward_fn(float(rewards[slot]), own)
        return self._codec.observe_all(self._last), rewards, terminated, truncated, info

    def model_facts(self) -> dict[str, Any]:
        """What `ccgym.export` needs."""
        return self._codec.model_facts(self._episode)

    def action_masks(self) -> NDArray[np.bool_]:
        return np.array([last.mask for last in self._last], np.bool_)

    def close_extras(self, **kwargs: Any) -> None:
        self._last = []
        self._runner.close()
