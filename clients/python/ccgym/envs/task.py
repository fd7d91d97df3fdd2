"""What an environment's options come to. One environment and a vector of them share this."""

import functools
import inspect
import os
from collections.abc import Sequence
from typing import Any

from ccgym import programs
from ccgym.corpus import Corpora, Corpus, Flags, Source, split_flags
from ccgym.datasets import Dataset
from ccgym.envs import views
from ccgym.envs.codec import Codec, refuse_rendering
from ccgym.envs.compiles import Compiles
from ccgym.envs.drawing import Drawing
from ccgym.envs.rollout import Rollout, Runner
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
}

# The first rows of llvm-order's menu. The rest are settings, which need a function.
_MODULE_ACTIONS = 78


def open_source(
    kind: str,
    corpus: Folders = None,
    dataset: str | Dataset | None = None,
    split: str | None = None,
    compiler: StrPath | None = None,
    modules: Sequence[str] | None = None,
    flags: Flags = None,
    sizes: bool = False,
) -> Source:
    if corpus is None:
        # Line tables give each call its location, and change no code.
        flags = ["-gline-tables-only"] * (kind == "llvm-inline") + split_flags(flags)
        compiler = compiler or ("gcc" if kind == "gcc-gate" else None)
        if isinstance(dataset, Dataset):
            raise Error(f"give a dataset by its name, as in dataset={dataset.name!r}")
        name = "mini-v1" if dataset is None else dataset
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
    """The advice for each action. The first is always to stop."""
    if passes is None:
        return [*range(_MODULE_ACTIONS)] if is_whole else None
    if kind != "llvm-order":
        raise Error("`passes` is only for Order-v0")
    names = _choice_names(kind, "")[: _MODULE_ACTIONS if is_whole else None]
    wanted = dict.fromkeys(["stop", *([passes] if isinstance(passes, str) else passes)])
    for name in wanted:
        programs.check_among("pass", name, names)
    return [names.index(name) for name in wanted]


def _names_of(*functions: Any) -> list[str]:
    return [name for function in functions for name in inspect.signature(function).parameters]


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
        **options: Any,
    ) -> None:
        refuse_rendering(render_mode)
        programs.check_among("episode", episode, ["module", "function"])
        programs.check_among("start", start, ["unoptimised", "optimised"])
        is_whole = start == "unoptimised"
        if is_whole and kind != "llvm-order":
            raise Error('only pass order can have start="unoptimised"')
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
        self.codec = Codec.take_from(options)
        self.codec.offered = _offered(kind, self.codec.passes, is_whole)
        self.pays_at_end = not is_whole if reward_at_end is None else reward_at_end
        chosen = {name: options.pop(name) for name in _names_of(open_source) if name in options}
        source = open_source(kind, corpus, sizes=reward == "size", **chosen)
        self.compiles = Compiles(
            kind, source, reward=reward, is_whole=is_whole, warm=warm, **options
        )
        self.drawing = Drawing(self.compiles, episode == "function")

    def check_choice(self, module: str | None, function: str | None) -> None:
        """Raises if `reset` may not take these."""
        if module is not None:
            self.compiles.source.check_chosen(module)
        if function is None:
            return
        if not self.drawing.by_function or module is None:
            raise Error('`function` needs a `module`, and an environment with episode="function"')
        if function not in (functions := self.compiles.plain(module)["functions"]):
            way_out = programs.hint(function, functions)
            raise Error(f"the plain compile of {module} has no function {function!r}{way_out}")

    def look(self, rollout: Rollout, decision: Decision) -> None:
        """Gives the decision the view that the codec shows, if it shows one."""
        if (view := self.codec.view) and decision.view is None:
            content = self.compiles.view(rollout, views.request_for(view, rollout.function))
            decision.view = views.decode(view, content)
            self.codec.view_names = self.codec.view_names or views.names_in(content)

    def observe(self, rollout: Rollout, view: str, function: str | None, named: bool) -> Any:
        request = views.request_for(view, function)
        if view == "object":
            place = rollout.module, rollout.function, rollout.advice
            return self.compiles.compile_again(*place, "--reward=none")[1]
        content = self.compiles.view(rollout, request)
        seen = views.decode(view, content)
        if named and view in views.VECTORS:
            return dict(zip(views.names_in(content), seen.tolist(), strict=True))
        return seen | {"names": views.names_in(content)} if named and view == "graph" else seen

    def action_names(self, decision: Decision) -> list[str]:
        kind = decision.episode.kind
        if self.codec.action == "flip":
            return ["follow", "flip"]
        if not self.compiles.changes_ir:
            raise AttributeError(f"the actions of {kind} have no names")
        subject = "" if decision.callee else decision.subject
        names = _choice_names(kind, subject)
        return [names[at] for at in self.codec.offered or range(len(names))]

    def facts_of(self, rollout: Rollout) -> dict[str, Any]:
        """What a step's info says beyond the decision."""
        facts = {"function": rollout.function} if rollout.function else {}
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
