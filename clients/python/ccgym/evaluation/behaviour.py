"""Whether programs still print the same with advised objects in them."""

import hashlib
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ccgym import programs
from ccgym.datasets import ENDLESS, Dataset, archives
from ccgym.envs.meter import Meter
from ccgym.model import replace_file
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


def _digest(outcome: Outcome) -> str:
    """Empty for a program that cannot be compared with."""
    return (
        f"{outcome[0]} {hashlib.sha256(outcome[1]).hexdigest()}"
        if outcome and outcome[0] >= 0
        else ""
    )


def _is_same(meter: Meter, project: str, advised: dict[str, bytes]) -> bool | None:
    dataset = meter.source
    assert isinstance(dataset, Dataset)
    names = (
        [*advised]
        if dataset.name == ENDLESS
        else [f"{project}/{one}" for one in dataset.projects[project].sources]
    )
    show_progress(f"running {project}")
    kept = programs.cache("datasets", "outputs", programs.digest(dataset.locate(names[0])[0]))
    try:
        if not kept.exists():
            wanted = _digest(_project_outcome(dataset, project, [*map(meter.plain_object, names)]))
            if not wanted:
                return None
            with programs.making(kept):
                replace_file(kept, wanted.encode())
        objects = [advised.get(module) or meter.plain_object(module) for module in names]
    except Error:  # this compiler cannot build all of it
        return None
    return _digest(_project_outcome(dataset, project, objects)) == kept.read_text()


def of_dataset(meter: Meter, advised: dict[str, bytes], width: int) -> dict[str, bool]:
    """Each project that can run is linked with all of its advised objects, and the rest plain."""
    dataset = meter.source
    assert isinstance(dataset, Dataset)
    parts: dict[str, dict[str, bytes]] = defaultdict(dict)
    for module, content in advised.items():
        project = module.partition("/")[0]
        if dataset.name == ENDLESS or dataset.projects[project].run is not None:
            parts[project][module] = content
    with ThreadPoolExecutor(width) as pool:
        verdicts = pool.map(lambda project: _is_same(meter, project, parts[project]), parts)
        return {
            module: verdict
            for project, verdict in zip(parts, verdicts, strict=True)
            for module in parts[project]
            if verdict is not None
        }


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
