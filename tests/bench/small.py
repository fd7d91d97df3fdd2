"""usage: small.py [--split SPLIT] [--targets LIST] [--flags FLAGS] [--policy POLICY] [PROJECT...]

A table of docs/results.md. Each project is built from source without LTO and with both sorts.
The smallest of those is built again with the options that may shorten its unwind tables, and under
the policy with and without the best of them. The smallest on each side is measured with llvm-size.
The last column counts the faults that `ccgym check` finds against the same options' plain build.
"""

import argparse
import shutil
import statistics
import subprocess
import sys

from projects import building, code_bytes, loaded_bytes

from ccgym.datasets.recipes import recipes_of

TARGETS = {
    "x86-64": "",
    "AArch64": "--target=aarch64-linux-gnu",
    "Thumb": "--target=arm-linux-gnueabi -mthumb -mcpu=cortex-m4 -fno-pic -no-pie",
}
RIVALS = {
    "x86-64": ["-fno-omit-frame-pointer -momit-leaf-frame-pointer"],
    "AArch64": ["-fomit-frame-pointer", "-mno-outline", "-fomit-frame-pointer -mno-outline"],
    "Thumb": [],
}
LANGUAGES = {"C": "c-v1", "C++": "cpp-v1"}


def faults_of(plain, advised):
    done = subprocess.run(["ccgym", "check", plain, advised], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    faults = done.stdout.splitlines()[:-1]
    sys.stderr.writelines(f"{fault}\n" for fault in faults)
    return len(faults)


def measure(recipe, flags, rivals, policy):
    with building(recipe, f"-Oz -ffunction-sections -fdata-sections {flags}") as build:

        def result_of(options, policy=None):
            seconds = build.make(options, policy)
            twin, faults = build.folder / f"plain{options}", 0
            if policy:
                faults = faults_of(twin, build.program)
            else:
                shutil.copy(build.program, twin)
            return loaded_bytes(build.program), code_bytes(build.program), seconds, faults

        plain = {mode: result_of(mode) for mode in ("-fno-lto", "-flto=thin", "-flto")}
        mode = min(plain, key=plain.get)
        plain |= {f"{mode} {rival}": result_of(f"{mode} {rival}") for rival in rivals}
        best = min(plain, key=plain.get)
        return best, plain[best], min(result_of(options, policy) for options in {mode, best})


def change(ratio):
    return f"{100 * (ratio - 1):+.1f}%"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--targets", default=",".join(TARGETS))
    parser.add_argument("--flags", default="")
    parser.add_argument("--policy", default="small")
    parser.add_argument("projects", nargs="*")
    asked = parser.parse_args()
    print(
        "| target | project | best plain build | loaded bytes | change | code alone | build time |"
        " faults |"
    )
    for target in asked.targets.split(","):
        for language, dataset in LANGUAGES.items():
            rows = []
            for name, recipe in recipes_of(dataset).items():
                if name in asked.projects or (recipe.split == asked.split and not asked.projects):
                    flags = f"{TARGETS[target]} {asked.flags}"
                    best, plain, advised = measure(recipe, flags, RIVALS[target], asked.policy)
                    size, code, time = (advised[at] / plain[at] for at in range(3))
                    rows.append((size, code, plain[2], advised[2], advised[3]))
                    cells = name, best, plain[0], change(size), change(code), f"{time:.2f}x"
                    print(
                        f"| {target} | {' | '.join(map(str, cells))} | {advised[3]} |", flush=True
                    )
            if rows:
                sizes, codes, before, after, faults = zip(*rows, strict=True)
                print(
                    f"| {target} | mean of {len(rows)} in {language} | worst {change(max(sizes))} |"
                    f" | {change(statistics.mean(sizes))} | {change(statistics.mean(codes))} |"
                    f" {sum(after) / sum(before):.2f}x | {sum(faults)} |",
                    flush=True,
                )


main()
