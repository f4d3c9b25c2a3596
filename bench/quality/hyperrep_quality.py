"""Compares hyperrep's defaults with the paper's settings, by LeNet's test accuracy.

Each run takes 2,000 steps.
"""

from __future__ import annotations

import argparse
import statistics
from pathlib import Path

from bench.common.harness import FASHION, run

PAPER: dict[str, object] = {
    "solver.scaling": "none",
    "solver.alpha": 0.008,
    "solver.beta": 0.8,
    "solver.lambda": 0.05,
    "solver.eta": 0.9,
    "solver.delta": 0.1,
    "solver.relative_delta": "false",
    "solver.batches": "separate",
    "run.baselines": "false",
}


def halves(directory: Path) -> dict[str, object]:
    images = directory / "train-images-idx3-ubyte.gz"
    return {
        "data.train.path": images,
        "data.train.rows": [0, 30000],
        "data.validation.path": images,
        "data.validation.rows": [30000, 60000],
        "data.test": directory / "t10k-images-idx3-ubyte.gz",
        "run.steps": 2000,
        "run.metrics_every": 2000,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[FASHION], help="of IDX files")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ranks", type=int, default=1)
    args = parser.parse_args()
    print("| Data | `hyperrep` | `cross_entropy` | With the paper's settings |\n|---|---|---|---|")
    for folder in args.folders:
        seeds = [halves(folder) | {"run.seed": 100 + seed} for seed in range(args.seeds)]
        runs = [run("hyperrep", keys, ranks=args.ranks) for keys in seeds]
        papers = [run("hyperrep", keys | PAPER, ranks=args.ranks) for keys in seeds]
        columns = (
            [summary["metrics"]["test_accuracy"] for summary in runs],
            [summary["baselines"]["cross_entropy"]["test_accuracy"] for summary in runs],
            [summary["metrics"]["test_accuracy"] for summary in papers],
        )
        cells = [f"{statistics.mean(figures):.4f} ({min(figures):.4f})" for figures in columns]
        print(f"| {folder.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
