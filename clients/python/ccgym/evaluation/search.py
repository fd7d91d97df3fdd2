"""A search for the order of passes that makes one module smallest.

It plays a few lists that suit most modules, and then changes them at random, the best one first. A
change is tried on a fork from shortly before it, and stays if the module shrinks.
"""

import dataclasses
import itertools
import math
import random
import time
from collections.abc import Sequence

from ccgym.envs.env import CompilerEnv
from ccgym.envs.rollout import Rollout
from ccgym.programs import Error

_EARLY = "sroa early-cse-memssa jump-threading correlated-propagation simplifycfg instcombine"
_LATE = (
    "licm loop-rotate indvars loop-deletion loop-unroll-full sroa gvn sccp bdce instcombine"
    " jump-threading correlated-propagation adce memcpyopt dse licm simplifycfg-hoist"
    " simplifycfg-sink instcombine"
)
# The first is much like the usual pipeline. Searches on the train splits found the others.
_STARTS = [
    "inferattrs lower-expect simplifycfg sroa early-cse ipsccp globalopt instcombine simplifycfg"
    f" function-attrs inline {_EARLY} inline function-attrs {_EARLY} {_LATE} inline function-attrs"
    f" deadargelim globalopt ipsccp {_EARLY} {_LATE} inline globalopt elim-avail-extern globaldce"
    " gvn instcombine dse adce simplifycfg-switch simplifycfg-hoist simplifycfg-sink instcombine",
    "inferattrs sroa simplifycfg ipsccp globalopt early-cse-memssa simplifycfg-hoist instcombine"
    " simplifycfg-sink inline jump-threading inline licm-no-speculation gvn-no-pre slp-vectorizer"
    " loop-unroll-full instcombine simplifycfg-hoist mldst-motion dse deadargelim globalopt"
    " elim-avail-extern globaldce called-value-propagation gvn",
    "inferattrs lower-expect sroa simplifycfg ipsccp globalopt function-attrs early-cse-memssa"
    " simplifycfg-hoist instcombine simplifycfg-sink inline sroa loop-rotate+simplifycfg"
    " early-cse-memssa jump-threading correlated-propagation simplifycfg instcombine"
    " function-attrs gvn-no-pre simplifycfg-hoist simplifycfg-sink memcpyopt dse adce deadargelim"
    " globalopt elim-avail-extern globaldce simplifycfg-bonus inferattrs simplifycfg-hoist"
    " simplifycfg-loops",
    "inferattrs lower-expect sroa simplifycfg ipsccp globalopt function-attrs elim-avail-extern"
    " simplifycfg-hoist instcombine inline sroa early-cse-memssa jump-threading"
    " correlated-propagation simplifycfg instcombine inline function-attrs gvn-no-pre"
    " simplifycfg-hoist instcombine dse deadargelim globalopt elim-avail-extern globaldce",
    "inferattrs sroa simplifycfg ipsccp globalopt function-attrs early-cse-memssa instcombine"
    " inline early-cse-memssa simplifycfg inline loop-unroll-full function-attrs deadargelim"
    " globalopt elim-avail-extern globaldce indvars slp-vectorizer simplifycfg-loops instcombine",
]
_TIDIERS = "instcombine simplifycfg simplifycfg-hoist simplifycfg-sink gvn early-cse-memssa"
_FIRST_MODULE_PASS = "inline"  # these may change attributes, which a fingerprint leaves out
_FORK_EVERY = 4
_PATIENCE = 400  # changes in vain, before it starts again


@dataclasses.dataclass
class _Path:
    actions: list[int]
    prints: list[int]  # the fingerprint before each action, and after the last
    forks: dict[int, Rollout]  # by the number of actions that lead there
    value: float = math.inf


def _fingerprint(rollout: Rollout) -> int:
    assert rollout.decision
    return int(rollout.decision.features["fingerprint"][0])


