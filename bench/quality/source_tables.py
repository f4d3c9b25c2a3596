"""Weights six vendors of a real table, some with spoilt labels, for many small target samples.

Each sample has its own split of the table among the vendors, and its own seed. The rows of the
target that are not in the sample are the test rows.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from bench.common.harness import print_header, print_row, run
from bench.quality.public_tables import SOURCES, load_table
from bench.quality.tables import Table
from bench.quality.vendors import LAYOUTS, Layout, split

TARGET_ROWS = 150
NEARLY_NONE = 0.05


def lightgbm_accuracy(train: pd.DataFrame, test: pd.DataFrame) -> float:
    def features(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.drop(columns="label").rename(columns=lambda name: name.encode().hex())

    # Without the penalty, LightGBM's defaults can diverge on many classes.
    model = LGBMClassifier(reg_lambda=1, n_jobs=1, verbose=-1).fit(features(train), train["label"])
    return float(np.mean(model.predict(features(test)) == test["label"]))


def measure(table: Table, layout: Layout, seed: int, keys: dict[str, object]) -> dict[str, Any]:
    vendors = split(table, layout, seed)
    target, test = vendors.draw(TARGET_ROWS, seed)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for key, frame in (("train", vendors.sources), ("validation", target), ("test", test)):
            frame.to_csv(folder / f"{key}.csv", index=False)
            keys = keys | {f"data.{key}": folder / f"{key}.csv"}
        keys |= {"data.group": "vendor", "run.seed": seed, "problem.worth": "false"}
        summary = run("mixture", keys, folder / "run")
        weights = pd.read_csv(folder / "run/weights.csv")
    accuracies = {name: own["test_accuracy"] for name, own in summary["baselines"].items()}
    if accuracies:
        pooled = pd.concat([vendors.sources.drop(columns="vendor"), target])
        accuracies["LightGBM"] = lightgbm_accuracy(pooled, test)
    return {
        "weights": weights.drop(columns="name").to_dict("list"),
        "accuracies": {"mixture": summary["metrics"]["test_accuracy"], **accuracies},
    }


def coverage(results: list[dict[str, Any]]) -> str:
    """The share of intervals that hold the weight's median over all samples."""
    if "low" not in results[0]["weights"]:
        return ""
    weights, low, high = (
        np.array([result["weights"][name] for result in results])
        for name in ("weight", "low", "high")
    )
    middle = np.median(weights, axis=0)
    return f"{((low <= middle) & (middle <= high))[:, middle > 0].mean():.0%}"


def report(title: str, layout: Layout, results: list[dict[str, Any]]) -> None:
    weights = np.array([result["weights"]["weight"] for result in results])
    spoilt = weights[:, list(layout.spoilt())].sum(axis=1)
    means = pd.DataFrame([result["accuracies"] for result in results]).mean()
    names = ("mixture", "equal_weights", "all_rows", "target_only", "LightGBM")
    print_row(
        title,
        f"{np.sum(spoilt < NEARLY_NONE)} of {len(results)}",
        f"{spoilt.max():.1%}",
        coverage(results),
        *(f"{means[name]:.4f}" if name in means else "" for name in names),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, help="a folder with mammography.csv, adult-train.csv")
    parser.add_argument("work", type=Path, help="keeps the results, so that a second run goes on")
    parser.add_argument(
        "--tables", nargs="+", default=["adult", "spam", "satellite"], choices=list(SOURCES)
    )
    parser.add_argument("--layouts", nargs="+", default=["alike"], choices=list(LAYOUTS))
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    keys: dict[str, object] = dict(pair.split("=", 1) for pair in arguments.set)
    print_header(
        "Table, layout",
        "Spoilt vendors under 5%",
        "Their most",
        "Coverage",
        "`mixture`",
        "`equal_weights`",
        "`all_rows`",
        "`target_only`",
        "LightGBM",
    )
    for name in arguments.tables:
        table = load_table(name, arguments.work, arguments.files)
        for layout in arguments.layouts:
            results = []
            for seed in range(100, 100 + arguments.samples):
                saved = arguments.work / "-".join([name, layout, str(seed), *arguments.set])
                if not saved.exists():
                    saved.write_text(json.dumps(measure(table, LAYOUTS[layout], seed, keys)))
                results.append(json.loads(saved.read_text()))
            report(f"{name}, {layout}", LAYOUTS[layout], results)


if __name__ == "__main__":
    main()
