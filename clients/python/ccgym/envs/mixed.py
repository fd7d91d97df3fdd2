"""Observations and actions for an episode that decides several kinds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ccgym import programs
from ccgym.envs.codec import Codec
from ccgym.envs.compiles import Compiles
from ccgym.envs.drawing import Drawing
from ccgym.programs import Error
from ccgym.wire.agent import Decision, Episode

KINDS = ("options", "llvm-inline", "llvm-gate", "llvm-order", "gcc-gate")
_MOST_PROBES = 20


def joined(kinds: str | Sequence[str]) -> str:
    listed = kinds.split(",") if isinstance(kinds, str) else list(kinds)
    for kind in listed or [""]:
        programs.check_among("kind for Mixed-v0,", kind, KINDS)
    return ",".join(kind for kind in KINDS if kind in listed)


def first_questions(compiles: Compiles, drawing: Drawing) -> dict[str, Decision]:
    """Only a question says what features a kind has."""
    found: dict[str, Decision] = {}
    for seed in range(_MOST_PROBES):
        rollout = drawing.settle(drawing.draw(seed), seed)
        while rollout.decision and len(found) < len(compiles.kinds):
            found.setdefault(rollout.decision.episode.kind, rollout.decision)
            compiles.replay(rollout, [rollout.decision.default])
        compiles.abandon(rollout)
        if len(found) == len(compiles.kinds):
            return {kind: found[kind] for kind in compiles.kinds}
    missing = " or ".join(kind for kind in compiles.kinds if kind not in found)
    raise Error(f"{compiles.source.title} asks nothing of {missing} (leave that out of `kinds`)")


class MixedCodec(Codec):
    """An observation has a flag for each kind, and then each kind's features, or zeros."""

    firsts: dict[str, Decision]

    def _choices_of(self, episode: Episode) -> int:
        return max(first.episode.choices for first in self.firsts.values())

    def bind(self, first: Decision) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        if self.action != "advice" or self.observation not in ("flat", "log"):
            raise Error('Mixed-v0 takes action="advice", and observation="flat" or "log"')
        features = {kind: one.episode.dtype.names or () for kind, one in self.firsts.items()}
        for name in self.hidden:
            programs.check_among(
                "feature", name, {one for some in features.values() for one in some}
            )
        names = [f"is_{kind}" for kind in self.firsts]
        self._parts: dict[str, tuple[int, int, Codec]] = {}
        for number, (kind, one) in enumerate(self.firsts.items()):
            part = Codec(self.observation, [name for name in self.hidden if name in features[kind]])
            part.bind(one)
            self._parts[kind] = number, len(names), part
            names += [f"{kind}.{name}" for name in part.feature_names]
        self._size, self.hidden = len(names), ()
        self.observation_fn = self.observation_fn or self._joined
        made = super().bind(first)
        self.feature_names = names
        return made

    def _joined(self, decision: Decision) -> NDArray[np.float32]:
        number, start, part = self._parts[decision.episode.kind]
        row = np.zeros(self._size, np.float32)
        row[number] = 1
        row[start : start + len(part.feature_names)] = part.observe(decision)
        return row

    def mask(self, decision: Decision) -> NDArray[np.int8]:
        return np.frombuffer(bytearray(decision.legal.ljust(self.choices, b"\0")), np.int8)

    def model_facts(self, episode: Episode) -> dict[str, Any]:
        raise Error("a model file is for one kind, so an agent of Mixed-v0 cannot be exported")
