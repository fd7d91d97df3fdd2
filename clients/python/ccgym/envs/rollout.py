"""Compiles that this process starts and advises."""

import contextlib
import json
import os
import select
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Iterable, Sequence
from typing import IO, Any

from ccgym import programs
from ccgym.programs import Error, StrPath
from ccgym.rewards import CommandReward as CommandReward  # where pickles of it look
from ccgym.wire.agent import Agent, Decision, Ending
from ccgym.wire.control import Control
from ccgym.wire.daemon import Daemon
from ccgym.wire.host import Host

Result = dict[str, Any]


class Rollout:
    """One compile. It has a `decision` while it asks, and a `result` once it is over."""

    def __init__(self, module: str, function: str | None = None) -> None:
        self.module, self.function, self.tag = module, function, ""
        self.decision: Decision | None = None
        self.result: Result | None = None
        self.ending: Ending | None = None  # of its last episode that is over
        self.advice: list[float] = []
        # Its last measure, and whether the safe advice from here on would still give that.
        self.score: Result = {}
        self.is_scored = False

        self.process: subprocess.Popen[bytes] | None = None  # that will print its result
        self.fd: int | None = None  # where news of its end will come
        self.control: Control | None = None
        self.is_asking = False
        self.output = b""
        self.object: IO[bytes] | None = None  # where its process leaves that, if it is wanted

        # For a fork: the compile that it descends from, which must outlast it.
        self.root: Rollout | None = None
        self.pid = 0
        self.first_index = 0
        self.weight = 0  # of a root: the bytes of its bitcode

    def hang_up(self) -> None:
        for line in self.control, self.object:
            if line:
                line.close()
        self.control = self.object = None


def _reap(process: "subprocess.Popen[bytes]") -> None:
    with process:
        try:
            process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            process.kill()


def _shut_down(
    running: dict[str, Rollout],
    leaving: list["subprocess.Popen[bytes]"],
    held: contextlib.ExitStack,
    pid: int,
) -> None:
    if os.getpid() != pid:  # a forked copy
        return
    with held:
        leaving += [rollout.process for rollout in running.values() if rollout.process]
        for process in leaving:
            process.terminate()
        while running:
            running.popitem()[1].hang_up()
        for process in leaving:
            _reap(process)


