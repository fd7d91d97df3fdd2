"""What the subcommands that are written in Python share."""

import argparse
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

from ccgym.programs import Error, printable, say


class Parser(argparse.ArgumentParser):
    """Its errors read as those of the C programs do, and the C side answers --help."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        say(f"{message} (see --help)")
        raise SystemExit(2)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        """argparse would take the value in `--flags -O2` for an option."""
        joined: list[str] = []
        for word in words:
            joined.append(f"{joined.pop()}={word}" if joined[-1:] == ["--flags"] else word)
        return self.parse_intermixed_args(joined)


def count(text: str) -> int:
    """The type of an option that takes a whole number above 0."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"it must be a whole number above 0, and not {text!r}")
    return int(text)


def run(command: Callable[[], int | None]) -> int:
    """Returns its exit status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: say(str(message))
    try:
        return command() or 0
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    except (Error, OSError) as error:
        say(str(error))
    except KeyboardInterrupt:
        say("interrupted")
    return 1


def columns(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """A table, whose first `left` columns are set to the left and the rest to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )
