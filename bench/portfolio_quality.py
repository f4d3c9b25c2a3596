"""portfolio's mean return and risk, beside the exact optimum from SciPy's LP or SQP solver.

With no file it uses generated returns. A file has a header, a date column, and -99.99 for missing.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import run
from numpy.typing import NDArray
from scipy import optimize, sparse

Floats = NDArray[np.float64]


def best_under_cvar(returns: Floats, limit: float, level: float = 0.95) -> float:
    """The variables are the weights, the threshold, and each period's excess loss."""
    periods, assets = returns.shape
    excess = sparse.hstack([-returns, -np.ones((periods, 1)), -sparse.eye(periods)])
    cvar = np.r_[np.zeros(assets), 1, np.full(periods, 1 / (periods * (1 - level)))]
    return -optimize.linprog(
        np.r_[-returns.mean(0), np.zeros(periods + 1)],
        sparse.vstack([excess, cvar[None]]),
        np.r_[np.zeros(periods), limit],
        [np.r_[np.ones(assets), np.zeros(periods + 1)]],
        [1],
        [(0, None)] * assets + [(None, None)] + [(0, None)] * periods,
    ).fun


def best_under_moment(returns: Floats, limit: float, order: int) -> float:
    means, centred = returns.mean(0), returns - returns.mean(0)
    constraints = [
        {"type": "eq", "fun": lambda w: w.sum() - 1},
        {"type": "ineq", "fun": lambda w: limit - np.mean((centred @ w) ** order) ** (1 / order)},
    ]
    return -optimize.minimize(
        lambda w: -means @ w,
        np.full(len(means), 1 / len(means)),
        method="SLSQP",
        bounds=[(0, 1)] * len(means),
        constraints=constraints,
        options={"ftol": 1e-12, "maxiter": 1000},
    ).fun


def generated(periods: int, assets: int, seed: int) -> Floats:
    """One market factor and heavy tails; riskier assets earn more."""
    random = np.random.default_rng(seed)
    sizes = random.uniform(1, 8, assets)
    market, own = random.standard_t(4, (periods, 1)), random.standard_t(4, (periods, assets))
    return np.round(0.15 * sizes + sizes * (0.5 * market + 0.5 * own), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--limits", nargs="+", default=["cvar=8", "cvar=9", "deviation=4", "moment=6"]
    )
    args = parser.parse_args()
    print("| Limit | Exact mean | Worst shortfall | Largest risk / limit | Seconds |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        file = args.file or Path(scratch, "returns.csv")
        if args.file:
            returns = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:]
            returns = returns[(returns != -99.99).all(1)]
        else:
            returns = generated(1000, 30, seed=0)
            np.savetxt(file, returns, delimiter=",")
        for risk, text in (entry.split("=") for entry in args.limits):
            limit = float(text)
            if risk == "cvar":
                exact = best_under_cvar(returns, limit)
            else:
                exact = best_under_moment(returns, limit, 2 if risk == "deviation" else 4)
            keys = {"data.train": file, "problem.risk": risk, "problem.limit": limit}
            runs = [run("portfolio", keys | {"run.seed": seed}) for seed in range(args.seeds)]
            shortfall = max(1 - summary["metrics"]["mean_return"] / exact for summary in runs)
            used = max(summary["metrics"]["risk"] / limit for summary in runs)
            cells = f"{exact:.5f} | {shortfall:.3%} | {used:.6f} | {runs[0]['seconds']:.1f}"
            print(f"| {risk} {text} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
