"""Starting, forking and measuring the compiles of a source's modules.

Where the compiler has the LLVM plugin, a module's compile is started once and held at its first
decision. That is the *root*, and each episode is a fork of its process. Otherwise, and where the
daemon records, each episode is a compile of its own, and a copy has to be given the same advice.
"""

import contextlib
import errno
import functools
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccgym import programs
from ccgym.envs.meter import Meter
from ccgym.envs.rollout import Result, Rollout, Runner
from ccgym.programs import CompileError, Error
from ccgym.rewards import RUN_REWARDS
from ccgym.wire.control import Control

_BITCODE_EACH = 1 << 20  # for each of `warm`. In memory it is ten to twenty times as large.


def _is_listening(rollout: Rollout) -> bool:
    """The launcher asks its own questions before the compiler starts."""
    return bool(rollout.decision and rollout.decision.episode.kind.startswith("llvm-"))


class Compiles(Runner):
    """The kind may be several, between commas. With `is_whole`, llvm-order replaces the usual
    pipeline. `warm` is how many roots to keep."""

    def __init__(
        self, kind: str, meter: Meter, *, is_whole: bool = False, warm: int = 16, **options: Any
    ) -> None:
        self.meter, self.reward, source = meter, meter.reward, meter.source
        self.kinds, self.is_classic = kind.split(","), kind == "llvm-classic"
        meter.variables["CCGYM_ORDER_SCOPE"] = "module" if is_whole else "function"
        self.changes_ir = kind not in ("llvm-evict", "llvm-priority")
        if self.reward == "instructions" and not self.changes_ir:
            raise Error(f"{kind} changes no IR, so choose another reward than instructions")
        if source.lacks_plugin and (
            self.reward == "instructions"
            or {*self.kinds} & {"llvm-gate", "llvm-order", "llvm-classic"}
        ):
            raise Error(f"{source.title} cannot serve this environment: {source.lacks_plugin}")
        self.source, self.is_whole, self._warm = source, is_whole, warm
        self._has_control = "llvm-" in kind and not source.lacks_plugin
        self._is_seen = bool(
            options.get("daemon") or options.get("record") or options.get("environment")
        )
        self._roots: dict[tuple[str, str | None], Rollout] = {}  # the last to be used comes last
        self._unborn: list[Rollout] = []  # whose root has yet to ask
        self._aside: Compiles | None = None
        shared = {key: options[key] for key in ("growth", "timeout") if key in options}
        self._make_aside = functools.partial(
            Compiles, kind, meter, is_whole=is_whole, warm=warm, **shared
        )
        super().__init__(kind, **options)
        self._forks = self._has_control and self._host is not None
        # Pass order asks about one function after another, so a fork can pass over the others.
        self._shares_roots = self._forks and kind == "llvm-order"

    def close(self) -> None:
        if self._aside:
            self._aside.close()
        super().close()

    def aside(self) -> "Compiles":
        """One for compiles that are nobody's episode, and so are kept out of records."""
        if self._is_seen and not self._aside:
            self._aside = self._make_aside()
        return self._aside or self

    def _run(self, rollout: Rollout, *options: str, passed: Sequence[int] = ()) -> None:
        if "--reward=function" in options:
            rollout.object = tempfile.NamedTemporaryFile(prefix="ccgym-")  # noqa: SIM115
            options += ("--reward=none", "-o", rollout.object.name)
        words, variables = self.meter.command(rollout.module, rollout.function, *options)
        self.launch(rollout, [programs.path("ccgym"), *words], variables, passed)

    def _launch(self, module: str, function: str | None, *options: str) -> Rollout:
        self.source.locate(module)  # which may fail, or take long
        rollout = self.enlist(module, function)
        options = (f"--name={module}", *(options or [f"--reward={self.reward}"]))
        if not self._has_control:
            self._run(rollout, *options)
            return rollout
        rollout.control = Control(self.timeout)
        with rollout.control.theirs as theirs:
            self._run(rollout, *options, f"--control={theirs.fileno()}", passed=[theirs.fileno()])
        return rollout

    def _root_of(self, module: str, function: str | None) -> Rollout:
        function = None if self._shares_roots else function
        root = self._roots.pop((module, function), None)
        if not (root and root.control and root.control.is_open):
            if root:
                self.abandon(root)
            root = self._launch(module, function)
            with contextlib.suppress(OSError):  # the compile will say so
                root.weight = os.path.getsize("{}/{}.bc".format(*self.source.locate(module)))
        self._roots[module, function] = root
        self._retire(root)
        return root

    def _retire(self, newest: Rollout) -> None:
        """Ends the roots that were last used longest ago, until few and small enough are left."""
        weight = sum(root.weight for root in self._roots.values())
        busy = {newest, *(rollout.root for rollout in self._by_tag.values())}
        for key, root in list(self._roots.items()):
            if len(self._roots) <= self._warm and weight <= self._warm * _BITCODE_EACH:
                break
            if root not in busy:
                weight -= root.weight
                self.abandon(self._roots.pop(key))

    def start(self, module: str, function: str | None = None) -> Rollout:
        if not self._forks:
            return self._launch(module, function)
        root = self._root_of(module, function)
        rollout = self.enlist(module, function)
        rollout.root = root
        self._unborn.append(rollout)
        return rollout

    def _fork(self, parent: Rollout, child: Rollout) -> None:
        assert parent.control and parent.decision and self._host
        child.root, child.first_index = parent.root or parent, parent.decision.index
        child.advice = parent.advice.copy()
        child.score, child.is_scored = parent.score, parent.is_scored
        try:
            child.control = Control(self.timeout)
            with self._host.pair_for_fork(child.tag, parent.decision) as pair:
                child.pid = parent.control.fork(child.control, *pair)
            self._watch(child, child.control.socket.fileno())
        except BaseException as error:
            self.abandon(child)
            if not isinstance(error, OSError):
                raise
            cause = str(error.strerror)
            if error.errno == errno.EMFILE:
                cause += " (each fork holds three, so close some or raise `ulimit -n`)"
            raise Error(f"cannot fork the compiler: {cause}") from None

    def _bear(self, rollout: Rollout, may_restart: bool = True) -> None:
        root = rollout.root
        assert root
        super().wait([root])
        if root.result is not None:
            self._end(rollout, root.result)
            return
        try:
            self._fork(root, rollout)
        except Error:
            if not may_restart or not root.control or root.control.is_open:
                raise
            # The root died while it waited, as when the machine runs out of memory.
            rollout.root = self._root_of(rollout.module, rollout.function)
            self._register(rollout)
            self._bear(rollout, may_restart=False)

    def wait(self, rollouts: Sequence[Rollout], *, for_any: bool = False) -> None:
        while self._unborn:
            rollout = self._unborn.pop()
            if rollout.tag in self._by_tag:
                try:
                    self._bear(rollout)
                except BaseException:
                    self._end(rollout, {"error": "the compiler was not forked"})
                    raise
        super().wait(rollouts, for_any=for_any)
        while self._shares_roots and [one for one in rollouts if self._pass_over(one)]:
            super().wait(rollouts, for_any=for_any)
        for one in rollouts if self.is_classic else ():
            if one.decision and not one.advice:
                self.meter.unoptimised[one.module] = int(one.decision.features["instructions"][0])

    def _pass_over(self, rollout: Rollout) -> bool:
        """Answers a question about another function than the episode's, as no step of it."""
        decision = rollout.decision
        if not decision or not rollout.function or not rollout.root:
            return False
        if decision.function == rollout.function:
            decision.index = len(rollout.advice)
            return False
        if rollout.advice:
            self.answer_the_rest(rollout)
        else:
            self.answer(rollout, decision.default)
        rollout.advice.pop()
        return True

    def _collect(self, rollout: Rollout) -> None:
        if rollout.process or not (control := rollout.control):
            super()._collect(rollout)
            return
        control.take_end()
        self._watch(rollout, None)
        rollout.hang_up()
        rollout.decision = None
        status, output = control.end or (None, b"")
        if status != 0:
            how = "was killed" if status is None else programs.ending_of(status)
            lines = [
                line for line in output.decode(errors="replace").splitlines() if "rror" in line
            ]
            self._end(rollout, {"error": ": ".join([f"the compiler {how}", *lines[:1]])})
        elif self.reward == "none":
            self._end(rollout, {})
        elif self.reward == "instructions":
            count = int(output.partition(b"\n")[0])
            self._end(rollout, self.meter.of_count(rollout.module, rollout.function, count))
        elif self.reward == "function":
            self._end(rollout, self._by_function(rollout, output))
        else:
            with open(os.memfd_create("object"), "wb", buffering=0) as file:
                file.write(output)
                options = f"--reward={self.reward}", f"--score=/proc/self/fd/{file.fileno()}"
                self._run(rollout, *options, passed=[file.fileno()])

    def _by_function(self, rollout: Rollout, content: bytes) -> Result:
        try:
            return self.meter.of_object(rollout.module, content, "function")
        except CompileError as error:
            return {"error": str(error)}

    def _scaled(self, rollout: Rollout, score: Result) -> Result:
        is_known = rollout.module in self.meter.unoptimised
        if self.reward != "instructions" or not is_known or "value" not in score:
            return score
        own, plain = self.meter.gains(rollout.module, score["value"], score["baseline"])
        return score | {"reward": own / plain}

    def _end(self, rollout: Rollout, result: Result) -> None:
        if rollout.object and "error" not in result:
            result = result | self._by_function(rollout, Path(rollout.object.name).read_bytes())
        super()._end(rollout, self._scaled(rollout, result))

    def replay(self, rollout: Rollout, advice: Sequence[float]) -> Rollout:
        """Gives it that advice, as far as it asks for it."""
        self.wait([rollout])
        for one in advice:
            if rollout.decision:
                self.answer(rollout, one)
                self.wait([rollout])
        return rollout

    def copy(self, rollout: Rollout) -> Rollout:
        """Another compile at the same decision."""
        if rollout.decision and rollout.root and self._by_tag.get(rollout.tag) is rollout:
            self._fork(rollout, child := self.enlist(rollout.module, rollout.function))
            self.wait([child])
            return child
        child = self.replay(self.start(rollout.module, rollout.function), rollout.advice)
        child.score, child.is_scored = rollout.score, rollout.is_scored
        return child

    def answer_the_rest(self, rollout: Rollout) -> None:
        """Gives the safe advice, and where it can has the compiler go on so without asking."""
        assert rollout.decision
        if _is_listening(rollout) and rollout.control and self.changes_ir and not self.is_whole:
            with contextlib.suppress(Error):  # a compiler that has gone gets its result in `wait`
                rollout.control.stop_asking()
        self.answer(rollout, rollout.decision.default)

    def finish(self, rollout: Rollout, advice: Sequence[float] = ()) -> Result:
        """Gives it that advice, and then the safe advice."""
        try:
            self.replay(rollout, advice)
            while rollout.decision:
                self.answer_the_rest(rollout)
                self.wait([rollout])
            return rollout.result or {}
        finally:
            self.abandon(rollout)

    def measure(self, rollout: Rollout) -> Result:
        """What it would earn with the safe advice from here on. If such a compile fails, the last
        measure stands, and "unmeasured" says why."""
        if rollout.is_scored or not rollout.decision:
            return rollout.score
        if self.is_whole and self.reward == "instructions":
            count = int(rollout.decision.features["instructions"][0])
            score = self.meter.of_count(rollout.module, rollout.function, count)
            rollout.score = self._scaled(rollout, score)
        else:
            aside = self.aside()
            if "error" not in (result := aside.finish(aside.copy(rollout))):
                rollout.score = {key: result[key] for key in result if key != "decisions"}
            elif self.reward in RUN_REWARDS and not rollout.advice:
                raise CompileError(f"cannot measure {rollout.module}: {result['error']}")
            else:
                rollout.score = rollout.score | {"unmeasured": result["error"]}
                warnings.warn(
                    f"a step of {rollout.module} goes unpaid: {result['error']}", stacklevel=2
                )
        rollout.is_scored = True
        if (
            rollout.root
            and rollout.root.function == rollout.function
            and not rollout.advice
            and "unmeasured" not in rollout.score
        ):
            rollout.root.score, rollout.root.is_scored = rollout.score, True
        return rollout.score

    def compile_again(
        self, module: str, function: str | None, advice: Sequence[float], *options: str
    ) -> tuple[Result, bytes]:
        """The result and output of a new compile under those options of `ccgym rollout`. It gets
        the safe advice once that advice has run out."""
        aside = self.aside()
        with tempfile.NamedTemporaryFile(prefix="ccgym-") as file:
            again = aside._launch(module, function, *options, "-o", file.name)
            if "error" in (result := aside.finish(again, advice)):
                raise CompileError(result["error"])
            return result, Path(file.name).read_bytes()

    def view(self, rollout: Rollout, request: str) -> bytes:
        """Of the code as it is, or where no compiler waits, as the optimiser leaves it."""
        if self.source.lacks_plugin:
            raise Error(f"there is no IR to observe: {self.source.lacks_plugin}")
        if _is_listening(rollout) and rollout.control:
            return rollout.control.view(request)
        place = rollout.module, rollout.function, rollout.advice
        return self.compile_again(*place, f"--emit={request}")[1]
