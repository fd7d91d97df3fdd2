"""Scoring a policy on a dataset or corpus, and checking somebody else's result."""

import contextlib
import dataclasses
import os
import re
import shlex
import shutil
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium

from ccgym import programs
from ccgym.corpus import Flags, split_flags
from ccgym.datasets import ENDLESS, Dataset
from ccgym.envs.task import ENVIRONMENTS, Folders, is_path
from ccgym.evaluation import policies, running
from ccgym.evaluation.hosted import Hosted, is_source
from ccgym.evaluation.policies import Env, core_of
from ccgym.evaluation.result import GAIN, Evaluation, Row
from ccgym.model import Model
from ccgym.programs import Error, StrPath
from ccgym.rewards import RUN_REWARDS

_OF_ENDLESS = 100
_DAEMONS_GROWTH = 10
_FIRST_STAGE = 4  # one module in so many
# A result may come from anywhere, and these flags neither run a program nor name a file.
_HARMLESS = re.compile(
    r"-O\w*|-g(\d|line-tables-only)?|-[DU]\w+(=\w*)?|-m(thumb|32|64)"
    r"|-(std|-target|m(arch|cpu|tune|fpu|float-abi))=[\w+.-]+"
    r"|-f(no-)?(pic|PIC|pie|PIE|(function|data)-sections|exceptions|rtti|omit-frame-pointer)"
)


def environment_id(name: str) -> str:
    """From an id, with or without its namespace, or from a kind."""
    if not isinstance(name, str):
        raise Error('give the environment by its id, such as "ccgym/Order-v0", with its options')
    by_kind = {options["kind"]: known for known, options in ENVIRONMENTS.items()}
    full = by_kind.get(name, f"ccgym/{name.rpartition('/')[2]}")
    if full not in ENVIRONMENTS:
        raise Error(f"unknown environment {name!r}{programs.hint(name, [*by_kind, *ENVIRONMENTS])}")
    return full


