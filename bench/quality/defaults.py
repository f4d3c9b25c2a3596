"""Scores hyperclean with and without trusted rows, and tests that units change no answer.

TABLES must hold heart_scale of the LIBSVM data sets, and adult-train.csv and mammography.csv of
jbrownlee/Datasets. MNIST must hold the four IDX files. The runs get only file names.
"""

from __future__ import annotations

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict, train_test_split

from bench.common.harness import Summary, run
from bench.quality.tables import Table, logistic_regression, read_csv, read_libsvm, read_mnist

Files = dict[str, Path]


def solve(problem: str, files: Files) -> tuple[Summary, pd.DataFrame]:
    """Return the run's summary, and its suspects.csv sorted by row (empty if there is none)."""
    with tempfile.TemporaryDirectory() as scratch:
        summary = run(
            problem, {f"data.{role}": path for role, path in files.items()}, Path(scratch)
        )
        suspects = Path(scratch, "suspects.csv")
        table = pd.read_csv(suspects).sort_values("row") if suspects.exists() else pd.DataFrame()
        return summary, table


def saved(folder: Path, **tables: Table) -> Files:
    return {role: table.save(folder / role) for role, table in tables.items()}


def splits(table: Table, share: float, seeds: range) -> Iterator[tuple[Table, Table]]:
    for seed in seeds:
        rows = np.arange(len(table.labels))
        rest, held = train_test_split(
            rows, test_size=share, stratify=table.labels, random_state=seed
        )
        yield table.rows(rest), table.rows(held)


def print_row(name: str, runs: list[list[float]]) -> None:
    print(f"| {name} | {' | '.join(f'{mean:.4f}' for mean in np.mean(runs, 0))} |", flush=True)


def find(rest: Table, trusted: Table, share: float, seed: int, scratch: Path) -> list[float]:
    noisy = rest.corrupted(share, seed)
    wrong = noisy.labels != rest.labels
    chances = cross_val_predict(
        logistic_regression(noisy), noisy.features, noisy.labels, method="predict_proba"
    )
    codes = np.unique(noisy.labels, return_inverse=True)[1]
    figures = [average_precision_score(wrong, -chances[np.arange(len(codes)), codes])]
    both = saved(scratch, train=noisy, validation=trusted)
    for files in (both, {"train": both["train"]}):
        summary, suspects = solve("hyperclean", files)
        figures += [average_precision_score(wrong, suspects["score"])]
        figures += [summary["metrics"]["estimated_wrong_share"]]
    return figures


def cleaning(options: argparse.Namespace, scratch: Path) -> None:
    print(
        "| Wrong labels | AP, cross-validated confidence | AP | Share estimated "
        "| AP, none trusted | Share estimated |\n" + "|---" * 6 + "|"
    )
    for name, table, seeds in (
        ("adult", read_csv(options.tables / "adult-train.csv"), options.seeds),
        ("mammography", read_csv(options.tables / "mammography.csv"), options.seeds),
        ("MNIST", read_mnist(options.mnist).rows(np.arange(22_000)), options.seeds[:1]),
    ):
        for share in options.noise:
            pairs = zip(seeds, splits(table, 1 / 11, seeds), strict=True)
            runs = [find(rest, trusted, share, seed, scratch) for seed, (rest, trusted) in pairs]
            print_row(f"{name}, {share:.0%}", runs)


def units(options: argparse.Namespace, scratch: Path) -> None:
    print("| Largest change in a score | `auc` | `hyperclean` |\n" + "|---" * 3 + "|")

    def scores(train: Table, test: Table) -> list[pd.Series]:
        files = saved(scratch, train=train, test=test)
        runs = [pd.Series(solve(name, files)[0]["metrics"]) for name in ("auc", "hyperclean")]
        return [one.filter(regex="^test_(auc|accuracy)$|_share$") for one in runs]

    for name, table in (
        ("mammography", read_csv(options.tables / "mammography.csv")),
        ("heart_scale", read_libsvm(options.tables / "heart_scale", 13)),
    ):
        pair = next(splits(table, 0.3, options.seeds))
        plain = scores(*pair)
        changes = []
        for column in table.features.select_dtypes("number"):
            for factor in (1e6, 1e-6):
                scaled = scores(*(part.scaled(column, factor) for part in pair))
                changes.append([(a - b).abs().max() for a, b in zip(plain, scaled, strict=True)])
        print(f"| {name} | {' | '.join(f'{most:.1g}' for most in np.max(changes, 0))} |")


def main() -> None:
    parts = {"cleaning": cleaning, "units": units}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, metavar="TABLES")
    parser.add_argument("mnist", type=Path, metavar="MNIST")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--noise", type=float, nargs="+", default=[0.1, 0.3])
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.splits)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options, Path(scratch))
        print()


if __name__ == "__main__":
    main()
