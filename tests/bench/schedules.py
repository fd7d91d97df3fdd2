"""usage: schedules.py BUILD MAJOR [PIPELINE...]

Tunes each example for one minute and for three, checks the emitted libraries on new inputs, and
times them with Halide's RunGen beside the drop-in's and those of four rivals. The libraries are
kept in BUILD/bench, so a run that is cut short goes on where it was.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import halide_agent

HELD_OUT = "edges", "video", "guided", "flow", "stereo", "wavelet"
RELEASE = "b34ee3a"
AUTOSCHEDULERS = "Adams2019", "Mullapudi2016"
ROOT = Path(__file__).resolve().parents[2]
ROUNDS, MOST_BYTES, MOST_SECONDS = 15, 8 << 30, 300


def run(*words, **options):
    subprocess.run(list(map(str, words)), **{"check": True, "stdout": sys.stderr, **options})


class Bench:
    def __init__(self, build, major):
        self.build, self.major = Path(build).resolve(), major
        self.out = self.build / f"bench/halide-{major}"
        self.halide = (self.build / f"halide-{major}.root").read_text().strip()

    def generator(self, name, folder):
        program = self.build / f"halide/pipelines-{self.major}"
        return [program, "-g", name, "-f", "f", "-o", folder, "target=host"]

    def library(self, name, kind, make, *, is_ours=False):
        """The folder in which `make` has written it. Ours are made again by a new tuner."""
        folder = self.out / name / kind
        since = (self.build / f"halide/tuner-{self.major}.so").stat().st_mtime if is_ours else 0
        if not (folder / "made").exists() or (folder / "made").stat().st_mtime < since:
            run("rm", "-rf", folder)
            folder.mkdir(parents=True)
            started = time.monotonic()
            make(folder)
            seconds = time.monotonic() - started
            if is_ours:
                self.check(name, folder)
            if (folder / "f.a").exists():
                self.link(folder)
            (folder / "made").write_text(str(seconds))
        return folder

    def check(self, name, folder):
        # In fusion, rounding now and then picks the next entry of a table.
        variables = {**os.environ, "OUTLIERS": "0.001" if name == "fusion" else "0"}
        checker = self.build / f"halide-check-{self.major}"
        plain = [*self.generator(name, folder)[:3], "root=true"]
        run(ROOT / "tests/halide/same-output", checker, folder, *plain, env=variables)

    def link(self, folder):
        main = self.build / f"obj/halide-{self.major}/RunGenMain.o"
        parts = main, folder / "f.registration.cpp", folder / "f.a"
        run("c++", *parts, "-pthread", "-ldl", "-o", folder / "rungen")

    def tuned(self, name, kind, *options, build=None):
        def make(folder):
            tune = [(build or self.build) / "ccgym", "halide", "--no-compare", *options]
            run(*tune, "--", *self.generator(name, folder))

        return self.library(name, kind, make, is_ours=not build)

    def scheduled(self, name, scheduler):
        def make(folder):
            places = subprocess.check_output(
                [ROOT / "clients/halide/locate", self.halide], text=True
            )
            plugin = Path(places.split()[3]).with_name(f"libautoschedule_{scheduler.lower()}.so")
            if scheduler == "CCGym":
                plugin = self.build / f"halide/autoscheduler-{self.major}.so"
            choice = f"autoscheduler={scheduler}", f"autoscheduler.parallelism={os.cpu_count()}"
            limits = "prlimit", f"--as={MOST_BYTES}", "timeout", MOST_SECONDS
            run(
                *limits,
                *self.generator(name, folder),
                "-p",
                plugin,
                *choice,
                check=scheduler == "CCGym",
            )

        return self.library(name, scheduler, make, is_ours=scheduler == "CCGym")

    def released(self):
        """The build of the last release."""
        source = self.out / RELEASE
        source.mkdir(parents=True, exist_ok=True)
        if not (source / "Makefile").exists():
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
            run("tar", "-x", "-C", source, input=archive)
        run(
            "make",
            "-sC",
            source,
            f"-j{os.cpu_count()}",
            "halide",
            f"HALIDE={self.halide}",
            "BUILD=build",
        )
        return source / "build"

    def libraries(self, name):
        def by_hand(folder):
            run(*self.generator(name, folder), "manual=true")

        return {
            "manual": self.library(name, "manual", by_hand),
            **{scheduler: self.scheduled(name, scheduler) for scheduler in AUTOSCHEDULERS},
            "release": self.tuned(name, "release", "--budget=3m", build=self.released()),
            "drop-in": self.scheduled(name, "CCGym"),
            "1 minute": self.tuned(name, "1m", "--budget=1m"),
            "3 minutes": self.tuned(name, "3m", "--budget=3m"),
        }


def milliseconds_of(folders):
    """For each key whose folder has a library, the median of rounds in which they take turns."""
    times = {key: [] for key, folder in folders.items() if (folder / "rungen").exists()}
    for _ in range(ROUNDS):
        for key, own in times.items():
            options = "--benchmarks=all", "--estimate_all", "--parsable_output"
            said = subprocess.check_output([folders[key] / "rungen", *options], text=True)
            own.append(float(said.split("BEST_TIME_MSEC_PER_ITER")[1].split()[0]))
    return {key: statistics.median(own) for key, own in times.items()}


def print_row(*cells):
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def ratios_of(name, folders):
    """Prints the pipeline's row."""
    times = milliseconds_of(folders)
    tried = len(json.loads((folders["3 minutes"] / "f.tuning.json").read_text())["candidates"])
    over_manual = times["manual"] / times["3 minutes"]
    print_row(name, *(times.get(key, "none") for key in folders), tried, over_manual)
    ours, theirs = (float((folders[key] / "made").read_text()) for key in ("drop-in", "Adams2019"))
    better = min(times[key] for key in AUTOSCHEDULERS if key in times)
    return (
        over_manual,
        times["release"] / times["1 minute"],
        better / times["drop-in"],
        ours / theirs,
        better / times["3 minutes"],
    )


def main(build, major, *pipelines):
    bench, names = Bench(build, major), pipelines or HELD_OUT
    libraries = {name: bench.libraries(name) for name in names}
    agents = halide_agent.libraries(bench, names)

    print_heading("pipeline", *libraries[names[0]], "candidates", "3 minutes over manual")
    rows = [ratios_of(name, folders) for name, folders in libraries.items()]
    print_heading("start", *names, "geometric mean")
    agent = {}
    for start, pairs in agents.items():
        ratios = [times["anneal"] / times["agent"] for times in map(milliseconds_of, pairs)]
        agent[start] = statistics.geometric_mean(ratios)
        print_row(start, *ratios, agent[start])

    manual, minute, drop_in, wait, auto = map(statistics.geometric_mean, zip(*rows, strict=True))
    print_heading("speed of", "over", "geometric mean")
    print_row(
        "three minutes", "the manual schedules", f"{manual:.2f}, and at least {min(rows)[0]:.2f}"
    )
    print_row("three minutes", "the better of Halide's autoschedulers", auto)
    print_row("one minute", "the last release's three minutes", minute)
    print_row(
        "the drop-in",
        "the better of Halide's autoschedulers",
        f"{drop_in:.2f}, in {wait:.2f} of Adams2019's time",
    )
    print_row(
        "the agent after 30 timed steps",
        "`anneal` after as many",
        "{simple:.2f} from the simple start, and {guess:.2f} from the guess".format(**agent),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
