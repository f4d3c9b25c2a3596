"""One wild cell must not decide a run."""

from pathlib import Path

import numpy as np
import pytest
from support import (
    column,
    dataset,
    mentions,
    messages,
    nestgrad,
    refusal,
    run,
    summary,
    the_note,
    write_hdf5,
    write_table,
)

FILES = ["--train", "train", "--validation", "trusted", "--test", "test"]
SIZES = {"train": 900, "trusted": 300, "test": 1000}


def two_classes(name):
    random = np.random.default_rng(SIZES[name])
    labels = np.arange(SIZES[name]) % 2
    return random.normal(size=(SIZES[name], 2)) + np.c_[3 * labels, 0 * labels], labels


def write_csv(name, features, labels):
    rows = ([*row, f"s{k % 3}", label] for k, (row, label) in enumerate(zip(features, labels)))
    write_table(name, ["a", "b", "site", "label"], rows)


def write_sparse(name, features, labels):
    lines = (
        f"{y} 1:{a} 2:{b} {3 + k % 290}:0.1\n"
        for k, (a, b, y) in enumerate(np.c_[features, labels])
    )
    Path(name).write_text("".join(lines))


def write_files(write, wild_file=None):
    for name in SIZES:
        features, labels = two_classes(name)
        if name == wild_file:
            features[4, 0] = 9999
        write(name, features, labels)


@pytest.mark.parametrize("wild_file", ["train", "trusted"])
@pytest.mark.parametrize(
    ("problem", "model", "write"),
    [
        ("auc", "linear", write_csv),
        ("auc", "linear", write_sparse),
        ("hyperclean", "linear", write_csv),
        ("hyperclean", "tabular", write_csv),
        ("hyperrep", "mlp", write_csv),
        ("mixture", "linear", write_csv),
    ],
)
def test_one_wild_cell_changes_no_figure(problem, model, write, wild_file):
    arguments = [problem, *FILES, "--model", model, "--steps", 300]
    arguments += ["--group", "site"] if problem == "mixture" else []
    write_files(write)
    assert "far outside" not in run(*arguments, out="clean").stderr
    write_files(write, wild_file)
    assert the_note(run(*arguments).stderr, wild_file, 9999, "row 4")
    clean, wild = summary("clean")["metrics"], summary()["metrics"]
    figures = [name for name in clean if name.endswith(("test_auc", "accuracy", "brier_score"))]
    assert figures
    for name in figures:
        assert wild[name] == pytest.approx(clean[name], abs=0.01), name
    if problem == "hyperclean":
        assert np.mean(column("run/cleaned.csv", "label") != two_classes("train")[1]) < 0.01


def test_check_names_the_cell_and_a_key_keeps_it():
    write_files(write_csv, "train")
    arguments = ["auc", *FILES, "--model=linear"]
    assert the_note(nestgrad("check", *arguments).stderr, "'a'", 9999, "line 6", "data.outliers")
    run(*arguments, "--steps", 5, keys={"data.outliers": "keep"})
    assert dataset("run/result.h5", "preprocessing/mean")[0] > 9999 / SIZES["train"]


def test_shards_replace_the_cells_that_one_rank_does():
    write_files(lambda name, x, y: write_hdf5(name, features=x[::-1], labels=y[::-1]), "train")
    arguments = ["auc", *FILES, "--model=linear", "--steps", 5]
    whole = run(*arguments, out="whole").stderr
    sharded = run(*arguments, keys={"data.placement": "sharded"}, ranks=3).stderr
    assert the_note(sharded, "far outside") == the_note(whole, "far outside", "row 895")
    scales = [dataset(f"{out}/result.h5", "preprocessing/scale") for out in ("whole", "run")]
    assert scales[0] == pytest.approx(scales[1])


def test_a_wild_pixel_does_not_change_the_scaling():
    pixels = np.random.default_rng(0).integers(0, 256, (50, 64)).astype(float)
    pixels[3, 5] = 9999
    write_hdf5("a.h5", features=pixels, labels=np.arange(50) % 3 // 2)
    run("auc", "--train", "a.h5", "--model=linear", "--steps", 5)
    assert dataset("run/result.h5", "preprocessing/scale") == pytest.approx(1 / 255)


def test_a_long_tail_is_no_outlier_and_a_far_class_stays_apart():
    random = np.random.default_rng(0)
    labels = np.arange(3000) % 200 == 0
    features = np.c_[random.normal(size=3000) + 500 * labels, random.lognormal(0, 1, 3000)]
    write_csv("a.csv", features, labels)
    done = run("auc", "--train", "a.csv", "--test", "a.csv", "--model=linear", "--steps", 50)
    assert not any(mentions(note, "'b'") for note in messages(done.stderr, "note"))
    assert summary()["metrics"]["test_average_precision"] == 1
    write_csv("new.csv", [[0, 1], [8, 1], [1e30, 1]], [0, 0, 0])
    assert the_note(nestgrad("predict", "run", "new.csv", "--out", "p.csv").stderr, "row 2")
    usual, high, wild = column("p.csv", "score")
    assert usual < high < wild


def test_a_wild_return_is_refused():
    returns = np.random.default_rng(0).normal(0, 1, (300, 2))
    returns[7, 1] = 9999
    write_table("a.csv", ["x", "y"], returns)
    assert mentions(refusal("run", "portfolio", "--train", "a.csv"), "'y'", 9999, "a.csv:9")


def test_a_price_of_zero_is_named():
    prices = 20 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, (300, 2)), axis=0)
    prices[50, 1] = 0
    write_table("a.csv", ["x", "y"], prices)
    assert mentions(refusal("run", "portfolio", "--train", "a.csv"), "'y'", "price", "a.csv:52")


def test_neither_a_wild_cell_nor_a_date_takes_discrepancy_over():
    random = np.random.default_rng(0)
    source, target = (np.c_[random.normal(mean, 1, 300), np.zeros(300)] for mean in (0, 0.5))
    arguments = ["discrepancy", "--train", "a.csv", "--validation", "b.csv", "--steps", 100]
    write_table("a.csv", ["x", "k"], source)
    write_table("b.csv", ["x", "k"], target)
    run(*arguments, out="clean")
    target[3, 1] = 9999
    for path, rows in (("a.csv", source), ("b.csv", target)):
        dates = np.datetime64("2023-01-01") + random.integers(0, 365, 300)
        write_table(path, ["day", "x", "k"], zip(dates, *rows.T))
    assert the_note(run(*arguments).stderr, "b.csv", 9999)
    assert summary()["metrics"] == summary("clean")["metrics"]


@pytest.mark.parametrize("order", [range(300), range(299, -1, -1), np.arange(300) * 7 % 300])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%b-%y", "%Y/%m"])
def test_prices_become_returns_in_any_order(order, form):
    returns = np.random.default_rng(0).normal([0.004, -0.004], 0.01, (300, 2))
    prices = [20, 50] * np.cumprod(1 + returns, axis=0)
    dates = [f"{month:{form}}" for month in (np.datetime64("1990-01") + np.arange(300)).tolist()]
    write_table("a.csv", ["date", "rising", "falling"], ([dates[k], *prices[k]] for k in order))
    done = run("portfolio", "--train", "a.csv", "--steps", 2000, keys={"problem.limit": 1})
    assert the_note(done.stderr, "prices", "problem.values")
    assert list(column("run/weights.csv", "weight")) == [1, 0]
    assert summary()["metrics"]["mean_return"] == pytest.approx(returns[1:, 0].mean(), rel=1e-4)
