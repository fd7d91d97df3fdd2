"""Playing modules, and measuring what their advice gives in compiles of their own."""

import concurrent.futures
import queue
import time
from collections.abc import Sequence

from ccgym.datasets import Dataset
from ccgym.envs.compiles import Compiles
from ccgym.evaluation import behaviour
from ccgym.evaluation.policies import Env, Player, PolicyError, core_of
from ccgym.evaluation.result import Row
from ccgym.programs import AsksNothing, CompileError, show_progress
from ccgym.rewards import RUN_REWARDS


def measures_of(compiles: Compiles) -> list[str]:
    """The environment's own comes first."""
    has_ir = not compiles.source.lacks_plugin and compiles.changes_ir
    names = [compiles.reward, *["instructions"] * has_ir, "object-size"]
    return [name for name in dict.fromkeys(names) if name != "none"]


def _measure(compiles: Compiles, row: Row, measures: Sequence[str]) -> bytes | None:
    """Returns the object, unless it is the plain one."""
    content = None
    for measure in measures:
        if row.actions is not None:
            result, output = compiles.compile_again(
                row.module, None, row.actions, f"--reward={measure}"
            )
            content = output if measure == "object-size" else content
            if "value" in result:
                row.measures[measure] = result["value"], result["baseline"]
        elif measure not in RUN_REWARDS:
            total = float(compiles.plain(row.module, measure)["total"])
            row.measures[measure] = total, total
    return content


def _evaluate(
    env: Env, player: Player, module: str, measures: Sequence[str]
) -> tuple[Row, bytes | None]:
    core = core_of(env)
    row = Row(module, None, maximises=core.compiles.maximises)
    try:
        try:
            shown = env.reset(options={"module": module})
        except AsksNothing:
            return row, _measure(core.compiles, row, measures)
        row.checksum, started = core.get_state().checksum, time.monotonic()
        if (advice := player(env, shown)) is not None:
            row.actions = [int(one) if one == int(one) else one for one in map(_finite, advice)]
        row.seconds = round(time.monotonic() - started, 2)
        return row, _measure(core.compiles, row, measures)
    except CompileError as error:
        row.measures, row.error = {}, str(error)
        row.blames_policy = isinstance(error, PolicyError)
        return row, None


def _finite(advice: float) -> float:
    """Advice that is no number is illegal, and so is -1."""
    return advice if abs(advice) < float("inf") else -1


def run_all(
    envs: Sequence[Env],
    player: Player,
    modules: Sequence[str],
    measures: Sequence[str],
    test: str | None,
) -> list[Row]:
    """Each environment takes a module at a time, on a thread of its own if there are several."""
    idle: queue.SimpleQueue[Env] = queue.SimpleQueue()
    for env in envs:
        idle.put(env)

    def evaluate(module: str) -> tuple[Row, bytes | None]:
        env = idle.get()
        try:
            return _evaluate(env, player, module, measures)
        finally:
            idle.put(env)

    rows: list[Row] = []
    objects: dict[str, bytes] = {}
    pool = concurrent.futures.ThreadPoolExecutor(len(envs))
    try:
        show_progress(f"evaluated 0 of {len(modules)} modules")
        for row, content in pool.map(evaluate, modules) if envs[1:] else map(evaluate, modules):
            rows.append(row)
            objects |= {row.module: content} if content else {}
            show_progress(f"evaluated {len(rows)} of {len(modules)} modules")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    compiles, verdicts = core_of(envs[0]).compiles, {}
    if test:
        verdicts = behaviour.by_command(compiles.plain_object, objects, test)
    elif isinstance(compiles.source, Dataset):
        verdicts = behaviour.of_dataset(compiles, objects)
    for row in rows:
        row.prints_the_same = verdicts.get(row.module)
    show_progress("")
    return rows
