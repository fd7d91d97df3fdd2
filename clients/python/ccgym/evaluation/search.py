"""A search for the order of passes that makes one module smallest.

It plays a few lists that suit most modules, and then changes the best of them at random. A change
is tried on a fork from shortly before it, and stays if the module shrinks.
"""

import dataclasses
import math
import random
import time
from collections.abc import Sequence

from ccgym.env import CompilerEnv
from ccgym.programs import Error
from ccgym.rollout import Rollout

# These were chosen on the train splits.
_STARTS = [
    "always-inline inferattrs lower-expect simplifycfg sroa early-cse ipsccp globalopt instcombine"
    " simplifycfg function-attrs inline sroa early-cse-memssa jump-threading simplifycfg-hoist"
    " instcombine simplifycfg-sink gvn instcombine dse adce globalopt elim-avail-extern globaldce"
    " simplifycfg-switch instcombine simplifycfg-bonus",
]
_TIDIERS = "instcombine simplifycfg simplifycfg-hoist simplifycfg-sink gvn early-cse-memssa"
_FIRST_MODULE_PASS = "inline"  # these may change attributes, which a fingerprint leaves out
_FORK_EVERY = 4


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
    def __init__(self, env: CompilerEnv, module: str, seconds: float, seed: int) -> None:
        self.until, self.dice = time.monotonic() + seconds, random.Random(seed)
        self.compiles = env.compiles.aside()
        legal = env.action_masks()
        self.numbers = {name: at for at, name in enumerate(env.action_names) if at and legal[at]}
        self.tidiers = self.listed(_TIDIERS)
        self.root = self.compiles.replay(self.compiles.start(module), ())
        self.empty = self.best = _Path([], [_fingerprint(self.root)], {0: self.root})
        self.best.value = self.value_of(self.root)

    def listed(self, names: str) -> list[int]:
        return [self.numbers[name] for name in names.split() if name in self.numbers]

    def value_of(self, rollout: Rollout) -> float:
        rollout.score = rollout.score if rollout.is_scored else {}
        return -float(self.compiles.measure(rollout).get("reward", -math.inf))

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

    def run(self) -> list[int]:
        paths = [self.play(self.empty, self.listed(names)) for names in _STARTS]
        if (first := min(paths, key=lambda path: path.value)).value < self.best.value:
            self.adopt(first)
        tried = set()
        while not self.is_over():
            actions = self.changed(self.best.actions)
            if (key := tuple(actions)) not in tried and actions != self.best.actions:
                tried.add(key)
                if (path := self.play(self.best, actions)).value < self.best.value:
                    self.adopt(path)
        return self.best.actions


def _common(one: list[int], other: list[int]) -> int:
    """How many actions they start with alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def best_order(env: CompilerEnv, module: str, seconds: float, seed: int) -> Sequence[int]:
    if not env.compiles.is_whole or env.compiles.reward == "none":
        raise Error(
            "search orders a whole module's passes by a reward (ccgym tune searches the rest)"
        )
    search = _Search(env, module, seconds, seed)
    try:
        return [*search.run(), 0]
    finally:
        for fork in search.best.forks.values():
            search.compiles.abandon(fork)
