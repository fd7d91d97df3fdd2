"""The choice of a reward."""

import dataclasses
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from ccgym.programs import Error, check_among


@dataclasses.dataclass(frozen=True)
class CommandReward:
    """A shell command that gets the object as $1, and prints a number on its last line.

    The reward is the share by which the median of `repeats` runs is lower than the plain object's,
    or higher with `maximise`. `remeasure` runs the plain object in turn with each candidate
    instead of caching its number, which is what timings need. With `build`, that command runs
    first, and the number is the time that `command` takes. With `count` too, that time is in
    instructions, and the command must print what it does for the plain object.
    """

    command: str
    repeats: int = 1
    timeout: float = 60
    maximise: bool = False
    remeasure: bool = False
    build: str = ""
    count: bool = False

    def __post_init__(self) -> None:
        if not self.command or not 1 <= self.repeats <= 1000 or self.timeout <= 0:
            raise Error("a CommandReward needs a command, 1 to 1000 repeats, and a timeout above 0")

    def variables(self) -> dict[str, str]:
        return {
            "CCGYM_REWARD_COMMAND": self.command,
            "CCGYM_REWARD_BUILD": self.build,
            "CCGYM_REWARD_COUNT": str(int(self.count)),
            "CCGYM_REWARD_REPEATS": str(self.repeats),
            "CCGYM_REWARD_TIMEOUT": f"{self.timeout:f}s",
            "CCGYM_REWARD_MAXIMISE": str(int(self.maximise)),
            "CCGYM_REWARD_REMEASURE": str(int(self.remeasure)),
            # The script that it runs may have been edited since another environment cached it.
            "CCGYM_REWARD_EPOCH": uuid.uuid4().hex,
        }


def run_time(
    run: str = "./program",
    *,
    build: str = 'cc "$1" -o program -lm',
    by: str = "count",
    repeats: int = 5,
    timeout: float = 60,
) -> CommandReward:
    """The time that the shell command `run` takes, once `build` has made a program of the object
    in $1. Both run in a temporary folder, and $OLDPWD is the folder that Python is in.

    By "count" it is the instructions that the program runs under QEMU. By "clock" it is seconds, in
    `repeats` rounds.
    """
    check_among("measure of time", by, ("count", "clock"))
    enter = 'cd "${1%/*}" || exit\n'
    build = f"{enter}(\n{build}\n) >log 2>&1 || {{ echo error: $(head -n 3 log) >&2; exit 1; }}"
    if by == "count":
        return CommandReward(f"{enter}{run}", timeout=timeout, build=build, count=True)
    return CommandReward(f"{enter}exec >/dev/null\n{run}", repeats, timeout, build=build)


# A function gets the path of an object, and returns a number that is better the lower it is.
Reward = str | CommandReward | Callable[[Path], float]
# These may give another number on another machine.
RUN_REWARDS = ("command", "function", "run-time")


def reward_settings(reward: Reward, names: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The reward's name, and the variables that go with it."""
    if isinstance(reward, CommandReward):
        return "command", reward.variables()
    if callable(reward):
        return "function", {}
    if reward not in names:
        known = f"{', '.join(names)}, a function or a CommandReward"
        raise Error(f"unknown reward {reward!r} (choose from {known})")
    return reward, {}
