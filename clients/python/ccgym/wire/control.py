"""The line to a compiler's LLVM plugin. docs/protocol.md is the reference."""

import socket
import struct
from collections.abc import Sequence

from ccgym import programs
from ccgym.programs import Error

_HEAD = struct.Struct("=qqq")
_LONGEST_REQUEST = 1 << 16


class Control:
    """A request may be sent only while the compiler waits for advice. Closing it ends the compiler.

    `theirs` is the other end, to be closed once the compiler has it.
    """

    def __init__(self, timeout: float) -> None:
        self.socket, self.theirs = socket.socketpair()
        self.socket.settimeout(min(timeout, 1e6))
        self.theirs.settimeout(None)
        programs.keep_from_forks(self.socket)
        self.is_open = True
        # A fork's exit status, which is negative for a signal, and its output or else its errors.
        self.end: tuple[int, bytes] | None = None

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(self.socket.recv(min(size, 1 << 20)))
            if not parts[-1]:
                raise ConnectionError
            size -= len(parts[-1])
        return b"".join(parts)

    def _exchange(self, request: bytes, descriptors: Sequence[int] = ()) -> tuple[str, int, bytes]:
        self.is_open = False  # until the reply is whole, in case of Ctrl-C
        try:
            if request:
                socket.send_fds(self.socket, [request], descriptors, socket.MSG_NOSIGNAL)
            tag, number, size = _HEAD.unpack(self._read(_HEAD.size))
            reply = chr(tag), number, self._read(size)
            self.end = reply[1:] if reply[0] == "X" else None
            self.is_open = not self.end
            return reply
        except OSError:
            return "X", 0, b""
        finally:
            if not self.is_open:
                self.socket.shutdown(socket.SHUT_RDWR)

    def _ask(self, request: bytes, descriptors: Sequence[int] = ()) -> tuple[int, bytes]:
        if len(request) > _LONGEST_REQUEST:
            raise Error(f"a name or a pipeline may have at most {_LONGEST_REQUEST - 32} bytes")
        tag, number, content = (
            self._exchange(request, descriptors) if self.is_open else ("X", 0, b"")
        )
        if tag == "K":
            return number, content
        raise Error(content.decode(errors="replace") if tag == "E" else "the compiler has gone")

    def fork(self, child: "Control", observations: int, advice: int) -> int:
        """Returns the process id of a copy that has these in place of its own."""
        with child.theirs:
            return self._ask(b"F", [child.theirs.fileno(), observations, advice])[0]

    def view(self, request: str) -> bytes:
        return self._ask(b"V" + request.encode())[1]

    def append(self, pipeline: str) -> None:
        """Has a module get those passes too, in the words of `opt -passes`, once it has stopped."""
        self._ask(b"P" + pipeline.encode())

    def stop_asking(self) -> None:
        """After the question that is open, the plugin's own kinds take the safe advice."""
        self._ask(b"S")

    def take_end(self) -> None:
        """Once the socket is readable. `end` stays None if the fork was killed."""
        if self.is_open:
            self._exchange(b"")

    def close(self) -> None:
        self.is_open = False
        self.socket.close()
        self.theirs.close()
