"""Writes the generated tables in configs/data.

The benchmarks and the tests call the same generators with other seeds and sizes.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from bench.common.harness import ROOT, idx_bytes

CLASS_GROUPS = ((0, 1, 2), (3, 4, 5), (6, 7, 8, 9))


def fashion(prefix: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    images = np.frombuffer(idx_bytes(f"{prefix}-images-idx3-ubyte.gz", 16), np.uint8)
    labels = np.frombuffer(idx_bytes(f"{prefix}-labels-idx1-ubyte.gz", 8), np.uint8)
    return images.reshape(-1, 28, 28), labels


def write_hdf5(path: Path, **datasets: object) -> None:
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values


def write_fashion_sources(directory: Path, target_groups: Sequence[int], seed: int) -> None:
    """Split Fashion-MNIST as the CODA paper splits CIFAR-10.

    Each group of classes gives five sources of 1,500 rows. The target has 100 other rows.
    """
    random = np.random.default_rng(seed)
    images, labels = fashion("train")
    order = random.permutation(len(labels))
    pools = [order[np.isin(labels[order], classes)] for classes in CLASS_GROUPS]
    rows = np.concatenate([pool[:7500] for pool in pools])
    names = [f"classes {group[0]}-{group[-1]} #{i}" for group in CLASS_GROUPS for i in range(1, 6)]
    groups = np.repeat(names, 1500).astype("S")
    write_hdf5(directory / "sources.h5", features=images[rows], labels=labels[rows], groups=groups)
    rows = np.concatenate(
        [pools[g][7500 : 7500 + 100 // len(target_groups)] for g in target_groups]
    )
    write_hdf5(directory / "target.h5", features=images[rows], labels=labels[rows])
    images, labels = fashion("t10k")
    chosen = np.isin(labels, [c for g in target_groups for c in CLASS_GROUPS[g]])
    write_hdf5(directory / "target-test.h5", features=images[chosen], labels=labels[chosen])


def write_csv(path: Path, names: Sequence[str], table: NDArray[np.float64]) -> None:
    np.savetxt(path, table, "%.7g", ",", header=",".join(names), comments="")


def write_returns(directory: Path, seed: int, periods: int = 1000, assets: int = 30) -> None:
    """Write monthly returns in percent, with one market factor and heavy tails.

    The riskier an asset is, the more it earns on average.
    """
    random = np.random.default_rng(seed)
    sizes = random.uniform(1, 8, assets)
    market, own = random.standard_t(4, (periods, 1)), random.standard_t(4, (periods, assets))
    returns = np.round(sizes * (0.15 + 0.5 * market + 0.5 * own), 2)
    months = [190001 + 100 * (i // 12) + i % 12 for i in range(periods)]
    names = ["month", *(f"asset{i}" for i in range(assets))]
    write_csv(directory / "returns.csv", names, np.c_[months, returns])


def write_shifted(directory: Path, seed: int, rows: int = 2000, width: int = 10) -> None:
    """The first half of the source is drawn like the target, and the second is shifted."""
    random = np.random.default_rng(seed)
    names = [f"x{i}" for i in range(width)]
    source = random.normal(size=(rows, width))
    source[rows // 2 :] += random.normal(size=width)
    write_csv(directory / "source.csv", names, source.round(3))
    write_csv(directory / "unlabelled.csv", names, random.normal(size=(rows // 2, width)).round(3))


def write_tasks(
    directory: Path, seed: int, tasks: int = 12, rows: int = 200, width: int = 10
) -> None:
    """Each task labels its rows by a hyperplane. The last two tasks differ from all the others."""
    random = np.random.default_rng(seed)
    usual, unusual = np.linalg.qr(random.normal(size=(width, 2)))[0].T
    planes = np.array([usual] * (tasks - 2) + [unusual] * 2) + 0.1 * random.normal(
        size=(tasks, width)
    )
    names = [*(f"x{i}" for i in range(width)), "task", "label"]
    for name in ("tasks.csv", "tasks-test.csv"):
        task = np.repeat(np.arange(tasks), rows)
        features = random.normal(size=(len(task), width))
        labels = (features * planes[task]).sum(1) > 0.1 * random.normal(size=len(task))
        write_csv(directory / name, names, np.c_[features.round(2), task, labels])


def write_sites(directory: Path, seed: int, rows: int = 100, width: int = 6) -> None:
    """Sites 0 to 2 label their rows by the target's hyperplane; sites 3 to 5 have one each."""
    random = np.random.default_rng(seed)
    planes = np.linalg.qr(random.normal(size=(width, 4)))[0].T[[0, 0, 0, 1, 2, 3]]
    names = [*(f"x{i}" for i in range(width)), "site", "label"]
    for name, counts in (("sites", [rows] * 6), ("target", [40]), ("target-test", [300])):
        site = np.repeat(np.arange(len(counts)), counts)
        features = random.normal(size=(len(site), width)).round(2)
        labels = (features * planes[site]).sum(1) > 0
        write_csv(directory / f"{name}.csv", names, np.c_[features, site, labels])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    examples = ROOT / "configs/data"
    write_returns(examples, 0, periods=240, assets=8)
    write_shifted(examples, 0, rows=400, width=4)
    write_tasks(examples, 0, tasks=8, rows=100, width=5)
    write_sites(examples, 0)


if __name__ == "__main__":
    main()
