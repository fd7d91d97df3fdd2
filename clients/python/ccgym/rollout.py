"""Compiles that this process starts and advises."""

import contextlib
import dataclasses
import json
import os
import random
import select
import subprocess
import time
import uuid
import warnings
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from ccgym import programs
from ccgym.agent import Agent, Decision, Ending
from ccgym.corpus import Corpus
from ccgym.daemon import Daemon
from ccgym.programs import Error, StrPath


@dataclasses.dataclass(frozen=True)
class CommandReward:
    """A shell command that gets the object as $1, and prints a number on its last line.

    The reward is the share by which the median of `repeats` runs is lower than the plain object's,
    or higher with `maximise`. `remeasure` runs the plain object in turn with each candidate
    instead of caching its number, which is what timings need.
    """

    command: str
    repeats: int = 1
    timeout: float = 60
    maximise: bool = False
    remeasure: bool = False

    def __post_init__(self) -> None:
        if not self.command or not 1 <= self.repeats <= 1000 or self.timeout <= 0:
            raise Error("a CommandReward needs a command, 1 to 1000 repeats, and a timeout above 0")

    def variables(self) -> dict[str, str]:
        return {
            "CCGYM_REWARD_COMMAND": self.command,
            "CCGYM_REWARD_REPEATS": str(self.repeats),
            "CCGYM_REWARD_TIMEOUT": f"{self.timeout:f}s",
            "CCGYM_REWARD_MAXIMISE": str(int(self.maximise)),
            "CCGYM_REWARD_REMEASURE": str(int(self.remeasure)),
            # The script that it runs may have been edited since another environment cached it.
            "CCGYM_REWARD_EPOCH": uuid.uuid4().hex,
        }


Reward = str | CommandReward


def reward_settings(reward: Reward, names: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The reward's name, and the variables that go with it."""
    if isinstance(reward, CommandReward):
        return "command", reward.variables()
    if reward not in names:
        raise Error(
            f"unknown reward {reward!r} (choose from {', '.join(names)} or a CommandReward)"
        )
    return reward, {}


class Rollout:
    """One compile. It has a `decision` while it asks, and a `result` once it is over."""

    def __init__(self, module: str, tag: str, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        self.module, self.tag, self.process = module, tag, process
        self.fd = process.stdout.fileno()
        self.decision: Decision | None = None
        self.result: dict[str, Any] | None = None
        self.ending: Ending | None = None  # of its last episode that is over
        self.is_asking = False
        self.output = b""


def _reap(process: "subprocess.Popen[bytes]") -> None:
    with process:
        try:
            process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            process.kill()


def _shut_down(
    running: dict[int, Rollout],
    leaving: list["subprocess.Popen[bytes]"],
    held: contextlib.ExitStack,
    pid: int,
) -> None:
    if os.getpid() != pid:  # a forked copy
        return
    with held:
        leaving += [rollout.process for rollout in running.values()]
        for process in leaving:
            process.terminate()
        for process in leaving:
            _reap(process)


class Runner:
    """Runs programs that stop when their stdin closes and print one line of JSON at their end, and
    is the agent of the jobs that they ask for.

    `daemon` is the folder of a running one, or True to find one as the launcher does.
    """

    def __init__(
        self,
        kind: str,
        *,
        daemon: StrPath | bool | None = None,
        environment: str | None = None,
        record: StrPath | None = None,
        growth: float = 0,
        timeout: float | None = 300,
    ) -> None:
        if daemon and record:
            raise Error("a running daemon records as its config says, so leave out `record`")
        if growth != 0 and not growth >= 1:
            raise Error("growth must be a factor of 1 or more, or 0 for no limit")
        self.timeout = timeout or float("inf")
        self._by_fd: dict[int, Rollout] = {}
        self._by_tag: dict[str, Rollout] = {}
        self._leaving: list[subprocess.Popen[bytes]] = []
        self._started = 0
        with contextlib.ExitStack() as held:
            folder = daemon or held.enter_context(Daemon(record=record)).dir
            self.agent = held.enter_context(
                Agent(
                    environment,
                    kind=kind,
                    daemon=None if folder is True else folder,
                    private=True,
                    window=1 << 16,
                    deadline=0,
                    growth=growth,
                    reward="none",
                )
            )
            self.close = weakref.finalize(
                self, _shut_down, self._by_fd, self._leaving, held.pop_all(), os.getpid()
            )
        self._poller = select.poll()
        self._poller.register(self.agent, select.POLLIN)

    def launch(self, name: str, command: Sequence[str], variables: dict[str, str]) -> Rollout:
        if not self.close.alive:
            raise Error("the environment is closed")
        for process in [process for process in self._leaving if process.poll() is not None]:
            self._leaving.remove(process)
            _reap(process)
        self._started += 1
        tag = str(self._started)
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **variables, **self.agent.variables, "CCGYM_TAG": tag},
            start_new_session=True,
        )
        assert process.stdin
        programs.keep_from_forks(process.stdin)
        rollout = Rollout(name, tag, process)
        self._by_fd[rollout.fd] = self._by_tag[tag] = rollout
        self._poller.register(rollout.fd, select.POLLIN)
        return rollout

    def abandon(self, rollout: Rollout) -> None:
        """Does not wait for its processes to go."""
        if self._by_tag.pop(rollout.tag, None):
            self._poller.unregister(self._by_fd.pop(rollout.fd).fd)
            rollout.process.terminate()
            rollout.decision = None
            self._leaving.append(rollout.process)

    def answer(self, rollout: Rollout, advice: float) -> None:
        assert rollout.decision
        self.agent.answer(rollout.decision, advice)
        rollout.decision = None

    def answer_all(self, answers: Iterable[tuple[Rollout, float]]) -> None:
        pairs = []
        for rollout, advice in answers:
            if rollout.decision:
                pairs.append((rollout.decision, advice))
                rollout.decision = None
        self.agent.answer_all(pairs)

    def wait(self, rollouts: Sequence[Rollout]) -> None:
        """Until each has a decision or a result. One that takes `timeout` to get there is ended."""
        deadline = None
        for rollout in rollouts:
            while rollout.decision is None and rollout.result is None:
                # While a compiler is asking, only the socket can have news, and a poll is wasted.
                if rollout.is_asking and self._hear():
                    continue
                rollout.is_asking = False
                deadline = deadline or time.monotonic() + self.timeout
                left = deadline - time.monotonic()
                if not self._pump(max(left, 0)) and left <= 0:
                    self.abandon(rollout)
                    cause = f"the compiler was silent for {self.timeout:g} s"
                    rollout.result = {"error": cause, "timed_out": True}

    def _hear(self) -> bool:
        events = self.agent.read()
        for event in events:
            if not (owner := self._by_tag.get(event.episode.tag)):
                continue
            if isinstance(event, Decision):
                owner.decision, owner.is_asking = event, True
            else:
                owner.ending, owner.is_asking = event, False
        return bool(events)

    def _pump(self, seconds: float) -> bool:
        ready = self._poller.poll(min(seconds, 3600) * 1000)
        for fd, _ in ready:
            if fd in self._by_fd:
                self._collect(self._by_fd[fd])
            else:
                self._hear()
        return bool(ready)

    def _collect(self, rollout: Rollout) -> None:
        more = os.read(rollout.fd, 65536)
        rollout.output += more
        if more:
            return
        status = rollout.process.wait()
        self.abandon(rollout)
        try:
            rollout.result = json.loads(rollout.output.splitlines()[-1])
        except (IndexError, ValueError):
            how = f"died of signal {-status}" if status < 0 else f"exited with status {status}"
            rollout.result = {"error": f"the compile {how}"}


