"""Compilers' pairs, served in this process by clients/host, with no daemon between."""

import contextlib
import ctypes
import fcntl
import functools
import os
import shutil
from collections.abc import Iterable, Iterator

from ccgym import programs
from ccgym.programs import Error
from ccgym.wire.agent import ANSWER, Decision, Ending, Listener


@functools.cache
def _library() -> ctypes.CDLL:
    places = [programs.folder() / "host.so", programs.folder().parent / "lib/ccgym/host.so"]
    try:
        library = ctypes.CDLL(
            str(next((one for one in places if one.exists()), places[1])), use_errno=True
        )
    except OSError as error:
        raise Error(f"{error} (the programs must be of this package's version)") from None
    library.host_open.restype = library.host_news.restype = ctypes.c_void_p
    return library


class Host(Listener):
    """It answers and reads as an `Agent` does. A tag is a number, as text."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind, self._library = kind, _library()
        self._host = ctypes.c_void_p(self._library.host_open())
        if not self._host:
            raise Error(f"cannot serve a compiler: {os.strerror(ctypes.get_errno())}")
        self._news = ctypes.POINTER(ctypes.c_char).from_address(self._library.host_news(self._host))
        self._read, self._answer = self._library.host_read, self._library.host_answer
        self._folders: dict[str, str] = {}

    def fileno(self) -> int:
        return int(self._library.host_fd(self._host))

    def open_pair(self, tag: str) -> str:
        """Returns the path for `ccgym rollout --pair`."""
        self._folders[tag] = programs.folder_in_memory()
        path = f"{self._folders[tag]}/{self.kind}"
        with contextlib.ExitStack() as unless_done:
            ends = []
            for suffix, mode in ("out", os.O_RDONLY | os.O_NONBLOCK), ("in", os.O_RDWR):
                os.mkfifo(f"{path}.{suffix}", 0o600)
                ends.append(os.open(f"{path}.{suffix}", mode))
                unless_done.callback(os.close, ends[-1])
            self._library.host_add(self._host, int(tag), *ends, 0)
            unless_done.pop_all()
        return path

    @contextlib.contextmanager
    def pair_for_fork(self, tag: str, decision: Decision) -> Iterator[tuple[int, int]]:
        """Gives for now the compiler's ends of a pair, on which the decision is asked again."""
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as unless_done:
            heard, said = os.pipe()
            unless_done.callback(os.close, heard)
            theirs.callback(os.close, said)
            taken, given = os.pipe()
            theirs.callback(os.close, taken)
            self._library.host_add(self._host, int(tag), heard, given, decision.ticket)
            unless_done.pop_all()
            if len(log := decision.as_log()) > fcntl.fcntl(said, fcntl.F_GETPIPE_SZ):
                fcntl.fcntl(said, fcntl.F_SETPIPE_SZ, len(log))
            os.write(said, log)
            yield said, taken

    def drop(self, tag: str) -> None:
        if self._host:
            self._library.host_drop(self._host, int(tag))
        self._episodes.pop(int(tag), None)
        if folder := self._folders.pop(tag, None):
            shutil.rmtree(folder, ignore_errors=True)

    def read(self) -> list[Decision | Ending]:
        """It waits for 50 ms at most."""
        size = self._read(self._host)
        return self._parse(self._news[:size]) if size else []  # type: ignore[arg-type]

    def answer(self, decision: Decision, advice: float) -> None:
        self._answer(self._host, ANSWER.pack(decision.ticket, advice), 16)

    def answer_all(self, answers: Iterable[tuple[Decision, float]]) -> None:
        data = b"".join([ANSWER.pack(decision.ticket, advice) for decision, advice in answers])
        self._answer(self._host, data, len(data))

    def close(self) -> None:
        for tag in list(self._folders):
            self.drop(tag)
        self._library.host_close(self._host)
        self._host = ctypes.c_void_p()

        def refuse(*_: object) -> None:
            raise Error("the environment is closed")

        self._read = self._answer = refuse  # type: ignore[assignment]
