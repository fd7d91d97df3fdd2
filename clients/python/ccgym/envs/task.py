"""What an environment's options come to. One environment and a vector of them share this."""

import functools
import inspect
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccgym import programs
from ccgym.corpus import Corpora, Corpus, Flags, Source, split_flags
from ccgym.datasets import NAMES, Dataset
from ccgym.envs import mixed, pipelines, views
from ccgym.envs.codec import Codec, refuse_rendering
from ccgym.envs.compiles import Compiles
from ccgym.envs.drawing import Drawing
from ccgym.envs.meter import Meter
from ccgym.envs.rollout import Rollout, Runner
from ccgym.model import advice_for
from ccgym.programs import Error, StrPath
from ccgym.rewards import Reward
from ccgym.wire.agent import Decision

Folders = StrPath | Sequence[StrPath] | None

ENVIRONMENTS: dict[str, dict[str, Any]] = {
    "ccgym/Inline-v0": {"kind": "llvm-inline"},
    "ccgym/Evict-v0": {"kind": "llvm-evict"},
    "ccgym/Priority-v0": {"kind": "llvm-priority"},
    "ccgym/Order-v0": {"kind": "llvm-order", "start": "unoptimised", "reward": "instructions"},
    "ccgym/Gate-v0": {"kind": "llvm-gate", "reward": "object-size"},
    "ccgym/Options-v0": {"kind": "options", "reward": "object-size"},
    "ccgym/GccGate-v0": {"kind": "gcc-gate", "reward": "object-size"},
    "ccgym/Classic-v0": {
        "kind": "llvm-classic",
        "start": "unoptimised",
        "reward": "instructions",
        "observation": "autophase",
    },
    "ccgym/Mixed-v0": {"kind": "mixed", "reward": "object-size"},
}
STEP_LIMITS = {"ccgym/Classic-v0": 45}

# The first rows of llvm-order's menu. The rest are settings, which need a function.
_MODULE_ACTIONS = 78
_FLIPS = ("follow", "flip")


def is_path(dataset: object) -> bool:
    """Whether it is a folder or an archive, and not one of the named datasets."""
    is_text = isinstance(dataset, str) and dataset not in NAMES
    return isinstance(dataset, os.PathLike) or (
        is_text and (os.path.exists(str(dataset)) or "/" in str(dataset))
    )


def open_source(
    kind: str,
    corpus: Folders = None,
    dataset: StrPath | Dataset | None = None,
    split: str | None = None,
    compiler: StrPath | None = None,
    modules: Sequence[str] | None = None,
    flags: Flags = None,
    sizes: bool = False,
) -> Source:
    if corpus is None and is_path(dataset):
        corpus, dataset = str(dataset), None
    if corpus is None:
        # Line tables give each call its location, and change no code.
        flags = ["-gline-tables-only"] * ("llvm-inline" in kind) + split_flags(flags)
        compiler = compiler or ("gcc" if "gcc-gate" in kind else None)
        if isinstance(dataset, Dataset):
            raise Error(f"give a dataset by its name, as in dataset={dataset.name!r}")
        name = "mini-v1" if dataset is None else str(dataset)
        return Dataset(name, split or "train", compiler, modules, sizes=sizes, flags=flags)
    if dataset is not None or split:
        raise Error("a corpus takes the place of `dataset` and `split` (`modules` chooses a part)")
    if isinstance(corpus, str | os.PathLike):
        return Corpus(corpus, compiler, modules, sizes=sizes, flags=flags)
    return Corpora(corpus, compiler, modules, sizes=sizes, flags=flags)


@functools.cache
def _choice_names(kind: str, subject: str) -> list[str]:
    return programs.run("doctor", f"--choices={kind}:{subject}").decode().split()


