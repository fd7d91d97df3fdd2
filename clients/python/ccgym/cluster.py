"""Rollouts on a Ray cluster. It needs the `ray` extra, and ccgym and clang on every node."""

import dataclasses
import hashlib
import io
import os
import tempfile
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import gymnasium

from ccgym import programs
from ccgym.corpus import DESCRIPTION, holds_ir, names_of
from ccgym.programs import Error, StrPath

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise ImportError("ccgym.cluster needs Ray: install ccgym with its `ray` extra") from error

Task = TypeVar("Task")
Result = TypeVar("Result")
Policy = Callable[[Any, dict[str, Any]], Any]

_MOST_TRIES = 4


@dataclasses.dataclass
class Played:
    """One episode. `info` is that of its last step."""

    seed: int
    reward: float
    steps: int
    info: dict[str, Any]


def _pack(corpus: StrPath, name: str) -> tuple[str, bytes]:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in sorted(Path(corpus).rglob("*")):
            if path.is_file():
                archive.writestr(
                    zipfile.ZipInfo(f"{name}/{path.relative_to(corpus)}"), path.read_bytes()
                )
    return name, packed.getvalue()


def _unpack(name: str, packed: bytes) -> Path:
    """A node keeps one copy, and so one cached baseline, for all its actors and later runs. It has
    the same name there, as a module of a list of corpora is named after its folder."""
    folder = programs.cache("corpora", hashlib.sha256(packed).hexdigest()[:32])
    with programs.making(folder):
        if not folder.exists():
            draft = tempfile.mkdtemp(dir=folder.parent)
            zipfile.ZipFile(io.BytesIO(packed)).extractall(draft)
            os.rename(draft, folder)
    return folder / name


class _Worker:
    def __init__(self, packed: list[tuple[str, bytes]], make: Callable[..., Any]) -> None:
        self._packed, self._make = packed, make
        self._made: Any = None

    def call(self, function: Callable[[Any, Any], Any], task: Any) -> Any:
        if self._made is None:  # here, so that a failure reaches the caller as what it is
            self._made = self._make(*(_unpack(*one) for one in self._packed))
        return function(self._made, task)


class Cluster:
    """Actors across the cluster, each with the corpus, an environment and a daemon of its own.

    `address` goes to `ray.init`, unless Ray is running already. Other options go to
    `gymnasium.make`. `make` replaces that: it gets the corpus's folder on the actor's node, or
    with a list of corpora each one's. With no corpus, each node builds the `dataset` for itself.
    """

    def __init__(
        self,
        corpus: StrPath | Sequence[StrPath] | None = None,
        env_id: str = "ccgym/Inline-v0",
        *,
        address: str | None = None,
        actors: int | None = None,
        make: Callable[..., Any] | None = None,
        **options: Any,
    ) -> None:
        is_one = isinstance(corpus, str | os.PathLike)
        corpora = [corpus] if isinstance(corpus, str | os.PathLike) else corpus or []
        for folder in corpora:
            if not (Path(folder, DESCRIPTION).exists() or holds_ir(folder)):
                raise Error(f"{folder} is not a corpus (ccgym corpus makes one)")
        self._owns_ray = not ray.is_initialized()
        if self._owns_ray:
            ray.init(address=address)
        names = names_of(corpora) if corpora and not make else ["corpus"] * len(corpora)
        self._packed = ray.put([_pack(*one) for one in zip(corpora, names, strict=True)])
        self._make = make or (
            lambda *folders: gymnasium.make(
                env_id, corpus=folders[0] if is_one else folders or None, **options
            )
        )
        cores = int(ray.cluster_resources().get("CPU", 1))
        self._actors: dict[Any, str] = {}  # and the node that each was sent to
        for _ in range(actors or cores):
            self._hire()
        self.retries = 0

    def _hire(self, suspect: str | None = None) -> Any:
        """Starts an actor on the node that has the fewest for its cores.

        An actor claims no core, so that a smaller cluster can still place it. It claims a little
        memory, because Ray puts one that claims nothing on a random node, whatever it asks for.
        The `suspect` node has just lost an actor. It comes last, as Ray takes a while to notice
        that a node is dead.
        """
        load = Counter(self._actors.values())
        cores = {
            node["NodeID"]: node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]
        }
        node = min(
            cores, key=lambda one: (not cores[one], one == suspect, load[one] / (cores[one] or 1))
        )
        worker: Any = ray.remote(_Worker)
        place = NodeAffinitySchedulingStrategy(node, soft=True)
        actor = worker.options(num_cpus=0, memory=1 << 20, scheduling_strategy=place).remote(
            self._packed, self._make
        )
        self._actors[actor] = node
        return actor

    def map(self, function: Callable[[Any, Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """Calls `function(env, task)` for each task, again if its actor is lost.

        A task is taken from `tasks` only once an actor is free for it.
        """
        if not self._actors:
            raise Error("the cluster is closed")
        fresh = ((index, task, 1) for index, task in enumerate(tasks))
        lost: deque[tuple[int, Task, int]] = deque()
        shared = ray.put(function)
        idle = list(self._actors)
        running: dict[Any, tuple[Any, int, Task, int]] = {}
        results: dict[int, Result] = {}
        while True:
            while idle and (entry := lost.popleft() if lost else next(fresh, None)):
                actor = idle.pop()
                running[actor.call.remote(shared, entry[1])] = (actor, *entry)
            if not running:
                break
            done = ray.wait(list(running))[0][0]
            actor, index, task, tries = running.pop(done)
            try:
                results[index] = ray.get(done)
                idle.append(actor)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                ray.kill(actor)
                if tries >= _MOST_TRIES:
                    raise Error(f"a task has lost {tries} actors in a row") from error
                self.retries += 1
                lost.append((index, task, tries + 1))
                idle.insert(0, self._hire(suspect=self._actors.pop(actor)))
        return [results[index] for index in range(len(results))]

    def rollouts(self, policy: Policy, seeds: Iterable[int]) -> list[Played]:
        """One episode for each seed, with actions from `policy(observation, info)`."""

        def play(env: gymnasium.Env[Any, Any], seed: int) -> Played:
            observation, info = env.reset(seed=seed)
            played, is_over = Played(seed, 0.0, 0, info), False
            while not is_over:
                observation, reward, terminated, truncated, info = env.step(
                    policy(observation, info)
                )
                played = Played(seed, played.reward + float(reward), played.steps + 1, info)
                is_over = terminated or truncated
            return played

        return self.map(play, seeds)

    def close(self) -> None:
        while self._actors:
            ray.kill(self._actors.popitem()[0])
        if self._owns_ray:
            ray.shutdown()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
