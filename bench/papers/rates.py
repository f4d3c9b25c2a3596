"""Measures how the samples needed grow with the accuracy, against the solvers' theorems.

The problems are generated. The accuracy eps is the norm of the true gradient of the outer
objective. A slope of p means that the samples grow as eps^-p. The theorems bound the mean of eps^2
over all iterates.
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import nestgrad
from nestgrad import Batch

Array = np.ndarray
SIZE, SEEDS = 4, 4
ACCURACIES = 0.32 / np.sqrt(2) ** np.arange(7)


def mean_noise(batch: Batch, count: int) -> Array:
    """Return the batch's mean of one standard normal value per row, sampled in a single draw."""
    return np.random.default_rng(batch.seed).normal(size=(count, SIZE)) / math.sqrt(len(batch))


class Generated:
    """The nonconvex objective of both problems: sum((sin(x) - b)^2 / (2 h)) + |x|^2 / 20."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.b, self.h = random.uniform(-0.5, 0.5, SIZE), random.uniform(1, 2, SIZE)
        self.start = random.choice([-1.0, 1.0], SIZE)

    def evaluate(self, x: Array, y: Array) -> dict[str, float]:
        gradient = (np.sin(x) - self.b) * np.cos(x) / self.h + x / 10
        return {"square": gradient @ gradient}


class Minimax(Generated, nestgrad.CompositionalProblem):
    """g = sin(x), and f = y.(z - b) - h.y^2 / 2 + |x|^2 / 20, with noise in every oracle."""

    def __init__(self, seed: int) -> None:
        Generated.__init__(self, seed)
        nestgrad.CompositionalProblem.__init__(
            self, self.start, np.zeros(SIZE), z_size=SIZE, inner_rows=1, outer_rows=1, chunk=10**7
        )

    def inner(self, batch: Batch, x: Array, y: Array) -> Array:
        scale, shift = mean_noise(batch, 2) / 2
        return (1 + scale) * np.sin(x) + shift

    def pullback(self, batch: Batch, x: Array, y: Array, u: Array) -> tuple[Array, None]:
        return (1 + mean_noise(batch, 1)[0] / 2) * np.cos(x) * u, None

    def outer(self, batch: Batch, z: Array, x: Array, y: Array) -> tuple[Array, Array, Array]:
        in_z, in_y = mean_noise(batch, 2) / 2
        return y + in_z, x / 10, z - self.b - self.h * y + in_y


class Bilevel(Generated, nestgrad.BilevelProblem):
    """g = h.y^2 / 2 - y.sin(x), and f = h.(y - b / h)^2 / 2 + |x|^2 / 20, with noisy oracles."""

    def __init__(self, seed: int) -> None:
        Generated.__init__(self, seed)
        nestgrad.BilevelProblem.__init__(
            self, self.start, np.zeros(SIZE), lower_rows=1, upper_rows=1
        )

    def lower(self, batch: Batch, x: Array, y: Array) -> tuple[Array, Array]:
        scale, shift = mean_noise(batch, 2) / 2
        return -(1 + scale) * y * np.cos(x), self.h * y - (1 + scale) * np.sin(x) + shift

    def upper(self, batch: Batch, x: Array, y: Array) -> tuple[Array, Array]:
        in_x, in_y = mean_noise(batch, 2) / 2
        return x / 10 + in_x, self.h * y - self.b + in_y


def curve(solver: str, steps: int, keys: dict[str, object]) -> tuple[Array, Array]:
    """Return the samples at each step, and the mean over the seeds of the squared gradient."""
    makers: dict[bool, Callable[[int], Minimax | Bilevel]] = {True: Minimax, False: Bilevel}
    make = makers[solver.startswith("coda")]
    settings = {"solver": keys, "run.metrics_every": 1}
    runs = [
        nestgrad.solve(make(seed), solver, steps=steps, seed=seed, settings=settings, verbose=False)
        for seed in range(SEEDS)
    ]
    tables = [run.table("metrics") for run in runs]
    return tables[0]["samples"], np.mean([table["square"] for table in tables], 0)


def running_mean(values: Array) -> Array:
    return np.cumsum(values) / np.arange(1, len(values) + 1)


def row(solver: str, exponent: int, mean: tuple[Array, Array], last: tuple[Array, Array]) -> str:
    """Format a table row. `mean` and `last` each hold accuracies and the samples they took."""
    slopes = [-np.polyfit(np.log(eps), np.log(samples), 1)[0] for eps, samples in (mean, last)]
    spans = [f"{values[0]:.2g} to {values[-1]:.2g}" for values in mean]
    return f"| `{solver}` | {exponent} | {slopes[0]:.2f} | {slopes[1]:.2f} | {' | '.join(spans)} |"


def by_accuracy(solver: str, exponent: int, keys: Callable[[int], dict[str, object]]) -> str:
    """Make one run for each eps, for a theorem that derives the batch size from eps."""
    needed = []
    for eps in ACCURACIES:
        samples, squares = curve(solver, round(25 / eps**2), keys(round(2 / eps**2)))
        needed.append(
            [samples[np.flatnonzero(v <= eps**2)[0]] for v in (running_mean(squares), squares)]
        )
    mean, last = np.transpose(needed)
    return row(solver, exponent, (ACCURACIES, mean), (ACCURACIES, last))


def by_schedule(solver: str, exponent: int, powers: dict[str, tuple[float, float]]) -> str:
    """Read one run from step 1,000 to 32,000, for a theorem with decaying step sizes."""
    keys: dict[str, object] = {"batch": 1}
    for key, (value, power) in powers.items():
        keys[key] = {"value": value, "kind": "power", "offset": 30, "exponent": power}
    samples, squares = curve(solver, 32000, keys)
    marks = 1000 * 2 ** np.arange(6)
    recent = np.array([squares[mark // 2 : mark].mean() for mark in marks])
    mean, last = ((np.sqrt(v), samples[marks]) for v in (running_mean(squares)[marks], recent))
    return row(solver, exponent, mean, last)


def plain_keys(large: int) -> dict[str, object]:
    return {"eta_x": 0.2, "eta_y": 0.4, "batch": large, "large_batch": large}


def plus_keys(large: int) -> dict[str, object]:
    large *= 4  # With less, the small batches are too noisy to reach the accuracy.
    root = round(math.sqrt(large))
    # CODA-Primal+'s extrapolated step of y is stable only below 2 / (3 h).
    stages = {"batch": root, "period": root, "stage_steps": root, "prox": 0.1, "eta_y": 0.25}
    return plain_keys(large) | stages


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    steps = {"alpha": 0.1, "beta": 0.2, "lambda": 0.2}
    tracking = {key: (value, 1 / 3) for key, value in steps.items()} | {"eta": (0.5, 2 / 3)}
    print("| Solver | Theorem | Slope, all iterates | Slope, the latest | eps | Samples |")
    print("|---" * 6 + "|")
    with ProcessPoolExecutor(2) as pool:
        rows = [
            pool.submit(by_accuracy, "coda-primal", 4, plain_keys),
            pool.submit(by_accuracy, "coda-primal-plus", 3, plus_keys),
            pool.submit(by_schedule, "fdehbo", 3, tracking),
            pool.submit(by_schedule, "soba", 4, {key: (v, 1 / 2) for key, v in steps.items()}),
        ]
        for done in rows:
            print(done.result(), flush=True)


if __name__ == "__main__":
    main()