def _spread(modules: Sequence[str], limit: int | None, is_endless: bool) -> Sequence[str]:
    if is_endless:
        return modules[: limit or _OF_ENDLESS]
    count = min(limit or len(modules), len(modules))
    return [modules[(2 * at + 1) * len(modules) // (2 * count)] for at in range(count)]


@contextlib.contextmanager
def _environments(name: str, count: int, options: dict[str, Any]) -> Iterator[list[Env]]:
    envs: list[Env] = []
    options.setdefault("warm", 1)
    try:
        for _ in range(count):
            envs.append(gymnasium.make(name, **options))
        yield envs
    finally:
        for env in envs:
            with core_of(env).compiles.lock:
                core_of(env).compiles.close()  # and with it any forks


def evaluate(
    policy: Any,
    environment: str = "ccgym/Order-v0",
    *,
    limit: int | None = None,
    budget: float | None = None,
    seed: int = 0,
    width: int | None = None,
    test: str | None = None,
    reject_below: float | None = None,
    **options: Any,
) -> Evaluation:
    """Plays each module once. docs/evaluation.md has the details.

    `policy` is a function of (observation, info), an agent with `predict`, a `Model`, a name, or
    the path of a .c or .lua file. Other options go to `gymnasium.make`, and `split` is "test"
    unless it is given.
    """
    policy = os.fspath(policy) if isinstance(policy, os.PathLike) else policy
    name, player = environment_id(environment), policies.player_for(policy, seed, budget)
    is_named, options = isinstance(policy, str), policies.options_of(policy) | options
    if is_named and policy != "random" and "action_fn" in options:
        raise Error(f"the policy {policy} gives advice itself, so it takes no action_fn")
    if options.get("episode", "module") != "module":
        raise Error("an evaluation is of whole modules, which a policy for functions can play too")
    if (limit is not None and limit < 1) or (width is not None and width < 1):
        raise Error("`limit` and `width` must be 1 or more")
    if options.get("corpus") is None and not is_path(options.get("dataset")):
        options.setdefault("split", "test")
    if is_source(policy) and options.get("passes") is not None:
        raise Error("a heuristic chooses among all passes, so leave out `passes`")
    if is_named or isinstance(policy, Model):
        options["action"] = "advice"
    if (is_named or isinstance(policy, Model)) and policy not in ("random", "greedy"):
        options.pop("passes", None)
    if is_named and policy not in policies.OWN:
        options.setdefault("growth", _DAEMONS_GROWTH)
    width = width or (programs.cores() if is_named else 1)
    hosted = player if isinstance(player, Hosted) else None
    with contextlib.ExitStack() as held:
        envs = held.enter_context(_environments(name, 1 if hosted else width, options))
        compiles = core_of(envs[0]).compiles
        source, kind = compiles.source, ",".join(compiles.kinds)
        dataset = source if isinstance(source, Dataset) else None
        is_chosen = options.get("modules") is not None
        is_endless = bool(dataset and dataset.name == ENDLESS and not is_chosen)
        stored: dict[str, Any] = {
            "flags": split_flags(options.get("flags")),
            "growth": options.get("growth", 0),
            "start": "unoptimised" if compiles.is_whole else "optimised",
            "seed": seed,
            "budget": budget,
            "max_episode_steps": policies.most_steps(envs[0]),
        } | ({"kinds": kind} if name == "ccgym/Mixed-v0" else {})
        empty = Evaluation(
            name,
            policy if is_named else getattr(policy, "__name__", type(policy).__name__),
            running.measures_of(compiles),
            source.compiler_version,
            {key: getattr(dataset, key) for key in ("name", "split", "version")}
            if dataset
            else None,
            stored,
            programs.run("--version").decode().split()[-1],
            [],
        )

        def result_of(rows: list[Row]) -> Evaluation:
            choice = len(rows) if len(rows) < len(source.modules) else "all"
            chosen = {"modules": "named" if is_chosen else choice}
            return dataclasses.replace(empty, rows=rows, options=stored | chosen)

        modules = _spread(source.modules, limit, is_endless)
        if hosted and (failure := held.enter_context(hosted.ready(kind))):
            return result_of([Row(one, None, error=failure, blames_policy=True) for one in modules])
        run = running.Run(envs, player, empty.measures, width)
        if reject_below is not None:
            some = _spread(source.modules, -(-len(modules) // _FIRST_STAGE), is_endless)
            first = result_of(run.play(some))
            if first.score is None or first.score < reject_below:
                return dataclasses.replace(first, rejected=True)
        result = result_of(run.play(modules))
        run.run_programs(result.rows, test)
        return result


def _compiler_like(version: str) -> str | None:
    """One on PATH that has the same family and major version, or else the usual one."""
    family = "clang" if "clang" in version else "gcc"
    major = re.search(r"(\d+)\.\d+\.\d+", version.partition("version")[2] or version)
    return shutil.which(f"{family}-{major and major[1]}") or ("gcc" if family == "gcc" else None)


def _options_of(
    result: Evaluation, corpus: Folders, compiler: StrPath | None, flags: Flags
) -> dict[str, Any]:
    stored = [str(flag) for flag in result.options.get("flags", ())]
    if flags is None and not all(_HARMLESS.fullmatch(flag) for flag in stored):
        raise Error(
            f"the result has the flags {shlex.join(stored)} (to trust them, give them again)"
        )
    if (corpus is None) == (result.dataset is None):
        raise Error(
            "the result is of a corpus, so give that too"
            if corpus is None
            else "the result is of a dataset, and takes no corpus"
        )
    options: dict[str, Any] = {
        key: value for key, value in result.options.items() if key in ("growth", "start", "kinds")
    }
    options |= {"flags": stored if flags is None else flags, "reward": "none", "compiler": compiler}
    if result.options.get("modules") == "named":
        options["modules"] = [row.module for row in result.rows]
    if not result.dataset:
        return options | {"corpus": corpus}
    options["compiler"] = compiler or _compiler_like(str(result.compiler))
    return options | {"dataset": result.dataset["name"], "split": result.dataset["split"]}


def _differences(claimed: Row, found: Row) -> Iterator[str]:
    if found.error and not claimed.error:
        yield f"it fails here: {found.error}"
    if claimed.error and not found.error and (claimed.actions is not None or claimed.measures):
        yield "the result says that it fails, and here it does not"
    if found.prints_the_same is False:
        yield "its program prints something else"
    cause = ", from other code than the result's" * (claimed.checksum != found.checksum)
    for measure, pair in found.measures.items():
        if (said := claimed.measures.get(measure)) != pair and not claimed.error:
            theirs = f"{said[0]:.9g} of {said[1]:.9g}" if said else "nothing"
            yield f"{measure} is {pair[0]:.9g} of {pair[1]:.9g}{cause}; the result says {theirs}"


def check_result(
    result: Evaluation | StrPath,
    corpus: Folders = None,
    *,
    compiler: StrPath | None = None,
    flags: Flags = None,
    test: str | None = None,
    width: int | None = None,
) -> list[str]:
    """Plays a result's actions again. Returns what does not hold, so an empty list if it all does.

    A command's numbers are not measured again.
    """
    claimed = result if isinstance(result, Evaluation) else Evaluation.load(result)
    options = _options_of(claimed, corpus, compiler, flags)
    actions = {row.module: row.actions for row in claimed.rows}
    if len(actions) < len(claimed.rows):
        return ["the result counts a module twice"]
    if not claimed.has_score():
        return ["it has no score, as its policy failed", *claimed.faults()]
    measures = [measure for measure in claimed.measures if measure not in RUN_REWARDS]
    is_classic = claimed.environment == "ccgym/Classic-v0"
    if GAIN in measures and not (is_classic and "instructions" in measures[: measures.index(GAIN)]):
        return [f"{claimed.environment} has no measure {GAIN}"]
    for measure in measures:
        programs.check_among("measure", measure, ["instructions", "object-size", "size", GAIN])
    width = width or programs.cores()
    with _environments(environment_id(str(claimed.environment)), width, options) as envs:
        source = core_of(envs[0]).compiles.source
        choice = claimed.options.get("modules")
        is_endless = isinstance(source, Dataset) and source.name == ENDLESS and choice != "named"
        limit = choice if isinstance(choice, int) and 0 < choice <= len(actions) else None
        if list(_spread(source.modules, limit, is_endless)) != list(actions):
            return [f"its modules are not those that it claims to have played ({choice})"]
        versions = [(claimed.compiler, source.compiler_version)]
        if claimed.dataset and isinstance(source, Dataset):
            versions.append((claimed.dataset["version"], source.version))
        for theirs, ours in versions:
            if theirs != ours:
                warnings.warn(
                    f"the result was made with {theirs}, and this is {ours}", stacklevel=2
                )
        run = running.Run(envs, lambda _, shown: actions[shown[1]["module"]], measures, width)
        run.run_programs(rows := run.play(list(actions)), test)
    return [
        f"{found.module}: {difference}"
        for row, found in zip(claimed.rows, rows, strict=True)
        for difference in _differences(row, found)
    ]
