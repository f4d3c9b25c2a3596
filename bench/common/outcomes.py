"""Compares the files of two finished runs, bit for bit."""

from __future__ import annotations

import csv
import json
from pathlib import Path

import h5py
import numpy as np

# More ranks walk forward in fewer steps, since each takes folds of its own.
WALK_FORWARD_COUNTS = [f"walk_forward/{name}" for name in ("step", "reductions", "bytes_reduced")]


def arrays(path: Path) -> dict[str, np.ndarray]:
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        datasets = [name for name in names if isinstance(file[name], h5py.Dataset)]
        return {name: np.asarray(file[name][()]) for name in datasets}


def outcome(directory: Path) -> dict[str, object]:
    """Return a run's results, without its timings and its record of where and how it ran."""
    found: dict[str, object] = {"files": sorted(path.name for path in directory.iterdir())}
    for name in ("result.h5", "checkpoint.h5"):
        for key, values in arrays(directory / name).items():
            if not key.startswith(("run/", "timing/", "metrics/", *WALK_FORWARD_COUNTS)):
                found[f"{name}/{key}"] = values.tobytes()
    found |= {path.name: path.read_bytes() for path in directory.glob("*.csv")}
    with open(directory / "metrics.csv", newline="") as file:
        found["metrics.csv"] = [row | {"seconds": ""} for row in csv.DictReader(file)]
    summary = json.loads((directory / "summary.json").read_text())
    return found | {key: summary[key] for key in ("status", "metrics", "baselines", "samples")}


def differences(first: Path, second: Path) -> list[str]:
    """Return the names of the parts in which two runs differ."""
    a, b = outcome(first), outcome(second)
    return sorted(key for key in a | b if a.get(key) != b.get(key))