class _Search:
    def __init__(
        self, env: CompilerEnv, module: str, seconds: float, seed: int, most: int | None
    ) -> None:
        self.most = most
        self.until, self.dice = time.monotonic() + seconds, random.Random(seed)
        self.compiles = env.compiles.aside()
        legal = env.action_masks()
        self.numbers = {name: at for at, name in enumerate(env.action_names) if at and legal[at]}
        self.tidiers = self.listed(_TIDIERS)
        self.root = self.compiles.replay(self.compiles.start(module), ())
        self.empty = self.best = _Path([], [_fingerprint(self.root)], {0: self.root})
        self.best.value = self.value_of(self.compiles.copy(self.root))

    def listed(self, names: str) -> list[int]:
        return [self.numbers[name] for name in names.split() if name in self.numbers]

    def value_of(self, rollout: Rollout) -> float:
        """It ends the compile, since stopping still inlines what must be inlined."""
        return -float(self.compiles.finish(rollout).get("reward", -math.inf))

    def is_idle(self, path: _Path, at: int) -> bool:
        is_seen = path.actions[at] < self.numbers[_FIRST_MODULE_PASS]
        return is_seen and path.prints[at] == path.prints[at + 1]

    def play(self, base: _Path, actions: list[int], *, keeps_forks: bool = False) -> _Path:
        """Its value is infinite if it failed, ran out of time or came back to the base's course."""
        shared = _common(base.actions, actions)
        rest = _common(base.actions[shared:][::-1], actions[shared:][::-1])
        start = max(at for at in base.forks if at <= shared)
        forks = {at: fork for at, fork in base.forks.items() if at <= start}
        path = _Path(actions, base.prints[: start + 1], forks)
        changed = (
            base.actions[shared : len(base.actions) - rest] + actions[shared : len(actions) - rest]
        )
        may_rejoin = not keeps_forks and max(changed, default=0) < self.numbers[_FIRST_MODULE_PASS]
        rollout = self.compiles.copy(forks[start])
        try:
            for at, action in enumerate(actions[start:], start + 1):
                if not self.compiles.replay(rollout, [action]).decision or self.is_over():
                    return path
                path.prints.append(_fingerprint(rollout))
                left = len(actions) - at
                if may_rejoin and left <= rest and path.prints[at] == base.prints[-1 - left]:
                    return path
                if keeps_forks and (at % _FORK_EVERY == 0 or not left):
                    forks[at] = self.compiles.copy(rollout)
            path.value = self.value_of(rollout)
            return path
        finally:
            self.compiles.abandon(rollout)

    def is_over(self) -> bool:
        return time.monotonic() > self.until

    def release(self, path: _Path) -> None:
        for at, fork in path.forks.items():
            if at and self.best.forks.get(at) is not fork:
                self.compiles.abandon(fork)

    def adopt(self, path: _Path) -> None:
        """Without the passes that did nothing, if that is as good."""
        busy = [action for at, action in enumerate(path.actions) if not self.is_idle(path, at)]
        old, self.best = self.best, path
        for actions in [busy, path.actions][: 1 + (busy != path.actions)]:
            again = self.play(old, actions, keeps_forks=True)
            if again.value <= path.value:
                self.best = again
                break
            for at, fork in again.forks.items():
                if old.forks.get(at) is not fork:
                    self.compiles.abandon(fork)
        self.release(old)

    def changed(self, actions: list[int]) -> list[int]:
        dice, every = self.dice, list(self.numbers.values())
        # A late change is cheaper to try.
        at = round(len(actions) * dice.random() ** 0.5)
        new = [dice.choice(every if dice.random() < 0.6 else self.tidiers + actions)]
        match dice.choices(
            ["append", "insert", "delete", "replace", "move", "repeat"], [4, 3, 2, 1, 1, 1]
        )[0]:
            case "append":
                return actions + new + dice.sample(self.tidiers, dice.randrange(4))
            case "insert":
                return actions[:at] + new + actions[at:]
            case "delete":
                return actions[: max(at - 1, 0)] + actions[at:]
            case "replace":
                return actions[: max(at - 1, 0)] + new + actions[at:]
            case "move":
                return actions[: max(at - 1, 0)] + actions[at:] + actions[at - 1 : at]
        start = dice.randrange(len(actions) + 1)
        return actions + actions[start : start + dice.randint(2, 8)]

    def climb(self, start: _Path) -> _Path:
        old, self.best = self.best, self.empty
        self.release(old)
        if start.value < self.empty.value:
            self.adopt(start)
        tried, failures = set(), 0
        while failures < _PATIENCE and not self.is_over():
            actions = self.changed(self.best.actions)[: self.most]
            failures += 1
            if (key := tuple(actions)) not in tried and actions != self.best.actions:
                tried.add(key)
                if (path := self.play(self.best, actions)).value < self.best.value:
                    self.adopt(path)
                    failures = 0
        return self.best

    def run(self) -> list[int]:
        starts = [self.play(self.empty, self.listed(names)[: self.most]) for names in _STARTS]
        starts.sort(key=lambda path: path.value)
        found = min(self.empty, starts[0], key=lambda path: path.value)
        for start in itertools.cycle(starts):
            if self.is_over():
                break
            found = min(found, self.climb(start), key=lambda path: path.value)
        return found.actions


def _common(one: list[int], other: list[int]) -> int:
    """How many actions they start with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def best_order(
    env: CompilerEnv, module: str, seconds: float, seed: int, most: int | None
) -> Sequence[int]:
    """Of at most so many passes."""
    if not env.compiles.is_whole or env.compiles.is_classic or env.compiles.reward == "none":
        raise Error(
            "search is for Order-v0's whole modules, with a reward (ccgym tune searches the rest)"
        )
    search = _Search(env, module, seconds, seed, most)
    try:
        return [*search.run(), 0]
    finally:
        for fork in search.best.forks.values():
            search.compiles.abandon(fork)
