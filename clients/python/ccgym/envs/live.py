"""Serving a live build, whichever of its compiles are ready."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import time
import warnings
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ccgym import programs
from ccgym.envs.codec import Codec
from ccgym.programs import Error, StrPath
from ccgym.rewards import Reward, reward_settings
from ccgym.wire.agent import Agent, Decision, Ending
from ccgym.wire.daemon import Daemon

# It outlives this process, and then ends the build's process group.
_GUARD = 'read -r _; kill -s TERM -- "-$0" 2>/dev/null'


@dataclasses.dataclass
class Batch:
    """The compiles that wait for advice, row by row, and those that have ended since the last."""

    decisions: list[Decision]
    observations: Any  # None until the build's first decision
    defaults: NDArray[Any]
    masks: NDArray[np.int8]
    ended: list[Ending]

    def __len__(self) -> int:
        return len(self.decisions)


def _end_build(build: "subprocess.Popen[bytes]", guard: "subprocess.Popen[bytes]") -> None:
    if build.poll() is None:
        os.killpg(build.pid, signal.SIGTERM)
        try:
            build.wait(timeout=10)
        except subprocess.TimeoutExpired:
            os.killpg(build.pid, signal.SIGKILL)
            build.wait()
    with guard:
        guard.kill()


def _release(held: contextlib.ExitStack, pid: int) -> None:
    if os.getpid() == pid:  # and not a forked copy
        held.close()


class LiveBuild:
    """The ready-first mode. Lockstep would wait for ever on a build with fewer compiles than slots.

        with LiveBuild(["make", "-j8", "CC=ccgym clang"]) as build:
            for batch in build:
                build.send(batch, batch.defaults)

    Without a command it serves this user's jobs on a running daemon, for as long as it is open.
    """

    def __init__(
        self,
        command: Sequence[StrPath] | None = None,
        *,
        kind: str | None = None,
        environment: str | None = None,
        cwd: StrPath | None = None,
        reward: Reward = "size",
        daemon: StrPath | bool | None = None,
        record: StrPath | None = None,
        deadline: float | None = None,
        growth: float | None = 0,
        **options: Any,
    ) -> None:
        self._codec = Codec.take_from(options)
        if self._codec.view:
            raise Error(f"observation={self._codec.view!r} needs a corpus or a dataset")
        if options:
            raise TypeError(f"unknown option {next(iter(options))!r}")
        name, variables = reward_settings(reward, ["size", "none"])
        self.observation_space: gymnasium.Space[Any] | None = None
        self.action_space: gymnasium.Space[Any] | None = None
        self._has_served = False
        self._build: subprocess.Popen[bytes] | None = None
        with contextlib.ExitStack() as held:
            if command and not daemon:
                daemon = held.enter_context(Daemon(record=record)).dir
            self._agent = held.enter_context(
                Agent(
                    environment,
                    kind=kind,
                    daemon=None if isinstance(daemon, bool) else daemon,
                    private=bool(command),
                    deadline=0 if command and deadline is None else deadline,
                    growth=growth,
                    reward=name,
                )
            )
            if command:
                search = f"{os.environ.get('PATH', os.defpath)}:{programs.folder()}"
                variables = {**os.environ, **variables, **self._agent.variables, "PATH": search}
                # ccache must neither answer for the agent nor serve its objects to other builds.
                variables |= {"CCACHE_RECACHE": "1", "CCACHE_NAMESPACE": "ccgym-agent"}
                self._build = subprocess.Popen(
                    command, cwd=cwd, env=variables, start_new_session=True
                )
                guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD, str(self._build.pid)],
                    stdin=subprocess.PIPE,
                    start_new_session=True,
                )
                assert guard.stdin
                programs.keep_from_forks(guard.stdin)
                held.callback(_end_build, self._build, guard)
            self.close = weakref.finalize(self, _release, held.pop_all(), os.getpid())

    @property
    def returncode(self) -> int | None:
        """The command's, or None while it runs."""
        return self._build.poll() if self._build else None

    def recv(self, timeout: float | None = None) -> Batch | None:
        """Waits for any decision or ending. None at the timeout, or once the build is over."""
        until = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            is_over = self.returncode is not None
            events = self._agent.receive(max(0, min(0.05, until - time.monotonic())))
            if events:
                return self._batch(events)
            if is_over and not self._has_served:
                self._has_served = True
                warnings.warn(
                    'no compile of the build asked for advice (use CC="ccgym clang")', stacklevel=2
                )
            if is_over or time.monotonic() >= until:
                return None

    def _batch(self, events: list[Decision | Ending]) -> Batch:
        self._has_served = True
        codec = self._codec
        decisions = [event for event in events if isinstance(event, Decision)]
        if decisions and self.observation_space is None:
            self.observation_space, self.action_space = codec.bind(decisions[0])
        if any(decision.episode.dtype != codec.dtype for decision in decisions):
            raise Error(
                "the build's compilers send different features (ccgym.Agent can serve that)"
            )
        space = self.observation_space
        return Batch(
            decisions,
            None if space is None else codec.observe_all(decisions),
            np.array([codec.default(one) for one in decisions]),
            np.array([self._codec.mask(one) for one in decisions], np.int8),
            [event for event in events if isinstance(event, Ending)],
        )

    def send(self, batch: Batch, actions: Any) -> None:
        """One action for each row. Batches may be answered in any order."""
        pairs = zip(batch.decisions, actions, strict=True)
        self._agent.answer_all([(one, self._codec.advise(action, one)) for one, action in pairs])

    def __iter__(self) -> Iterator[Batch]:
        while (batch := self.recv()) is not None:
            yield batch

    def __enter__(self) -> "LiveBuild":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
