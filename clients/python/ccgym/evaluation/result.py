"""An evaluation, as a table and as a file. docs/evaluation.md describes the file."""

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ccgym import commands
from ccgym.model import replace_file
from ccgym.programs import Error, StrPath

FORMAT = 1
GAIN = "gain"  # CompilerGym's reward: the instructions removed, and those that -Oz removes
_TITLES = {GAIN: "removed", "object-size": "object bytes", "size": "linked bytes"}
_RESAMPLINGS = 2000


@dataclasses.dataclass
class Row:
    """One module. `actions` is None where the compiler's own pipeline ran."""

    module: str
    actions: list[float] | None
    # By the name of a reward: its value, and the plain compile's.
    measures: dict[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    seconds: float = 0
    checksum: int | None = None  # of the first observation
    prints_the_same: bool | None = None  # None if it is not part of a program that can be run
    error: str | None = None
    maximises: bool | None = None  # a command's number. None in a result that does not say.
    blames_policy: bool = False  # for the error
    masked: int = 0  # how many of the policy's choices gave way to the safe advice

    def take(self, advice: Sequence[float]) -> list[float]:
        """As its actions. Advice that is no number is illegal, and so is -1."""
        finite = [one if math.isfinite(one) else -1 for one in advice]
        self.actions = [int(one) if one == int(one) else one for one in finite]
        return self.actions

    def ratio(self, measure: str) -> float:
        """More is better. A failed compile is 1, as a build falls back. A failed policy is NaN."""
        if self.blames_policy:
            return math.nan
        value, baseline = self.measures.get(measure, (1, 1))
        if measure == GAIN:
            return max(value / baseline, 0)
        if self.maximises and measure == "command":
            value, baseline = baseline, value
        if value == baseline:
            return 1.0
        if value > 0 and baseline > 0:
            return baseline / value
        if self.maximises is None:
            return 1.0
        return math.exp((baseline - value) / max(abs(value), abs(baseline)))


@dataclasses.dataclass
class Evaluation:
    environment: str
    policy: str
    measures: list[str]  # the first is the environment's reward
    compiler: str
    dataset: dict[str, str] | None  # its name, split and version, or None for a corpus
    options: dict[str, Any]  # those that a replay needs
    ccgym: str
    rows: list[Row]
    rejected: bool = False  # by the first stage, so that the rows are only that stage's

    @property
    def score(self) -> float | None:
        """The mean of the first measure. None after any fault, so that none can pay."""
        return None if self.faults() else self.geomean()

    @property
    def error(self) -> str | None:
        """What went wrong, if anything did."""
        return "\n".join(self.faults()) or None

    def _logarithms(self, measure: str | None) -> Any:
        if measure not in (None, *self.measures):
            raise Error(f"it has no measure {measure!r} (choose from {', '.join(self.measures)})")
        with np.errstate(divide="ignore"):
            return np.log([row.ratio(measure or self.measures[0]) for row in self.rows])

    def geomean(self, measure: str | None = None) -> float:
        """Of the plain compile's measure over the policy's, so that more is better."""
        return math.exp(self._logarithms(measure).mean())

    def interval(self, measure: str | None = None) -> tuple[float, float]:
        """Of 95%, from resampling the modules."""
        logarithms, dice = self._logarithms(measure), np.random.default_rng(0)
        means = [dice.choice(logarithms, len(logarithms)).mean() for _ in range(_RESAMPLINGS)]
        low, high = np.quantile(np.exp(means), [0.025, 0.975])
        return float(low), float(high)

    def has_score(self) -> bool:
        return not any(row.blames_policy for row in self.rows)

    def faults(self) -> list[str]:
        """Each once, with the first module that has it."""
        modules: dict[str, list[str]] = {}
        for row in self.rows:
            if row.error or row.prints_the_same is False:
                modules.setdefault(row.error or "its program prints something else", []).append(
                    row.module
                )
        return [
            f"{some[0]}{f' and {len(some) - 1} more' * bool(some[1:])}: {fault}"
            for fault, some in modules.items()
        ]

    def __str__(self) -> str:
        titles = [_TITLES.get(measure, measure) for measure in self.measures]
        table = [["module", "steps", *(cell for one in titles for cell in (one, "plain", "ratio"))]]
        table[0] += ["seconds", "output"]
        for row in self.rows:
            cells = [row.module, str(len(row.actions or ()))]
            for measure in self.measures:
                cells += [f"{one:.9g}" for one in row.measures.get(measure, ())] or ["-", "-"]
                cells.append(f"{row.ratio(measure):.3f}")
            output = {None: "-", True: "same", False: "DIFFERS"}[row.prints_the_same]
            table.append([*cells, f"{row.seconds:.1f}", "FAILED" if row.error else output])
        means = [
            "{}: geometric mean {:.3f} (95% interval {:.3f} to {:.3f})".format(
                title, self.geomean(measure), *self.interval(measure)
            )
            for title, measure in zip(titles, self.measures, strict=True)
        ]
        if broken := sum(row.blames_policy for row in self.rows):
            means = [f"no score, as the policy failed on {broken} of {len(self.rows)} modules"]
        if masked := sum(row.masked for row in self.rows):
            means.append(f"{masked} of its choices were masked, and gave way to the safe advice")
        if self.rejected:
            means.append("the first stage rejected it, so the other modules were not played")
        return "\n".join([commands.columns(table), "", *means])

    def to_json(self) -> str:
        """With a line for each module."""
        head = {"ccgym_evaluation": FORMAT, **vars(self)}
        del head["rows"]
        head |= {"score": self.score, "error": self.error}
        head["summary"] = {
            measure: {"geomean": self.geomean(measure), "interval": self.interval(measure)}
            if self.has_score()
            else None
            for measure in self.measures
        }
        rows = ",\n".join(f"    {json.dumps(vars(row))}" for row in self.rows)
        return f'{json.dumps(head, indent=2)[:-2]},\n  "rows": [\n{rows}\n  ]\n}}\n'

    def save(self, path: StrPath) -> None:
        replace_file(path, self.to_json().encode())

    @classmethod
    def load(cls, path: StrPath) -> "Evaluation":
        """Raises if the file's summary is not that of its rows."""
        try:
            facts = json.loads(Path(path).read_bytes())
            if (number := facts["ccgym_evaluation"]) > FORMAT:
                raise Error(f"{path} has format {number}, and this ccgym reads up to {FORMAT}")
            loaded = _from_fields(cls, facts | {"rows": [_read_row(row) for row in facts["rows"]]})
            if not loaded.rows or not loaded.measures or not isinstance(loaded.options, dict):
                raise ValueError("it has no rows, measures or options")
            for key in ("name", "split", "version") if loaded.dataset is not None else ():
                if not isinstance(loaded.dataset[key], str):
                    raise ValueError(f"its dataset's {key} is no text")
            for measure in loaded.measures if loaded.has_score() else ():
                if not math.isclose(facts["summary"][measure]["geomean"], loaded.geomean(measure)):
                    raise Error(f"the mean of {measure} in {path} is not that of its rows")
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise Error(f"{path} is not a result of ccgym evaluate: {cause}") from None
        assert isinstance(loaded, cls)
        return loaded


def _from_fields(cls: Any, facts: dict[str, Any]) -> Any:
    """Not every file of this format has the keys that `later` gives."""
    later = {"maximises": None, "blames_policy": False, "masked": 0, "rejected": False}
    return cls(**{field.name: (later | facts)[field.name] for field in dataclasses.fields(cls)})


def _read_row(facts: dict[str, Any]) -> Row:
    row: Row = _from_fields(Row, facts)
    row.module = str(row.module)
    row.actions = None if row.actions is None else [+action for action in row.actions]
    row.measures = {name: (float(pair[0]), float(pair[1])) for name, pair in row.measures.items()}
    return row
