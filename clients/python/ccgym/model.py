"""The model format, which model/README.md describes. The C side checks each file."""

import contextlib
import dataclasses
import functools
import json
import os
import struct
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccgym import programs
from ccgym.programs import Error, StrPath
from ccgym.wire.agent import Decision

Floats = NDArray[np.float32]
Move = tuple[str, int]  # a subject, and the number of a choice

FOR_SIZE = "is_built_for_size"

_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "none": lambda values: values,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}


ACTIONS = ("advice", "flip", "normalised")


def advice_for(action: str, number: float, decision: Decision) -> float:
    """For an action that says how to depart from the safe advice. It is as the daemon has it."""
    if action == "flip":
        return abs(decision.default - number) if number in (0, 1) else -1
    root = 1 + 3 * min(abs(number), 1)
    factor = root * root * (root * root)
    advice = decision.default / factor if number < 0 else decision.default * factor
    return min(advice, decision.episode.high)


def squash(values: ArrayLike) -> Floats:
    """The logarithm of a model with `log`, to the bit: about log2(1 + |x|), with the sign of x."""
    floats = np.asarray(values, np.float32)
    bits = (np.float32(1) + np.abs(floats)).view(np.int32) - 0x3F800000
    squashed: Floats = np.copysign(bits.astype(np.float32) * np.float32(2**-23), floats)
    return squashed


