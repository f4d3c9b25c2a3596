"""Measures where tracking and momentum pay, and which solver is best, at equal time.

MNIST is a folder with the four IDX files, and RETURNS the file of the 49 industry portfolios. A
cell has the mean and the standard deviation over the seeds, and in brackets the steps that fit
into the time and the factor by which the automatic step sizes were multiplied. The command goes
on where it was stopped.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from bench.common.data_sets import write_csv, write_fashion_sources, write_tasks
from bench.common.harness import ROOT, print_header, print_row
from bench.quality.tables import read_mnist
from bench.solvers.equal_time import Runs, Task, score

BILEVEL_STEPS, MINIMAX_STEPS = ("alpha", "beta", "lambda"), ("eta_x", "eta_y")
BILEVEL = "fdehbo fmbo saba srba amigo fsla bome f2sa stocbio".split()
PRIMAL = "coda-primal coda-primal-plus sgda scgda pdsca pesg".split()
RIVALS = {
    "hyperclean": BILEVEL,
    "hyperrep": BILEVEL,
    "auc": PRIMAL,
    "portfolio": PRIMAL,
    "discrepancy": ["coda-pd", "coda-scsc", "sgda"],
    "mixture": ["coda-dual", "coda-pd", "sgda"],
}
# The weight that switches tracking on, its values, and a small batch beside the usual one.
TRACKING = {
    "hyperclean": ("eta", (1, 0.5, 0.1), (8, 128)),
    "hyperrep": ("eta", (1, 0.5, 0.1), (8, 256)),
    "auc": ("beta", (1, 0.5, 0.1), (8, 128)),
    "maml": ("beta", (1, 0.5, 0.1), (4, 64)),
    "portfolio": ("beta", (1, 0.5, 0.05), (16, 512)),
    "discrepancy": ("beta", (1, 0.5, 0.1), (16, 512)),
    "mixture": ("beta", (1, 0.5, 0.1), (30, 270)),
}


def write_data(mnist: Path, returns: Path, folder: Path) -> None:
    digits = read_mnist(mnist)
    for name, first, end in (
        ("train", 0, 8000),
        ("validation", 8000, 10000),
        ("test", 10000, 14000),
    ):
        digits.rows(np.arange(first, end)).save(folder / name)
    months = np.loadtxt(returns, delimiter=",", skiprows=1)[:, 1:]
    months = months[(months != -99.99).all(1)]
    names = [f"industry{i}" for i in range(months.shape[1])]
    for name, rows in (("months", months), ("earlier", months[:-200]), ("later", months[-200:])):
        write_csv(folder / f"{name}.csv", names, rows)
    write_fashion_sources(folder, [0], seed=0)
    write_tasks(folder, seed=0, rows=500)


def tasks(folder: Path) -> dict[str, Task]:
    def files(**names: str) -> dict[str, object]:
        return {f"data.{role}": folder / name for role, name in names.items()}

    digits = files(train="train.npz", test="test.npz") | {"data.holdout": 0}
    trusted = files(validation="validation.npz")
    network = {"model.kind": "mlp", "model.hidden": 32}
    cleaning = {"model.kind": "linear", "problem.noise": 0.3, "problem.refit": 0}
    ranking = {"problem.positive": [5, 6, 7, 8, 9], "problem.imbalance": 0.1}
    risk = {"problem.risk": "moment", "problem.limit": 6, "problem.lowest_risk_steps": 1000}
    sources = files(train="sources.h5", validation="target.h5", test="target-test.h5")
    sources |= {"problem.objective": "per-source", "problem.final_steps": 300}
    groups = files(train="tasks.csv", test="tasks-test.csv") | {"data.group": "task"}
    groups |= {"problem.screen": "false", "problem.evenness": 0}
    shifted = files(train="earlier.csv", validation="later.csv")
    shifted |= {"problem.screen": "false", "problem.standardize": "false"}
    return {
        task.problem: task
        for task in (
            Task(
                "hyperclean",
                digits | trusted | cleaning,
                "test_accuracy",
                False,
                0.3,
                BILEVEL_STEPS,
            ),
            Task(
                "hyperrep", digits | trusted | network, "test_accuracy", False, 0.5, BILEVEL_STEPS
            ),
            Task(
                "auc",
                digits | network | ranking | {"problem.warm_start": 0},
                "solver_test_auc",
                False,
                0.4,
                ("eta_x",),
            ),
            Task("maml", groups | network, "worst_task_accuracy", False, 0.2, ("eta_x",)),
            Task(
                "portfolio",
                files(train="months.csv") | risk | {"problem.refine_steps": 0, "problem.folds": 0},
                "mean_return",
                False,
                0.2,
                MINIMAX_STEPS,
            ),
            Task("discrepancy", shifted, "discrepancy", True, 0.2, MINIMAX_STEPS),
            Task(
                "mixture", sources | {"data.holdout": 0}, "test_accuracy", False, 0.3, MINIMAX_STEPS
            ),
        )
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path, metavar="MNIST")
    parser.add_argument("returns", type=Path, metavar="RETURNS")
    parser.add_argument("--part", choices=["tracking", "solvers"], help="by default both")
    parser.add_argument("--problems", nargs="+", choices=TRACKING, default=list(TRACKING))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=ROOT / "build/bench/solver_study")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    if not (options.out / "runs.json").exists():
        write_data(options.mnist, options.returns, options.out)
    runs = Runs(options.out / "runs.json")
    chosen = [tasks(options.out)[name] for name in options.problems]

    for task in chosen if options.part != "solvers" else []:
        weight, values, batches = TRACKING[task.problem]
        print_header(f"{task.problem}: {task.metric}", *(f"{weight} = {one}" for one in values))
        for batch in batches:
            variants = [{"solver.batch": batch, f"solver.{weight}": one} for one in values]
            print_row(f"batch {batch}", *(score(runs, task, v, options.seeds) for v in variants))
    for task in chosen if options.part != "tracking" else []:
        if task.problem not in RIVALS:
            continue
        print_header(task.problem, task.metric)
        for solver in RIVALS[task.problem]:
            print_row(solver, score(runs, task, {"solver.kind": solver}, options.seeds))


if __name__ == "__main__":
    main()
