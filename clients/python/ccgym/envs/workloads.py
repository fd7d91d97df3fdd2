"""The reward "run-time": a module in its project's program, under that project's workload."""

import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ccgym import programs
from ccgym.corpus import Source
from ccgym.datasets import ENDLESS, Dataset, archives
from ccgym.programs import Error
from ccgym.rewards import CommandReward, run_time


def runnable(source: Source) -> Dataset:
    """The same source, if each of its modules has a program to run in."""
    way_out = "(use the dataset programs-v1, or say what to run with ccgym.run_time)"
    if not isinstance(source, Dataset):
        raise Error(f"a corpus has no workload {way_out}")
    for module in [] if source.name == ENDLESS else source.modules:
        if source.projects[project := module.partition("/")[0]].run is None:
            raise Error(f"{project} has no workload in {source.name} {way_out}")
    return source


def _plain_objects(dataset: Dataset, project: str, compile_plain: Callable[[str], bytes]) -> Path:
    folder = programs.cache("datasets", "objects", programs.digest(dataset.build(project)))

    def store(name: str) -> None:
        if not (folder / name).exists():
            draft = (folder / name).with_suffix(".part")
            draft.write_bytes(compile_plain(f"{project}/{name}"))
            draft.rename(folder / name)

    with programs.making(folder), ThreadPoolExecutor(programs.cores()) as pool:
        folder.mkdir(exist_ok=True)
        list(pool.map(store, dataset.projects[project].sources))
    return folder


def reward_for(source: Source, module: str, compile_plain: Callable[[str], bytes]) -> CommandReward:
    """The project's other modules stay plain."""
    dataset, project = runnable(source), module.partition("/")[0]
    if dataset.name == ENDLESS:
        return run_time(build=shlex.join(dataset.link_command(project, ["module.o"])))
    recipe, folder = dataset.projects[project], _plain_objects(dataset, project, compile_plain)
    objects = [
        "module.o" if module == f"{project}/{name}" else str(folder / name)
        for name in recipe.sources
    ]
    enter, arguments = shlex.quote(str(archives.sources_of(recipe))), shlex.join(recipe.run or ())
    return run_time(
        f'cd {enter} && "$OLDPWD/program" {arguments}',
        build=shlex.join(dataset.link_command(project, objects)),
    )
