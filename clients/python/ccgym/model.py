"""Writing the model format, which docs/models.md describes. The C side is its one reader."""

import contextlib
import dataclasses
import json
import os
import struct
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccgym import programs
from ccgym.programs import Error, StrPath

Floats = NDArray[np.float32]


def squash(values: ArrayLike) -> Floats:
    """The logarithm of a model with `log`, to the bit: about log2(1 + |x|), with the sign of x."""
    floats = np.asarray(values, np.float32)
    bits = (np.float32(1) + np.abs(floats)).view(np.int32) - 0x3F800000
    squashed: Floats = np.copysign(bits.astype(np.float32) * np.float32(2**-23), floats)
    return squashed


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
        return {
            "ccgym_model": "1",
            "kind": self.kind,
            "compiler": self.compiler,
            "shapes": "dynamic" if self.dynamic else "static",
            "activation": self.activation,
            "features": json.dumps(features),
            "normalisation": json.dumps(normalisation),
        }

    def to_bytes(self) -> bytes:
        head: dict[str, Any] = {"__metadata__": self._metadata()}
        data = b""
        for index, layer in enumerate(self.layers):
            for part, values in zip(("weight", "bias"), layer, strict=True):
                tensor = np.asarray(values, "<f4")
                head[f"layers.{index}.{part}"] = {
                    "dtype": "F32",
                    "shape": tensor.shape,
                    "data_offsets": [len(data), len(data) + tensor.nbytes],
                }
                data += tensor.tobytes()
        text = json.dumps(head).encode()
        text += b" " * (-len(text) % 8)
        return struct.pack("<Q", len(text)) + text + data

    def save(self, path: StrPath) -> None:
        """Writes it in one step, once the runtime has accepted it."""
        data = self.to_bytes()
        with tempfile.NamedTemporaryFile() as draft:
            draft.write(data)
            draft.flush()
            try:
                programs.run("model", "--check", draft.name)
            except Error as error:
                raise Error(str(error).replace(draft.name, "the model is refused")) from None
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
