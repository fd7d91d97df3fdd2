"""usage: halide_agent.py BUILD MAJOR [PIPELINE...]

Trains examples/halide_ppo.py, unless BUILD/bench has its agent already. The agent and `anneal` then
each time 30 new schedules of each example, from each start. RunGen times their best libraries.
"""

import importlib
import statistics
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "clients/python/examples"
PIPELINES = "blur", "unsharp", "harris", "max_filter", "equalize", "develop"
ROUNDS = 9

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


def emit(build, major, pipeline, folder, *options):
    generator = [build / f"halide/pipelines-{major}", "-g", pipeline, "-f", "f", "-o", folder]
    tune = [build / "ccgym", "halide", "--no-compare", "--budget=none", "--seeded-inputs=1"]
    subprocess.run(
        [*tune, *options, "--", *generator, "target=host"], check=True, stdout=sys.stderr
    )
    parts = (
        build / f"obj/halide-{major}/RunGenMain.o",
        folder / "f.registration.cpp",
        folder / "f.a",
    )
    subprocess.run(["c++", *parts, "-pthread", "-ldl", "-o", folder / "rungen"], check=True)
    return folder / "rungen"


def milliseconds_of(rungen):
    said = subprocess.check_output(
        [rungen, "--benchmarks=all", "--estimate_all", "--parsable_output"], text=True
    )
    return float(said.split("BEST_TIME_MSEC_PER_ITER")[1].split()[0])


def main(build, major, *pipelines):
    build = Path(build).resolve()
    out = build / f"bench/halide-{major}/agent"
    out.mkdir(parents=True, exist_ok=True)
    if not (out / "halide.zip").exists():
        started = time.monotonic()
        subprocess.run([sys.executable, EXAMPLES / "halide_ppo.py"], cwd=out, check=True)
        print(f"training took {(time.monotonic() - started) / 60:.0f} minutes")
    agent = example.MaskablePPO.load(out / "halide.zip")
    print("| start | pipeline | the agent, ms | anneal, ms | the agent's speed over anneal's |")
    for start in "simple", "guess":
        ratios = []
        for pipeline in pipelines or PIPELINES:
            moves = out / "moves.txt"
            moves.write_text(" ".join(map(str, [*moves_to_best(agent, pipeline, start), 0])))
            ways = {
                "agent": [f"--policy=sequence:{moves}", "--once"],
                "anneal": ["--policy=anneal", f"--candidates={example.MOST_MOVES + 1}"],
            }
            timers = [
                emit(build, major, pipeline, out / name, f"--start={start}", *way)
                for name, way in ways.items()
            ]
            rounds = [[milliseconds_of(timer) for timer in timers] for _ in range(ROUNDS)]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(theirs / ours)
            print(
                f"| {start} | {pipeline} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |",
                flush=True,
            )
        print(
            f"| {start} | geometric mean | | | {statistics.geometric_mean(ratios):.2f} |",
            flush=True,
        )


main(*sys.argv[1:])
