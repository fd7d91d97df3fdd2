"""Between a compiler's decisions and Gymnasium's observations, actions and rewards."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import NDArray

from ccgym import programs
from ccgym.envs import views
from ccgym.model import ACTIONS, advice_for, squash
from ccgym.programs import Error
from ccgym.wire.agent import Decision, Episode

# A module that grows elevenfold earns this. Inlining every call makes most grow less.
_FAILURE_REWARD = -10.0

_LISTS = np.ndarray, list
_LARGEST = float(np.finfo(np.float32).max)
_INT64, _FLOAT32 = np.dtype(np.int64), np.dtype(np.float32)


def _flat(decision: Decision) -> NDArray[np.float32]:
    row = decision.features
    parts = [row[name].ravel() for name in row.dtype.names or ()]
    return np.nan_to_num(np.concatenate(parts, dtype=np.float32, casting="unsafe"), copy=False)


def _flat_int64(decision: Decision) -> NDArray[np.float32]:
    return np.frombuffer(decision.raw, _INT64).astype(_FLOAT32)


def _part(encode: Callable[[Decision], Any], shown: NDArray[np.intp], decision: Decision) -> Any:
    return encode(decision)[shown]


def _squashed(encode: Callable[[Decision], Any], decision: Decision) -> Any:
    return squash(encode(decision))


def _view(decision: Decision) -> Any:
    return decision.view.astype(_FLOAT32)


def _named(names: list[str], decision: Decision) -> dict[str, NDArray[Any]]:
    row = decision.features
    return {name: np.nan_to_num(row[name]) for name in names}


class _WideBox(spaces.Box):
    """For float64 and uint64, whose whole range overflows in Gymnasium's sampling."""

    def sample(self, mask: None = None, probability: None = None) -> NDArray[Any]:
        narrower = spaces.Box(self.low // 4, self.high // 4, self.shape, self.low.dtype.type)
        narrower.seed(int(self.np_random.integers(1 << 62)))
        return narrower.sample(mask, probability)


def _box(dtype: np.dtype[Any]) -> spaces.Box:
    limits = np.finfo(dtype.base) if dtype.base.kind == "f" else np.iinfo(dtype.base)
    # Gymnasium samples below high + 1, which must not wrap round.
    high = limits.max - 1 if dtype.base == np.int64 else limits.max
    box = _WideBox if dtype.base in (np.float64, np.uint64) else spaces.Box
    return box(limits.min, high, dtype.shape, dtype.base.type)


@dataclasses.dataclass
class Codec:
    """The options that every environment shares. docs/python.md describes them."""

    observation: str = "flat"
    hidden: Sequence[str] = ()
    masked: bool | str = False
    action: str = "advice"
    passes: Sequence[str] | None = None
    observation_fn: Callable[[Decision], Any] | None = None
    observation_space: spaces.Space[Any] | None = None
    action_fn: Callable[[Any, Decision], float] | None = None
    action_space: spaces.Space[Any] | None = None
    reward_fn: Callable[[float, dict[str, Any]], float] | None = None
    failure_reward: float | None = None

    def __post_init__(self) -> None:
        self.view = self.observation if self.observation in views.VECTORS else None
        self.view_names: list[str] = []
        self.hidden = [self.hidden] if isinstance(self.hidden, str) else self.hidden
        self.offered: list[int] | None = None  # the advice for each action, unless that is itself
        self.advice_named: Callable[[str, Decision], float] | None = None
        self._is_direct = self.action == "advice" and self.passes is None and not self.action_fn
        self.lowest_reward = 0.0  # of the episodes that have finished
        self._has_altered: bool | None = None  # whether action_fn has, once it has been called

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> "Codec":
        """Removes its own keys, and leaves the others."""
        names = [field.name for field in dataclasses.fields(cls)]
        codec = cls(**{name: options.pop(name) for name in names if name in options})
        if codec.observation not in ("flat", "log", "named", *views.VECTORS):
            raise Error(
                f'observation must be "flat", "log", "named", "counts" or "autophase", not'
                f" {codec.observation!r} (`observe` gives the others on demand)"
            )
        codec.action = "normalised" if codec.action == "normalized" else codec.action
        programs.check_among("action", codec.action, ACTIONS)
        return codec

    def _choices_of(self, episode: Episode) -> int:
        return len(self.offered) if self.offered else episode.choices

    def bind(self, first: Decision) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """Returns the observation and action spaces for a compiler's header."""
        episode: Episode = first.episode
        names = episode.dtype.names or ()
        for name in self.hidden:
            programs.check_among("feature", name, names)
        fields = {name: episode.dtype[name] for name in names if name not in self.hidden}
        self.dtype = episode.dtype
        self.choices = self._choices_of(episode)
        self._shown_choices = np.array(self.offered or [], np.intp)
        if self.action != "advice" and episode.choices != (2 if self.action == "flip" else 0):
            raise Error(f"action={self.action!r} does not suit {episode.kind}")
        self.feature_names = [
            name if dtype.itemsize == dtype.base.itemsize else f"{name}[{index}]"
            for name, dtype in fields.items()
            for index in range(dtype.itemsize // dtype.base.itemsize)
        ]
        self._encode: Callable[[Decision], Any]
        seen: spaces.Space[Any]
        if self.observation_fn:
            self._encode = self.observation_fn
            seen = self.observation_space or _box_like(self.observation_fn(first))
        elif self.view:
            self._encode, self.feature_names = _view, self.view_names
            seen = spaces.Box(0, _LARGEST, (len(self.view_names),), np.float32)
        elif self.observation == "named":
            self._encode = functools.partial(_named, list(fields))
            seen = spaces.Dict([(name, _box(dtype)) for name, dtype in fields.items()])
        else:
            is_simple = all(episode.dtype[name].base == np.int64 for name in names)
            self._encode = _flat_int64 if is_simple else _flat
            if self.hidden:
                sizes = [math.prod(episode.dtype[name].shape) for name in names]
                shown = np.flatnonzero(np.repeat([name in fields for name in names], sizes))
                self._encode = functools.partial(_part, self._encode, shown)
            if self.observation == "log":
                self._encode = functools.partial(_squashed, self._encode)
            seen = spaces.Box(-_LARGEST, _LARGEST, (len(self.feature_names),), np.float32)
        self._key = self.masked if isinstance(self.masked, str) else "obs"
        if self.masked:
            if not episode.choices:
                raise Error(f"{episode.kind} has a number for its action, and so no mask")
            mask = spaces.Box(0, 1, (self.choices,), np.float32)
            seen = spaces.Dict({self._key: seen, "action_mask": mask})
        self._space = seen
        if self.action_space is not None:
            return seen, self.action_space
        if episode.choices:
            return seen, spaces.Discrete(self.choices)
        if self.action == "normalised":
            return seen, spaces.Box(-1, 1, (1,), np.float32)
        return seen, spaces.Box(episode.low, episode.high, (1,), np.float32)

    def mask(self, decision: Decision) -> NDArray[np.int8]:
        if self.action == "flip" and decision.default:
            return decision.mask[::-1].copy()
        return decision.mask[self._shown_choices] if self.offered else decision.mask

    def observe(self, decision: Decision) -> Any:
        if not self.masked:
            return self._encode(decision)
        mask = self.mask(decision).astype(np.float32)
        return {self._key: self._encode(decision), "action_mask": mask}

    def observe_all(self, decisions: Sequence[Decision]) -> Any:
        """A batch, as Gymnasium's vector environments have it."""
        space = self._space
        if self._encode is _flat_int64 and not self.masked:
            rows = np.frombuffer(b"".join([one.raw for one in decisions]), _INT64)
            return rows.astype(_FLOAT32).reshape(len(decisions), len(self.feature_names))
        observations = [self.observe(decision) for decision in decisions]
        if isinstance(space, spaces.Box):
            return np.array(observations, space.dtype).reshape(len(decisions), *space.shape)
        empty: Any = create_empty_array(space, len(decisions))
        return concatenate(space, observations, empty) if decisions else empty

    def advise(self, action: Any, decision: Decision) -> float:
        if type(action) is int and self._is_direct:
            return float(action)
        if self.action_fn:
            given, action = action, self.action_fn(action, decision)
            self._has_altered = self._has_altered or not _is_same(given, action)
        if isinstance(action, str) and self.advice_named:
            return self.advice_named(action, decision)
        try:
            number = float(np.asarray(action).item() if isinstance(action, _LISTS) else action)
        except ValueError:
            raise ValueError(f"an action is one number, and not {action!r}") from None
        if self.passes is not None and self.offered and not self.action_fn:
            beyond = number if number == decision.default else -1
            return self.offered[int(number)] if number in range(self.choices) else beyond
        return number if self.action == "advice" else advice_for(self.action, number, decision)

    def default(self, decision: Decision) -> Any:
        """The safe advice, as an action of the space that the header gives."""
        default = decision.default if self.action == "advice" else 0
        return int(default) if decision.episode.choices else np.array([default], np.float32)

    def conclude(
        self, result: dict[str, Any], info: dict[str, Any], paid: float = 0
    ) -> tuple[float, bool]:
        """Adds a compile's result to the info. Returns the last step's reward, where the steps
        before it have `paid` part, and whether it was cut short."""
        info.update(
            {key: value for key, value in result.items() if key not in ("reward", "timed_out")}
        )
        if "error" not in result:
            reward = result.get("reward", 0.0)
            self.lowest_reward = min(self.lowest_reward, reward)
            reward -= paid
        elif self.failure_reward is None:
            # Rewards have no lower bound, so no constant would be below them all.
            reward = min(_FAILURE_REWARD, 2 * self.lowest_reward)
        else:
            reward = self.failure_reward
        return float(reward), "timed_out" in result

    def model_facts(self, episode: Episode) -> dict[str, Any]:
        """What `ccgym.export` needs, as plain data that can come from another process."""
        facts: dict[str, Any] = {"kind": episode.kind, "compiler": episode.compiler}
        facts |= {"choices": self.choices, "action": self.action}
        if episode.choices == 2:
            facts["fixed_mask"] = [1, 1]
        if self.view:
            facts["view"] = self.view
        elif not self.observation_fn:
            key = "named_features" if self.observation == "named" else "features"
            names = [name for name in episode.dtype.names or () if name not in self.hidden]
            facts[key] = {name: math.prod(episode.dtype[name].shape) for name in names}
            facts["log"] = self.observation == "log"
        if self.offered:
            facts["offered"] = self.offered, episode.choices
        if self.masked:
            facts["observation_key"] = self._key
        if self.action_fn:
            facts["action_fn"] = "passive" if self._has_altered is False else "active"
        elif isinstance(self.action_space, spaces.Box):
            facts["has_own_bounds"] = True
        return facts


def _is_same(action: Any, advice: Any) -> bool:
    is_numeric = isinstance(action, int | float | np.generic | np.ndarray)
    return is_numeric and np.array_equal(np.ravel(action), np.ravel(advice))


def _box_like(example: Any) -> spaces.Box:
    if not isinstance(example, np.ndarray):
        raise Error("observation_fn returns no NumPy array, so it needs an observation_space too")
    return _box(np.dtype((example.dtype, example.shape)))


class _NothingToRender(Error, TypeError):
    """Stable-Baselines3 asks for a render mode, and tries again without one after a TypeError."""


def refuse_rendering(render_mode: str | None) -> None:
    if render_mode:
        raise _NothingToRender("there is nothing to render, so leave out render_mode")


def checked(options: dict[str, Any] | None, *known: str) -> dict[str, Any]:
    """Checks the options of a `reset`."""
    for key in options or {}:
        if key not in known:
            raise Error(f"unknown option {key!r} for reset (choose from {', '.join(known)})")
    return options or {}
