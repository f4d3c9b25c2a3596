"""Measures 5-way 1-shot maml on Omniglot's unseen alphabets, after a given time.

The run keeps its checkpoints in --out, so the same command resumes after a stop.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from bench.common.harness import ROOT, run_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("omniglot", type=Path, help="holds images_background and images_evaluation")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench/few_shot")
    args = parser.parse_args()

    keys = {
        "data.train": args.omniglot / "images_background",
        "data.test": args.omniglot / "images_evaluation",
        "run.baselines": "false",
        "run.metrics_every": 10000,
    }
    config = ROOT / "configs/maml-omniglot.toml"
    summary = run_for(60 * args.minutes, config, keys, args.out, args.ranks)
    metrics = summary["metrics"]
    print("| Steps | Minutes | Mean alphabet | Worst alphabet |\n|---|---|---|---|")
    print(
        f"| {summary['steps']} | {summary['seconds'] / 60:.1f} "
        f"| {metrics['mean_task_accuracy']:.3f} | {metrics['worst_task_accuracy']:.3f} |"
    )


if __name__ == "__main__":
    main()