def _offered(kind: str, passes: Sequence[str] | None, is_whole: bool) -> list[int] | None:
    """The advice for each action. In Order-v0 the first is always to stop."""
    if passes is None and not is_whole:
        return None
    if kind not in ("llvm-order", "llvm-classic"):
        raise Error("`passes` is only for Order-v0 and Classic-v0")
    names = _choice_names(kind, "")
    names = names[: -1 if kind == "llvm-classic" else _MODULE_ACTIONS if is_whole else None]
    listed = names if passes is None else [passes] if isinstance(passes, str) else passes
    wanted = dict.fromkeys(["stop"] * ("stop" in names) + [name.lstrip("-") for name in listed])
    for name in wanted:
        programs.check_among("pass", name, names)
    return [names.index(name) for name in wanted]


def _names_of(*functions: Any) -> list[str]:
    return [name for function in functions for name in inspect.signature(function).parameters]


def _names_at(decision: Decision) -> list[str]:
    return _choice_names(decision.episode.kind, "" if decision.callee else decision.subject)


def _advice_named(action: str, offered: list[int] | None, name: str, decision: Decision) -> float:
    if action == "flip" and name in _FLIPS:
        return advice_for(action, _FLIPS.index(name), decision)
    names, name = _names_at(decision), name.lstrip("-")
    known = [names[at] for at in {*offered, int(decision.default)}] if offered else names
    programs.check_among("action", name, known)
    return names.index(name)


