"""Compares auc with LightGBM, CatBoost and logistic regression on public tables.

Everything runs with its defaults, on one core. Each split trains on three quarters of a table, and
the figures come from `nestgrad predict` on the other quarter. On the tables with at most a fifth of
positives, the two other objectives are compared with the cross-entropy baseline of the same run.
"""

from __future__ import annotations

import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from bench.common.harness import PROGRAM, print_header, print_row, run
from bench.quality.public_tables import SOURCES, load_table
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

METRICS = {
    "auc": roc_auc_score,
    "partial_auc": partial(roc_auc_score, max_fpr=0.1),
    "average_precision": average_precision_score,
}


def with_two_classes(table: Table, positive: tuple[str, ...]) -> Table:
    """Label the given classes, or else the rarer one, with 1."""
    classes, counts = np.unique(table.labels, return_counts=True)
    labels = np.isin(table.labels, positive or classes[counts.argmin()])
    return replace(table, labels=labels.astype(int))


def measure_peers(train: Table, test: Table) -> Figures:
    categories = list(train.features.select_dtypes("category").columns)
    peers = {
        "lightgbm": make_lightgbm(),
        "logistic": make_logistic(),
        "catboost": catboost.CatBoostClassifier(
            cat_features=categories, verbose=False, thread_count=1, allow_writing_files=False
        ),
    }
    figures: Figures = {}
    for name, model in peers.items():
        scores = model.fit(train.features, train.labels).predict_proba(test.features)[:, 1]
        figures |= {f"{name} {key}": metric(test.labels, scores) for key, metric in METRICS.items()}
    return figures


def measure_nestgrad(train: Table, test: Table, objective: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        out, predictions = Path(folder, "run"), Path(folder, "predictions.csv")
        keys: dict[str, object] = {
            "data.train": train.save(Path(folder, "train")),
            "data.test": test.save(Path(folder, "test")),
            "problem.objective": objective,
        }
        start = time.perf_counter()
        summary = run("auc", keys, out)
        seconds = time.perf_counter() - start
        command = [PROGRAM, "predict", out, keys["data.test"], "--out", predictions]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return {
            "answer": METRICS[objective](test.labels, pd.read_csv(predictions)["score"]),
            "solver": summary["metrics"][f"solver_test_{objective}"],
            "cross_entropy": summary["baselines"]["cross_entropy"][f"test_{objective}"],
            "seconds": seconds,
        }


def print_auc(results: dict[str, Figures]) -> None:
    print_header(
        "Table", "Rows", "nestgrad", "LightGBM", "Logistic", "CatBoost", "Lead over the peer", "s"
    )
    for figures in results.values():
        figures["lead"] = figures["auc answer"] - max(
            figures["lightgbm auc"], figures["logistic auc"]
        )
    columns = ("auc answer", "lightgbm auc", "logistic auc", "catboost auc")
    for name, figures in (results | {"mean": means(list(results.values()))}).items():
        print_row(
            name,
            f"{figures['rows']:,.0f}",
            *(f"{figures[column]:.4f}" for column in columns),
            f"{figures['lead']:+.4f}",
            f"{figures['auc seconds']:.1f}",
        )


def print_objective(objective: str, results: dict[str, Figures]) -> None:
    rows = {name: own for name, own in results.items() if f"{objective} answer" in own}
    if not rows:
        return
    print_header(objective, "nestgrad", "Its solver alone", "Cross-entropy", "LightGBM", "CatBoost")
    columns = [f"{objective} {part}" for part in ("answer", "solver", "cross_entropy")]
    columns += [f"{peer} {objective}" for peer in ("lightgbm", "catboost")]
    for name, figures in (rows | {"mean": means(list(rows.values()))}).items():
        print_row(name, *(f"{figures[column]:.4f}" for column in columns))


def main() -> None:
    arguments = parse_arguments(__doc__)
    results: dict[str, Figures] = {}
    for name in arguments.tables:
        table = load_table(name, arguments.work, arguments.files)
        table = with_two_classes(table, SOURCES[name].positive)
        objectives = list(METRICS) if table.labels.mean() <= 0.2 else ["auc"]
        runs = []
        for seed in range(arguments.splits):
            train, test = split(table, seed)
            file = f"{name}-{seed}.json"
            figures = saved(
                arguments.work / "peers/ranking" / file, partial(measure_peers, train, test)
            )
            for objective in [] if arguments.peers_only else objectives:
                own = saved(
                    arguments.work / "nestgrad" / objective / file,
                    partial(measure_nestgrad, train, test, objective),
                )
                figures |= {f"{objective} {key}": value for key, value in own.items()}
            runs.append(figures | {"rows": len(table.labels)})
        results[name] = means(runs)
    if not arguments.peers_only:
        print_auc({name: dict(figures) for name, figures in results.items()})
        print_objective("partial_auc", results)
        print_objective("average_precision", results)


if __name__ == "__main__":
    main()
