"""The portfolio's walk forward, and its verdict out of sample."""

import re
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import column, mentions, refusal, run, start, summary, table, wait_until, write_table

from bench.quality.exact_portfolio import Terms, best_return, risk_of

QUICK = {"run.steps": 500, "problem.lowest_risk_steps": 500, "problem.folds": 3}
RULES = ("portfolio", "equal_weights", "lowest_risk")


def write(returns, file="returns.csv"):
    months = [f"{1980 + i // 12}-{i % 12 + 1:02}" for i in range(len(returns))]
    cells = np.where(np.isnan(returns), "", returns.astype(str))
    write_table(file, ["date", *"abcdef"], np.c_[months, cells])
    return months


@pytest.fixture
def returns():
    random = np.random.default_rng(3)
    sizes = np.arange(1, 7)
    values = sizes * (0.2 + 0.5 * random.normal(size=(240, 1)) + 0.6 * random.normal(size=(240, 6)))
    write(values.round(2))
    return values.round(2)


def walk(keys, out="run", file="returns.csv", more=(), **options):
    """Return each fold's weights. The three folds start at the periods 60, 120 and 180."""
    run("portfolio", "--train", file, *more, keys=QUICK | keys, out=out, **options)
    return column(f"{out}/walk_forward_weights.csv", "weight").reshape(-1, 6)


def test_each_fold_is_the_optimum_of_its_past_and_is_scored_on_its_future(returns):
    months = write(returns)
    folds = walk({"problem.max_weight": 0.4})
    file = "run/walk_forward_returns.csv"
    assert list(column(file, "period", str)) == months[60:]
    for weights, first in zip(folds, (60, 120, 180), strict=True):
        past = returns[:first]
        limit = risk_of(past.mean(1), "cvar")
        assert column(file, "limit")[first - 60] == pytest.approx(limit)
        assert weights.max() <= 0.4 and risk_of(past @ weights, "cvar") <= limit
        exact = best_return(past, "cvar", limit, Terms(upper=0.4))
        assert (past @ weights).mean() == pytest.approx(exact, rel=0.001)
    gains = (returns[60:] * folds.repeat(60, axis=0)).sum(1)
    assert column(file, "portfolio") == pytest.approx(gains)
    assert column(file, "equal_weights") == pytest.approx(returns[60:].mean(1))
    for rule in RULES:
        own, metrics = column(file, rule), summary()["baselines"].get(rule, summary()["metrics"])
        wealth = np.cumprod(np.r_[1, 1 + own / 100])
        assert metrics["walk_forward_mean_return"] == pytest.approx(own.mean())
        assert metrics["walk_forward_risk"] == pytest.approx(risk_of(own, "cvar"))
        deepest = 1 - (wealth / np.maximum.accumulate(wealth)).min()
        assert metrics["walk_forward_drawdown"] == pytest.approx(deepest)
        if rule != "portfolio":
            error = (gains - own).std(ddof=1) / 180**0.5
            assert metrics["walk_forward_lead_standard_error"] == pytest.approx(error)
    assert mentions(summary()["verdict"], "walk_forward_mean_return", "noise")
    titles = re.findall(r"<h3>(\D*?) in ", Path("run/report.html").read_text())
    assert titles == ["Wealth", "Drawdown", "Realised risk"]


@pytest.mark.parametrize("keys", [{}, {"problem.limit": 4, "problem.max_weight": 0.6}])
def test_later_periods_change_no_bit_of_an_earlier_fold(returns, keys):
    returns[:20, 1] = np.nan
    write(returns)
    before = walk(keys)
    returns[120:] = (returns[120:, ::-1] * 1.3 + 0.5).round(2)
    write(returns)
    after = walk(keys, out="other")
    assert np.array_equal(before[:2], after[:2]) and not np.allclose(before[2], after[2])


