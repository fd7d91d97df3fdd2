"""The compiles of training, on this machine's cores or on a Ray cluster."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from pathlib import Path

from ccgym import programs
from ccgym.programs import Error


@dataclasses.dataclass(frozen=True)
class Task:
    corpus: int
    module: str
    model: bytes
    compiler: str | None
    trials: int | None = None  # of a probe; without any it is a compile, for its object
    seed: int = 0


Result = tuple[Task, bytes | Error]
Workers = Callable[[Iterable[Task]], Iterable[Result]]


def perform(corpora: Sequence[Path], task: Task) -> Result:
    with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
        model, output = Path(folder, "model"), Path(folder, "module.o")
        model.write_bytes(task.model)
        model.chmod(0o600)
        command = ["probe", "--leash", f"--model={model}", f"--trials={task.trials or 0}"]
        command += [f"--seed={task.seed}", *[f"--compiler={task.compiler}"] * bool(task.compiler)]
        command += [str(corpora[task.corpus]), f"./{task.module}"]
        try:
            if task.trials is not None:
                return task, programs.run(*command)
            programs.run(*command, "-o", output)
            return task, output.read_bytes()
        except Error as error:
            return task, error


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
