"""Computes the best portfolio under a limit on risk, with SciPy's LP and SQP solvers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

Floats = NDArray[np.float64]
LEVEL = 0.95


class Group(NamedTuple):
    members: Sequence[int]
    lower: float
    upper: float


@dataclass
class Terms:
    """The bounds on the weights, and what is maximized in place of the mean return."""

    lower: Floats | float = 0.0
    upper: Floats | float = 1.0
    groups: Sequence[Group] = ()
    holdings: Floats | float = 0.0
    cost: float = 0.0
    shrinkage: float = 0.0

    def expected(self, returns: Floats) -> Floats:
        means = returns.mean(0)
        if self.shrinkage == 0:
            return means
        moves = returns.mean(1) - means.mean()
        betas = moves @ returns / (moves @ moves)
        return means + self.shrinkage * (betas * means.mean() - means)

    def objective(self, returns: Floats, weights: Floats) -> float:
        traded = np.abs(weights - self.holdings).sum()
        return float(self.expected(returns) @ weights - self.cost * traded)

    def bounds(self, assets: int) -> list[tuple[float, float]]:
        zeros = np.zeros(assets)
        return list(zip(zeros + self.lower, zeros + self.upper, strict=True))

    def inequalities(self, assets: int) -> tuple[Floats, Floats]:
        """Return A and b of A x <= b, where x has the weights and then the amounts traded."""
        eye, held = np.eye(assets), np.zeros(assets) + self.holdings
        rows, ends = [np.c_[eye, -eye], np.c_[-eye, -eye]], [held, -held]
        for group in self.groups:
            row = np.isin(np.arange(2 * assets), group.members) * 1.0
            rows.append(np.array([row, -row]))
            ends.append(np.array([group.upper, -group.lower]))
        return np.vstack(rows), np.concatenate(ends)

    def violation(self, weights: Floats) -> float:
        sums = [(weights[list(group.members)].sum(), group) for group in self.groups]
        return max(
            abs(weights.sum() - 1),
            np.max(self.lower - weights),
            np.max(weights - self.upper),
            *(max(group.lower - total, total - group.upper) for total, group in sums),
        )


def risk_of(gains: Floats, risk: str) -> float:
    """`cvar` is at the level 0.95, and `moment` is the root of the fourth central moment."""
    if risk == "cvar":
        threshold = -np.sort(gains)[int((1 - LEVEL) * len(gains))]
        return float(threshold + np.maximum(-gains - threshold, 0).mean() / (1 - LEVEL))
    order = 2 if risk == "deviation" else 4
    return float(np.mean((gains - gains.mean()) ** order) ** (1 / order))


def best_under_cvar(returns: Floats, limit: float, terms: Terms) -> float:
    """Solve a linear program in the weights, the trades, the threshold and the excess losses."""
    periods, assets = returns.shape
    rows, ends = terms.inequalities(assets)
    excess = sparse.hstack([-returns, 0 * returns, -np.ones((periods, 1)), -sparse.eye(periods)])
    cvar = np.r_[np.zeros(2 * assets), 1, np.full(periods, 1 / (periods * (1 - LEVEL)))]
    return -optimize.linprog(
        np.r_[-terms.expected(returns), np.full(assets, terms.cost), np.zeros(periods + 1)],
        sparse.vstack([excess, cvar[None], np.c_[rows, np.zeros((len(rows), periods + 1))]]),
        np.r_[np.zeros(periods), limit, ends],
        [np.r_[np.ones(assets), np.zeros(assets + periods + 1)]],
        [1],
        terms.bounds(assets) + [(0, None)] * assets + [(None, None)] + [(0, None)] * periods,
    ).fun


def best_under_moment(returns: Floats, limit: float, risk: str, terms: Terms) -> float:
    assets = returns.shape[1]
    rows, ends = terms.inequalities(assets)
    price = np.r_[-terms.expected(returns), np.full(assets, terms.cost)]
    constraints: list[Any] = [
        {"type": "eq", "fun": lambda x: x[:assets].sum() - 1},
        {"type": "ineq", "fun": lambda x: ends - rows @ x, "jac": lambda _: -rows},
        {"type": "ineq", "fun": lambda x: limit - risk_of(returns @ x[:assets], risk)},
    ]
    return -optimize.minimize(
        lambda x: price @ x,
        np.r_[np.full(assets, 1 / assets), np.ones(assets)],
        jac=lambda _: price,
        method="SLSQP",
        bounds=terms.bounds(assets) + [(0, 1)] * assets,
        constraints=constraints,
        options={"ftol": 1e-12, "maxiter": 1000},
    ).fun


def best_return(returns: Floats, risk: str, limit: float, terms: Terms | None = None) -> float:
    if risk == "cvar":
        return best_under_cvar(returns, limit, terms or Terms())
    return best_under_moment(returns, limit, risk, terms or Terms())


def keys_for(terms: Terms, names: list[str], directory: Path) -> dict[str, object]:
    """Write the files of bounds and holdings, and return the keys that state the terms."""
    groups = {i: f"group{g}" for g, group in enumerate(terms.groups) for i in group.members}
    lines = ["name,min_weight,max_weight,group"]
    for i, (lower, upper) in enumerate(terms.bounds(len(names))):
        lines.append(f"{names[i]},{lower},{upper},{groups.get(i, '')}")
    lines += [f"group{g},{group.lower},{group.upper}," for g, group in enumerate(terms.groups)]
    (directory / "bounds.csv").write_text("\n".join(lines) + "\n")
    keys = {"problem.bounds": directory / "bounds.csv", "problem.shrinkage": terms.shrinkage}
    if terms.cost == 0:
        return keys
    held = zip(names, np.zeros(len(names)) + terms.holdings, strict=True)
    (directory / "held.csv").write_text("name,weight\n" + "".join(f"{n},{w}\n" for n, w in held))
    return keys | {"problem.holdings": directory / "held.csv", "problem.turnover_cost": terms.cost}
