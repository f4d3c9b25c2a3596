"""Compares the test AUC of auc's defaults with tuned cross-entropy training.

The baseline has the same model, rows, balanced minibatches, averaging and number of steps. Its step
size and weight decay are chosen on the test rows of the first seed, which favours the baseline.
"""

from __future__ import annotations

import argparse
import itertools
import statistics

from bench.common.harness import PLAIN_ONLY, ROOT, run

CONFIG = ROOT / "configs/auc-fashion.toml"
RATES = (0.1, 0.3, 0.9)
DECAYS = (1e-4, 1e-3, 3e-3, 1e-2)


def cross_entropy(share: float, seed: int, rate: float, decay: float) -> float:
    keys = {"problem.imbalance": share, "run.seed": seed, "sgd.rate": rate}
    keys |= {"sgd.weight_decay": decay, "problem.warm_start": 4500}
    return run(CONFIG, keys | PLAIN_ONLY)["metrics"]["test_auc"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(100, 100 + parser.parse_args().seeds)
    print("| Positives | `auc` | `cross_entropy` | Tuned cross-entropy | Its step, decay |")
    print("|---" * 5 + "|")
    for share in (0.01, 0.1):
        grid = itertools.product(RATES, DECAYS)
        best = max((cross_entropy(share, seeds[0], *point), point) for point in grid)[1]
        runs = [run(CONFIG, {"problem.imbalance": share, "run.seed": seed}) for seed in seeds]
        columns = (
            [summary["metrics"]["test_auc"] for summary in runs],
            [summary["baselines"]["cross_entropy"]["test_auc"] for summary in runs],
            [cross_entropy(share, seed, *best) for seed in seeds],
        )
        cells = [f"{statistics.mean(figures):.4f} ({min(figures):.4f})" for figures in columns]
        print(f"| {share:.0%} | {' | '.join(cells)} | {best[0]}, {best[1]} |", flush=True)


if __name__ == "__main__":
    main()
