"""Compares auc with cross-entropy for ResNet20 on CIFAR-10 at 10% positives.

Both methods get the same number of passes through the network. The runs keep their checkpoints in
--out, so the same command resumes after a stop.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from bench.common.harness import PLAIN_ONLY, ROOT, run, run_for

CONFIG = ROOT / "configs/auc-cifar10.toml"
WARM_START = 2000
EPOCH_STEPS = 218
# The forward and backward passes in a step of the solver. A step of plain training has one.
PASSES_A_STEP = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="the binary files' folder, or a folder by class")
    parser.add_argument("test", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench/deep_auc")
    args = parser.parse_args()

    keys: dict[str, object] = {"data.train": args.train, "data.test": args.test}
    keys |= {"data.holdout": 0, "problem.warm_start": WARM_START, "run.baselines": "false"}
    if (args.train / "dog").is_dir():
        keys["problem.positive"] = ["dog", "frog", "horse", "ship", "truck"]
    ours = run_for(60 * args.minutes, CONFIG, keys, args.out / "auc", args.ranks)
    plain_steps = WARM_START + PASSES_A_STEP * ours["steps"]
    keys |= PLAIN_ONLY | {"problem.warm_start": plain_steps}
    plain = run(CONFIG, keys, args.out / "cross_entropy", args.ranks)

    print("| Method | Epochs | Minutes | Test AUC |\n|---|---|---|---|")
    rows = (("`auc`", WARM_START + ours["steps"], ours), ("cross-entropy", plain_steps, plain))
    for name, steps, summary in rows:
        cells = f"{steps / EPOCH_STEPS:.1f} | {summary['seconds'] / 60:.1f}"
        print(f"| {name} | {cells} | {summary['metrics']['test_auc']:.4f} |")


if __name__ == "__main__":
    main()
