"""Computes the best mean return under a limit on risk, with SciPy's LP and SQP solvers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

Floats = NDArray[np.float64]


def best_under_cvar(returns: Floats, limit: float, level: float = 0.95) -> float:
    """Solve a linear program in the weights, the threshold, and each period's excess loss."""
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


def best_return(returns: Floats, risk: str, limit: float) -> float:
    """`cvar` is at the level 0.95, and `moment` is the fourth central moment."""
    if risk == "cvar":
        return best_under_cvar(returns, limit)
    return best_under_moment(returns, limit, 2 if risk == "deviation" else 4)
