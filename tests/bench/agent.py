"""usage: agent.py [SEED...]

Runs examples/ppo.py with each seed, and builds the test projects from their sources with what it
exports. Objects are measured with llvm-size, and each must have the size that the agent's had.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from projects import TOOLS, building, code_bytes

import ccgym

EXAMPLE = Path(__file__).resolve().parents[2] / "clients/python/examples/ppo.py"


def sizes_under(policy):
    """For each module, the `text` of its object, and the code in that."""
    sizes = {}
    for name, recipe in ccgym.Dataset("c-v1", "test").projects.items():
        with building(recipe, "-Oz") as build:
            build.reach("objects", "", policy)
            for path in build.objects:
                said = subprocess.check_output([f"llvm-size{TOOLS}", path], text=True)
                sizes[f"{name}/{path.name}"] = int(said.split()[6]), code_bytes(path)
    return sizes


def change(plain, advised, part):
    return sum(one[part] for one in advised.values()) / sum(one[part] for one in plain.values()) - 1


def main(seeds):
    plain, rows = sizes_under(None), []
    print("| seed | minutes | a module | all modules | code alone | the same in a build |")
    for seed in seeds:
        with tempfile.TemporaryDirectory(prefix="ccgym-bench-") as folder:
            started = time.monotonic()
            subprocess.run(
                [sys.executable, EXAMPLE, seed], cwd=folder, stdout=sys.stderr, check=True
            )
            minutes = (time.monotonic() - started) / 60
            result = ccgym.Evaluation.load(f"{folder}/order.json")
            built = sizes_under(f"model:{folder}/order.safetensors")
        same = sum(row.measures["object-size"][0] == built[row.module][0] for row in result.rows)
        rows.append((1 / result.geomean() - 1, change(plain, built, 0), change(plain, built, 1)))
        cells = " | ".join(f"{one:+.1%}" for one in rows[-1])
        print(f"| {seed} | {minutes:.0f} | {cells} | {same} of {len(built)} |", flush=True)
    means = " | ".join(f"{statistics.mean(column):+.1%}" for column in zip(*rows, strict=True))
    print(f"| mean | | {means} | |")


main(sys.argv[1:] or ["0", "1", "2"])
