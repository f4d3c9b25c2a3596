"""Spoils a part of real tables, and measures the weight that discrepancy and maml give it.

Every figure comes from the files that a run writes, and from rows that the run never saw.
"""

from __future__ import annotations

import argparse
import tempfile
import warnings
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from bench.common.harness import print_header, print_row, run
from bench.quality.public_tables import SOURCES, load_table
from bench.quality.tables import Table

Array = NDArray[Any]
SOURCE_ROWS, SPOILT_ROWS, TARGET_ROWS, FRESH_ROWS = 3000, 1000, 150, 2000
TASKS, TASK_ROWS, TASK_TEST_ROWS, SMALL_TASK_ROWS = 6, 600, 400, 40
FAULTS = ("none", "population", "shuffled", "noise", "unit", "shift")
LAYOUTS = ("plain", "shuffled", "awkward")


def in_population(name: str, table: Table) -> Array:
    """Mark the men of the census, and otherwise the rows of the later two thirds of the classes."""
    if name == "adult":
        return np.asarray(table.features["f9"] == "Male")
    classes = np.unique(table.labels)
    return np.isin(table.labels, classes[max(1, len(classes) // 3) :])


def spoilt_source(name: str, table: Table, fault: str) -> tuple[Table, Table]:
    """Return a source whose first rows have the fault, and the rows of the target's population."""
    random = np.random.default_rng(0)
    order = random.permutation(len(table.labels))
    if fault == "population":
        own = in_population(name, table)[order]
        order = np.r_[order[~own][:SPOILT_ROWS], order[own]]
    source, rest = table.rows(order[:SOURCE_ROWS]), table.rows(order[SOURCE_ROWS:])
    numeric = source.features.select_dtypes("number").columns
    features = source.features.reset_index(drop=True).astype(dict.fromkeys(numeric, float))
    spoilt = features.index < SPOILT_ROWS
    for column, values in features.items():
        if fault == "noise" and column in numeric:
            features.loc[spoilt, column] = random.normal(values.mean(), values.std(), SPOILT_ROWS)
        elif fault in ("noise", "shuffled"):
            features.loc[spoilt, column] = random.permutation(values[spoilt].to_numpy())
    if fault == "unit":
        features.loc[spoilt, numeric[0]] *= 12
    if fault == "shift":
        chance = rest.features[numeric[0]].rank(pct=True).to_numpy() ** 2
        rest = rest.rows(np.flatnonzero(random.random(len(chance)) < chance))
    return Table(features, source.labels), rest


def encoded(features: pd.DataFrame, like: pd.DataFrame) -> Array:
    """Standardize the numbers as those of `like`, and turn each category into a flag."""
    numbers = like.select_dtypes("number")
    scaled = (features[numbers.columns] - numbers.mean()) / numbers.std().replace(0, 1)
    return np.asarray(pd.get_dummies(features.assign(**dict(scaled.items()))), dtype=float)


def discrepancy_between(source: Array, weights: Array, target: Array) -> float:
    s, t = (np.c_[rows, np.ones(len(rows))] for rows in (source, target))
    return float(np.linalg.norm((s.T * weights) @ s - t.T @ t / len(t), 2))


def logistic_ratios(source: Array, target: Array) -> Array:
    is_target = np.arange(len(source) + len(target)) >= len(source)
    logits = LogisticRegression().fit(np.r_[source, target], is_target).decision_function(source)
    odds = np.exp(logits - logits.max())
    return np.asarray(odds / odds.sum())


def study_discrepancy(
    name: str, table: Table, fault: str, samples: int, keys: Mapping[str, object], work: Path
) -> None:
    source, rest = spoilt_source(name, table, fault)
    fresh_rows = min(FRESH_ROWS, len(rest.labels) // 2)
    fresh = rest.rows(np.arange(fresh_rows))
    rows, fresh_features = (encoded(t.features, fresh.features) for t in (source, fresh))

    def judged(weights: Array) -> tuple[float, float, float]:
        # The model scales the features as a user would, by the rows that it is trained on.
        mean = weights @ rows
        scale = np.maximum(np.sqrt(weights @ (rows - mean) ** 2), 1)
        model = LogisticRegression().fit((rows - mean) / scale, source.labels, weights * len(rows))
        accuracy = model.score((fresh_features - mean) / scale, fresh.labels)
        gap = discrepancy_between(rows, weights, fresh_features)
        return weights[:SPOILT_ROWS].sum(), gap, accuracy

    source.features.to_csv(work / "source.csv", index=False)
    files = {"data.train": work / "source.csv", "data.validation": work / "target.csv"}
    found, ratios, stated = [], [], []
    for seed in range(samples):
        others = np.arange(fresh_rows, len(rest.labels))
        target = rest.rows(np.random.default_rng(seed).choice(others, TARGET_ROWS, replace=False))
        target.features.to_csv(work / "target.csv", index=False)
        out = work / f"run{seed}"
        summary = run("discrepancy", {**files, **keys, "run.seed": seed}, out)
        found.append(pd.read_csv(out / "weights.csv")["weight"].to_numpy())
        ratios.append(logistic_ratios(rows, encoded(target.features, fresh.features)))
        stated.append(summary["metrics"].get("weight_moved", np.nan))

    own, logistic = (np.array([judged(w) for w in weights]) for weights in (found, ratios))
    equal = judged(np.full(SOURCE_ROWS, 1 / SOURCE_ROWS))
    means = np.array([own.mean(0), equal, logistic.mean(0)]).T
    moved = np.mean([np.abs(a - b).sum() / 2 for a, b in combinations(found, 2)])
    is_spoilt = fault not in ("none", "shift")
    print_row(
        name,
        fault,
        f"{means[0, 0]:.1%} / {means[0, 2]:.1%}" if is_spoilt else "",
        (own[:, 0] < 0.05).sum() if is_spoilt else "",
        sum(
            np.ptp(weights[weights > 0]) < 1e-12 and (weights > 0).mean() > 0.99
            for weights in found
        ),
        " / ".join(f"{gap:.2f}" for gap in means[1]),
        " / ".join(f"{accuracy:.1%}" for accuracy in means[2]),
        f"{np.mean(stated):.1%} / {moved:.1%}",
    )


def write_tasks(table: Table, layout: str, seed: int, work: Path) -> None:
    """Deal rows to the tasks. The first is shuffled, or the first four are awkward."""
    random = np.random.default_rng(seed)
    classes, codes = np.unique(table.labels, return_inverse=True)
    commonest = np.bincount(codes).argmax()
    order = random.permutation(len(codes))
    for file, size in (("train.csv", TASK_ROWS), ("test.csv", TASK_TEST_ROWS)):
        parts = []
        for task in range(TASKS):
            rows, order = order[:size], order[size:]
            labels, kind = codes[rows], (layout, task)
            kept = np.ones(size, bool)
            if kind == ("shuffled", 0):
                labels = random.permutation(labels)
            elif kind == ("awkward", 0):
                labels = np.where(random.random(size) < 0.5, random.permutation(labels), labels)
            elif kind == ("awkward", 1) and file == "train.csv":
                kept[SMALL_TASK_ROWS:] = False
            elif kind == ("awkward", 2):
                kept = (labels == commonest) | (random.random(size) < 0.1)
            elif kind == ("awkward", 3):
                labels = (labels + 1) % len(classes)
            parts.append(table.features.iloc[rows].assign(task=task, label=classes[labels])[kept])
        pd.concat(parts).to_csv(work / file, index=False)


def study_maml(
    name: str, table: Table, layout: str, samples: int, keys: Mapping[str, object], work: Path
) -> None:
    files = {"data.train": work / "train.csv", "data.test": work / "test.csv", "data.group": "task"}
    is_shuffled = layout == "shuffled"
    first_sound = int(is_shuffled)
    found, accuracies, dropped = [], [], []
    for seed in range(samples):
        write_tasks(table, layout, seed, work)
        out = work / f"run{seed}"
        summary = run("maml", {**files, **keys, "run.seed": seed}, out)
        found.append(pd.read_csv(out / "weights.csv").reindex(columns=["weight", "low", "high"]))
        sound = pd.read_csv(out / "tasks.csv")["accuracy"][first_sound:]
        accuracies.append((sound.min(), sound.mean()))
        names = summary["answer"].partition("by chance")
        dropped.append(sum(f"'{t}'" in names[0] for t in range(first_sound, TASKS) if names[1]))

    weights, low, high = np.transpose(found, (2, 0, 1))
    # Entry (i, j, task) says whether run i's interval holds run j's weight.
    holds = (low[:, None] - 1e-3 <= weights) & (weights <= high[:, None] + 1e-3)
    coverage = holds[~np.eye(samples, dtype=bool), first_sound:].mean()
    width = np.mean((high - low)[:, first_sound:])
    print_row(
        name,
        layout,
        f"{weights[:, 0].mean():.1%}" if is_shuffled else "",
        (weights[:, 0] < 0.05).sum() if is_shuffled else "",
        sum(dropped),
        " / ".join(f"{accuracy:.1%}" for accuracy in np.mean(accuracies, 0)),
        f"{np.mean([np.abs(a - b).sum() / 2 for a, b in combinations(weights, 2)]):.1%}",
        f"{coverage:.0%} / {width:.1%}" if np.isfinite(width) else "",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, help="a folder with adult-train.csv")
    parser.add_argument("work", type=Path, help="keeps the tables")
    parser.add_argument(
        "--tables", nargs="+", default=["adult", "letter", "satellite"], choices=list(SOURCES)
    )
    parser.add_argument(
        "--cases", nargs="+", default=[*FAULTS, *LAYOUTS], choices=[*FAULTS, *LAYOUTS]
    )
    parser.add_argument("--problems", nargs="+", default=["discrepancy", "maml"])
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    keys = {"run.threads": 1, **dict(setting.split("=", 1) for setting in options.set)}
    warnings.simplefilter("ignore", ConvergenceWarning)
    studies = {
        "discrepancy": (
            study_discrepancy,
            FAULTS,
            "Weight on the part: ours / logistic",
            "Runs under 5%",
            "Runs left equal",
            "Discrepancy: ours / equal / logistic",
            "Accuracy: ours / equal / logistic",
            "Weight moved: stated / true",
        ),
        "maml": (
            study_maml,
            LAYOUTS,
            "Weight on the shuffled task",
            "Runs under 5%",
            "Sound tasks dropped",
            "Accuracy: worst / mean",
            "Weight moved",
            "Intervals: coverage / width",
        ),
    }
    for problem in options.problems:
        study, cases, *titles = studies[problem]
        print_header("Table", "Case", *titles)
        for name in options.tables:
            table = load_table(name, options.work, options.files)
            for case in (case for case in cases if case in options.cases):
                with tempfile.TemporaryDirectory() as scratch:
                    study(name, table, case, options.samples, keys, Path(scratch))


if __name__ == "__main__":
    main()
