"""Compares portfolio with the exact optimum from cvxpy and skfolio, under caps, bounds and costs.

The returns are generated. FILE adds real ones in percent, of which the complete periods are used.
It has a header and a date column, and marks a missing return with -99.99.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.common.data_sets import write_csv, write_returns
from bench.common.harness import print_header, print_row, run
from bench.quality.exact_portfolio import Floats, Group, Terms, keys_for, risk_of
from bench.quality.portfolio_peers import by_cvxpy, by_skfolio

RISKS = ("cvar", "deviation", "moment")
SIZES = ((240, 10), (1000, 30), (2000, 100))


def read_returns(file: Path) -> Floats:
    returns = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:]
    return returns[(returns != -99.99).all(1)]


def tables(file: Path | None, scratch: Path) -> Iterator[tuple[str, Floats]]:
    if file:
        yield file.stem, read_returns(file)
    for seed, (periods, assets) in enumerate(SIZES):
        write_returns(scratch, seed, periods, assets)
        yield f"generated, {periods:,} x {assets}", read_returns(scratch / "returns.csv")


def cases(assets: int, random: np.random.Generator) -> dict[str, Terms]:
    cap = 4 / assets
    lower = random.choice([0, 0.5 / assets], assets)
    upper = random.uniform(1.5, 6, assets) / assets
    groups = [Group(list(range(g, assets, 5)), 0.15, 0.25) for g in range(4)]
    holdings = random.dirichlet(np.ones(assets))
    return {
        "no bounds": Terms(),
        "cap": Terms(upper=cap),
        "bounds": Terms(lower, upper),
        "groups": Terms(lower, upper, groups),
        "turnover": Terms(upper=cap, groups=groups, holdings=holdings, cost=0.05),
        "shrinkage": Terms(upper=cap, shrinkage=0.5),
    }


def shortfall(returns: Floats, risk: str, terms: Terms, seed: int, scratch: Path) -> float:
    """Return the share by which a run misses the optimum. It must meet the limit and the bounds.

    The limit lies between the lowest risk and that of the best return, at a place that the seed
    decides.
    """
    lowest = risk_of(returns @ by_cvxpy(returns, risk, None, terms), risk)
    highest = risk_of(returns @ by_cvxpy(returns, "deviation", 1e3, terms), risk)
    limit = lowest + (0.1, 0.5, 0.25)[seed % 3] * (highest - lowest)
    exact = terms.objective(returns, by_cvxpy(returns, risk, limit, terms))
    if risk != "moment" and not terms.groups and terms.shrinkage == 0:
        exact = max(exact, terms.objective(returns, by_skfolio(returns, risk, limit, terms)))
    names = [f"asset{i}" for i in range(returns.shape[1])]
    write_csv(scratch / "table.csv", names, returns)
    keys = keys_for(terms, names, scratch) | {"data.train": scratch / "table.csv"}
    keys |= {"problem.risk": risk, "problem.limit": limit, "problem.folds": 0, "run.seed": seed}
    with tempfile.TemporaryDirectory() as out:
        run("portfolio", keys, Path(out))
        weights = np.loadtxt(Path(out, "weights.csv"), delimiter=",", skiprows=1, usecols=1)
    assert terms.violation(weights) < 1e-12 and risk_of(returns @ weights, risk) <= limit
    return 1 - terms.objective(returns, weights) / exact


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    print("Each figure is the worst shortfall, over the three risks and the seeds.")
    print_header("Returns", *cases(5, np.random.default_rng(0)))
    with tempfile.TemporaryDirectory() as scratch:
        for name, returns in tables(args.file, Path(scratch)):
            worst: dict[str, float] = {}
            for seed in range(args.seeds):
                for case, terms in cases(returns.shape[1], np.random.default_rng(seed)).items():
                    missed = (shortfall(returns, r, terms, seed, Path(scratch)) for r in RISKS)
                    worst[case] = max(worst.get(case, -1), *missed)
            print_row(name, *(f"{share:.3%}" for share in worst.values()))


if __name__ == "__main__":
    main()
