"""Finding and running the C programs, which do all the compiling, measuring and parsing."""

import contextlib
import difflib
import fcntl
import functools
import hashlib
import importlib.metadata
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

StrPath = str | os.PathLike[str]

_IN_MEMORY = "/dev/shm"
_CLEAR = "\r\x1b[K"


class Error(Exception):
    """Something that ccgym cannot do. The message says why."""


class CompileError(Error):
    """One module's compile failed."""


class AsksNothing(Error):
    """A module's compile has no decision of the environment's kind."""


def hint(word: object, names: Iterable[str]) -> str:
    """A way out of a misspelling, to end an error with."""
    known = list(names)
    close = [name for name in known if word and name.startswith(str(word).lower())]
    close = close[:1] if len(close) == 1 else difflib.get_close_matches(str(word), known, 1)
    if close:
        return f" (did you mean {close[0]!r}?)"
    return f" (choose from {', '.join(known)})" if 0 < len(known) <= 12 else ""


def check_among(what: str, word: object, names: Iterable[str]) -> None:
    if word not in (known := list(names)):
        raise Error(f"unknown {what} {word!r}{hint(word, known)}")


def cache(*parts: str) -> Path:
    """A place in the cache that the C programs use too."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ccgym", *parts)


def folder_in_memory() -> str:
    """A new one for FIFOs, which take longest to make and remove on a disk."""
    is_free = not os.environ.get("TMPDIR") and os.access(_IN_MEMORY, os.W_OK)
    return tempfile.mkdtemp(prefix="ccgym-", dir=_IN_MEMORY if is_free else None)


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]


@contextlib.contextmanager
def making(made: Path) -> Iterator[None]:
    """Lets one process at a time make something in the cache."""
    try:
        made.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{made}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise Error(f"cannot make {made}: {error.strerror or error}") from None


def cores() -> int:
    return len(os.sched_getaffinity(0))


_leashes: "weakref.WeakSet[IO[bytes] | socket.socket]" = weakref.WeakSet()


def keep_from_forks(leash: "IO[bytes] | socket.socket") -> None:
    """A program stops when its leash closes, which a forked worker's copy would put off."""
    _leashes.add(leash)


def drop_leashes() -> None:
    """Stops every program that this process has started."""
    for leash in list(_leashes):
        leash.close()


pid = os.getpid()  # which each step checks, and which costs less to look up than to ask for


def _note_fork() -> None:
    global pid
    pid = os.getpid()
    drop_leashes()


os.register_at_fork(after_in_child=_note_fork)


def _bundled() -> list[Path]:
    try:
        files = importlib.metadata.files("ccgym") or []
    except importlib.metadata.PackageNotFoundError:
        return []
    return [Path(str(file.locate())).parent for file in files if file.name == "ccgymd"]


@functools.cache
def folder() -> Path:
    """Where ccgym and ccgymd are: $CCGYM_BIN, the wheel's own, this checkout's build, or PATH."""
    given, on_path = os.environ.get("CCGYM_BIN"), shutil.which("ccgymd")
    places = [Path(given)] if given else [*_bundled(), Path(__file__).parent / "../../../build"]
    if on_path and not given:
        places.append(Path(on_path).parent)
    for place in places:
        if all(os.access(place / name, os.X_OK) for name in ("ccgym", "ccgymd")):
            return place.resolve()
    raise Error(
        f"cannot find the programs ccgym and ccgymd{f' in {given}' if given else ''}. In ccgym's"
        " source, run `scripts/setup && make`, and then `sudo make install` or set CCGYM_BIN to"
        " the folder build/."
    )


def path(name: str) -> str:
    return str(folder() / name)


def ending_of(status: int) -> str:
    """In words. A negative status is a signal."""
    if status < 0:
        return f"died of signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def run(
    *args: StrPath,
    warnings: list[str] | None = None,
    variables: dict[str, str] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> bytes:
    """Returns what a subcommand prints, and adds what it says on stderr to `warnings`. It calls
    `meanwhile` about once a second."""
    theirs, ours = os.pipe()
    # The leash closes first, so that the program has stopped by the time that it is waited for.
    with (
        open(theirs, "rb") as stdin,
        open(ours, "wb") as leash,
        subprocess.Popen(
            [path("ccgym"), *args],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=variables and {**os.environ, **variables},
            start_new_session=True,
        ) as done,
        leash,
    ):
        keep_from_forks(leash)
        while True:
            try:
                output, errors = done.communicate(timeout=1 if meanwhile else None)
                break
            except subprocess.TimeoutExpired:
                assert meanwhile
                meanwhile()
    said = [line.removeprefix("ccgym: ") for line in errors.decode(errors="replace").splitlines()]
    if done.returncode < 0:
        raise Error(f"ccgym {args[0]} {ending_of(done.returncode)}")
    if done.returncode and output.startswith(b"{"):  # a rollout's result
        raise CompileError(json.loads(output)["error"])
    if done.returncode:
        raise Error("\n".join(said) or f"ccgym ended with status {done.returncode}")
    if warnings is not None:
        warnings += said
    return output


def _write(text: str) -> None:
    """Work goes on without a reader, as when Ctrl-C has ended the `tee` that was one."""
    with contextlib.suppress(OSError):
        os.write(2, text.encode(sys.getfilesystemencoding(), "backslashreplace"))


def printable(text: str) -> str:
    """So that a name stays text on one line of a terminal."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def say(text: str) -> None:
    """One line on stderr, as the C programs write theirs."""
    shown = printable(text.replace("\n", "; "))
    _write(f"{_CLEAR * os.isatty(2)}ccgym: {shown}\n")


def show_progress(text: str) -> None:
    """Only on a terminal, where the next line takes its place. An empty one clears it."""
    if os.isatty(2):
        _write(f"{_CLEAR}ccgym: {printable(text)}" if text else _CLEAR)
