"""Seeded networks in both formats. `python networks.py STEM` writes the benchmark's pair."""

import itertools
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import ccgym


def layers_of(*widths, seed=0):
    dice = np.random.default_rng(seed)
    return [
        (
            dice.normal(0, before**-0.5, (after, before)).astype("f4"),
            dice.normal(0, 0.1, after).astype("f4"),
        )
        for before, after in itertools.pairwise(widths)
    ]


def forward(layers, rows):
    for weights, bias in layers[:-1]:
        rows = np.maximum(rows @ weights.T + bias, 0)
    return rows @ layers[-1][0].T + layers[-1][1]


def balance(layers, rows):
    """Shifts the last bias, so that each of two choices wins on some of the rows."""
    leads = np.unique(np.diff(forward(layers, rows)).round(2))
    layers[-1][1][0] += leads[len(leads) // 2 - 1 :][:2].mean()
    return layers


def save_graph(path, nodes, inputs, output_type, constants=None, **metadata):
    """`inputs` maps a name to its type and shape. The output is y."""
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info(name, *spec) for name, spec in inputs.items()],
        [helper.make_tensor_value_info("y", output_type, None)],
        [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)


def save_both(stem, names, layers):
    ccgym.Model(dict.fromkeys(names, 1), layers).save(f"{stem}.safetensors")
    nodes, constants, last = [], {}, "x"
    for at, (weights, bias) in enumerate(layers):
        constants |= {f"w{at}": weights, f"b{at}": bias}
        total = "y" if at == len(layers) - 1 else f"sum{at}"
        nodes.append(helper.make_node("Gemm", [last, f"w{at}", f"b{at}"], [total], transB=1))
        if total != "y":
            nodes.append(helper.make_node("Relu", [total], [last := f"relu{at}"]))
    inputs = {"x": (TensorProto.FLOAT, [1, len(names)])}
    save_graph(f"{stem}.onnx", nodes, inputs, TensorProto.FLOAT, constants, x=",".join(names))


if __name__ == "__main__":
    save_both(sys.argv[1], [f"f{at}" for at in range(39)], layers_of(39, 64, 64, 1))
