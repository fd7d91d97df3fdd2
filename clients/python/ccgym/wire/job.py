"""A job of the daemon's for a forked compiler, which has no launcher to ask for one."""

import contextlib
import errno
import json
import os
import socket
from collections.abc import Iterator

from ccgym import programs
from ccgym.programs import Error
from ccgym.wire import agent
from ccgym.wire.agent import Agent, Decision

_JOB, _HEAD_SIZE = 10, 12


@contextlib.contextmanager
def open_job(
    owner: Agent, tag: str, decision: Decision
) -> Iterator[tuple[socket.socket, int, int]]:
    """Gives the job's connection, which lasts until it is closed, and for now the compiler's ends
    of its pair. The decision has been asked again on that pair."""
    episode = decision.episode
    request = {
        "version": 1,
        "compiler_version": episode.compiler,
        "sources": 1,
        "agent": int(owner.variables["CCGYM_AGENT"]),
        "tag": tag,
        "kinds": {episode.kind: ""},
    }
    strings = "".join(f"{text}\0" for text in ("/", "fork", episode.source, "fork"))
    connection, _ = agent.connect(owner.variables["CCGYM_DIR"])
    programs.keep_from_forks(connection)
    with contextlib.ExitStack() as ends, contextlib.ExitStack() as unless_done:
        unless_done.callback(connection.close)
        connection.sendall(agent.message(_JOB, request, strings.encode()), socket.MSG_NOSIGNAL)
        reply, passed, _, _ = socket.recv_fds(connection, 4096, 1)
        grant = json.loads(reply[_HEAD_SIZE:] or b'{"error": "the daemon has gone"}')
        if not passed:
            # The kernel drops a descriptor for which there is no room.
            raise (
                Error(grant["error"])
                if "error" in grant
                else OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            )
        ends.callback(os.close, passed[0])
        pair = []
        for suffix, mode in ("out", os.O_WRONLY), ("in", os.O_RDONLY):
            name = f"{grant['pairs'][0]['name']}.{suffix}"
            pair.append(os.open(name, mode | os.O_NONBLOCK, dir_fd=passed[0]))
            ends.callback(os.close, pair[-1])
            os.set_blocking(pair[-1], True)
        os.write(pair[0], decision.as_log())
        yield connection, pair[0], pair[1]
        unless_done.pop_all()
