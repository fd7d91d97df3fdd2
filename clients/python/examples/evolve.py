"""usage: evolve.py [ROUNDS [DATASET]]. Improves a heuristic in C, by changing it at random.

It leaves the best one in best.c. OpenEvolve takes this file as its evaluator, for `evaluate(path)`.
"""

import random
import sys
import tempfile
from pathlib import Path

import ccgym

PASSES = ["licm", "loop-rotate", "loop-reduce", "jump-threading", "gvn", "tailcallelim"]
PASSES += ["reassociate", "machine-licm", "machine-sink", "block-placement", "consthoist"]
FEATURES = ["instructions", "blocks", "calls", "loops", "loop_calls", "most_live", "phis"]
Rule = tuple[str, str, str, int]


def evaluate(
    path: str, dataset: str = "mini-v1", reject_below: float | None = 0.99
) -> dict[str, float | str]:
    part = {"split": "train"} if dataset in ccgym.datasets.NAMES else {}
    result = ccgym.evaluate(path, "Gate-v0", dataset=dataset, reject_below=reject_below, **part)
    score = 0.0 if result.rejected else result.score or 0.0
    return {"combined_score": score} | ({"error": result.error} if result.error else {})


def source_of(rules: list[Rule]) -> str:
    lines = [
        f'    if (!strcmp(decision->subject, "{name}") && feature("{feature}") {sign} {limit})\n'
        '        return advice_named("skip");\n'
        for name, feature, sign, limit in rules
    ]
    return (
        "#include <ccgym_heuristic.h>\n\ndouble decide(const struct ccgym_decision *decision)\n{\n"
        f"{''.join(lines)}    return decision->safe_advice;\n}}\n"
    )


def mutated(rules: list[Rule], dice: random.Random) -> list[Rule]:
    """With one rule more, or another test for a pass that has one."""
    name = dice.choice(PASSES)
    rule = name, dice.choice(FEATURES), dice.choice([">=", "<"]), dice.choice([1, 2, 4, 16, 64])
    return [*(old for old in rules if old[0] != name), rule]


def main(rounds: str = "30", dataset: str = "mini-v1") -> None:
    dice, best, best_score = random.Random(0), [], 1.0
    Path("best.c").write_text(source_of(best))
    with tempfile.NamedTemporaryFile(suffix=".c") as file:
        for number in range(int(rounds)):
            Path(file.name).write_text(source := source_of(rules := mutated(best, dice)))
            figures = evaluate(file.name, dataset, best_score - 0.01)
            if (score := float(figures["combined_score"])) > best_score:
                best, best_score = rules, score
                Path("best.c").write_text(source)
            print(
                f"round {number + 1}: {score:.4f}, best {best_score:.4f}", figures.get("error", "")
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
