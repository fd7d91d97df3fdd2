"""usage: agent.py [SEED...]

Runs examples/ppo.py with each seed, and builds the test projects for x86-64 with what it exports.
Each is compared with its best plain build, as in small.py.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from best_plain import LANGUAGES, RIVALS, change, measure

from ccgym.datasets.recipes import recipes_of

EXAMPLE = Path(__file__).resolve().parents[2] / "clients/python/examples/ppo.py"


def minutes_to_train(seed, folder):
    started = time.monotonic()
    folder.mkdir()
    subprocess.run([sys.executable, EXAMPLE, seed], cwd=folder, stdout=sys.stderr, check=True)
    return (time.monotonic() - started) / 60


def main(seeds, folder):
    minutes = [minutes_to_train(seed, folder / seed) for seed in seeds]
    policies = [f"model:{folder / seed}/agent.safetensors" for seed in seeds]
    print("| language | seed | minutes | code alone, mean | worst project | loaded bytes, mean |")
    for language, dataset in LANGUAGES.items():
        recipes = [one for one in recipes_of(dataset).values() if one.split == "test"]
        results = [measure(recipe, "", RIVALS["x86-64"], policies) for recipe in recipes]
        for at, seed in enumerate(seeds):
            sizes, codes = (
                [advised[at][part] / plain[part] for _, plain, advised in results]
                for part in (0, 1)
            )
            cells = " | ".join(
                map(change, (statistics.mean(codes), max(codes), statistics.mean(sizes)))
            )
            print(f"| {language} | {seed} | {minutes[at]:.0f} | {cells} |", flush=True)


with tempfile.TemporaryDirectory(prefix="ccgym-bench-") as scratch:
    main(sys.argv[1:] or ["0"], Path(scratch))
