"""usage: small.py [--split SPLIT] [--targets LIST] [--flags FLAGS] [--policy POLICY] [PROJECT...]

A table of docs/results.md. Each project is built from source without LTO and with both sorts.
The smallest of those is built again with the options that may shorten its unwind tables, and under
the policy with and without the best of them. The smallest on each side is measured with llvm-size.
The last column counts the faults that `ccgym check` finds against the same options' plain build.
"""

import argparse
import statistics

from best_plain import LANGUAGES, RIVALS, TARGETS, change, measure

from ccgym.datasets.recipes import recipes_of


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
                    best, plain, (advised,) = measure(recipe, flags, RIVALS[target], [asked.policy])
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
