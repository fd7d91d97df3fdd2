"""The compiles of training, on this machine's cores or on a Ray cluster."""

import contextlib
import dataclasses
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent import futures
from pathlib import Path

from ccgym import programs
from ccgym.model import Move
from ccgym.programs import Error
from ccgym.training.pieces import Piece


@dataclasses.dataclass(frozen=True)
class Task:
    piece: Piece
    model: bytes
    compiler: str | None
    levers: tuple[str, ...]
    # Those of a probe. Without any, the result is the probe's first line and then the object.
    trials: int = 0
    seed: int = 0
    odds: Mapping[Move, float] = dataclasses.field(default_factory=dict)


Result = tuple[Task, bytes | Error, float]  # with the seconds that it took
Workers = Callable[[Iterable[Task]], Iterable[Result]]


def perform(corpora: Sequence[Path], task: Task) -> Result:
    started, piece = time.monotonic(), task.piece
    with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
        model, output = Path(folder, "model"), Path(folder, "module.o")
        model.write_bytes(task.model)
        model.chmod(0o600)
        command = ["probe", "--leash", f"--model={model}", f"--trials={task.trials}"]
        command += [f"--seed={task.seed}", *[f"--compiler={task.compiler}"] * bool(task.compiler)]
        command += [f"--levers={','.join(task.levers)}", *["--lto"] * (piece.stage == "link")]
        command += [f"--odds={move[0]}:{move[1]}={odds:.4f}" for move, odds in task.odds.items()]
        command += [str(corpora[piece.corpus]), *(f"./{module}" for module in piece.modules)]
        try:
            result = programs.run(*command, "-o", output)
        except Error as error:
            return task, error, time.monotonic() - started
        if not task.trials:
            result = result[: result.index(b"\n") + 1] + output.read_bytes()
    return task, result, time.monotonic() - started


@contextlib.contextmanager
def local(corpora: Sequence[Path], width: int) -> Iterator[Workers]:
    """A task is taken only once a worker is free for it.  Results come as they are ready."""
    cores = sorted(os.sched_getaffinity(0))
    free = [cores[at % len(cores)] for at in range(width)]

    def pin() -> None:
        """Waking another core for each decision costs several times what the decision does."""
        if width >= len(cores):
            os.sched_setaffinity(0, [free.pop()])

    def run(tasks: Iterable[Task]) -> Iterator[Result]:
        running: set[futures.Future[Result]] = set()
        for task in tasks:
            running.add(pool.submit(perform, corpora, task))
            if len(running) >= width:
                done, running = futures.wait(running, return_when=futures.FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in running)

    with futures.ThreadPoolExecutor(width, initializer=pin) as pool:
        try:
            yield run
        finally:
            programs.drop_leashes()


@contextlib.contextmanager
def on_ray(corpora: Sequence[Path], width: int | None, address: str) -> Iterator[Workers]:
    try:
        from ccgym.cluster import Cluster

        cluster = Cluster(corpora, address=address, actors=width, make=lambda *folders: folders)
    except (ImportError, ConnectionError, ValueError) as error:
        raise Error(f"--ray {address}: {error}") from None
    with cluster:
        yield lambda tasks: cluster.map(perform, tasks)
