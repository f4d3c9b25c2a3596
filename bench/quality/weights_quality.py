"""Compares the defaults of mixture, discrepancy and maml with their baselines.

Each seed gets new data.
"""

from __future__ import annotations

import argparse
import csv
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench.common.data_sets import write_fashion_sources, write_shifted, write_tasks
from bench.common.harness import run


def weights(out: Path) -> list[float]:
    with (out / "weights.csv").open() as file:
        return [float(row["weight"]) for row in csv.DictReader(file)]


def mixture(target: list[int], objective: str, folder: Path, seed: int) -> dict[str, float]:
    write_fashion_sources(folder, target, seed)
    files = {"train": "sources", "validation": "target", "test": "target-test"}
    keys = {f"data.{key}": str(folder / f"{name}.h5") for key, name in files.items()}
    options = {"problem.objective": objective, "problem.worth": "false", "run.seed": seed}
    summary = run("mixture", {**keys, **options}, folder / "run")
    return {
        "weight on the target's groups": np.reshape(weights(folder / "run"), (3, 5))[target].sum(),
        "accuracy": summary["metrics"]["test_accuracy"],
        **{name: metrics["test_accuracy"] for name, metrics in summary["baselines"].items()},
    }


def discrepancy(folder: Path, seed: int) -> dict[str, float]:
    write_shifted(folder, seed)
    keys = {"data.train": folder / "source.csv", "data.validation": folder / "unlabelled.csv"}
    metrics = run("discrepancy", {**keys, "run.seed": seed}, folder / "run")["metrics"]
    return {
        "before": metrics["initial_discrepancy"],
        "after": metrics["discrepancy"],
        "weight on the right half": sum(weights(folder / "run")[:1000]),
    }


def maml(model: str, pullback: str, folder: Path, seed: int) -> dict[str, float]:
    write_tasks(folder, seed, rows=500)
    keys = {"data.train": folder / "tasks.csv", "data.test": folder / "tasks-test.csv"}
    options = {"data.group": "task", "model.kind": model, "model.hidden": 32, "run.seed": seed}
    summary = run("maml", {**keys, **options, "problem.pullback": pullback})
    return {
        f"{prefix}{which}": metrics[f"{which}_task_accuracy"]
        for prefix, metrics in (
            ("", summary["metrics"]),
            ("plain ", summary["baselines"]["plain_maml"]),
        )
        for which in ("worst", "mean")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(100, 100 + parser.parse_args().seeds)
    cases: dict[str, Callable[[Path, int], dict[str, float]]] = {"discrepancy": discrepancy}
    for objective in ("discriminator", "mixed", "per-source"):
        for target in ([0], [0, 1]):
            cases[f"mixture, {objective}, groups {target}"] = partial(mixture, target, objective)
    for model in ("linear", "mlp"):
        for pullback in ("first-order", "finite-difference"):
            cases[f"maml, {model}, {pullback}"] = partial(maml, model, pullback)
    for title, case in cases.items():
        runs = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as scratch:
                runs.append(case(Path(scratch), seed))
        columns = {name: [figures[name] for figures in runs] for name in runs[0]}
        cells = [f"{name} {np.mean(row):.3f} ({min(row):.3f})" for name, row in columns.items()]
        print(f"{title}: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
