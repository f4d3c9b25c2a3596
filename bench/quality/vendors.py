"""Splits a real table among six vendors, spoils the labels of some, and draws targets from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.quality.tables import Table

VENDORS = 6


class Layout(NamedTuple):
    """What is done to which vendors. They are numbered from 0."""

    # Whether each vendor has its own part of the population. The target is then that of 0 and 1.
    regional: bool = False
    shuffled: tuple[int, ...] = ()
    half_shuffled: tuple[int, ...] = ()
    # These vendors give each class the label of the next.
    mislabelled: tuple[int, ...] = ()
    sizes: tuple[float, ...] = (1,) * VENDORS

    def spoilt(self) -> tuple[int, ...]:
        return self.shuffled + self.half_shuffled + self.mislabelled


LAYOUTS = {
    "alike": Layout(shuffled=(3,)),
    "regional": Layout(regional=True, shuffled=(3,)),
    "lookalike": Layout(regional=True, shuffled=(0,)),
    "unequal": Layout(shuffled=(3,), sizes=(1, 2, 4, 12, 8, 0.5)),
    "noisy": Layout(half_shuffled=(3,)),
    "outvoted": Layout(mislabelled=(2, 3, 4, 5)),
    "contrary": Layout(regional=True, mislabelled=(0,)),
}


class Split(NamedTuple):
    """`sources` has the columns vendor and label. `target` has all rows of the target."""

    sources: pd.DataFrame
    target: pd.DataFrame

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return a sample of the target, and its other rows for testing."""
        sample = self.target.sample(rows, random_state=seed)
        return sample, self.target.drop(sample.index)


def positions(table: Table, random: np.random.Generator) -> NDArray[np.float64]:
    """Place the rows along the first principal axis of the numbers' ranks, with some overlap."""
    ranks = table.features.select_dtypes("number").rank(pct=True).fillna(0.5).to_numpy() - 0.5
    _, axes = np.linalg.eigh(ranks.T @ ranks)
    axis = axes[:, -1] * np.sign(axes[:, -1].sum())
    along = ranks @ axis
    return along + 0.5 * along.std() * random.normal(size=len(along))


def split(table: Table, layout: Layout, seed: int) -> Split:
    """Keep a third of the rows for the target, and deal the others to the vendors."""
    random = np.random.default_rng(seed)
    frame = table.features.copy().assign(label=table.labels).reset_index(drop=True)
    along = positions(table, random) if layout.regional else random.random(len(frame))
    is_source = random.permutation(len(frame)) < len(frame) * 2 / 3
    edges = np.quantile(along[is_source], np.cumsum(layout.sizes)[:-1] / sum(layout.sizes))
    vendors = np.searchsorted(edges, along)
    target = frame[~is_source & ((vendors < 2) | (not layout.regional))]

    classes, codes = np.unique(table.labels, return_inverse=True)
    for vendor in layout.spoilt():
        rows = np.flatnonzero(is_source & (vendors == vendor))
        if vendor in layout.half_shuffled:
            rows = random.choice(rows, len(rows) // 2, replace=False)
        if vendor in layout.mislabelled:
            codes[rows] = (codes[rows] + 1) % len(classes)
        else:
            codes[rows] = random.permutation(codes[rows])
    sources = frame.assign(label=classes[codes], vendor=[f"v{v}" for v in vendors])[is_source]
    return Split(sources.sort_values("vendor", kind="stable"), target)
