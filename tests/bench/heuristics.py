"""Prints what it costs to score a heuristic in C, over a plain loop of the same compiles."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import ccgym

ROUNDS = 5
HEURISTICS = {
    "Inline-v0": 'feature("cost_estimate") < 20',
    "Gate-v0": 'strcmp(decision->subject, "licm") != 0',
}


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def plain_loop(dataset):
    for module in dataset.modules:
        stem = "{}/{}".format(*dataset.locate(module))
        options = Path(f"{stem}.cmd").read_text().strip("\0").split("\0")
        command = [dataset.compiler, *options, "-x", "ir", f"{stem}.bc", "-o", "/dev/null"]
        subprocess.run(command, check=True)


def row(name, path, width):
    def score():
        assert ccgym.evaluate(path, name, dataset="mini-v1", split="train", width=width).score

    score()  # which fills the cache of plain results
    dataset = ccgym.Dataset("mini-v1", flags=["-gline-tables-only"] * (name == "Inline-v0"))
    plain_loop(dataset)
    pairs = [(seconds(score), seconds(lambda: plain_loop(dataset))) for _ in range(ROUNDS)]
    ratios = sorted(ours / theirs for ours, theirs in pairs)
    spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    sides = " and ".join(f"{statistics.median(side):.1f}" for side in zip(*pairs, strict=True))
    print(f"| `{name}`, `-j {width}` | {spread} | {sides} |", flush=True)


print("| a candidate, over the plain loop | ratio | seconds, and the loop's |\n|---|---|---|")
with tempfile.NamedTemporaryFile(suffix=".c") as file:
    for name, advice in HEURISTICS.items():
        head = "#include <ccgym_heuristic.h>\ndouble decide(const struct ccgym_decision *decision)"
        Path(file.name).write_text(f"{head} {{ return {advice}; }}\n")
        for width in 1, 2:
            row(name, file.name, width)
