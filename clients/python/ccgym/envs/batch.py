"""Scoring several sequences of actions from one state, on forks that run side by side."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccgym.envs import pipelines
from ccgym.envs.rollout import Rollout
from ccgym.envs.task import Task
from ccgym.programs import Error

_END = object()


class Scores(NamedTuple):
    """A row for each sequence."""

    rewards: NDArray[np.float64]  # the sum of what its steps would earn, before any `reward_fn`
    values: NDArray[np.float64]  # its last `info["value"]`, or NaN if it has none
    errors: list[str | None]
    illegal: NDArray[np.bool_]  # whether one of its actions gave way to the safe advice


def _actions_for(task: Task, fork: Rollout, text: str) -> list[str]:
    """A pipeline that no actions spell goes to LLVM as it is."""
    try:
        return task.actions_in(fork, text)
    except Error:
        if not (task.compiles.is_whole and fork.control):
            raise
    fork.control.append(pipelines.passes_in(text))
    return []


def score(task: Task, start: Rollout, sequences: Iterable[Iterable[Any]], width: int) -> Scores:
    if isinstance(sequences, str):
        raise Error(f"score takes a list, such as [{sequences!r}]")
    compiles, paid = task.compiles.aside(), task.earned(start)
    waiting = enumerate(sequences)
    running: dict[Rollout, tuple[int, Iterator[Any]]] = {}
    results: dict[int, dict[str, Any]] = {}
    illegal: list[int] = []
    try:
        while True:
            while len(running) < width and (entry := next(waiting, None)):
                if not isinstance(entry[1], Iterable):
                    raise Error(f"score takes a list of sequences, such as [[{entry[1]!r}], ...]")
                running[fork := compiles.copy(start)] = entry[0], iter(entry[1])
                if isinstance(entry[1], str):
                    try:
                        running[fork] = entry[0], iter(_actions_for(task, fork, entry[1]))
                    except Error as error:
                        results[running.pop(fork)[0]] = {"error": str(error)}
                        compiles.abandon(fork)
            if not running:
                break
            compiles.wait(list(running), for_any=True)
            for rollout, (row, actions) in list(running.items()):
                if rollout.result is not None:
                    results[row] = rollout.result
                    del running[rollout]
                elif rollout.decision and (action := next(actions, _END)) is _END:
                    compiles.answer_the_rest(rollout)
                elif rollout.decision:
                    advice = task.codec.advise(action, rollout.decision)
                    illegal += [row] * (not rollout.decision.allows(advice))
                    compiles.answer(rollout, advice)
    finally:
        for rollout in running:
            compiles.abandon(rollout)
    rows = [results[row] for row in range(len(results))]
    return Scores(
        np.array([task.codec.conclude(result, {}, paid)[0] for result in rows], np.float64),
        np.array([result.get("value", math.nan) for result in rows], np.float64),
        [result.get("error") for result in rows],
        np.isin(np.arange(len(rows)), illegal),
    )
