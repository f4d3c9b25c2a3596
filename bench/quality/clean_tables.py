"""Compares hyperclean with cleanlab at finding wrong labels in public tables.

Each split is three quarters of a table, given as one file with no trusted rows. "Uniform" noise
gives a share of all rows another class at random. "By class" noise gives every second class one
and a half times that share and the others half of it, and always the next class as the wrong label.

cleanlab scores five-fold predictions of LightGBM and of logistic regression, and the peer is
whichever does better on that table at that noise. A table counts as separable if one of the two
reaches an accuracy of 0.9 on the clean labels, and halves the error of the commonest class's rule
or has an accuracy of 0.98.
"""

from __future__ import annotations

import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from bench.common.harness import print_header, print_row, run
from bench.quality.public_tables import load_table
from bench.quality.table_study import (
    Figures,
    make_lightgbm,
    make_logistic,
    means,
    parse_arguments,
    saved,
    split,
)
from bench.quality.tables import Table

NOISES = {
    "none": (0.0, False),
    "10% uniform": (0.1, False),
    "10% by class": (0.1, True),
    "30% uniform": (0.3, False),
    "30% by class": (0.3, True),
}
PEERS = {"lightgbm": make_lightgbm, "logistic": make_logistic}


def with_noise(table: Table, share: float, by_class: bool, seed: int) -> Table:
    if not by_class:
        return table.corrupted(share, seed)
    classes, codes = np.unique(table.labels, return_inverse=True)
    random = np.random.default_rng(seed)
    rates = share * np.where((codes + seed) % 2 == 0, 1.5, 0.5)
    return replace(
        table, labels=classes[(codes + (random.random(len(codes)) < rates)) % len(classes)]
    )


def precision_of(wrong: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    return float(average_precision_score(wrong, scores)) if wrong.any() else 0.0


def measure_peers(noisy: Table, truth: NDArray[np.str_]) -> Figures:
    classes, codes = np.unique(noisy.labels, return_inverse=True)
    wrong = noisy.labels != truth
    figures = {"commonest": np.bincount(codes).max() / len(codes)}
    for name, make in PEERS.items():
        chances = cross_val_predict(make(), noisy.features, codes, method="predict_proba")
        flagged = find_label_issues(codes, chances, n_jobs=1)
        cleaned = np.where(flagged, classes[chances.argmax(1)], noisy.labels)
        figures |= {
            f"{name} precision": precision_of(wrong, -get_label_quality_scores(codes, chances)),
            f"{name} after": (cleaned != truth).mean(),
            f"{name} accuracy": (chances.argmax(1) == codes).mean(),
        }
    return figures


def measure_nestgrad(noisy: Table, truth: NDArray[np.str_]) -> Figures:
    wrong = noisy.labels != truth
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        file = noisy.save(Path(folder, "train"))
        start = time.perf_counter()
        summary = run("hyperclean", {"data.train": file}, out)
        seconds = time.perf_counter() - start
        suspects = pd.read_csv(out / "suspects.csv")
        cleaned = pd.read_csv(out / "cleaned.csv", dtype={"label": str})["label"].to_numpy(str)
    return {
        "precision": precision_of(wrong[suspects["row"]], suspects["score"].to_numpy()),
        "before": wrong.mean(),
        "after": (cleaned != truth).mean(),
        "estimate": summary["metrics"]["estimated_wrong_share"],
        "seconds": seconds,
    }


def summarize(runs: list[Figures]) -> Figures:
    figures = means(runs)
    peer = max(PEERS, key=lambda name: figures[f"{name} precision"])
    return figures | {
        "peer precision": figures[f"{peer} precision"],
        "peer after": figures[f"{peer} after"],
        "error": float(np.mean([abs(one["estimate"] - one["before"]) for one in runs])),
        "harm": max(one["after"] - one["before"] for one in runs),
    }


def is_separable(clean: Figures) -> bool:
    error = 1 - max(clean[f"{name} accuracy"] for name in PEERS)
    return error <= 0.02 or error <= min(0.1, (1 - clean["commonest"]) / 2)


def print_results(results: dict[str, dict[str, Figures]]) -> None:
    noisy = list(NOISES)[1:]
    overall = {noise: means([own[noise] for own in results.values()]) for noise in NOISES}
    print_header("Average precision, nestgrad / peer", *noisy)
    for name, own in (results | {"mean": overall}).items():
        cells = (f"{own[n]['precision']:.3f} / {own[n]['peer precision']:.3f}" for n in noisy)
        print_row(name, *cells)
    print_header("Estimated share less the true one (mean absolute error)", *NOISES)
    for name, own in results.items():
        cells = (f"{x['estimate'] - x['before']:+.3f} ({x['error']:.3f})" for x in own.values())
        print_row(name + (", separable" if is_separable(own["none"]) else ""), *cells)
    print_header("Share of wrong labels", *NOISES)
    for title, key in (("input", "before"), ("cleaned.csv", "after"), ("cleanlab", "peer after")):
        print_row(f"{title}, mean", *(f"{overall[noise][key]:.3f}" for noise in NOISES))
    harms = (max((own[n]["harm"], name) for name, own in results.items()) for n in NOISES)
    print_row("cleaned.csv less input, worst run", *(f"{x:+.4f}, {name}" for x, name in harms))
    print_row("seconds, mean", *(f"{overall[noise]['seconds']:.1f}" for noise in NOISES))


def main() -> None:
    arguments = parse_arguments(__doc__)
    warnings.simplefilter("ignore")
    results: dict[str, dict[str, Figures]] = {}
    for name in arguments.tables:
        table = load_table(name, arguments.work, arguments.files)
        for noise, (share, by_class) in NOISES.items():
            runs = []
            for seed in range(arguments.splits):
                clean = split(table, seed)[0]
                given = with_noise(clean, share, by_class, seed), clean.labels
                file = f"cleaning/{name}-{noise}-{seed}.json"
                figures = saved(arguments.work / "peers" / file, partial(measure_peers, *given))
                if not arguments.peers_only:
                    own = saved(
                        arguments.work / "nestgrad" / file, partial(measure_nestgrad, *given)
                    )
                    runs.append(figures | own)
            if runs:
                results.setdefault(name, {})[noise] = summarize(runs)
    if results:
        print_results(results)


if __name__ == "__main__":
    main()
