"""The portfolio problem."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import (
    column,
    mentions,
    refusal,
    run,
    summary,
    the_note,
    write_hdf5,
    write_table,
)

from bench.common.data_sets import write_returns
from bench.quality.exact_portfolio import best_return

QUICK = {"run.steps": 2000, "problem.lowest_risk_steps": 2000, "problem.folds": 0}


@pytest.fixture
def returns():
    write_returns(Path(), seed=5, periods=400, assets=12)
    return np.loadtxt("returns.csv", delimiter=",", skiprows=1)[:, 1:]


def risk_of(gains, risk):
    if risk == "cvar":
        return -np.sort(gains)[: len(gains) // 20].mean()
    order = 2 if risk == "deviation" else 4
    return np.mean((gains - gains.mean()) ** order) ** (1 / order)


def weights_for(file, out="run", **options):
    run("portfolio", "--train", file, out=out, **options)
    return column(f"{out}/weights.csv", "weight")


@pytest.mark.parametrize(
    ("risk", "solver"),
    [("cvar", "coda-primal"), ("deviation", "coda-primal"), ("moment", "coda-primal")]
    + [("cvar", "coda-pd"), ("deviation", "coda-scsc"), ("moment", "coda-primal-plus")],
)
def test_the_answer_is_the_exact_optimum(returns, risk, solver):
    limit = 0.8 * risk_of(returns.mean(1), risk)
    keys = {"problem.risk": risk, "problem.limit": limit, "solver.kind": solver}
    keys |= {"problem.refine_steps": 0, "problem.folds": 0}
    weights = weights_for("returns.csv", keys=keys, ranks=2)
    assert list(column("run/weights.csv", "name", str)) == [f"asset{i}" for i in range(12)]
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    gains = returns @ weights
    assert risk_of(gains, risk) <= limit
    assert gains.mean() == pytest.approx(best_return(returns, risk, limit), rel=0.005)
    assert summary()["metrics"]["risk"] == pytest.approx(risk_of(gains, risk))
    assert summary()["metrics"]["mean_return"] == pytest.approx(gains.mean())


def test_percentages_and_fractions_give_the_same_weights(returns):
    write_hdf5("fractions.h5", features=returns / 100)
    percent = weights_for("returns.csv", keys=QUICK | {"problem.limit": 5})
    fractions = weights_for("fractions.h5", out="other", keys=QUICK | {"problem.limit": 0.05})
    assert fractions == pytest.approx(percent, abs=1e-8)


def test_a_loose_limit_gives_the_best_asset(returns):
    weights = weights_for("returns.csv", keys=QUICK | {"problem.limit": 1000})
    assert weights[returns.mean(0).argmax()] == 1


def test_a_limit_that_nothing_meets_gives_the_lowest_risk(returns):
    keys = {"problem.risk": "deviation", "problem.limit": 0.1}
    message = refusal(
        "run", "portfolio", "--train", "returns.csv", "--out", "run", keys=keys, ranks=2
    )
    lowest = float(re.search(r"lowest\D*(\d+\.\d+)", message)[1])
    inverse = np.linalg.inv(np.cov(returns.T, bias=True))
    # The lower bound is the least risk if short sales are allowed.
    assert inverse.sum() ** -0.5 <= lowest < returns.std(0).min()
    run("portfolio", "--train", "returns.csv", keys=keys | {"problem.limit": 1.001 * lowest})


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("when", "{}07"),
        ("", "{}07"),
        ("when", "0731{}"),
        ("when", "{}-07-31"),
        ("when", "31.07.{}"),
        ("when", "Jul {}"),
    ],
)
def test_dates_ignored_columns_and_incomplete_rows_are_left_out(returns, name, date):
    keys = QUICK | {"problem.gaps": "drop"}
    expected = weights_for("returns.csv", out="clean", keys=keys)
    rows = [[*row, "a note"] for row in returns]
    rows[3:3] = [[-99.99, *rows[0][1:]], [*rows[0][:5], "", *rows[0][6:]]]
    header = [name, *(f"asset{i}" for i in range(12)), "remark"]
    write_table("messy.csv", header, [[date.format(1600 + i), *row] for i, row in enumerate(rows)])
    done = run("portfolio", "--train", "messy.csv", keys=keys | {"data.ignore": "remark"})
    assert the_note(done.stderr, "missing", 2, 400)
    assert "400 training periods" in done.stderr
    assert list(column("run/weights.csv", "weight")) == list(expected)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("year,a,b\n2001,1,-2\n2001,-1,3\nTotal,0,1\n2002,1,1\n", ["a.csv:4", "'Total'"]),
        ("a,b\n101.5,-2\n103.5,3\n", ["'a'", 100]),
        ("a,b,c\n1,,2\n-1,,3\n", ["'b'", "most"]),
    ],
)
def test_what_is_not_a_return_is_named(text, terms):
    Path("a.csv").write_text(text)
    keys = {"problem.gaps": "drop"}
    assert mentions(refusal("run", "portfolio", "--train", "a.csv", keys=keys), *terms)


def test_a_single_asset_gets_all_the_weight_and_predict_is_refused():
    Path("one.csv").write_text("gold\n1.5%\n-2.5%\n0.5%\n")
    assert list(weights_for("one.csv", keys=QUICK)) == [1]
    assert "weights.csv" in refusal("predict", "run", "one.csv")
