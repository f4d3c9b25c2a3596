"""Compares portfolio's mean return and risk with the exact optimum from SciPy.

With no file, the returns are generated. A file has a header and a date column, and marks a missing
return with -99.99.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np

from bench.common.data_sets import write_returns
from bench.common.harness import run
from bench.quality.exact_portfolio import best_return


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
        if not args.file:
            write_returns(Path(scratch), seed=0)
        returns = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:]
        returns = returns[(returns != -99.99).all(1)]
        for risk, text in (entry.split("=") for entry in args.limits):
            limit = float(text)
            exact = best_return(returns, risk, limit)
            keys = {"data.train": file, "problem.risk": risk, "problem.limit": limit}
            runs = [run("portfolio", keys | {"run.seed": seed}) for seed in range(args.seeds)]
            shortfall = max(1 - summary["metrics"]["mean_return"] / exact for summary in runs)
            used = max(summary["metrics"]["risk"] / limit for summary in runs)
            cells = f"{exact:.5f} | {shortfall:.3%} | {used:.6f} | {runs[0]['seconds']:.1f}"
            print(f"| {risk} {text} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