class CorpusRunner(Runner):
    """Runs the modules of a corpus."""

    def __init__(
        self,
        kind: str,
        corpus: StrPath,
        *,
        compiler: StrPath | None = None,
        modules: Sequence[str] | None = None,
        reward: Reward = "size",
        **options: Any,
    ) -> None:
        self._reward, self._variables = reward_settings(reward, ["size", "object-size", "none"])
        self.corpus = Corpus(corpus, compiler, modules, sizes=reward == "size")
        self._quiet: set[str] = set()
        super().__init__(kind, **options)

    def start(self, module: str) -> Rollout:
        options = ["--leash", f"--reward={self._reward}", f"--compiler={self.corpus.compiler}"]
        command = [programs.path("ccgym"), "rollout", *options, self.corpus.dir, f"./{module}"]
        return self.launch(module, command, self._variables)

    def draw(self, seed: int, failed: dict[str, str] | None = None) -> Rollout:
        """Starts the first module of the seed's order that is not known to be of no use.

        The order does not depend on what is known, so neither does the module that `settle` ends
        up with.
        """
        modules, failed = self.corpus.modules, failed or {}
        dice = random.Random(seed)
        while len(self._quiet) + len(failed) < len(modules):
            if (module := dice.choice(modules)) not in self._quiet and module not in failed:
                return self.start(module)
        cause = next(iter(failed.values()), "")
        raise Error(
            f"no module of {self.corpus.dir} asks for a {self.agent.kind} decision. {cause}"
        )

    def settle(self, rollout: Rollout, seed: int) -> Rollout:
        """Waits for the first decision of what `draw` started, and draws again if there is none."""
        failed: dict[str, str] = {}
        self.wait([rollout])
        while rollout.result is not None:
            if "error" in rollout.result:
                failed[rollout.module] = rollout.result["error"]
                warnings.warn(f"skipping {rollout.module}: {failed[rollout.module]}", stacklevel=2)
            else:
                self._quiet.add(rollout.module)
            rollout = self.draw(seed, failed)
            self.wait([rollout])
        return rollout
