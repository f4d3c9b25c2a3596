"""The portfolio's bounds, costs, safeguards and gaps."""

from pathlib import Path

import numpy as np
import pytest
from support import column, mentions, refusal, run, summary, the_note, write_table

from bench.common.data_sets import write_returns
from bench.quality.exact_portfolio import Group, Terms, best_return, keys_for, risk_of

NAMES = [f"asset{i}" for i in range(12)]
ALONE = {"problem.folds": 0}
QUICK = ALONE | {"run.steps": 3000, "problem.lowest_risk_steps": 1000}
GROUPS = [Group([0, 1, 2, 3], 0.45, 0.6), Group([4, 6, 8], 0, 0.1)]
HELD = np.r_[0.3, 0, 0, np.full(7, 0.1), 0, 0]


@pytest.fixture
def returns():
    write_returns(Path(), seed=5, periods=400, assets=12)
    return np.loadtxt("returns.csv", delimiter=",", skiprows=1)[:, 1:]


def weights_for(keys, out="run", file="returns.csv", **options):
    run("portfolio", "--train", file, out=out, keys=keys, **options)
    return column(f"{out}/weights.csv", "weight")


def write_with_gaps(returns):
    write_table("gaps.csv", NAMES, np.where(np.isnan(returns), "", returns.astype(str)))


@pytest.mark.parametrize(
    ("risk", "terms"),
    [
        ("cvar", Terms(np.r_[np.zeros(11), 0.05], np.linspace(0.15, 0.4, 12), GROUPS)),
        ("deviation", Terms(upper=0.25, groups=GROUPS, holdings=HELD, cost=0.05)),
        ("moment", Terms(upper=0.2, shrinkage=0.4)),
        ("cvar", Terms(holdings=HELD, cost=0.1)),
    ],
)
def test_the_answer_is_the_optimum_within_the_bounds(returns, risk, terms):
    limit = 0.9 * risk_of(returns.mean(1), risk)
    keys = keys_for(terms, NAMES, Path()) | {"problem.risk": risk, "problem.limit": limit}
    weights = weights_for(keys | QUICK, ranks=2)
    assert terms.violation(weights) < 1e-13 and np.all(weights <= terms.upper)
    assert risk_of(returns @ weights, risk) <= limit
    reached = terms.objective(returns, weights)
    exact = best_return(returns, risk, limit, terms)
    assert reached == pytest.approx(exact, rel=0.001)
    metrics = summary()["metrics"]
    assert exact - 1e-7 <= reached + metrics["optimality_gap"] < 1.005 * exact
    assert metrics.get("expected_return", metrics["mean_return"]) == pytest.approx(reached)


def test_a_loose_limit_fills_the_best_assets_to_their_caps(returns):
    keys = {"problem.limit": 1000, "problem.max_weight": 0.3, "problem.min_weight": 0.01}
    weights = weights_for(QUICK | keys)[np.argsort(-returns.mean(0))]
    assert weights == pytest.approx([0.3, 0.3, 0.3, 0.02] + 8 * [0.01])


def test_safeguards_are_on_until_a_problem_is_stated(returns):
    guarded = weights_for(QUICK)
    assert guarded.max() <= 0.25 and "expected_return" in summary()["metrics"]
    assert any(mentions(note, "problem.max_weight", "25%") for note in summary()["notes"])
    run("run/config.toml", out="again")
    assert list(column("again/weights.csv", "weight")) == list(guarded)
    exact = best_return(returns, "cvar", risk_of(returns.mean(1), "cvar"))
    assert (returns @ guarded).mean() < 0.995 * exact
    for key, value in (("problem.risk", "cvar"), ("problem.max_weight", 1)):
        weights = weights_for(QUICK | {key: value}, out=key)
        assert (returns @ weights).mean() == pytest.approx(exact, rel=0.003)
        assert "expected_return" not in summary(key)["metrics"]


def test_full_shrinkage_leads_to_equal_weights(returns):
    keys = {"problem.shrinkage": 1, "problem.risk": "deviation"}
    assert weights_for(QUICK | keys) == pytest.approx(1 / 12, abs=1e-3)


