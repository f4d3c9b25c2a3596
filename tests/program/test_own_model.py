"""A model that a user's program registers: examples/own_model.cpp."""

import signal
from pathlib import Path

import numpy as np
import pytest
from support import (
    ROOT,
    answer,
    column,
    files_of,
    nestgrad,
    outcome,
    pairwise_auc,
    refusal,
    start,
    summary,
    wait_until,
    write_table,
)

TANH = ["--model=tanh", "--set=model.hidden=[12]"]


def own_model(*arguments, **options):
    return nestgrad(*arguments, program="own_model", **options)


@pytest.fixture
def ring():
    """The arguments for ranking the points inside a circle, which no linear model can do."""
    for name, seed in (("train.csv", 1), ("test.csv", 2)):
        points = np.random.default_rng(seed).normal(size=(800, 2)).round(4)
        inside = np.hypot(*points.T) < 0.8
        write_table(name, ["a", "b", "inside"], ([*p, int(i)] for p, i in zip(points, inside)))
    return ["auc", "--train=train.csv", "--test=test.csv", "--set=data.holdout=0"]


def test_it_trains_stops_and_resumes_on_two_ranks(ring):
    arguments = ["run", *ring, *TANH, "--steps=4000"]
    own_model(*arguments, "--out=whole", ranks=2)
    assert summary("whole")["metrics"]["test_auc"] > 0.97

    process = start(*arguments[1:], "--out=run", ranks=2, program="own_model")
    metrics = Path("run/metrics.csv")
    assert wait_until(lambda: metrics.exists() and metrics.read_text().count("\n") > 2, process)
    process.send_signal(signal.SIGUSR1)
    assert process.wait() == 75
    assert 0 < summary()["steps"] < 4000

    assert "tanh" in refusal("run", "--resume", "--out=run")
    own_model("run", "--resume", "--out=run", ranks=2)
    assert outcome("run") == outcome("whole")

    own_model(*arguments, "--out=alone")
    np.testing.assert_allclose(answer("alone"), answer("whole"), atol=1e-3)


def test_its_result_predicts_only_where_it_is_registered(ring):
    own_model("run", *ring, *TANH, "--steps=300", "--out=run")
    own_model("predict", "run", "test.csv", "--out=scores.csv")
    inside = column("test.csv", "inside", int) == 1
    auc = pairwise_auc(column("scores.csv", "score"), inside)
    assert auc == pytest.approx(summary()["metrics"]["test_auc"], abs=1e-3)
    assert "tanh" in refusal("predict", "run", "test.csv")


def test_check_tests_its_derivatives_and_list_shows_it(hyperclean):
    assert "Derivatives: all agree" in own_model("check", *hyperclean, *TANH).stdout
    assert "tanh" in own_model("list").stdout


def test_it_serves_the_other_problems_that_take_a_model(hyperclean):
    own_model("run", *hyperclean, *TANH, "--steps=300", "--out=hyperclean")
    assert summary("hyperclean")["metrics"]["test_accuracy"] > 0.9
    for name in ("maml", "mixture"):
        own_model("run", ROOT / f"configs/{name}.toml", *TANH, "--steps=300", f"--out={name}")
        assert summary(name)["metrics"]["test_accuracy"] > 0.7


def test_what_needs_a_part_that_it_lacks_is_refused(hyperclean):
    assert "fdehbo" in own_model("run", *hyperclean, *TANH, "--solver=fmbo", status=2).stderr
    assert (
        "make_body" in own_model("run", "hyperrep", *files_of(hyperclean), *TANH, status=2).stderr
    )
