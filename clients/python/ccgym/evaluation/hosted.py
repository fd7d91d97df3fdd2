"""Policies that a daemon runs: its own, plugins, and heuristics in C or Lua."""

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from ccgym import programs
from ccgym.envs.compiles import Compiles
from ccgym.evaluation.result import Row
from ccgym.programs import CompileError, Error
from ccgym.records import read_record
from ccgym.wire.daemon import Daemon

SOURCES = (".c", ".lua")
_FAULTS = {
    "late": "answers too late",
    "policy_failed": "fails or crashes",
    "illegal": "gives illegal advice",
    "over_budget": "is past its limit of decisions",
}
_BUILD_SECONDS = 60
_MOST_BYTES = 2 << 30
_LONGEST_TEXT = 4000
# Without -Bsymbolic, a name of its own such as `step` or `select` would mean the C library's.
_TO_BUILD = (
    "-shared -fPIC -O2 -Werror=implicit-function-declaration -Werror=return-type"
    " -Wl,--no-undefined,-Bsymbolic"
)


class PolicyError(CompileError):
    """The policy is at fault, so the module has no score."""


class Hangs(PolicyError):
    """It would cost each module as long."""


def is_source(policy: Any) -> bool:
    """Unlike `script:FILE`, which names its policy."""
    is_file = isinstance(policy, str) and policy.endswith(SOURCES)
    return is_file and (":" not in policy or os.path.exists(policy))


def _text_of(log: IO[bytes]) -> str:
    """Its end, which has the daemon's word on a failure."""
    log.seek(max(log.seek(0, os.SEEK_END) - _LONGEST_TEXT, 0))
    lines = log.read().decode(errors="replace").splitlines()
    return "\n".join(line.removeprefix("ccgymd: ") for line in lines)


def _build(source: str, plugin: Path) -> None:
    top = programs.folder().parent
    command = [*shlex.split(os.environ.get("CC", "cc")), *_TO_BUILD.split()]
    command += [f"-I{top}/include", f"-I{top}/proto", os.path.join(".", source), "-lm"]
    with tempfile.TemporaryFile() as log:
        # timeout ends the compiler's own children too.
        limited = ["timeout", "-s", "KILL", str(_BUILD_SECONDS), *command, "-o", str(plugin)]
        done = subprocess.run(limited, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        if done.returncode:
            log.seek(0)
            said = log.read(_LONGEST_TEXT).decode(errors="replace").strip()
            raise PolicyError(f"the policy does not build: {said or 'that took too long'}")
    plugin.chmod(0o755)


def _status(daemon: Daemon) -> Any:
    return json.loads(programs.run("status", "--json", variables={"CCGYM_DIR": daemon.dir}))


def _watch(daemon: Daemon, timeout: float) -> Callable[[], None]:
    """Something to call now and then, which raises once no decision has been made for so long."""
    count, since = 0, time.monotonic()

    def look() -> None:
        nonlocal count, since
        if (now := _status(daemon)["totals"]["decisions"]) != count:
            count, since = now, time.monotonic()
        if time.monotonic() > since + timeout:
            raise Hangs(f"the policy or the compiler has made no decision for {timeout:g} s")

    return look


def _check_answers(status: Any, said: str) -> None:
    for environment in status["environments"]:
        counts = environment["replaced_by_cause"]
        counts["illegal"] = max(counts["illegal"] - status["totals"]["masked"], 0)
        for cause, words in _FAULTS.items():
            if counts[cause]:
                sort = Hangs if counts["late"] or "its process hung" in said else PolicyError
                raise sort(
                    f"the policy {words}, at {counts[cause]} of its decisions\n{said}".strip()
                )


class Hosted:
    """Each module gets a daemon of its own, so that nothing carries over from another."""

    def __init__(self, policy: str, seed: int) -> None:
        self._given = self._policy = policy
        self._seed = seed

    @contextlib.contextmanager
    def ready(self, kind: str) -> Iterator[str | None]:
        """Gives the reason if a heuristic's source cannot be run."""
        if "," in kind:
            raise Error("a daemon's policy is scored on one kind at a time")
        self._kind, given = kind, self._given
        with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
            failure = None
            if is_source(given) and not os.path.isfile(given):
                raise Error(f"cannot read {given}: there is no such file")
            try:
                if is_source(given) and given.endswith(".c"):
                    _build(given, plugin := Path(folder, "heuristic.so"))
                    self._policy = str(plugin)
                elif is_source(given):
                    self._policy = f"script:{given}"
                with tempfile.TemporaryFile() as log:
                    self._start(log).close()
            except PolicyError as error:
                if not is_source(given):
                    raise Error(str(error)) from None
                failure = str(error)
                if 'does not export "ccgym_policy"' in failure:
                    failure = "the policy does not build: it lacks #include <ccgym_heuristic.h>"
            yield failure

    def _start(self, log: IO[bytes], record: str | None = None) -> Daemon:
        try:
            return Daemon(
                log,
                env=self._kind,
                policy=self._policy,
                seed=self._seed,
                record=record,
                log_level="warning",
            )
        except Error:
            raise PolicyError(_text_of(log).removeprefix("error: ")) from None

    def play(
        self, compiles: Compiles, row: Row, most_steps: int | None, options: Sequence[str]
    ) -> tuple[dict[str, Any], bool]:
        """Fills in the row's actions. Returns the compile's result, and whether they are all that
        it was given."""
        words, variables = compiles.meter.command(row.module, None, *options)
        variables = variables | {"CCGYM_AGENT": ""}
        variables |= (
            {"CCGYM_ORDER_STEPS": str(most_steps)} if most_steps and compiles.is_whole else {}
        )
        with (
            tempfile.TemporaryDirectory(prefix="ccgym-") as records,
            tempfile.TemporaryFile() as log,
        ):
            with self._start(log, records) as daemon:
                if is_source(self._given):
                    daemon.confine(_MOST_BYTES)
                variables["CCGYM_DIR"] = daemon.dir
                watch = _watch(daemon, compiles.timeout)
                try:
                    result = json.loads(programs.run(*words, variables=variables, meanwhile=watch))
                except PolicyError:
                    raise
                except CompileError as error:  # its actions say how to repeat that
                    result = {"error": str(error)}
                status = _status(daemon)
            _check_answers(status, said := _text_of(log))
            if is_source(self._given) and " does not exist, and is nil" in said:
                raise PolicyError(said)
            row.masked = status["totals"]["masked"]
            if not status["totals"]["decisions"]:
                return result, True
            (facts,) = Path(records).glob("*/record.json")
            episodes = [one for one in read_record(facts.parent) if len(one)]
        first = episodes[0].features
        row.checksum = zlib.crc32(b"".join(column[:1].tobytes() for column in first.values()))
        if compiles.is_classic:
            compiles.meter.unoptimised[row.module] = int(first["instructions"].flat[0])
        advice = [
            one for each in episodes if each.advice is not None for one in each.advice.tolist()
        ]
        row.take(advice[:most_steps])
        return result, len(advice) <= (most_steps or len(advice))
