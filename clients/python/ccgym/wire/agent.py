"""The agent's side of the daemon's socket. docs/protocol.md is the reference."""

import json
import os
import select
import socket
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccgym.programs import Error, StrPath
from ccgym.wire.tensors import row_type

_ERROR, _ATTACH, _READY, _BEGIN, _OBSERVATION, _ADVICE, _END = 1, 20, 21, 22, 23, 24, 26
_HEAD = struct.Struct("<III")
_OBSERVATION_HEAD = struct.Struct("=QQQdd")
_HEAD_SIZE, _OBSERVATION_HEAD_SIZE = _HEAD.size, _OBSERVATION_HEAD.size
ANSWER = struct.Struct("=Qd")
_ONE_ADVICE = _HEAD.pack(_ADVICE, 0, ANSWER.size)
_NO_SIGNAL = int(socket.MSG_NOSIGNAL)  # an enum is slow to look up
_INT8 = np.dtype(np.int8)
_BRIEFLY = struct.pack("ll", 0, 50_000)  # a timeval


class Episode:
    """One compiler's stream. Advice is below `choices`, or if that is 0 from `low` to `high`."""

    def __init__(self, begin: dict[str, Any]) -> None:
        self.number: int = begin["episode"]
        self.kind: str = begin["kind"]
        self.source: str = begin["source"]
        self.tag: str = begin["tag"]
        self.compiler: str = begin.get("compiler", "")
        self.job: int = begin["job"]
        self.choices: int = begin["choices"]
        self.low: float = begin["low"]
        self.high: float = begin["high"]
        self.header: dict[str, Any] = begin["header"]
        self.dtype = row_type(self.header["features"])
        self.size = self.dtype.itemsize


class Decision:
    """A question that waits for advice.

    `default` is the safe advice, which for inlining is the compiler's own. `reward` is for the
    decision before this one, where the kind has rewards along the way.
    """

    __slots__ = (
        "_details",
        "_rest",
        "default",
        "episode",
        "index",
        "raw",
        "reward",
        "ticket",
        "view",
    )

    def __init__(
        self, episodes: dict[int, Episode], data: bytes, start: int, end: int, json_size: int = 0
    ) -> None:
        self._details: bytes | dict[str, Any] = data[start - json_size : start]
        head: tuple[int, int, int, float, float] = _OBSERVATION_HEAD.unpack_from(data, start)
        number, self.ticket, self.index, self.default, self.reward = head
        self.episode = episode = episodes[number]
        start += _OBSERVATION_HEAD_SIZE
        middle = start + episode.size
        self.raw = data[start:middle]
        self._rest = data[middle:end]
        self.view: Any = None  # what an environment shows in place of the features

    @property
    def features(self) -> np.void:
        """The tensors by name, as in `decision.features["callee_users"]`."""
        row: np.void = np.frombuffer(self.raw, self.episode.dtype)[0]
        return row

    @property
    def mask(self) -> NDArray[np.int8]:
        """1 for each legal choice."""
        return np.ndarray(self.episode.choices, _INT8, bytearray(self._rest))

    @property
    def legal(self) -> bytes:
        """The same as bytes."""
        return self._rest[: self.episode.choices]

    def allows(self, advice: float) -> bool:
        """Whether the compiler would get this advice, and not the safe one in its place."""
        episode = self.episode
        if advice == self.default:
            return True
        if not episode.low <= advice <= episode.high:
            return False
        return not episode.choices or (advice == int(advice) and self._rest[int(advice)] != 0)

    @property
    def context(self) -> str:
        """The function being compiled, for the kinds that say."""
        return self._rest[self.episode.choices : -1].decode(errors="backslashreplace")

    @property
    def subject(self) -> str:
        """What is asked about, such as a callee or a pass, or "" if the compiler does not say."""
        return str(self._detail("subject", ""))

    function = context

    @property
    def caller(self) -> str:
        """For inlining, the function that the call is in. Otherwise it is empty."""
        return self.context if self.callee else ""

    @property
    def callee(self) -> str:
        """For inlining, the function that is called, if the compiler has the LLVM plugin."""
        return self.subject if self.episode.kind == "llvm-inline" else ""

    @property
    def location(self) -> str:
        """Where a call is, as FILE:LINE:COLUMN, or "" without debug information."""
        return str(self._detail("location", ""))

    @property
    def risk(self) -> str:
        """Why this function's code must stay as it is, such as "section", or ""."""
        return str(self._detail("risk", ""))

    @property
    def callee_leaves(self) -> bool:
        """Whether inlining this call would leave its callee with no use."""
        return bool(self._detail("callee_leaves", False))

    def as_log(self) -> bytes:
        """A stream in LLVM's log format that starts with this question, and can go on as the
        compiler's own does."""
        context = {"context": self.context}
        self._detail("subject", None)
        assert isinstance(self._details, dict)
        lines = self.episode.header, context | self._details, context
        header, before, after = (json.dumps(line).encode() for line in lines)
        return b'%s\n%s\n{"observation":0}\n%s\n%s\n' % (header, before, self.raw, after)

    def _detail(self, key: str, absent: object) -> object:
        details = self._details
        if isinstance(details, bytes):  # most agents never look, so it is parsed only now
            details = self._details = dict(json.loads(details or b"{}"))
        return details.get(key, absent)


class Ending(NamedTuple):
    """How an episode ended: "complete", "broken" or "abandoned"."""

    episode: Episode
    ending: str
    cause: str
    decisions: int
    replaced: int
    reward: float | None


def message(kind: int, fields: dict[str, Any], data: bytes = b"") -> bytes:
    text = json.dumps(fields).encode()
    return _HEAD.pack(kind, len(text), len(data)) + text + data


def connect(folder: StrPath | None) -> tuple[socket.socket, str]:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    given = folder or os.environ.get("CCGYM_DIR")
    places = [given] if given else [*([f"{runtime}/ccgym"] if runtime else []), "/run/ccgym"]
    problem = None
    for place in places:
        connection = socket.socket(socket.AF_UNIX)
        try:
            held = os.open(place, os.O_PATH)  # so that a path of any length works
            try:
                connection.connect(f"/proc/self/fd/{held}/ccgym.sock")
            finally:
                os.close(held)
            return connection, os.path.abspath(place)
        except OSError as error:
            connection.close()
            problem = error.strerror
    raise Error(f"cannot reach a daemon in {places[-1]}: {problem}")


class Listener:
    """Turns what a daemon sends an agent into decisions and endings."""

    def __init__(self) -> None:
        self._unread = b""
        self._episodes: dict[int, Episode] = {}
        self._ready: dict[str, Any] = {}

    def _parse(self, data: bytes) -> list[Decision | Ending]:
        data = self._unread + data
        events: list[Decision | Ending] = []
        at, size = 0, len(data)
        while size - at >= _HEAD_SIZE:
            kind, json_size, data_size = _HEAD.unpack_from(data, at)
            start = at + _HEAD_SIZE + json_size
            if start + data_size > size:
                break
            at = start + data_size
            if kind == _OBSERVATION:
                events.append(Decision(self._episodes, data, start, at, json_size))
            elif json_size:
                self._take(kind, json.loads(data[start - json_size : start]), events)
        self._unread = data[at:]
        return events

    def _take(self, kind: int, fields: dict[str, Any], events: list[Decision | Ending]) -> None:
        if kind == _BEGIN:
            self._episodes[fields["episode"]] = Episode(fields)
        elif kind == _END:
            episode = self._episodes.pop(fields["episode"])
            events.append(Ending(episode, *(fields.get(key) for key in Ending._fields[1:])))  # type: ignore[arg-type]
        elif kind == _READY:
            self._ready = fields
        elif kind == _ERROR:
            raise Error(fields["error"])


class Agent(Listener):
    """Becomes the policy of an environment, chosen by name or by kind.

    A `private` agent gets only the jobs that run with its `variables`. For this user's jobs,
    `deadline` (in seconds), `growth` and `reward` replace the environment's, and 0 lifts a limit.
    """

    def __init__(
        self,
        environment: str | None = None,
        *,
        kind: str | None = None,
        daemon: StrPath | None = None,
        private: bool = False,
        window: int | None = None,
        deadline: float | None = None,
        growth: float | None = None,
        reward: str | None = None,
    ) -> None:
        self._socket, folder = connect(daemon)
        self._socket.settimeout(None)  # whatever setdefaulttimeout says
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _BRIEFLY)
        super().__init__()
        self._early: list[Decision | Ending] = []
        wishes = {
            "version": 1,
            "environment": environment,
            "kind": kind or (None if environment else "llvm-inline"),
            "private": private,
            "window": window,
            "deadline_ms": deadline and max(1, round(deadline * 1000)),
            "growth": growth,
            "reward": reward,
        }
        try:
            self._send(message(_ATTACH, wishes))
            while not self._ready:
                if not self._has_news(30):
                    raise Error(f"the daemon in {folder} does not answer")
                self._early += self.read()
        except BaseException:
            self._socket.close()
            raise
        self.kind: str = self._ready["kind"]
        self.variables = {"CCGYM_DIR": folder, "CCGYM_AGENT": str(self._ready["agent"])}

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self, timeout: float | None = None) -> list[Decision | Ending]:
        """Everything that is ready, after waiting up to `timeout` seconds for the socket."""
        if self._early:
            early, self._early = self._early, []
            return early
        return self.read() if self._has_news(timeout) else []

    def _has_news(self, timeout: float | None) -> bool:
        poller = select.poll()  # select() cannot take a descriptor above 1023
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(None if timeout is None else timeout * 1000))

    def read(self) -> list[Decision | Ending]:
        """The same without a poll, which costs less. It waits for 50 ms at most."""
        try:
            data = self._socket.recv(65536)
        except BlockingIOError:
            return []
        except ConnectionError:
            data = b""
        if not data:
            raise Error("the daemon has gone")
        return self._parse(data)

    def answer(self, decision: Decision, advice: float) -> None:
        self._send(_ONE_ADVICE + ANSWER.pack(decision.ticket, advice))

    def answer_all(self, answers: Iterable[tuple[Decision, float]]) -> None:
        data = b"".join([ANSWER.pack(decision.ticket, advice) for decision, advice in answers])
        if data:
            self._send(_HEAD.pack(_ADVICE, 0, len(data)) + data)

    def _send(self, message: bytes) -> None:
        try:
            self._socket.sendall(message, _NO_SIGNAL)
        except ConnectionError:
            raise Error("the daemon has gone") from None

    def close(self) -> None:
        """Its running jobs finish on safe advice."""
        self._socket.close()

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
