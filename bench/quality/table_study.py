"""What the benchmarks on public tables share: their flags, their peers and their saved results."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.quality.public_tables import SOURCES
from bench.quality.tables import Table

Figures = dict[str, float]


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", type=Path, help="a folder with mammography.csv, adult-train.csv")
    parser.add_argument("work", type=Path, help="keeps the results, so that a second run goes on")
    parser.add_argument("--tables", nargs="+", default=list(SOURCES), choices=list(SOURCES))
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--peers-only", action="store_true", help="only save the peers' results")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    return arguments


def saved(file: Path, measure: Callable[[], Figures]) -> Figures:
    """Return the figures in `file`, and measure them first if it does not exist."""
    if not file.exists():
        figures = measure()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(figures))
    return json.loads(file.read_text())


def split(table: Table, seed: int) -> tuple[Table, Table]:
    """Return three quarters of the rows and the other quarter, both with the classes' shares."""
    rows: NDArray[np.int64] = np.arange(len(table.labels))
    train, test = train_test_split(rows, test_size=0.25, stratify=table.labels, random_state=seed)
    return table.rows(train), table.rows(test)


def make_lightgbm() -> Any:
    return lightgbm.LGBMClassifier(verbose=-1, n_jobs=1)


def make_logistic() -> Any:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def means(runs: list[Figures]) -> Figures:
    """Return the mean of each figure that all runs have."""
    names = [name for name in runs[0] if all(name in run for run in runs)]
    return {name: float(np.mean([run[name] for run in runs])) for name in names}
