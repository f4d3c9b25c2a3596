"""Solves portfolio's problems with cvxpy and skfolio."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from bench.quality.exact_portfolio import LEVEL, Floats, Terms


def by_cvxpy(returns: Floats, risk: str, limit: float | None, terms: Terms) -> Floats:
    """Return the best weights by Clarabel, or without a limit those of the lowest risk."""
    periods, assets = returns.shape
    weights = cp.Variable(assets)
    if risk == "cvar":
        threshold = cp.Variable()
        taken = threshold + cp.sum(cp.pos(-returns @ weights - threshold)) / (periods * (1 - LEVEL))
    elif risk == "deviation":
        taken = cp.norm(np.linalg.cholesky(np.cov(returns.T, bias=True)).T @ weights)
    else:
        taken = cp.pnorm((returns - returns.mean(0)) @ weights, 4) / periods**0.25
    constraints = [cp.sum(weights) == 1, weights >= terms.lower, weights <= terms.upper]
    for members, lower, upper in terms.groups:
        constraints += [cp.sum(weights[members]) >= lower, cp.sum(weights[members]) <= upper]
    gain = terms.expected(returns) @ weights
    if terms.cost > 0:
        gain -= terms.cost * cp.norm1(weights - terms.holdings)
    if limit is None:
        cp.Problem(cp.Minimize(taken), constraints).solve(solver="CLARABEL")
    else:
        cp.Problem(cp.Maximize(gain), [*constraints, taken <= limit]).solve(solver="CLARABEL")
    return np.asarray(weights.value)


def by_skfolio(returns: Floats, risk: str, limit: float, terms: Terms) -> Floats:
    """It takes the bounds of single assets, with CVaR or the deviation."""
    from skfolio.optimization import MeanRisk, ObjectiveFunction

    # skfolio expects fractions, and divides a variance by one less than the number of periods.
    unbiased = np.sqrt(len(returns) / (len(returns) - 1))
    model = MeanRisk(
        objective_function=ObjectiveFunction.MAXIMIZE_RETURN,
        min_weights=terms.lower,
        max_weights=terms.upper,
        max_cvar=limit / 100 if risk == "cvar" else None,
        max_standard_deviation=unbiased * limit / 100 if risk == "deviation" else None,
    )
    return np.asarray(model.fit(returns / 100).weights_)
