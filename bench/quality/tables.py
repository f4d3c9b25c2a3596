"""Reads labelled tables without nestgrad, and builds their scikit-learn baseline."""

from __future__ import annotations

import gzip
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


@dataclass(frozen=True)
class Table:
    features: pd.DataFrame
    labels: NDArray[Any]
    pixels: bool = False

    def rows(self, chosen: NDArray[np.int64]) -> Table:
        return replace(self, features=self.features.iloc[chosen], labels=self.labels[chosen])

    def scaled(self, column: str, factor: float) -> Table:
        features = self.features.assign(**{column: self.features[column] * factor})
        return replace(self, features=features)

    def corrupted(self, share: float, seed: int) -> Table:
        """Give a share of the rows another class, chosen uniformly."""
        random = np.random.default_rng(seed)
        classes, codes = np.unique(self.labels, return_inverse=True)
        rows = random.choice(len(codes), round(share * len(codes)), replace=False)
        codes[rows] = (codes[rows] + random.integers(1, len(classes), len(rows))) % len(classes)
        return replace(self, labels=classes[codes])

    def save(self, stem: Path) -> Path:
        path = stem.with_suffix(".npz" if self.pixels else ".csv")
        if self.pixels:
            images = np.rint(self.features.to_numpy() * 255).astype(np.uint8).reshape(-1, 28, 28)
            np.savez(path, x=images, y=self.labels)
        else:
            self.features.copy().assign(label=self.labels).to_csv(path, index=False)
        return path


def named(values: Any) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("f")


def read_csv(path: Path) -> Table:
    frame = pd.read_csv(path, header=None, skipinitialspace=True, comment="|")
    return Table(named(frame.iloc[:, :-1]), frame.iloc[:, -1].str.strip("'.").to_numpy(str))


def read_libsvm(path: Path, width: int) -> Table:
    features, labels = load_svmlight_file(str(path), n_features=width)
    return Table(named(features.toarray()), labels.astype(int))


def read_mnist(folder: Path) -> Table:
    def values(name: str, header: int) -> NDArray[np.uint8]:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes())[header:], np.uint8)

    pixels = values("train-images-idx3-ubyte.gz", 16).reshape(-1, 784).astype(np.float32) / 255
    return Table(named(pixels), values("train-labels-idx1-ubyte.gz", 8).astype(int), pixels=True)


def logistic_regression(table: Table) -> Pipeline:
    """Use scikit-learn's default penalty, or for pixels a stronger one that suits noisy labels."""
    if table.pixels:
        return make_pipeline(StandardScaler(with_std=False), LogisticRegression(C=0.01))
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))
