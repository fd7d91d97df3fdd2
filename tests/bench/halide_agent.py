"""The agent of examples/halide_ppo.py and `anneal` each time 30 new schedules, from each start."""

import importlib
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "clients/python/examples"

# In this folder's place, as Stable-Baselines3 would take its gym.py for OpenAI's.
sys.path[0] = str(EXAMPLES)
example = importlib.import_module("halide_ppo")


def moves_to_best(agent, pipeline, start):
    """Without those that failed or were undone."""
    with example.OneStage(pipeline=pipeline, start=start, seeded_inputs=1) as env:
        observation, info = env.reset()
        path, best, is_over = [], [], False
        while not is_over:
            least, count = info["best_milliseconds"], len(env.unwrapped.get_state().advice)
            action, _ = agent.predict(
                observation, action_masks=env.action_masks(), deterministic=True
            )
            observation, _, is_over, _, info = env.step(int(action))
            if action == example.UNDO:
                path.pop()
            elif info["verdict"] == "good":
                path += env.unwrapped.get_state().advice[count:]
            if info["best_milliseconds"] < least:
                best = [*path]
    return [int(move) for move in best]


def libraries(bench, names):
    """For each start and then each pipeline, the folders of the two's best libraries."""
    if not (bench.out / "halide.zip").exists():
        started = time.monotonic()
        training = [sys.executable, EXAMPLES / "halide_ppo.py"]
        subprocess.run(training, cwd=bench.out, check=True, stdout=sys.stderr)
        print(f"training took {(time.monotonic() - started) / 60:.0f} minutes")
    agent = example.MaskablePPO.load(bench.out / "halide.zip")
    tuner = bench.build / f"halide/tuner-{bench.major}.so"

    def pair(name, start):
        moves = bench.out / name / f"moves-{start}.txt"
        if not moves.exists() or moves.stat().st_mtime < tuner.stat().st_mtime:
            moves.write_text(" ".join(map(str, [*moves_to_best(agent, name, start), 0])))
        ways = {
            "agent": [f"--policy=sequence:{moves}", "--once"],
            "anneal": ["--policy=anneal", f"--candidates={example.MOST_MOVES + 1}"],
        }
        both = "--budget=none", "--seeded-inputs=1", f"--start={start}"
        return {who: bench.tuned(name, f"{who}-{start}", *both, *way) for who, way in ways.items()}

    return {start: [pair(name, start) for name in names] for start in ("simple", "guess")}
