"""Requests to the `ccgym train` that started this process. It alone writes the output.

A request is a line with a verb and a size, and then so many bytes. A reply is text that ends with a
NUL. clients/cli/command/train.c has the verbs.
"""

import socket
from concurrent import futures


class MachineError(OSError):
    """A full disk, a killed compiler or the like, which says nothing about a module or a model."""


class Parent:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        # Ctrl-C interrupts only the main thread, so it cannot cut a request in two on this one.
        self._thread = futures.ThreadPoolExecutor(1)

    def _ask(self, verb: str, data: bytes) -> str:
        reply = b""
        try:
            self._socket.sendall(f"{verb} {len(data)}\n".encode() + data)
            while not reply.endswith(b"\0") and (more := self._socket.recv(4096)):
                reply += more
        except ConnectionError:
            pass
        if not reply.endswith(b"\0"):
            raise MachineError("ccgym train was killed, so nothing more is written")
        return reply[:-1].decode(errors="surrogateescape")

    def _commit(self, files: dict[str, bytes]) -> None:
        for verb, data in [*files.items(), ("commit", b"")]:
            if problem := self._ask(verb, data):
                raise MachineError(problem)

    def commit(self, **files: bytes) -> None:
        """Replaces any of `model`, `checkpoint` and `plot`: all that are given, or none. The plot
        is given as its points."""
        self._thread.submit(self._commit, files).result()

    def check_blame(self, module: str, failure: Exception) -> None:
        """Raises if this failure is the machine's."""
        if self._thread.submit(self._ask, "blame", str(failure).encode(errors="replace")).result():
            raise MachineError(
                f"{module}: {failure}. That is a failure of the machine, so training stops and its"
                " files stay as they were; run it again to resume"
            )