def test_a_run_is_the_holdings_of_the_next_and_a_high_cost_keeps_them(returns):
    held = weights_for(QUICK | {"problem.limit": 5}, out="before")
    Path("sub").mkdir()
    Path("sub/next.toml").write_text(
        '[problem]\nkind = "portfolio"\nlimit = 8\nturnover_cost = 5\n'
        'holdings = "../before/weights.csv"\n[data]\ntrain = "../returns.csv"\n'
    )
    run("sub/next.toml", keys=QUICK)
    assert column("run/weights.csv", "weight") == pytest.approx(held, abs=1e-12)
    assert summary()["metrics"]["turnover"] < 1e-12
    write_table("before/weights.csv", ["name", "weight"], [["asset0", 1]])
    message = refusal("run", "--resume", "--out", "run", "--steps", 4000)
    assert mentions(message, "problem.holdings", "changed")


@pytest.mark.parametrize(
    ("keys", "text", "terms"),
    [
        ({"max_weight": 0.05}, "", ["problem.max_weight", "12 assets", 0.6]),
        ({"min_weight": 0.1}, "", ["problem.min_weight", 1.2]),
        ({"turnover_cost": 1}, "", ["problem.holdings"]),
        ({"max_weight": 0.1, "limit": 3}, "", ["problem.limit", "bounds", "lowest"]),
        ({"bounds": "a.csv"}, "name,max_weight\nasset1,0.1\naset2,0.1", ["a.csv:3", "'asset2'"]),
        ({"bounds": "a.csv"}, "name,max_weight\nasset1,20", ["a.csv:2", "'20'"]),
        ({"bounds": "a.csv"}, "name,most\nasset1,0.2", ["'most'", "max_weight"]),
        ({"bounds": "a.csv"}, "name,group\nasset1,a\nasset1,b", ["a.csv:3", "twice"]),
        (
            {"bounds": "a.csv", "max_weight": 0.2},
            "name,min_weight,group\nasset1,,tech\ntech,30%,",
            ["'tech'", 0.3, 0.2],
        ),
        ({"holdings": "a.csv"}, "name,weight\ngold,0.5", ["a.csv:2", "'gold'"]),
        ({"holdings": "a.csv"}, "name,weight\nasset1,0.7\nasset2,0.7", ["a.csv", 1.4]),
    ],
)
def test_bad_terms_get_one_message(returns, keys, text, terms):
    Path("a.csv").write_text(text + "\n")
    keys = QUICK | {f"problem.{key}": value for key, value in keys.items()}
    arguments = ["run", "portfolio", "--train", "returns.csv", "--out", "run"]
    assert mentions(refusal(*arguments, keys=keys, ranks=2 * ("'tech'" in terms)), *terms)


def test_a_short_calm_and_lucky_history_wins_nothing(returns):
    returns[:370, 0] = np.nan
    returns[370:, 0] = np.random.default_rng(0).normal(2, 1, 30).round(2)
    returns[:390, 1] = returns[380:, 2] = np.nan
    returns[390:, 1] = [12, -2] * 5
    write_with_gaps(returns)
    done = run("portfolio", "--train", "gaps.csv", keys=QUICK | {"problem.max_weight": 1})
    assert the_note(done.stderr, "400 periods", 370, "'asset0'")
    assert the_note(done.stderr, "problem.min_history", "'asset1'")
    assert the_note(done.stderr, "last period", "'asset2'")
    weights = column("run/weights.csv", "weight")
    assert weights[0] < 0.1 and weights[1] == weights[2] == 0
    # On its 30 periods alone, that asset would be the safest by far.
    assert summary()["baselines"]["lowest_risk"]["risk"] > 1
    dropping = {"problem.max_weight": 1, "problem.gaps": "drop", "data.ignore": '["asset1"]'}
    assert weights_for(QUICK | dropping, "dropped", "gaps.csv")[0] > 0.1


def test_a_plain_problem_takes_the_complete_periods(returns):
    returns[:100, 3] = np.nan
    write_with_gaps(returns)
    weights = weights_for(QUICK | {"problem.limit": 6}, file="gaps.csv")
    assert summary()["metrics"]["mean_return"] == pytest.approx((returns[100:] @ weights).mean())


def test_a_limit_or_a_column_in_another_unit_is_warned_of():
    returns = np.random.default_rng(0).normal(0.002, 0.01, (100, 4))
    arguments, keys = ["portfolio", "--train", "a.csv", "--steps", 500], {"problem.folds": 0}
    write_table("a.csv", "abcd", returns)
    run(*arguments, keys=keys, out="sound")
    assert "Warning" not in summary("sound")["answer"]
    run(*arguments, keys={**keys, "problem.limit": 5}, out="limit")
    assert mentions(summary("limit")["answer"], "limit", "unit")
    write_table("a.csv", "abcd", returns * [1, 100, 1, 1])
    run(*arguments, keys=keys)
    assert mentions(summary()["answer"], "'b'", "unit")
