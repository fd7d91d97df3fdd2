"""A private daemon."""

import os
import resource
import shutil
import socket
import subprocess
import weakref
from typing import IO

from ccgym import programs
from ccgym.programs import Error, StrPath


def _stop(process: "subprocess.Popen[bytes]", leash: socket.socket, folder: str, pid: int) -> None:
    if os.getpid() != pid:  # a forked copy
        return
    leash.shutdown(socket.SHUT_RDWR)
    leash.close()
    try:
        process.wait(timeout=30)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    shutil.rmtree(folder, ignore_errors=True)


class Daemon:
    """A ccgymd of this process's own. It stops when this process does, however that comes about.

    The keywords are its settings, as in `Daemon(policy="random", seed=7, record="records")`. What
    it and its policy print goes to `log`, or else to this process's own output.
    """

    def __init__(self, log: IO[bytes] | None = None, **settings: StrPath | int | None) -> None:
        command = [programs.path("ccgymd"), "--log-level=error"]
        for key, value in settings.items():
            if value is not None:
                command.append(f"--{key.replace('_', '-')}={value}")
        self.dir = programs.folder_in_memory()
        leash, theirs = socket.socketpair()
        programs.keep_from_forks(leash)
        with theirs:
            self._process = subprocess.Popen(
                [*command, f"--dir={self.dir}", f"--owner-fd={theirs.fileno()}"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._stop = weakref.finalize(self, _stop, self._process, leash, self.dir, os.getpid())
        if not leash.recv(1):
            self.close()
            raise Error("ccgymd did not start, and has said why on stderr")

    def confine(self, most_bytes: int) -> None:
        """Limits the memory and the files of the plugins' processes that it starts from now on."""
        for limit in resource.RLIMIT_DATA, resource.RLIMIT_FSIZE:
            if not 0 <= resource.getrlimit(limit)[0] <= most_bytes:
                resource.prlimit(self._process.pid, limit, (most_bytes, most_bytes))

    def close(self) -> None:
        """Returns once its records are written."""
        self._stop()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
