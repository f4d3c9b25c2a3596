"""The problems that weight sources, rows or tasks: mixture, discrepancy and maml."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import (
    ROOT,
    answer,
    column,
    dataset,
    nestgrad,
    refusal,
    run,
    summary,
    table,
    the_note,
    write_table,
)

from bench.common.data_sets import write_shifted, write_sites, write_tasks

SOLVERS = {path.stem for path in ROOT.glob("tests/golden/*.json")} - {"data"}
MAML = ["maml", "--train", "tasks.csv", "--test", "tasks-test.csv", "--group", "task"]


def is_right(run_directory, file, *arguments):
    nestgrad("predict", run_directory, file, "--out", "scores.csv", *arguments)
    return column("scores.csv", "prediction") == column(file, "label")


def rewrite(path, rows, names):
    write_table(path, names, [[row[name] for name in names] for row in rows])


@pytest.mark.parametrize("objective", ["mixed", "per-source"])
def test_mixture_picks_the_sites_that_are_like_the_target(objective):
    write_sites(Path(), seed=3, rows=500)
    rows = table("target-test.csv")
    rewrite("target.csv", rows[:100], [name for name in rows[0] if name != "site"])
    files = ["--train", "sites.csv", "--validation", "target.csv", "--test", "target-test.csv"]
    run("mixture", *files, "--group", "site", keys={"problem.objective": objective}, ranks=2)
    assert list(column("run/weights.csv", "name", int)) == list(range(6))
    assert column("run/weights.csv", "weight")[:3].sum() > 0.8
    accuracy = summary()["metrics"]["test_accuracy"]
    assert accuracy > summary()["baselines"]["equal_weights"]["test_accuracy"] + 0.05
    assert is_right("run", "target-test.csv").mean() == pytest.approx(accuracy)


@pytest.mark.parametrize("solver", ["coda-pd", "coda-scsc"])
def test_discrepancy_moves_the_weight_to_the_right_half(solver):
    write_shifted(Path(), seed=3)
    run(
        "discrepancy",
        "--train",
        "source.csv",
        "--validation",
        "unlabelled.csv",
        "--solver",
        solver,
        ranks=2,
    )
    source, target = (
        np.loadtxt(f"{n}.csv", delimiter=",", skiprows=1) for n in ("source", "unlabelled")
    )
    weights = column("run/weights.csv", "weight")
    assert list(column("run/weights.csv", "name", int)) == list(range(2000))
    before, after = (
        np.linalg.norm((source.T * w) @ source - target.T @ target / len(target), 2)
        for w in (1 / 2000, weights)
    )
    assert summary()["metrics"]["initial_discrepancy"] == pytest.approx(before, rel=1e-5)
    assert summary()["metrics"]["discrepancy"] == pytest.approx(after, rel=1e-5)
    assert after < before / 2
    assert weights[:1000].sum() > 0.75


def test_discrepancy_minimizes_on_standardized_features_and_also_reports_the_datas_units():
    random = np.random.default_rng(0)
    source, target = (
        np.c_[random.normal(mean, 1, (300, 2)) * [1, 1000], random.random(300) < 0.1]
        for mean in (5, 5.5)
    )
    write_table("source.csv", ["a", "b", "flag"], source)
    write_table("target.csv", ["a", "b", "flag"], target)
    files = ["--train", "source.csv", "--validation", "target.csv"]
    run("discrepancy", *files, "--steps", 300, keys={"problem.screen": "false"})
    both = np.r_[source, target]
    scale = [*both.std(0)[:2], 1]
    s, t = (np.c_[(rows - both.mean(0)) / scale, np.ones(300)] for rows in (source, target))
    before, after = (
        np.linalg.norm((s.T * w) @ s - t.T @ t / 300, 2)
        for w in (1 / 300, column("run/weights.csv", "weight"))
    )
    own, equal = summary()["metrics"], summary()["baselines"]["equal_weights"]
    assert equal["standardized_discrepancy"] == pytest.approx(before, rel=1e-5)
    assert own["standardized_discrepancy"] == pytest.approx(after, rel=1e-5)
    assert after < before / 2
    for name, w in (
        ("initial_discrepancy", 1 / 300),
        ("discrepancy", column("run/weights.csv", "weight")),
    ):
        gap = (source.T * w) @ source - target.T @ target / 300
        assert own[name] == pytest.approx(np.linalg.norm(gap, 2), rel=1e-4)


def test_discrepancy_gives_an_outlier_no_weight():
    write_shifted(Path(), seed=3, rows=400)
    arguments = ["discrepancy", "--train", "source.csv", "--validation", "unlabelled.csv"]
    run(*arguments, out="clean")
    with open("source.csv", "a") as file:
        file.write(",".join(["1000"] * 10) + "\n")
    assert the_note(run(*arguments).stderr, "1 row")
    expected = [*column("clean/weights.csv", "weight"), 0]
    assert column("run/weights.csv", "weight") == pytest.approx(expected)


def test_mixture_prefers_a_small_source_that_is_like_the_target():
    write_sites(Path(), seed=3, rows=5000)
    rows = table("sites.csv")
    rewrite("sites.csv", rows[:100] + rows[-5000:], list(rows[0]))
    run("mixture", "--train", "sites.csv", "--validation", "target-test.csv", "--group", "site")
    assert column("run/weights.csv", "weight")[0] > 0.8


def test_discrepancy_of_a_set_with_itself_stays_near_zero():
    write_shifted(Path(), seed=3, rows=200)
    run("discrepancy", "--train", "source.csv", "--validation", "source.csv")
    assert summary()["metrics"]["discrepancy"] < 0.02
    assert summary()["metrics"]["effective_rows"] > 195


@pytest.mark.parametrize("pullback", ["first-order", "finite-difference"])
def test_maml_lifts_the_worst_task(pullback):
    write_tasks(Path(), seed=3, rows=400)
    run(*MAML, keys={"problem.pullback": pullback}, ranks=2)
    metrics, plain = summary()["metrics"], summary()["baselines"]["plain_maml"]
    assert metrics["worst_task_accuracy"] > plain["worst_task_accuracy"] + 0.02
    assert column("run/weights.csv", "weight")[10:].sum() > 2 * 2 / 12
    by_task = is_right("run", "tasks-test.csv").reshape(12, -1).mean(1)
    assert by_task.min() == pytest.approx(metrics["worst_task_accuracy"])
    assert by_task.mean() == pytest.approx(metrics["mean_task_accuracy"])


def test_maml_adapts_to_a_new_task():
    write_tasks(Path(), seed=3)
    rows = table("tasks.csv")
    rewrite("tasks.csv", rows[:-200], list(rows[0]))
    Path("extra.csv").write_text(Path("tasks-test.csv").read_text() + "0," * 10 + "99,1\n")
    notes = run(*MAML, "--test", "extra.csv").stderr
    assert the_note(notes, "'11'", "new") and the_note(notes, "'99'", "scored")
    names = [name for name in rows[0] if name != "task"]
    rewrite("support.csv", rows[-200:], names)
    rewrite("new.csv", table("tasks-test.csv")[-200:], names)
    assert the_note(nestgrad("predict", "run", "new.csv").stderr, "--adapt")
    adapted = is_right("run", "new.csv", "--adapt", "support.csv")
    assert adapted.mean() > is_right("run", "new.csv").mean() + 0.05

    rewrite("support.csv", rows[-200:], list(rows[0]))
    assert list(is_right("run", "tasks-test.csv", "--adapt", "support.csv")[-200:]) == list(adapted)


@pytest.mark.parametrize("solver", ["coda-primal", "coda-primal-plus"])
def test_blocks_of_z_stay_on_their_ranks_and_restart_on_any_number(solver):
    write_tasks(Path(), seed=3, tasks=3)
    keys = {"solver.kind": solver, "run.baselines": "false"}
    run(*MAML, "--steps", 60, keys=keys, out="unbroken")
    run(*MAML, "--steps", 13, keys=keys, ranks=2)
    run("--resume", "--steps", 35, keys={"cluster.updates": "broadcast"}, ranks=4)
    run("--resume", "--steps", 60, keys={"cluster.aggregator_samples": "false"}, ranks=3)
    assert answer() == pytest.approx(answer("unbroken"), abs=1e-4)
    z = dataset("run/checkpoint.h5", "solver/z")
    assert z == pytest.approx(dataset("unbroken/checkpoint.h5", "solver/z"), abs=1e-4)
    assert len(z) == 3 * 22
    assert summary()["bytes_reduced"] < 60 * 4 * 2 * 22  # Less than two models a step.


@pytest.mark.parametrize(
    ("problem", "solver", "fitting"),
    [
        ("mixture", "coda-primal", "coda-dual coda-pd coda-scsc sgda"),
        ("discrepancy", "coda-dual", "coda-pd coda-scsc sgda"),
        (
            "maml",
            "fdehbo",
            "coda-primal coda-pd coda-scsc coda-primal-plus sgda scgda nstorm pdsca pesg",
        ),
    ],
)
def test_a_solver_that_does_not_fit_is_refused_with_those_that_do(problem, solver, fitting):
    message = refusal("run", ROOT / f"configs/{problem}.toml", "--solver", solver)
    assert set(re.findall(r"[\w-]+", message)) & SOLVERS == {solver, *fitting.split()}


def test_missing_groups_or_target_are_refused():
    write_tasks(Path(), seed=3)
    assert "--group" in refusal("run", "maml", "--train", "tasks.csv")
    assert "--validation" in refusal("run", "mixture", "--train", "tasks.csv", "--group", "task")
    assert "--validation" in refusal("run", "discrepancy", "--train", "tasks.csv")
