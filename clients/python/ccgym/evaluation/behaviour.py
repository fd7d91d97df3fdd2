"""Whether programs still print the same with advised objects in them."""

import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from ccgym.datasets import ENDLESS, Dataset, archives
from ccgym.envs.compiles import Compiles
from ccgym.programs import Error, show_progress

Outcome = tuple[int, bytes] | None  # its exit status and output, or None if it did not end

_SECONDS = 60


def _run(command: Sequence[str | Path], folder: Path | None) -> Outcome:
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except (subprocess.TimeoutExpired, OSError):  # the second, if it is for another machine
        return None
    return done.returncode, done.stdout


def _project_outcome(dataset: Dataset, project: str, objects: list[bytes]) -> Outcome:
    recipe = dataset.projects.get(project)
    with tempfile.TemporaryDirectory(prefix="ccgym-") as name:
        paths = [Path(name, f"{number}.o") for number in range(len(objects))]
        for path, content in zip(paths, objects, strict=True):
            path.write_bytes(content)
        if _run(dataset.link_command(project, list(map(str, paths))), Path(name)) != (0, b""):
            return None
        # By the same name each time, as a program may print its own.
        command = ["bash", "-c", 'exec -a program "$@"', "bash", f"{name}/program"]
        if recipe:
            return _run([*command, *(recipe.run or ())], archives.sources_of(recipe))
        return _run(command, Path(name))


def of_dataset(compiles: Compiles, advised: dict[str, bytes]) -> dict[str, bool]:
    """Each project that can run is linked with all of its advised objects, and the rest plain."""
    dataset = compiles.source
    verdicts: dict[str, bool] = {}
    assert isinstance(dataset, Dataset)
    by_project: dict[str, list[str]] = defaultdict(list)
    for module in advised:
        by_project[module.partition("/")[0]].append(module)
    for project, modules in by_project.items():
        if dataset.name != ENDLESS:
            if dataset.projects[project].run is None:
                continue
            modules = [f"{project}/{name}" for name in dataset.projects[project].sources]
        show_progress(f"running {project}")
        try:
            plain = {module: compiles.plain_object(module) for module in modules}
        except Error:  # this compiler cannot build all of it
            continue
        wanted = _project_outcome(dataset, project, list(plain.values()))
        if wanted and wanted[0] >= 0:
            objects = [advised.get(module, plain[module]) for module in modules]
            is_same = _project_outcome(dataset, project, objects) == wanted
            verdicts |= dict.fromkeys(by_project[project], is_same)
    return verdicts


def by_command(
    plain: Callable[[str], bytes], advised: dict[str, bytes], test: str
) -> dict[str, bool]:
    """`test` is a shell command that gets an object as $1, and its module's name as $2."""
    verdicts = {}
    with tempfile.TemporaryDirectory(prefix="ccgym-") as folder:
        path = Path(folder, "module.o")
        for module, content in advised.items():
            show_progress(f"testing {module}")
            outcomes = []
            for one in plain(module), content:
                path.write_bytes(one)
                outcomes.append(_run(["/bin/sh", "-c", test, "sh", path, module], None))
            if not outcomes[0] or outcomes[0][0]:
                raise Error(f"the test fails, or takes over {_SECONDS} s, with the plain {module}")
            verdicts[module] = outcomes[0] == outcomes[1]
    return verdicts
