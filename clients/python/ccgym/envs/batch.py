"""Scoring several sequences of actions from one state, on forks that run side by side."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def score(task: Task, start: Rollout, sequences: Iterable[Iterable[Any]], width: int) -> Scores:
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
                actions = iter(entry[1])
                running[compiles.copy(start)] = entry[0], actions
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
