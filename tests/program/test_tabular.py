"""The model for tables, its choice by default, and the answers that rest on out-of-fold scores."""

import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve
from support import (
    ENVIRONMENT,
    NAMES,
    answer,
    average_precision,
    blobs,
    column,
    command,
    mentions,
    nestgrad,
    outcome,
    run,
    start,
    summary,
    the_note,
    wait_until,
)

SMALL = {"model.kind": "tabular", "model.hidden": "[16, 16]"}


def checkerboard(path, rows, seed, flipped=0.0):
    """Write a table whose label no linear model can learn, and return its true labels."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.normal(size=rows), "b": random.normal(size=rows)}).round(3)
    frame["shop"] = random.choice(["north", "south", "west"], rows)
    truth = ((frame.a > 0.5) ^ (frame.shop == "west")).to_numpy(int)
    frame.loc[::7, "b"] = np.nan
    frame.assign(label=truth ^ (random.random(rows) < flipped)).to_csv(path, index=False)
    return truth


def overlapping(path, rows, seed, every=2):
    side = (np.arange(rows) % every == 0).astype(int)
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 10))).add_prefix("x")
    frame.assign(x0=frame.x0 + side, label=side).round(3).to_csv(path, index=False)
    return side


def model_of(directory="run"):
    return tomllib.loads(Path(directory, "config.toml").read_text())["model"]


def predicted(data, directory="run"):
    nestgrad("predict", directory, data, "--out", "scores.csv")
    return column("scores.csv", "score")


def test_the_default_is_the_network_where_that_is_better_and_its_config_repeats_it():
    checkerboard("train.csv", 500, 1)
    truth = checkerboard("test.csv", 300, 2)
    done = run("auc", "--train", "train.csv", "--test", "test.csv")
    the_note(done.stderr, "chose", "tabular")
    assert (model_of()["kind"], model_of()["folds"]) == ("tabular", 5)
    auc = roc_auc_score(truth, predicted("test.csv"))
    assert auc > 0.99
    assert summary()["metrics"]["test_auc"] == pytest.approx(auc, abs=1e-3)
    run("run/config.toml", out="again")
    assert np.array_equal(answer(), answer("again"))


def test_the_default_is_linear_where_the_network_gains_nothing():
    overlapping("train.csv", 400, 1)
    run("auc", "--train", "train.csv")
    assert model_of()["kind"] == "linear"


def test_step_sizes_that_the_user_gives_keep_the_linear_model():
    checkerboard("train.csv", 500, 1)
    done = run("auc", "--train", "train.csv", "--steps", 10, keys={"solver.eta_x": 0.5})
    the_note(done.stderr, "solver.eta_x", "linear")
    assert (model_of()["kind"], model_of()["folds"]) == ("linear", 1)


def test_out_of_fold_figures_do_not_flatter_a_model_that_can_memorize():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(600, 20))).add_prefix("x")
    frame.assign(label=random.integers(2, size=600)).to_csv("train.csv", index=False)
    done = run("auc", "--train", "train.csv", "--model", "tabular", keys={"problem.positive": 1})
    assert summary()["metrics"]["test_auc"] < 0.58
    assert roc_auc_score(pd.read_csv("train.csv").label, predicted("train.csv")) > 0.65
    assert mentions(done.stdout, "does not beat")


def test_hundreds_of_categories_and_missing_values_are_learnt():
    for name, seed in (("train.csv", 1), ("test.csv", 2)):
        random = np.random.default_rng(seed)
        town, gap = random.integers(400, size=4000), random.random(4000) < 0.1
        frame = pd.DataFrame({"town": [f"t{k}" for k in town]})
        frame["age"] = np.where(gap, np.nan, random.choice([-1, 0, 0, 1], 4000))
        frame.assign(label=((town % 4 == 0) | gap).astype(int)).to_csv(name, index=False)
    run("auc", "--train", "train.csv", "--test", "test.csv", keys=SMALL)
    assert summary()["metrics"]["test_auc"] > 0.99


@pytest.mark.parametrize("objective", ["partial_auc", "average_precision"])
def test_an_objective_is_raised_and_its_metrics_are_those_of_scikit_learn(objective):
    overlapping("train.csv", 1500, 1, every=8)
    truth = overlapping("test.csv", 800, 2, every=8)
    keys = {"problem.objective": objective, "problem.max_fpr": 0.2, "problem.warm_start": 0}
    run("auc", "--train", "train.csv", "--test", "test.csv", "--model", "linear", keys=keys)
    scores, metrics = predicted("test.csv"), summary()["metrics"]
    flagged, found, _ = roc_curve(truth, scores, drop_intermediate=False)
    expected = {
        "partial_auc": roc_auc_score(truth, scores, max_fpr=0.2),
        "average_precision": average_precision_score(truth, scores),
        "recall_at_max_fpr": found[flagged <= 0.2].max(),
    }
    for name, value in expected.items():
        assert metrics[f"test_{name}"] == pytest.approx(value, abs=1e-4)
    assert summary()["solver"] == "sox"
    plain = summary()["baselines"]["cross_entropy"][f"test_{objective}"]
    assert metrics[f"solver_test_{objective}"] > plain - 0.02


def test_a_solver_that_spoils_the_model_does_not_give_the_answer():
    checkerboard("train.csv", 600, 1, flipped=0.1)
    truth = checkerboard("test.csv", 400, 2)
    keys = SMALL | {"solver.eta_x": 1, "solver.output": "last", "run.steps": 14}
    done = run("auc", "--train", "train.csv", "--test", "test.csv", keys=keys)
    assert summary()["metrics"]["solver_test_auc"] < 0.9
    assert roc_auc_score(truth, predicted("test.csv")) > 0.98
    assert mentions(done.stdout, "predict", "plain")


RUNS = {
    "auc": ("auc", {}),
    "sox": ("auc", {"problem.objective": "average_precision"}),
    "hyperclean": ("hyperclean", {}),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_killed_run_resumes_exactly_on_other_ranks(name):
    checkerboard("train.csv", 300, 1, flipped=0.1)
    problem, own = RUNS[name]
    arguments = [problem, "--train", "train.csv", "--steps", 40]
    keys = SMALL | own | {"run.reproducible": "true", "run.parts": 3, "model.folds": 2}
    keys["checkpoint.every_steps"] = 20
    run(*arguments, out="whole", keys=keys)
    process = start(*arguments, "--out", "run", keys=keys)
    assert wait_until(Path("run/checkpoint.previous.h5").exists, process)
    process.kill()
    process.wait()
    run(*arguments, "--resume", ranks=2, keys=keys | {"cluster.updates": "broadcast"})
    assert outcome("run") == outcome("whole")


@pytest.mark.parametrize("problem", ["hyperrep", "maml", "mixture"])
def test_the_other_problems_take_the_model(problem):
    checkerboard("plain.csv", 600, 1)
    checkerboard("target.csv", 200, 2)
    pd.read_csv("plain.csv").assign(task=np.arange(600) % 2).to_csv("tasks.csv", index=False)
    arguments = {
        "hyperrep": ["--train", "plain.csv"],
        "maml": ["--train", "tasks.csv", "--group", "task"],
        "mixture": ["--train", "tasks.csv", "--group", "task", "--validation", "target.csv"],
    }[problem]
    run(problem, *arguments, "--steps", 600, keys=SMALL)
    assert summary()["metrics"]["test_accuracy"] > 0.9


@pytest.mark.parametrize("problem", ["auc", "hyperclean"])
def test_check_compares_the_derivatives(problem):
    checkerboard("train.csv", 200, 1)
    done = nestgrad("check", problem, "--train", "train.csv", keys=SMALL)
    assert mentions(done.stdout, "all agree with finite differences")


def test_one_file_is_cleaned_and_its_share_estimated():
    truth = checkerboard("train.csv", 2000, 1, flipped=0.25)
    wrong = pd.read_csv("train.csv").label != truth
    run("hyperclean", "--train", "train.csv")
    assert summary()["metrics"]["estimated_wrong_share"] == pytest.approx(wrong.mean(), abs=0.03)
    assert (pd.read_csv("run/cleaned.csv").label != truth).mean() < 0.05


def test_a_rare_class_keeps_its_right_rows_and_its_shrinking_is_announced():
    random = np.random.default_rng(0)
    truth = (np.arange(4000) % 40 == 0).astype(int)
    labels = truth | (random.random(4000) < 0.1)
    frame = pd.DataFrame(random.normal(size=(4000, 3)) + 4 * truth[:, None]).add_prefix("x")
    frame.assign(label=labels).to_csv("train.csv", index=False)
    done = run("hyperclean", "--train", "train.csv")
    listed = column("run/suspects.csv", "row", int)[: (labels != truth).sum()]
    assert truth[listed].sum() <= 5
    assert mentions(done.stdout, "shrinks", "'1'", labels.sum())


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_classes_that_overlap_are_left_alone(model):
    labels = overlapping("train.csv", 2000, 1)
    done = run("hyperclean", "--train", "train.csv", "--model", model)
    assert (pd.read_csv("run/cleaned.csv").label != labels).mean() < 0.01
    assert mentions(done.stdout, "overlap")
    metrics = summary()["metrics"]
    assert metrics["estimated_wrong_share_low"] <= metrics["estimated_wrong_share"] < 0.02
    assert metrics["estimated_wrong_share_high"] > 0.1


def test_a_few_other_labels_in_classes_that_are_apart_are_not_called_overlap():
    truth = np.arange(500) % 2
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2))).add_prefix("x")
    frame = frame.assign(x0=frame.x0 + 10 * truth, label=truth ^ (np.arange(500) % 21 == 0))
    frame.to_csv("train.csv", index=False)
    done = run("hyperclean", "--train", "train.csv")
    assert mentions(done.stdout, "look wrong", "exceptions") and not mentions(
        done.stdout, "overlap"
    )


def test_unequal_overlap_is_not_ranked_as_unequal_noise():
    random = np.random.default_rng(0)
    signal = random.normal(size=3000)
    # Even where the signal is high, the rarer outcome often fails to come.
    chance = 0.02 + 0.7 / (1 + np.exp(2 - 3 * signal))
    wrong = random.random(3000) < 0.1
    labels = (random.random(3000) < chance) ^ wrong
    frame = pd.DataFrame({"x": signal, "z": random.normal(size=3000), "label": labels.astype(int)})
    frame.to_csv("train.csv", index=False)
    run("hyperclean", "--train", "train.csv")
    best = average_precision(wrong[np.argsort(np.where(labels, chance, 1 - chance))])
    assert average_precision(wrong[column("run/suspects.csv", "row", int)]) > best - 0.04


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_a_model_that_learns_nothing_changes_nothing(model):
    random = np.random.default_rng(0)
    labels = random.integers(30, size=900)
    frame = pd.DataFrame(random.normal(size=(900, 4))).add_prefix("x")
    frame.assign(label=labels).to_csv("train.csv", index=False)
    done = run("hyperclean", "--train", "train.csv", "--model", model)
    assert (pd.read_csv("run/cleaned.csv").label == labels).all()
    assert mentions(done.stdout, "too weak")
    assert not mentions(done.stdout, "beats")


def test_a_class_that_the_columns_do_not_show_keeps_its_label():
    random = np.random.default_rng(0)
    side = np.arange(500) % 2
    labels = np.where(random.random(500) < 0.22, 2, side)
    frame = pd.DataFrame(random.normal(size=(500, 3)) + 5 * side[:, None]).add_prefix("x")
    frame.assign(label=labels).to_csv("train.csv", index=False)
    run("hyperclean", "--train", "train.csv")
    assert (pd.read_csv("run/cleaned.csv").label != labels).mean() < 0.01


def test_a_small_table_with_trusted_rows_gets_its_wrong_labels_back(hyperclean):
    run(*hyperclean, "--model", "auto")
    truth = NAMES[blobs(600, seed=1)[1]]
    assert (pd.read_csv("run/cleaned.csv").animal != truth).mean() < 0.04
    assert set(summary()["baselines"]) == {"noisy", "trusted_only"}


def test_a_pipe_gives_the_model_and_the_answer_of_its_file():
    overlapping("train.csv", 400, 1)
    run("auc", "--train", "train.csv")
    line = command("run", "auc", "--train", "/dev/stdin", "--out", "piped")
    subprocess.run(line, input=Path("train.csv").read_bytes(), env=ENVIRONMENT, check=True)
    assert np.array_equal(answer(), answer("piped"))


@pytest.mark.parametrize("problem", ["auc", "hyperclean"])
def test_folds_work_with_tune_init_and_a_hold_out_run(problem):
    checkerboard("train.csv", 300, 1, flipped=0.1)
    keys = SMALL | {"model.folds": 2}
    nestgrad(
        "tune", problem, "--train", "train.csv", "--candidates", 2, "--out", "tuned", keys=keys
    )
    assert Path("tuned/best.toml").exists()

    Path("init.toml").write_text(nestgrad("init", problem).stdout)
    run("init.toml", "--train", "train.csv", out="from-file", keys=keys)
    run(problem, "--train", "train.csv", out="plain", keys=keys)
    assert np.array_equal(answer("from-file"), answer("plain"))

    run(problem, "--train", "train.csv", keys=keys | {"data.holdout": 0.2})
    assert summary()["metrics"]["test_rows"] == 60
