"""Compares hyperclean with cross-validated confidence at finding wrong labels.

Both get the same 20,000 Fashion-MNIST rows and the same wrong labels. "even" noise gives a row any
other class; "similar" gives it one fixed class that looks like its own.
"""

from __future__ import annotations

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from bench.common.harness import ROOT, idx_bytes, run

ROWS = 20_000
LOOKALIKE = np.array([6, 3, 4, 0, 2, 7, 0, 9, 5, 7])


def corrupt(truth: NDArray[np.int64], kind: str, share: float, seed: int) -> NDArray[np.int64]:
    random = np.random.default_rng(seed)
    labels = truth.copy()
    rows = random.choice(ROWS, round(share * ROWS), replace=False)
    even = (truth[rows] + random.integers(1, 10, len(rows))) % 10
    labels[rows] = even if kind == "even" else LOOKALIKE[truth[rows]]
    return labels


def measure(truth: NDArray[np.int64], labels: NDArray[np.int64], seed: int) -> list[float]:
    wrong = labels[:ROWS] != truth[:ROWS]
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "labels.txt"), Path(scratch, "run")
        np.savetxt(file, labels, fmt="%d")
        keys = {"problem.noise": 0, "data.train.labels": file, "run.seed": seed}
        summary = run(ROOT / "configs/hyperclean-fashion.toml", keys, out)
        suspects = np.loadtxt(out / "suspects.csv", delimiter=",", skiprows=1)
    ours = average_precision_score(wrong[suspects[:, 0].astype(int)], suspects[:, -1])

    pixels = np.frombuffer(idx_bytes("train-images-idx3-ubyte.gz", 16), np.uint8, ROWS * 784)
    features = pixels.reshape(ROWS, 784).astype(np.float32) / 255
    usual = 0.0
    for strength in (0.01, 0.1):  # The baseline gets the penalty that the true labels favour.
        model = LogisticRegression(C=strength, max_iter=100)
        chances = cross_val_predict(
            model, features - features.mean(0), labels[:ROWS], method="predict_proba"
        )
        usual = max(usual, average_precision_score(wrong, -chances[np.arange(ROWS), labels[:ROWS]]))
    plain = [summary["baselines"][name]["test_accuracy"] for name in ("noisy", "trusted_only")]
    return [ours, usual, summary["metrics"]["test_accuracy"], *plain]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(100, 100 + parser.parse_args().seeds)
    warnings.simplefilter("ignore", ConvergenceWarning)
    truth = np.frombuffer(idx_bytes("train-labels-idx1-ubyte.gz", 8), np.uint8).astype(np.int64)
    print("| Noise | AP | AP, cross-validated confidence | Accuracy | `noisy` | `trusted_only` |")
    print("|---" * 6 + "|")
    for kind, share in (("even", 0.1), ("even", 0.4), ("similar", 0.15)):
        runs = np.array([measure(truth, corrupt(truth, kind, share, seed), seed) for seed in seeds])
        cells = [f"{figures.mean():.3f} ({figures.min():.3f})" for figures in runs.T]
        print(f"| {share:.0%}, {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