def test_an_asset_is_held_only_while_it_exists_and_has_a_history(returns):
    returns[:110, 5] = returns[150:, 4] = np.nan
    returns[:, 4:] += 3
    write(returns)
    folds = walk({"problem.max_weight": 0.5})
    assert list(folds[:, 5] > 0) == [False, False, True]
    assert list(folds[:, 4] > 0) == [True, True, False]
    gains = np.nansum(returns[60:] * folds.repeat(60, axis=0), 1)
    assert column("run/walk_forward_returns.csv", "portfolio") == pytest.approx(gains)
    assert any(mentions(note, 30, "no return") for note in summary()["notes"])


def test_trades_between_folds_are_paid_for_and_the_holdings_play_no_part(returns):
    Path("held.csv").write_text("name,weight\na,0.5\nb,0.5\n")
    free = walk({"problem.limit": 5}, out="free")
    keys = {"problem.limit": 5, "problem.holdings": "held.csv", "problem.turnover_cost": 0.5}
    assert np.array_equal(walk(keys), free)
    gains = [column(f"{out}/walk_forward_returns.csv", "portfolio") for out in ("free", "run")]
    paid = np.zeros(180)
    paid[[60, 120]] = 0.5 * np.abs(np.diff(free, axis=0)).sum(1)
    assert gains[0] - gains[1] == pytest.approx(paid)


@pytest.mark.parametrize(
    ("ranks", "keys"),
    [(2, {}), (4, {"cluster.updates": "broadcast"}), (2, {"run.reproducible": "true"})],
)
def test_any_number_of_ranks_fits_the_same_folds(returns, ranks, keys):
    assert walk(keys, ranks=ranks) == pytest.approx(walk({}, out="alone"), abs=1e-13)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_walk_that_is_cut_short_resumes_on_other_ranks_with_the_same_bits(returns, sent):
    keys = {"problem.fold_steps": 15000, "checkpoint.every_steps": 20}

    def is_walking():
        try:
            with h5py.File("run/checkpoint.h5", locking=False) as file:
                return "walk_forward" in file
        except OSError:
            return False

    keys |= {"run.steps": 20, "problem.lowest_risk_steps": 20}
    process = start("portfolio", "--train", "returns.csv", "--out", "run", keys=QUICK | keys)
    assert wait_until(is_walking, process)
    process.send_signal(sent)
    assert process.wait() == (75 if sent == signal.SIGTERM else -sent)
    assert np.array_equal(walk(keys, more=["--resume"], ranks=2), walk(keys, out="whole"))


def test_a_test_file_decides_and_risk_over_the_limit_never_beats(returns):
    write(3 * returns[:100].round() + 1, "later.csv")
    walk({"problem.limit": 3}, more=["--test", "later.csv"])
    metrics, baselines = summary()["metrics"], summary()["baselines"]
    assert metrics["test_risk"] > 3 and "Warning" in summary()["answer"]
    lead = metrics["test_mean_return"] - baselines["lowest_risk"]["test_mean_return"]
    assert lead > 2 * baselines["lowest_risk"]["test_lead_standard_error"]
    assert mentions(summary()["verdict"], "does not beat", "test_mean_return", "over the limit")
    assert len(table("run/test_returns.csv")) == 100


def test_a_real_lead_beats_equal_weights(returns):
    returns[:, 5] += 3
    write(returns.round(2))
    walk({"problem.max_weight": 1, "problem.limit": 20})
    assert mentions(summary()["verdict"], "beats", "equal_weights")


def test_too_few_periods_give_no_verdict(returns):
    write(returns[:45])
    run("portfolio", "--train", "returns.csv", keys=QUICK | {"problem.folds": "auto"})
    assert mentions(summary()["advice"], "too few periods", 52)
    assert "no verdict" in summary()["verdict"]
    message = refusal("run", "portfolio", "--train", "returns.csv", keys={"problem.folds": 10})
    assert mentions(message, "problem.folds", 45)
