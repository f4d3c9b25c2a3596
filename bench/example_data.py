"""Writes the data of the examples in configs/ to a directory, by default build/examples.

mixture gets Fashion-MNIST, split as the CODA paper splits CIFAR-10. The others get generated tables.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from harness import ROOT, idx_bytes
from numpy.typing import NDArray

CLASS_GROUPS = ((0, 1, 2), (3, 4, 5), (6, 7, 8, 9))


def fashion(prefix: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    images = np.frombuffer(idx_bytes(f"{prefix}-images-idx3-ubyte.gz", 16), np.uint8)
    labels = np.frombuffer(idx_bytes(f"{prefix}-labels-idx1-ubyte.gz", 8), np.uint8)
    return images.reshape(-1, 28, 28), labels


def write_hdf5(path: Path, **datasets: object) -> None:
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values


def write_mixture(directory: Path, target_groups: Sequence[int], seed: int) -> None:
    """Five sources of 1,500 rows from each group of classes, and 100 other rows of the target."""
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
    """Monthly percentages with one market factor and heavy tails; riskier assets earn more."""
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
    write_csv(directory / "source.csv", names, source)
    write_csv(directory / "unlabelled.csv", names, random.normal(size=(rows // 2, width)))


def write_tasks(directory: Path, seed: int, tasks: int = 12, width: int = 10) -> None:
    """Each task labels its rows by a plane. The last two tasks' planes are unlike the others'."""
    random = np.random.default_rng(seed)
    usual, unusual = np.linalg.qr(random.normal(size=(width, 2)))[0].T
    planes = np.array([usual] * (tasks - 2) + [unusual] * 2) + 0.1 * random.normal(
        size=(tasks, width)
    )
    names = [*(f"x{i}" for i in range(width)), "task", "label"]
    for name, rows in (("tasks.csv", 200), ("tasks-test.csv", 500)):
        task = np.repeat(np.arange(tasks), rows)
        features = random.normal(size=(len(task), width))
        labels = (features * planes[task]).sum(1) > 0.1 * random.normal(size=len(task))
        write_csv(directory / name, names, np.c_[features, task, labels])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, default=ROOT / "build/examples")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.directory.mkdir(parents=True, exist_ok=True)
    write_mixture(args.directory, [0, 1], args.seed)
    for write in (write_returns, write_shifted, write_tasks):
        write(args.directory, args.seed)


if __name__ == "__main__":
    main()
