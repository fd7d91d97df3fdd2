"""Playing modules, and measuring what their advice gives, in one compile for each."""

import concurrent.futures
import queue
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ccgym.datasets import Dataset
from ccgym.envs.compiles import Compiles
from ccgym.envs.rollout import Result
from ccgym.evaluation import behaviour
from ccgym.evaluation.hosted import Hangs, Hosted, PolicyError
from ccgym.evaluation.policies import Env, Player, core_of, most_steps
from ccgym.evaluation.result import GAIN, Row
from ccgym.programs import AsksNothing, CompileError, show_progress
from ccgym.rewards import RUN_REWARDS


def measures_of(compiles: Compiles) -> list[str]:
    """The environment's own comes first."""
    has_ir = not compiles.source.lacks_plugin and compiles.changes_ir
    names = [
        compiles.reward,
        *["instructions"] * has_ir,
        *[GAIN] * compiles.is_classic,
        "object-size",
    ]
    return [name for name in dict.fromkeys(names) if name != "none"]


class Run:
    """An environment takes a module at a time. A daemon's policy needs no more than one."""

    def __init__(
        self, envs: Sequence[Env], player: Player | Hosted, measures: Sequence[str], width: int
    ) -> None:
        self._player, self._measures, self._width = player, measures, width
        self._compiles, self._most_steps = core_of(envs[0]).compiles, most_steps(envs[0])
        self._idle: queue.SimpleQueue[Env] = queue.SimpleQueue()
        for env in envs:
            self._idle.put(env)
        self._rows: dict[str, Row] = {}
        self._objects: dict[str, bytes] = {}
        self._hung: str | None = None

    def _by_environment(
        self, player: Player, row: Row, options: Sequence[str]
    ) -> tuple[Result, bytes]:
        env = self._idle.get()
        try:
            shown = env.reset(options={"module": row.module})
            core, started = core_of(env), time.monotonic()
            row.checksum = core.get_state().checksum
            self._compiles.meter.unoptimised |= core.compiles.meter.unoptimised
            advice = player(env, shown)
            row.seconds, row.masked = (
                round(time.monotonic() - started, 2),
                shown[1].get("masked", 0),
            )
            if advice is None:
                return {}, b""
            return core.compiles.compile_again(row.module, None, row.take(advice), *options)
        except AsksNothing:
            return {}, b""
        finally:
            self._idle.put(env)

    def _by_daemon(
        self, hosted: Hosted, row: Row, options: Sequence[str], output: Path
    ) -> tuple[Result, bytes]:
        started = time.monotonic()
        result, is_all = hosted.play(
            self._compiles, row, self._most_steps, [*options, "-o", str(output)]
        )
        row.seconds = round(time.monotonic() - started, 2)
        if is_all and "error" in result:
            raise CompileError(result["error"])
        if is_all:
            return result, output.read_bytes()
        with self._compiles.lock:
            return self._compiles.compile_again(row.module, None, row.actions or (), *options)

    def _measure(self, row: Row) -> None:
        meter, module = self._compiles.meter, row.module
        with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
            tally, counts = Path(folder, "tally"), "instructions" in self._measures
            options = ["--reward=object-size", *[f"--tally={tally}"] * counts]
            if isinstance(self._player, Hosted):
                sized, content = self._by_daemon(self._player, row, options, Path(folder, "object"))
            else:
                sized, content = self._by_environment(self._player, row, options)
            if row.actions is None:
                for measure in self._measures:
                    if measure not in (*RUN_REWARDS, GAIN):
                        total = float(meter.plain(module, measure)["total"])
                        row.measures[measure] = total, total
                return
            results = {"object-size": sized}
            if counts:
                count = int(tally.read_bytes().partition(b"\n")[0])
                results["instructions"] = meter.of_count(module, None, count)
        for measure in self._measures:
            if measure == GAIN:
                row.measures[GAIN] = meter.gains(module, *row.measures["instructions"])
            elif "value" in (
                result := results.get(measure) or meter.of_object(module, content, measure)
            ):
                row.measures[measure] = result["value"], result["baseline"]
        self._objects[module] = content

    def _evaluate(self, module: str) -> Row:
        row = Row(module, None, maximises=self._compiles.meter.maximises)
        try:
            if self._hung:
                raise PolicyError(f"not played, as the policy hung on {self._hung}")
            self._measure(row)
        except CompileError as error:
            row.measures, row.error = {}, str(error)
            row.blames_policy = isinstance(error, PolicyError)
            self._hung = module if isinstance(error, Hangs) else self._hung
            if not row.blames_policy and module in (meter := self._compiles.meter).unoptimised:
                # No build could fall back from Classic-v0, so the module stays as it began.
                pair = (
                    float(meter.unoptimised[module]),
                    float(meter.plain(module, "instructions")["total"]),
                )
                both = {"instructions": pair, GAIN: meter.gains(module, *pair)}
                row.measures = {name: both[name] for name in self._measures if name in both}
        return row

    def play(self, modules: Sequence[str]) -> list[Row]:
        """None is played twice."""
        waiting = [module for module in modules if module not in self._rows]
        pool = concurrent.futures.ThreadPoolExecutor(self._width)
        try:
            show_progress(f"evaluated 0 of {len(waiting)} modules")
            rows = (pool.map if self._width > 1 else map)(self._evaluate, waiting)
            for count, row in enumerate(rows, 1):
                self._rows[row.module] = row
                show_progress(f"evaluated {count} of {len(waiting)} modules")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            show_progress("")
        return [self._rows[module] for module in modules]

    def run_programs(self, rows: Sequence[Row], test: str | None) -> None:
        objects = {
            row.module: self._objects[row.module] for row in rows if row.module in self._objects
        }
        meter, verdicts = self._compiles.meter, {}
        if test:
            verdicts = behaviour.by_command(meter.plain_object, objects, test)
        elif isinstance(meter.source, Dataset):
            verdicts = behaviour.of_dataset(meter, objects, self._width)
        for row in rows:
            row.prints_the_same = verdicts.get(row.module)
        show_progress("")
