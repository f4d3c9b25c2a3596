"""The tables of prices and returns that portfolio reads. pandas computes what they should give."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import column, mentions, messages, nestgrad, refusal, run, summary, the_note

DAYS = pd.bdate_range("2023-01-02", periods=200, name="Date")
# The phases are short, so that check times few steps.
BRIEF = {"run.steps": 1, "problem.lowest_risk_steps": 1}


@pytest.fixture
def prices():
    moves = np.random.default_rng(0).normal(0.001, 0.015, (len(DAYS), 3))
    frame = pd.DataFrame([20, 0.4, 900] * np.cumprod(1 + moves, 0), DAYS, ["7203.T", "LOW", "NA"])
    frame.iloc[:70, 1] = np.nan
    return frame.round(5)


def returns_of(prices):
    return (prices / prices.shift() - 1).iloc[1:]


def check(*files, **keys):
    keys = BRIEF | {f"data.{key}": value for key, value in keys.items()}
    return nestgrad("check", "portfolio", "--train", *files, keys=keys)


def refused(*files, **keys):
    return refusal("check", "portfolio", "--train", *files, keys=keys)


def assert_read_as(done, returns):
    assert f"{len(returns)} training" in done.stdout.splitlines()[0]
    pattern = r"'(.+)' +returns.* from (\S+) to (\S+), mean ([^;\s]+)(?:; (\d+) missing)?"
    found = {
        name: [float(x or 0) for x in rest] for name, *rest in re.findall(pattern, done.stdout)
    }
    assert list(found) == list(returns)
    for name, own in returns.items():
        expected = [own.min(), own.max(), own.mean(), own.isna().sum()]
        assert found[name] == pytest.approx(expected, rel=1e-3, abs=1e-6), name


def quotes_of(prices):
    """Return the fields of a download, whose unadjusted close has a split."""
    close = prices.mul(np.where(np.arange(len(prices)) < 100, 2, 1), axis=0)
    fields = {"Open": close * 0.99, "Close": close, "Adj Close": prices}
    return pd.concat(fields | {"Volume": (close * 5000).round()}, axis=1, names=["Price", "Ticker"])


def long_of(prices):
    return quotes_of(prices).stack().reset_index()


def write_each(prices, path):
    Path(path).mkdir()
    for name in prices:
        quotes_of(prices).xs(name, axis=1, level=1).dropna().to_csv(f"{path}/{name}.csv")


FORMS = {
    "newest first": lambda p, path: p[::-1].to_csv(path, date_format="%m/%d/%Y"),
    "long": lambda p, path: long_of(p).sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(path),
    "long without names": lambda p, path: p.stack().to_csv(path, header=False),
    "long with stamps": lambda p, path: (
        p.set_axis(DAYS.strftime("%Y%m%d"))
        .rename_axis(columns="what")
        .stack()
        .rename("x")
        .to_csv(path)
    ),
    "yfinance": lambda p, path: quotes_of(p).to_csv(path),
    "yfinance by ticker": lambda p, path: quotes_of(p).swaplevel(axis=1).to_csv(path),
    "joined names": lambda p, path: (
        (q := quotes_of(p)).set_axis([f"{t}.{f}" for f, t in q], axis=1).to_csv(path)
    ),
    "merged header": lambda p, path: Path(path).write_text(
        re.sub(r"(,[A-Z][\w ]+)\1\1", r"\1,,", quotes_of(p).to_csv())
    ),
    "a file for each": write_each,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_prices_gives_the_same_returns(prices, form):
    FORMS[form](prices, "download")
    done = check("download")
    assert_read_as(done, returns_of(prices))
    assert the_note(done.stderr, "prices", "problem.values")
    assert "2023-01-03" in done.stdout or form in ("newest first", "long with stamps")


def test_keys_name_the_columns_of_a_long_table(prices):
    fields = ["Date", "Ticker", "Adj Close", "Close", "Open", "Volume"]
    rows = long_of(prices)[fields].assign(Sector="any")
    rows.set_axis(["day", "paper", "a", "b", "c", "d", "kind"], axis=1).to_csv("a.csv", index=False)
    assert mentions(refused("a.csv"), "data.asset", "'paper'", "'kind'")
    assert mentions(refused("a.csv", **{"data.asset": "paper"}), "data.value", "'a'", "'d'")
    done = check("a.csv", asset="paper", value="a", ignore="LOW")
    assert_read_as(done, returns_of(prices.drop(columns="LOW")))


def test_returns_in_long_form_and_gross_returns(prices):
    returns = returns_of(prices)
    rows = (100 * returns).rename_axis(columns="symbol").stack().rename("ret")
    Path("long.csv").write_text(rows.to_csv().replace("LOW", "low", 1))
    done = check("long.csv")
    assert_read_as(done, 100 * returns)
    assert "in percent" in done.stdout
    (1 + returns).to_csv("gross.csv")
    done = check("gross.csv")
    assert_read_as(done, returns)
    assert the_note(done.stderr, "gross returns")


def test_prices_in_yen_are_no_dates(prices):
    yen = (prices * 5000).round()
    yen.to_csv("a.csv", float_format="%.0f")
    assert_read_as(check("a.csv"), returns_of(yen))


def test_a_price_holds_through_a_holiday_but_not_through_a_long_gap(prices):
    prices.iloc[[30, 31, -1], 0] = prices.iloc[120:150, 2] = np.nan
    prices.asfreq("D").to_csv("a.csv")
    done = check("a.csv")
    assert_read_as(done, returns_of(prices.assign(**{"7203.T": prices["7203.T"].ffill()})))
    assert the_note(done.stderr, "holiday", 3, "'7203.T'") and the_note(done.stderr, "gap", "'NA'")


@pytest.mark.parametrize(("first", "periods"), [(150, 50), (149, 50), (170, 29)])
def test_a_test_file_goes_on_from_the_last_prices(prices, first, periods):
    prices[:150].to_csv("a.csv")
    long_of(prices[first:]).to_csv("b.csv")
    done = run("portfolio", "--train", "a.csv", "--test", "b.csv", "--steps", 100, ranks=2)
    assert f"149 training, {periods} test periods; 3 assets" in done.stdout + done.stderr
    gains = returns_of(prices)[-periods:] @ column("run/weights.csv", "weight")
    assert summary()["metrics"]["test_mean_return"] == pytest.approx(gains.mean(), abs=1e-7)


def test_only_the_first_table_of_kenneth_frenchs_file_is_read(prices):
    months = pd.period_range("1990-01", periods=199, freq="M").strftime("%Y%m")
    returns = (100 * returns_of(prices)).round(2).set_axis(months).set_axis(list("abc"), axis=1)
    monthly, doubled = (own.fillna(-99.99).to_csv() for own in (returns, 2 * returns))
    Path("a.csv").write_text(
        "This file was created from a database.\nMissing data are -99.99, or -999.\n\n"
        f"  Value Weighted\n{monthly}\n\n  Equal Weighted\n{doubled}\nCopyright\n"
    )
    done = check("a.csv")
    assert_read_as(done, returns)
    assert the_note(done.stderr, "'Equal Weighted'")


@pytest.mark.parametrize(
    ("kind", "row", "value"),
    [("returns", 90, value) for value in ("9999", "1e+30", "inf", "-1.5")]
    + [("prices", 90, value) for value in ("9999", "1e+30", "0", "-20", "0.21")]
    + [("prices", 0, "9999"), ("prices", 199, "9999"), ("long", 90, "9999")],
)
def test_an_absurd_cell_is_refused_by_name(prices, kind, row, value):
    frame = returns_of(prices) if kind == "returns" else prices
    frame.iloc[row, 0] = float(value)
    (long_of(frame) if kind == "long" else frame[::-1]).to_csv("a.csv")
    lines = enumerate(Path("a.csv").read_text().splitlines(), 1)
    line = next(number for number, text in lines if f"{frame.index[row]:%Y-%m-%d}" in text)
    message = refused("a.csv")
    assert mentions(message, f"a.csv:{line}", "'7203.T'", value), message


@pytest.mark.parametrize("kind", ["prices", "returns"])
def test_a_real_crash_and_a_real_tripling_are_kept(prices, kind):
    prices.iloc[100:, 0] *= 3
    prices.iloc[120:, 2] *= 0.04
    (prices if kind == "prices" else returns_of(prices)).to_csv("a.csv")
    done = check("a.csv")
    assert_read_as(done, returns_of(prices))
    assert the_note(done.stderr, "'NA'", "96%", f"{DAYS[120]:%Y-%m-%d}")


def test_the_tail_of_simulated_scenarios_is_kept_but_not_a_cell_beyond_it():
    scenarios = pd.DataFrame(5 * np.random.default_rng(0).standard_t(3, (4000, 10))).add_prefix("a")
    assert scenarios.to_numpy().min() < -100
    scenarios.to_csv("a.csv", index=False)
    check("a.csv")
    scenarios.iloc[7, 2] = -5000
    scenarios.to_csv("a.csv", index=False)
    assert mentions(refused("a.csv"), "a.csv:9", "'a2'", "-5000")


def test_a_falling_price_is_not_held_to_meet_the_automatic_limit():
    wobble = np.random.default_rng(0).normal(0, 0.02, (200, 2))
    lines = np.linspace([20, 50], [24, 46], 200)
    pd.DataFrame(lines + wobble, DAYS, ["rising", "falling"]).round(2).to_csv("a.csv")
    run("portfolio", "--train", "a.csv", "--steps", 2000, keys={"problem.folds": 0})
    assert column("run/weights.csv", "weight")[0] > 0.999


def test_a_date_that_comes_twice_is_refused(prices):
    rows = long_of(prices)
    pd.concat([rows, rows[3:4]]).to_csv("a.csv")
    assert mentions(refused("a.csv"), "a.csv:5", f"a.csv:{len(rows) + 2}", "'NA'", "2023-01-03")
    pd.concat([prices, prices[3:4]]).to_csv("a.csv")
    assert mentions(refused("a.csv"), "a.csv:5", "a.csv:202", "2023-01-05")


def test_what_cannot_be_told_is_not_guessed(prices):
    returns = returns_of(prices)
    for unclear in (100 + 100 * returns, returns.cumsum() - returns.cumsum().mean(), prices / 1e6):
        unclear.to_csv("a.csv")
        assert mentions(refused("a.csv"), "a.csv", "problem.values")
    done = nestgrad(
        "check", "portfolio", "--train", "a.csv", keys=BRIEF | {"problem.values": "prices"}
    )
    assert_read_as(done, returns)
    returns.assign(index=prices["7203.T"]).to_csv("mixed.csv")
    assert mentions(refused("mixed.csv"), "'index'", "prices")
    prices.to_csv("a.csv")
    returns.to_csv("b.csv")
    assert mentions(refused("a.csv", "--test", "b.csv"), "a.csv", "b.csv", "prices", "returns")


def test_plain_returns_need_no_note_beyond_their_dates(prices):
    returns_of(prices).dropna().assign(cash=1e-4).to_csv("a.csv")
    assert len(messages(check("a.csv").stderr, "note")) == 1