class Task:
    def __init__(
        self,
        corpus: Folders,
        kind: str,
        *,
        render_mode: str | None = None,
        reward: Reward = "size",
        reward_at_end: bool | None = None,
        episode: str = "module",
        start: str = "optimised",
        warm: int = 16,
        kinds: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        refuse_rendering(render_mode)
        programs.check_among("episode", episode, ["module", "function"])
        programs.check_among("start", start, ["unoptimised", "optimised"])
        is_whole = start == "unoptimised"
        if is_whole != (kind == "llvm-classic") and kind != "llvm-order":
            raise Error("only Order-v0 has a choice of `start`")
        if not (is_mixed := kind == "mixed") and kinds is not None:
            raise Error("`kinds` is only for Mixed-v0")
        if episode == "function" and (is_whole or kind not in ("llvm-gate", "llvm-order")):
            raise Error('episode="function" is for Gate-v0, and Order-v0 with start="optimised"')
        if is_whole:
            options.setdefault("hidden", ("fingerprint", "mask"))
        known = [name for name in _names_of(Task, open_source, Codec, Runner) if name != "sizes"]
        for name in options:
            if name not in known:
                raise TypeError(f"unknown option {name!r}{programs.hint(name, known)}")
        shaping = {*_names_of(Codec)} - {"reward_fn", "failure_reward"}
        self.agent_options = {"start": start} | {key: options[key] for key in shaping & {*options}}
        if is_mixed:
            kind = self.agent_options["kinds"] = mixed.joined(
                mixed.KINDS[:4] if kinds is None else kinds
            )
        self.codec = (mixed.MixedCodec if is_mixed else Codec).take_from(options)
        self.codec.offered = offered = _offered(kind, self.codec.passes, is_whole)
        if kind not in ("llvm-evict", "llvm-priority"):
            self.codec.advice_named = functools.partial(_advice_named, self.codec.action, offered)
        self.pays_at_end = not is_whole if reward_at_end is None else reward_at_end
        # Whether an episode that a time limit cuts short has to be finished, for its last reward.
        self.ends_with_pay = self.pays_at_end or kind != "llvm-classic"
        chosen = {name: options.pop(name) for name in _names_of(open_source) if name in options}
        source = open_source(kind, corpus, sizes=reward == "size", **chosen)
        meter = Meter(source, reward)
        self.compiles = Compiles(kind, meter, is_whole=is_whole, warm=warm, **options)
        self.drawing = Drawing(self.compiles, episode == "function")
        self.has_facts = episode == "function" or not self.pays_at_end or is_mixed
        if isinstance(self.codec, mixed.MixedCodec):
            self.codec.firsts = mixed.first_questions(self.compiles, self.drawing)

    def check_choice(self, module: str | None, function: str | None) -> None:
        """Raises if `reset` may not take these."""
        if module is not None:
            self.compiles.source.check_chosen(module)
        if function is None:
            return
        if not self.drawing.by_function or module is None:
            raise Error('`function` needs a `module`, and an environment with episode="function"')
        if function not in (functions := self.compiles.meter.plain(module)["functions"]):
            way_out = programs.hint(function, functions)
            raise Error(f"the plain compile of {module} has no function {function!r}{way_out}")

    def look(self, rollout: Rollout, decision: Decision) -> None:
        """Gives the decision the view that the codec shows, if it shows one."""
        if (view := self.codec.view) and decision.view is None:
            content = self.compiles.view(rollout, views.request_for(view, rollout.function))
            decision.view = views.decode(view, content)
            self.codec.view_names = self.codec.view_names or views.names_in(content)

    def _output(self, rollout: Rollout, view: str) -> bytes | str:
        again = functools.partial(
            self.compiles.compile_again, rollout.module, rollout.function, rollout.advice
        )
        if view == "object":
            return again("--reward=none")[1]
        if view == "assembly":
            return again("--emit=assembly")[1].decode(errors="backslashreplace")
        with tempfile.NamedTemporaryFile(prefix="ccgym-") as file:
            again("--reward=none", f"--all-remarks={file.name}")
            return views.remarks_in(Path(file.name).read_text(errors="backslashreplace"))

    def _text(self, rollout: Rollout, view: str) -> str:
        if not self.compiles.is_whole:
            raise Error("only the order of a whole module's passes is a pipeline of opt's")
        return self.compiles.view(rollout, view).decode()

    def command_for(self, rollout: Rollout) -> str:
        pipeline = self._text(rollout, "pipeline")
        return pipelines.command_for(self.compiles.source, rollout.module, pipeline)

    def actions_in(self, rollout: Rollout, text: str) -> list[str]:
        texts = self._text(rollout, "menu").split("\n")
        return pipelines.names_for(text, _choice_names(self.compiles.kinds[0], ""), texts)

    def observe(self, rollout: Rollout, view: str, function: str | None, named: bool) -> Any:
        request = views.request_for(view, function)
        if view in views.OF_OUTPUT:
            return self._output(rollout, view)
        content = self.compiles.view(rollout, request)
        seen = views.decode(view, content)
        if named and view in views.VECTORS:
            return dict(zip(views.names_in(content), seen.tolist(), strict=True))
        return seen | {"names": views.names_in(content)} if named and view == "graph" else seen

    def action_names(self, decision: Decision) -> list[str]:
        kind = decision.episode.kind
        if self.codec.action == "flip":
            return [*_FLIPS]
        if not self.compiles.changes_ir:
            raise AttributeError(f"the actions of {kind} have no names")
        names = _names_at(decision)
        return [names[at] for at in self.codec.offered or range(len(names))]

    def facts_of(self, rollout: Rollout) -> dict[str, Any]:
        """What a step's info says beyond the decision."""
        facts = {"function": rollout.function} if rollout.function else {}
        if rollout.decision and isinstance(self.codec, mixed.MixedCodec):
            facts["kind"] = rollout.decision.episode.kind
        if not self.pays_at_end:
            score = self.compiles.measure(rollout)
            return facts | {
                key: score[key] for key in ("value", "baseline", "unmeasured") if key in score
            }
        return facts

    def earned(self, rollout: Rollout) -> float:
        """As of its last measure, or 0 if rewards come at the end."""
        return float(rollout.score.get("reward", 0.0))

    def model_facts(self, decision: Decision) -> dict[str, Any]:
        facts = self.codec.model_facts(decision.episode)
        if self.compiles.is_whole:
            facts["fixed_mask"] = self.codec.mask(decision).tolist()
        return facts
