"""usage: gym.py PASSES. Prints the table of "The gym" in docs/results.md.

PASSES is tests/bench/passes.c, built. The sides of a ratio take turns.
"""

import random
import statistics
import subprocess
import sys
import time

import gymnasium

import ccgym  # noqa: F401

ROUNDS = 21
MODULES = ["ecos/spla.o", "hiredis/read.o", "libyaml/emitter.o"]


def millis(work, times=1):
    started = time.perf_counter()
    for _ in range(times):
        work()
    return (time.perf_counter() - started) * 1000 / times


def row(title, measure):
    """`measure` gives our milliseconds and the other side's."""
    ours, theirs = zip(*(measure(number) for number in range(ROUNDS)), strict=True)
    ratios = sorted(one / other for one, other in zip(ours, theirs, strict=True))
    spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    sides = f"{statistics.median(ours):.2f} and {statistics.median(theirs):.2f}"
    print(f"| {title} | {spread} | {sides} |", flush=True)


def steps(env, module, seed):
    """Each round has other passes: 45 at random, as in papers."""
    env.reset(options={"module": module})
    legal = [int(action) for action in env.action_masks().nonzero()[0][1:]]
    actions = random.Random(seed).choices(legal, k=45)
    folder, name = env.corpus.locate(module)
    said = subprocess.check_output([sys.argv[1], f"{folder}/{name}.bc", *map(str, actions)])
    todo = iter(actions)
    return millis(lambda: env.step(next(todo)), len(actions)), float(said.split()[0]) / 1000


def clang_start(env):
    command = [env.corpus.compiler, "-cc1", "-version"]
    return millis(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), 3)


def fork_and_step(env, action):
    with env.fork() as branch:
        branch.step(action)


def branching(env, title, action):
    row(
        title,
        lambda _: (millis(lambda: fork_and_step(env, action), 10), clang_start(env)),
    )


def resetting(env, title, module):
    def reset():
        return env.reset(options={"module": module})

    size = reset()[1].get("value")
    title += f", {size:,.0f} instructions" if size else ""
    row(title, lambda _: (millis(reset, 10), clang_start(env)))


print("| measure | ratio | milliseconds, and the other side's |\n|---|---|---|")
with gymnasium.make("ccgym/Order-v0") as env:
    for module in MODULES:
        size = env.reset(options={"module": module})[1]["value"]
        title = f"an `Order-v0` step over the same in C, {size:,.0f} instructions"
        row(
            title,
            lambda seed, module=module: steps(env, module, seed),
        )
    for module in MODULES[::2]:
        resetting(env, "a warm `reset` over starting clang", module)
    names, dice = env.action_names, random.Random(0)
    for depth in 0, 640:
        env.reset(options={"module": MODULES[0]})
        for _ in range(depth):
            env.step(names.index(dice.choice(["sroa", "gvn", "simplifycfg", "licm", "dse"])))
        branching(
            env,
            f"`fork()`, `instcombine` and `close()` over the same, at step {depth}",
            names.index("instcombine"),
        )
with gymnasium.make("ccgym/Gate-v0") as env:
    resetting(env, "a warm `reset` of `Gate-v0`", MODULES[2])
    for depth in 0, 2000:
        env.reset(options={"module": MODULES[2]})
        for _ in range(depth):
            env.step(1)
        branching(env, f"its `fork()` and a step, at step {depth:,}", 1)
