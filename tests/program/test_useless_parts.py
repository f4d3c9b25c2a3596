"""What discrepancy and maml do with a part of the data that is useless, or only looks so."""

from pathlib import Path

import numpy as np
import pytest
from support import (
    answer,
    column,
    mentions,
    refusal,
    run,
    summary,
    the_line,
    the_note,
    write_hdf5,
    write_table,
)

NAMES = [f"x{i}" for i in range(8)]
MATCH = ["discrepancy", "--train", "source.csv", "--validation", "target.csv"]
ADAPT = ["maml", "--train", "tasks.csv", "--test", "test.csv", "--group", "task"]


def population(rows, random):
    """Correlated columns in very different units."""
    return (random.normal(size=(rows, 8)) + 3 * random.normal(size=(rows, 1))) * 3.0 ** np.arange(8)


def write_source(fault=None, rows=900):
    """Write a source whose first third has the fault."""
    random = np.random.default_rng(0)
    source = population(rows, random)
    part = source[: rows // 3]
    if fault == "shuffled":
        part[:] = random.permuted(part, axis=0)
    elif fault == "noise":
        part[:] = random.normal(size=part.shape) * source.std(0)
    elif fault == "unit":
        part[:, 0] *= 1000
    elif fault == "population":
        part[:, :2] += [6, -18]
    write_table("source.csv", NAMES, source)
    return source


def write_target(seed, rows=150):
    target = population(rows, np.random.default_rng([1, seed]))
    write_table("target.csv", NAMES, target)
    return target


def weights(out="run"):
    return column(f"{out}/weights.csv", "weight")


@pytest.mark.parametrize("fault", ["shuffled", "noise", "unit", "population"])
def test_a_useless_third_of_the_source_gets_almost_no_weight(fault):
    write_source(fault)
    write_target(0)
    printed = run(*MATCH).stdout
    assert weights()[:300].sum() < 0.05
    assert summary()["metrics"]["effective_rows"] > 450
    assert "weights.csv" in summary()["advice"]
    assert fault != "unit" or "with 'x0' above" in printed


def test_a_target_like_the_source_leaves_the_weights_equal():
    write_source()
    for seed in range(3):
        write_target(seed)
        run(*MATCH, out=f"run{seed}")
        assert weights(f"run{seed}") == pytest.approx(np.full(900, 1 / 900))
        assert "no difference" in summary(f"run{seed}")["answer"]
        assert "not beat" in summary(f"run{seed}")["verdict"]
    run(*MATCH, "--steps", 500, keys={"problem.screen": "false"})
    assert summary()["metrics"]["effective_rows"] < 890


def test_the_stated_movement_is_that_between_samples_of_the_target():
    write_source("population")
    found, stated = [], []
    for seed in range(4):
        write_target(seed)
        run(*MATCH, "--seed", seed, "--steps", 500, out=f"run{seed}")
        found.append(weights(f"run{seed}"))
        stated.append(summary(f"run{seed}")["metrics"]["weight_moved"])
    moved = np.abs(found - np.roll(found, 1, axis=0)).sum(1).mean() / 2
    assert moved / 2 < np.mean(stated) < 2 * moved


def write_reversed_correlation():
    """The two samples differ in one correlation, which only the solver can match."""
    random = np.random.default_rng(0)
    source, target = random.normal(size=(600, 8)), random.normal(size=(1600, 8))
    target[:, 1] = 0.6 * target[:, 0] + 0.8 * target[:, 1]
    write_table("source.csv", NAMES, source)
    write_table("target.csv", NAMES, target[:600])
    return source, target[:600], target[600:]


def test_the_verdict_rests_on_target_rows_that_were_not_fitted():
    source, target, fresh = write_reversed_correlation()
    run(*MATCH)
    own, plain = summary()["metrics"], summary()["baselines"]["equal_weights"]
    assert mentions(summary()["verdict"], "beats", "held_out_discrepancy")
    assert (
        own["standardized_discrepancy"]
        < own["held_out_discrepancy"]
        < plain["held_out_discrepancy"]
    )
    before, after = (
        np.linalg.norm((source.T * w) @ source - fresh.T @ fresh / len(fresh), 2)
        for w in (1 / 600, weights())
    )
    assert after < 0.6 * before


def test_the_halves_resume_and_share_ranks_like_the_whole():
    write_reversed_correlation()
    keys = {"run.reproducible": "true"}
    run(*MATCH, "--steps", 60, keys=keys, out="unbroken")
    run(*MATCH, "--steps", 25, keys=keys, ranks=2)
    run("--resume", "--steps", 60)
    assert answer().tobytes() == answer("unbroken").tobytes()
    assert summary()["metrics"] == summary("unbroken")["metrics"]
    run(*MATCH, "--steps", 60, "--seed", 1, keys=keys, out="other")
    assert answer("other").tobytes() != answer().tobytes()


def test_shards_match_the_moments_of_the_rows_that_the_screen_leaves():
    source, target, _ = write_reversed_correlation()
    source[:150, 7] += 6
    write_hdf5("source.h5", features=source)
    write_hdf5("target.h5", features=target)
    arguments = ["discrepancy", "--train", "source.h5", "--validation", "target.h5", "--steps", 400]
    run(*arguments, "--steps", 1, out="screened")
    run(*arguments, out="whole")
    run(*arguments, keys={"data.placement": "sharded"}, ranks=2)
    assert weights()[:150].sum() < 0.01
    apart, moved = (np.abs(weights(out) - weights("whole")).sum() for out in ("run", "screened"))
    assert apart < moved / 2


def test_a_tiny_batch_of_discrepancy_does_no_harm_and_warns():
    write_reversed_correlation()
    run(*MATCH, keys={"solver.batch": 2})
    assert the_line(summary()["notes"], "solver.batch")
    metrics = summary()["metrics"]
    assert metrics["discrepancy"] < 0.7 * metrics["initial_discrepancy"]
    assert metrics["effective_rows"] > 300


def test_a_column_that_counts_rows_is_named():
    random = np.random.default_rng(0)
    rows = np.c_[np.arange(400) + random.random(400), random.normal(size=400)]
    write_table("source.csv", ["clock", "x"], rows[:300])
    write_table("target.csv", ["clock", "x"], rows[300:])
    run(*MATCH, "--steps", 50)
    assert mentions(summary()["advice"], "'clock'", "data.ignore")


def test_a_tiny_target_is_not_screened():
    write_source(rows=90)
    write_target(0, rows=12)
    assert the_note(run(*MATCH, "--steps", 50).stderr, "problem.screen")
    assert "problem.screen" in refusal("run", *MATCH, keys={"problem.screen": "true"})


def write_tasks(kinds, seed=0, rows=400):
    """Write a task of each kind, which is also the start of its name."""
    random = np.random.default_rng(seed)
    for name in ("tasks.csv", "test.csv"):
        lines = []
        for number, kind in enumerate(kinds):
            is_small = kind.startswith("small") and name == "tasks.csv"
            x = random.normal(size=(16 if is_small else rows, 8))
            score = x[:, :4].sum(1) + random.normal(size=len(x))
            labels = {
                "shuffled": random.permutation(score) > 0,
                "small-shuffled": random.permutation(score) > 0,
                "hard": score + 4 * random.normal(size=len(x)) > 0,
                "imbalanced": score > 4.5,
                "reversed": score < 0,
                "own": x[:, 4:].sum(1) > 0,
                "xor": x[:, 4] * x[:, 5] > 0,
            }.get(kind, score > 0)
            lines += [[*row, f"{kind}{number}", int(y)] for row, y in zip(x.round(3), labels)]
        write_table(name, [*NAMES, "task", "label"], lines)


@pytest.mark.parametrize("batch", [64, 2])
def test_a_task_of_shuffled_labels_is_named_and_gets_no_weight(batch):
    write_tasks(["plain", "shuffled", "plain", "plain"])
    run(*ADAPT, keys={"solver.batch": batch}, ranks=2 if batch == 64 else 0)
    assert weights()[1] == 0 and "'shuffled1'" in summary()["answer"]
    sound = column("run/tasks.csv", "accuracy")[[0, 2, 3]]
    assert summary()["metrics"]["worst_task_accuracy"] == sound.min()
    # The best possible accuracy is 1 - arctan(1/2) / pi, or 85.2%.
    assert sound.mean() > 0.83


def test_without_the_screen_shuffled_labels_take_the_weight():
    write_tasks(["plain", "shuffled", "plain", "plain"])
    run(*ADAPT, keys={"problem.screen": "false", "problem.evenness": 0})
    assert weights()[1] > 0.8
    assert Path("run/weights.csv").read_text().startswith("name,weight\n")


def test_awkward_tasks_are_kept():
    kinds = ["plain", "plain", "hard", "small", "imbalanced", "reversed", "own", "xor", "shuffled"]
    write_tasks(kinds)
    run(*ADAPT, "--steps", 20, keys={"model.kind": "mlp", "model.hidden": 32})
    assert list(weights() > 0) == [kind != "shuffled" for kind in kinds]


def test_a_task_too_small_to_judge_gets_at_most_an_equal_share():
    write_tasks(["plain", "plain", "plain", "small-shuffled"])
    run(*ADAPT, "--steps", 300)
    assert 0.2 < weights()[3] < 1 / 4 + 1e-6
    assert the_line(summary()["notes"], "'small-shuffled3'")


def test_the_intervals_hold_the_weights_of_other_samples():
    tables = []
    for seed in range(6):
        write_tasks(["plain"] * 5, seed)
        run(*ADAPT, "--seed", seed, "--steps", 1000, "--set=run.baselines=false", out=f"run{seed}")
        tables.append([column(f"run{seed}/weights.csv", n) for n in ("weight", "low", "high")])
    weight, low, high = np.swapaxes(tables, 0, 1)
    holds = (low[:, None] <= weight) & (weight <= high[:, None])
    assert 0.75 < holds[~np.eye(6, dtype=bool)].mean() < 0.99


def test_episodes_give_no_weight_to_a_task_whose_classes_are_random():
    random = np.random.default_rng(0)
    labels, lines = np.repeat(np.arange(12), 10), []
    for task in range(4):
        x = random.normal(size=(12, 8))[labels] + 0.5 * random.normal(size=(120, 8))
        own = random.permutation(labels) if task == 2 else labels
        lines += [[*row, task, label] for row, label in zip(x.round(3), own)]
    write_table("tasks.csv", [*NAMES, "task", "label"], lines)
    keys = {"problem.ways": 3, "problem.test_episodes": 5, "data.holdout": 0}
    run("maml", "--train", "tasks.csv", "--group", "task", "--steps", 20, keys=keys)
    assert list(weights() > 0) == [True, True, False, True]
    assert "'2'" in summary()["answer"]