class Runner:
    """Runs programs that stop when their stdin closes and print one line of JSON at their end, and
    is the agent of the jobs that they ask for.

    `daemon` is the folder of a running one, or True to find one as the launcher does. With none,
    and no record, one of LLVM's kinds needs no daemon.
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
        # An environment shares its runner with its forks.
        self.lock = threading.RLock()
        self.users: weakref.WeakSet[object] = weakref.WeakSet()
        self.dropped: list[Rollout] = []  # by users that were never closed
        self._by_fd: dict[int, Rollout] = {}
        self._by_tag: dict[str, Rollout] = {}
        self._leaving: list[subprocess.Popen[bytes]] = []
        self._started, self._pid = 0, os.getpid()
        with contextlib.ExitStack() as held:
            self._growth, self._host = growth, None
            self.agent: Agent | Host
            if (
                kind.startswith("llvm-")
                and "," not in kind
                and not (daemon or environment or record)
            ):
                self.agent = self._host = held.enter_context(contextlib.closing(Host(kind)))
            else:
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
            self._poller = held.enter_context(select.epoll())
            self._poller.register(self.agent, select.EPOLLIN)
            self._closer = weakref.finalize(
                self, _shut_down, self._by_tag, self._leaving, held.pop_all(), self._pid
            )

    def close(self) -> None:
        self._closer()

    def check_process(self) -> None:
        if programs.pid != self._pid:
            raise Error(
                "an environment serves only the process that made it (pickle it, or make one here)"
            )

    def enlist(self, module: str, function: str | None = None) -> Rollout:
        """A rollout that has yet to be given a process."""
        self.check_process()
        if not self._closer.alive:
            raise Error("the environment is closed")
        while self.dropped:
            self.abandon(self.dropped.pop())
        for process in [process for process in self._leaving if process.poll() is not None]:
            self._leaving.remove(process)
            _reap(process)
        return self._register(Rollout(module, function))

    def _register(self, rollout: Rollout) -> Rollout:
        self._started += 1
        rollout.tag = str(self._started)
        self._by_tag[rollout.tag] = rollout
        return rollout

    def launch(
        self,
        rollout: Rollout,
        command: Sequence[str],
        variables: dict[str, str],
        passed: Sequence[int] = (),
    ) -> Rollout:
        if isinstance(self.agent, Agent):
            variables = variables | self.agent.variables | {"CCGYM_TAG": rollout.tag}
        elif not rollout.root:  # for a fork, the command only measures
            pair = self.agent.open_pair(rollout.tag)
            command = [*command, f"--pair={pair}", f"--growth={self._growth}"]
        rollout.process = process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **variables},
            pass_fds=passed,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        programs.keep_from_forks(process.stdin)
        self._watch(rollout, process.stdout.fileno())
        return rollout

    def _watch(self, rollout: Rollout, fd: int | None) -> None:
        if rollout.fd is not None:
            del self._by_fd[rollout.fd]
            self._poller.unregister(rollout.fd)
        rollout.fd = fd
        if fd is not None:
            self._by_fd[fd] = rollout
            self._poller.register(fd, select.EPOLLIN)

    def abandon(self, rollout: Rollout) -> None:
        """Does not wait for its processes to go."""
        if self._by_tag.pop(rollout.tag, None):
            self._watch(rollout, None)
            if rollout.process:
                rollout.process.terminate()
                self._leaving.append(rollout.process)
            rollout.hang_up()
            rollout.decision = None
            if self._host:
                self._host.drop(rollout.tag)

    def _end(self, rollout: Rollout, result: Result) -> None:
        self.abandon(rollout)
        rollout.result = result | {"decisions": len(rollout.advice)} if self._host else result

    def answer(self, rollout: Rollout, advice: float) -> None:
        decision = rollout.decision
        assert decision
        self.agent.answer(decision, advice)
        rollout.advice.append(advice)
        rollout.is_scored &= advice == decision.default
        rollout.decision = None

    def advance(self, rollout: Rollout, advice: float) -> None:
        """`answer` and `wait`, by a short way if the next question is the next news."""
        if rollout.decision:
            self.answer(rollout, advice)
            if rollout.is_asking and not rollout.function and self._hear() and rollout.decision:
                return
        self.wait((rollout,))

    def answer_all(self, answers: Iterable[tuple[Rollout, float]]) -> None:
        pairs = []
        for rollout, advice in answers:
            if decision := rollout.decision:
                pairs.append((decision, advice))
                rollout.advice.append(advice)
                rollout.is_scored &= advice == decision.default
                rollout.decision = None
        self.agent.answer_all(pairs)

    def wait(self, rollouts: Sequence[Rollout], *, for_any: bool = False) -> None:
        """Until each has a decision or a result. One that takes `timeout` to get there is ended."""
        deadline = None
        for rollout in rollouts:
            while rollout.decision is None and rollout.result is None:
                if for_any and any(one.decision or one.result is not None for one in rollouts):
                    return
                # While a compiler is asking, only the socket can have news, and a poll is wasted.
                if rollout.is_asking and not for_any and self._hear():
                    continue
                rollout.is_asking = False
                deadline = deadline or time.monotonic() + self.timeout
                left = deadline - time.monotonic()
                if not self._pump(max(left, 0)) and left <= 0:
                    if rollout.control and rollout.pid:
                        os.kill(rollout.pid, signal.SIGKILL)
                    cause = f"the compiler was silent for {self.timeout:g} s"
                    self._end(rollout, {"error": cause, "timed_out": True})
            if for_any:
                return

    def _hear(self) -> bool:
        events = self.agent.read()
        for event in events:
            if not (owner := self._by_tag.get(event.episode.tag)):
                continue
            if isinstance(event, Decision):
                event.index += owner.first_index
                if owner.control or not owner.root:
                    owner.decision, owner.is_asking = event, True
            else:
                owner.ending, owner.is_asking = event, False
                if self._host and event.ending == "broken":
                    self._end(owner, {"error": f"its stream broke {event.cause}"})
        return bool(events)

    def _pump(self, seconds: float) -> bool:
        ready = self._poller.poll(min(seconds, 3600), 64)
        for fd, _ in ready:
            if rollout := self._by_fd.get(fd):
                self._collect(rollout)
            else:
                self._hear()
        return bool(ready)

    def _collect(self, rollout: Rollout) -> None:
        assert rollout.process and rollout.fd is not None
        more = os.read(rollout.fd, 65536)
        rollout.output += more
        if more:
            return
        status = rollout.process.wait()
        try:
            self._end(rollout, json.loads(rollout.output.splitlines()[-1]))
        except (IndexError, ValueError):
            self._end(rollout, {"error": f"the compile {programs.ending_of(status)}"})