@functools.cache
def _check_kind(kind: str) -> None:
    """The daemon knows the kinds, and without a config has an environment named after each."""
    command = [programs.path("ccgymd"), "--check", f"--env={kind}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode or "," in kind:
        hint = done.stderr.strip().partition(f'"{kind}"')[2]
        raise Error(f"the model is refused: unknown kind {kind!r}{hint}")


@dataclasses.dataclass
class Model:
    """A dense network. `features` gives each one's count of elements, in the order of the inputs.

    A layer is its weights, as [outputs, inputs], and its bias. A `dynamic` model scores one
    candidate, and sees one element of each feature.
    """

    features: Mapping[str, int]
    layers: Sequence[tuple[ArrayLike, ArrayLike]]
    kind: str = "llvm-inline"
    activation: str = "relu"
    compiler: str = ""
    dynamic: bool = False
    log: bool = False
    mean: ArrayLike = 0.0
    scale: ArrayLike = 1.0
    clip: float | None = None
    action: str = "advice"
    moves: Sequence[Move] = ()
    stages: Sequence[str] = ()
    when: Mapping[str, float | Sequence[float]] = dataclasses.field(default_factory=dict)

    def _metadata(self) -> dict[str, str]:
        inputs = sum(self.features.values())
        normalisation: dict[str, Any] = {"log": self.log}
        for key, values in ("mean", self.mean), ("scale", self.scale):
            if np.size(values) not in (1, inputs):
                raise Error(f"`{key}` has {np.size(values)} numbers, for {inputs} inputs")
            if not np.isfinite(values).all():
                raise Error(f"`{key}` has NaN or an infinity")
            normalisation[key] = np.resize(np.asarray(values, np.float32), inputs).tolist()
        if self.clip is not None and self.clip != np.inf:
            normalisation["clip"] = float(self.clip)
        features = [{"name": name, "count": int(count)} for name, count in self.features.items()]
        uses = {"moves": list(self.moves), "stages": list(self.stages), "when": dict(self.when)}
        later = {key: json.dumps(value) for key, value in uses.items() if value}
        return {
            "ccgym_model": "2",
            "action": self.action,
            **later,
            "kind": self.kind,
            "compiler": self.compiler,
            "shapes": "dynamic" if self.dynamic else "static",
            "activation": self.activation,
            "features": json.dumps(features),
            "normalisation": json.dumps(normalisation),
        }

    def to_bytes(self) -> bytes:
        return models_to_bytes([self])

    def save(self, path: StrPath) -> None:
        """Writes it in one step, once the runtime has accepted it."""
        save_models([self], path)

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        """Reads a file that `save`, `export` or `ccgym train` wrote."""
        first, *others = load_models(path)
        if others:
            raise Error(f"{path} has {1 + len(others)} networks, which ccgym.load_models reads")
        return first

    def normalise(self, inputs: ArrayLike) -> Floats:
        """What the first layer sees of these inputs."""
        rows = np.nan_to_num(np.asarray(inputs, np.float32))
        if rows.shape[-1:] != (count := sum(self.features.values()),):
            raise Error(f"the model takes rows of {count} inputs, and not the shape {rows.shape}")
        mean, scale = (np.asarray(part, np.float32) for part in (self.mean, self.scale))
        rows = ((squash(rows) if self.log else rows) - mean) * scale
        limit = np.finfo(np.float32).max if self.clip is None else self.clip
        return rows.clip(-limit, limit)

    def scores(self, inputs: ArrayLike) -> Floats:
        """The network's outputs, for one row or many of inputs in the order of `features`."""
        rows = self.normalise(inputs)
        for at, (weights, bias) in enumerate(self.layers):
            rows = _ACTIVATIONS[self.activation](rows) if at else rows
            rows = rows @ np.asarray(weights, np.float32).T + np.asarray(bias, np.float32)
        return rows

    def _inputs_of(self, decision: Decision) -> Floats:
        """One row, or for a dynamic model one for each candidate."""
        episode, row = decision.episode, decision.features
        if episode.kind != self.kind:
            raise Error(f"the model is for {self.kind}, and not {episode.kind}")
        for name, count in self.features.items():
            if name not in (episode.dtype.names or ()):
                raise Error(
                    f"the model needs the feature {name!r}, which this compiler does not send"
                )
            if (size := row[name].size) != count and not (self.dynamic and size == episode.choices):
                raise Error(f"the feature {name!r} has {size} elements; the model takes {count}")
        parts = [row[name].ravel().astype(np.float32) for name in self.features]
        if self.dynamic:
            return np.stack([np.broadcast_to(part, episode.choices) for part in parts], 1)
        return np.concatenate(parts)

    def predict(self, decision: Decision) -> float:
        """The advice that the daemon would give, as in `model.predict(env.unwrapped.decision)`."""
        if not isinstance(decision, Decision):
            raise Error(
                "predict takes env.unwrapped.decision, whose features have names (`scores` takes"
                " an array)"
            )
        if self.moves or self.stages or self.when:
            raise Error("this model goes by more than one decision, so only the daemon can run it")
        episode, scores = decision.episode, self.scores(self._inputs_of(decision)).ravel()
        if self.action in ("flip", "normalised"):
            if np.isnan(scores).any():
                return decision.default
            number = scores.argmax() if len(scores) == 2 else scores[0]
            is_flip = self.action == "flip"
            advice = advice_for(self.action, float(number > 0 if is_flip else number), decision)
            if is_flip:
                return int(advice if decision.allows(advice) else decision.default)
            return advice
        if len(scores) == episode.choices:
            may_win = (decision.mask != 0) | (self.action == "unmasked")
            rivals = np.flatnonzero(may_win & ~np.isnan(scores))
            best = int(rivals[scores[rivals].argmax()] if len(rivals) else decision.default)
            return best if decision.allows(best) else int(decision.default)
        if len(scores) != 1 or episode.choices > 2:
            raise Error(f"the model has {len(scores)} outputs, for {episode.choices} choices")
        if np.isnan(score := float(scores[0])):
            return decision.default
        if not episode.choices:
            return min(max(score, episode.low), episode.high)
        return int(score > 0 if decision.allows(int(score > 0)) else decision.default)


def models_to_bytes(models: Sequence[Model]) -> bytes:
    """Of several, each one's names start with its number.

    The safetensors package would write the metadata in another order on each run.
    """
    metadata = {"ccgym_model": "2", "networks": str(len(models))} if len(models) > 1 else {}
    head: dict[str, Any] = {"__metadata__": metadata}
    data = bytearray()
    for number, model in enumerate(models):
        prefix = f"{number}." * (len(models) > 1)
        metadata |= {prefix + key: value for key, value in model._metadata().items()}
        for index, layer in enumerate(model.layers):
            for part, values in zip(("weight", "bias"), layer, strict=True):
                tensor = np.asarray(values, "<f4")
                head[f"{prefix}layers.{index}.{part}"] = {
                    "dtype": "F32",
                    "shape": tensor.shape,
                    "data_offsets": [len(data), len(data) + tensor.nbytes],
                }
                data += tensor.tobytes()
    text = json.dumps(head).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + bytes(data)


def _network(metadata: dict[str, str], tensors: dict[str, Floats], path: StrPath) -> Model:
    listed = json.loads(metadata["features"])
    features = {feature["name"]: feature["count"] for feature in listed}
    if len(features) < len(listed):
        raise Error(f"{path} lists a feature twice, which only the daemon can run")
    normalisation = json.loads(metadata["normalisation"])
    later = {} if metadata["ccgym_model"] == "1" else metadata
    action = later.get("action", "advice")
    return Model(
        features,
        [
            (tensors[f"layers.{at}.weight"], tensors[f"layers.{at}.bias"])
            for at in range(len(tensors) // 2)
        ],
        kind=metadata["kind"],
        activation=metadata["activation"],
        compiler=metadata.get("compiler", ""),
        dynamic=metadata["shapes"] == "dynamic",
        log=normalisation.get("log") is True,
        mean=np.array(normalisation["mean"], np.float32),
        scale=np.array(normalisation["scale"], np.float32),
        clip=normalisation.get("clip"),
        action=action,
        moves=[(x, y) for x, y in json.loads(later["moves"])] if action in ("gain", "hope") else (),
        stages=tuple(json.loads(later.get("stages", "[]"))),
        when=json.loads(later.get("when", "{}")),
    )


def models_from(data: bytes, path: StrPath) -> list[Model]:
    """For a file that the runtime has accepted."""
    start = 8 + struct.unpack_from("<Q", data)[0]
    head = json.loads(data[8:start])
    metadata = head.pop("__metadata__")
    tensors = {
        name: np.frombuffer(data[start + low : start + high], "<f4").reshape(entry["shape"]).copy()
        for name, entry in head.items()
        for low, high in [entry["data_offsets"]]
    }

    def under(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
        return {key[len(prefix) :]: one for key, one in named.items() if key.startswith(prefix)}

    count = int(metadata.get("networks", 0)) if metadata["ccgym_model"] != "1" else 0
    prefixes = [f"{number}." for number in range(count)] or [""]
    return [_network(under(one, metadata), under(one, tensors), path) for one in prefixes]


def load_models(path: StrPath) -> list[Model]:
    """Every network of a file."""
    programs.run("model", "--check", os.path.abspath(path))
    return models_from(Path(path).read_bytes(), path)


def save_models(models: Sequence[Model], path: StrPath) -> None:
    """As one file. The first network that applies to a decision makes it."""
    data = models_to_bytes(models)
    with tempfile.NamedTemporaryFile() as draft:
        draft.write(data)
        draft.flush()
        try:
            programs.run("model", "--check", draft.name)
        except Error as error:
            raise Error(str(error).replace(draft.name, "the model is refused")) from None
    for model in models:
        _check_kind(model.kind)
    replace_file(path, data)


def replace_file(path: StrPath, data: bytes) -> None:
    """A reader, such as a daemon that watches the file, sees the old bytes or the new."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with open(draft, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
