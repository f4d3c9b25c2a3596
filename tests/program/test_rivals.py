"""The rival solvers on the built-in problems, with their defaults."""

from pathlib import Path

import numpy as np
import pytest
from support import (
    ROOT,
    average_precision,
    column,
    dataset,
    files_of,
    outcome,
    refusal,
    run,
    summary,
)

BILEVEL = "soba stocbio bsa aid-fp mrbo sustain vrbo f2sa f3sa pzobo-s".split()
BILEVEL += "saba srba amigo fsla bome".split()
MINIMAX = "sgda scgda nstorm pdsca pesg".split()
PLAIN = {"run.baselines": "false", "data.holdout": 0}


@pytest.mark.parametrize("solver", BILEVEL)
def test_a_bilevel_solver_cleans_labels_and_learns_features(hyperclean, solver):
    run(*hyperclean, "--solver", solver, "--steps", 300, keys=PLAIN)
    assert average_precision(column("run/suspects.csv", "row") % 10 == 0) > 0.9
    if solver != "pzobo-s":  # Its one direction per step is too few for 600 weights.
        assert average_precision(np.argsort(dataset("run/result.h5", "x")) % 10 == 0) > 0.8
    small = PLAIN | {"model.hidden": [16]}
    run(
        "hyperrep",
        *files_of(hyperclean),
        "--solver",
        solver,
        "--steps",
        100,
        keys=small,
        out="features",
    )
    assert summary("features")["metrics"]["test_accuracy"] > 0.9


@pytest.mark.parametrize("solver", MINIMAX)
def test_a_minimax_solver_ranks_rows_and_weights_tasks_and_assets(auc, solver):
    run(*auc, "--solver", solver, "--steps", 500, keys=PLAIN | {"problem.warm_start": 0})
    assert summary()["metrics"]["test_auc"] > 0.95
    for name, metric, slack in (
        ("maml", "worst_task_accuracy", 0.05),
        ("portfolio", "mean_return", 0.03),
    ):
        arguments = [ROOT / f"configs/{name}.toml", "--steps", 1000 if name == "maml" else 5000]
        keys = {"run.baselines": "false"} | (
            {"problem.lowest_risk_steps": 2000, "problem.refine_steps": 0}
            if name == "portfolio"
            else {}
        )
        run(*arguments, "--solver", solver, keys=keys, out=name)
        run(*arguments, keys=keys, out=f"{name}-coda")
        assert (
            summary(name)["metrics"][metric]
            > (1 - slack) * summary(f"{name}-coda")["metrics"][metric]
        )


@pytest.mark.parametrize(
    "solver", "aid-fp sustain vrbo f3sa pzobo-s saba srba amigo fsla bome nstorm pdsca pesg".split()
)
def test_a_solver_has_the_same_bits_after_a_restart_on_other_ranks(hyperclean, solver):
    arguments = hyperclean if solver in BILEVEL else [ROOT / "configs/maml.toml"]
    keys = PLAIN | {
        "run.reproducible": "true",
        "run.parts": 3,
        "run.metrics_every": 5,
        "solver.kind": solver,
    }
    run(*arguments, "--steps", 20, keys=keys, out="unbroken")
    run(*arguments, "--steps", 10, keys=keys)
    run(*arguments, "--steps", 20, "--resume", keys=keys, ranks=2)
    assert outcome("run") == outcome("unbroken")


def test_nstorm_refuses_a_jacobian_that_it_cannot_store(auc):
    keys = {"problem.pullback": "finite-difference", "model.hidden": [1000]}
    assert "first-order" in refusal("run", *auc, "--model=mlp", "--solver=nstorm", keys=keys)


def test_a_solver_reads_its_own_table_of_settings(hyperclean):
    Path("a.toml").write_text(
        'problem.kind = "hyperclean"\nsolver.alpha = 2\nrun.steps = 5\n'
        "[solvers.stocbio]\nalpha = { value = 3, kind = 'power' }\nterms = 2\n"
    )
    run("a.toml", *files_of(hyperclean), out="plain")
    run("a.toml", *files_of(hyperclean), "--solver=stocbio", keys={"solver.terms": 4})
    assert "alpha = 2.0\n" in Path("plain/config.toml").read_text()
    resolved = Path("run/config.toml").read_text()
    assert "alpha = { value = 3.0, " in resolved and "terms = 4\n" in resolved
    assert "stocbio" in refusal("run", "a.toml", keys={"solvers.stokbio.terms": 1})


def test_pesg_takes_no_inner_step_in_auc(auc):
    run(*auc, "--solver=pesg", "--steps", 2, keys=PLAIN | {"problem.warm_start": 0})
    assert "inner_step = 0.0\n" in Path("run/config.toml").read_text()


@pytest.mark.parametrize(
    ("keys", "method"),
    [
        ({"solver.eta": 1}, "fmbo with eta = 1, which is SOBA"),
        ({"solver.eta": 0.5}, "fmbo"),
        ({"solver.eta": 1, "solver.eta.kind": "power"}, "fmbo"),
    ],
)
def test_a_run_names_the_method_that_its_settings_leave(hyperclean, keys, method):
    done = run(*hyperclean, "--solver=fmbo", "--steps", 2, keys=PLAIN | keys)
    assert (summary()["solver"], summary()["method"]) == ("fmbo", method)
    assert f"2 steps of {method}" in done.stdout


def test_the_rows_start_with_the_initial_weight(hyperclean):
    keys = PLAIN | {"problem.initial_weight": 0.2, "solver.alpha": 0}
    run(*hyperclean, "--steps", 2, keys=keys)
    assert 1 / (1 + np.exp(-dataset("run/result.h5", "x"))) == pytest.approx(0.2)
