"""The tune command."""

import signal
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import (
    ENVIRONMENT,
    ROOT,
    column,
    command,
    files_of,
    mentions,
    nestgrad,
    refusal,
    run,
    summary,
    table,
    wait_until,
)


def tune(*arguments, out="search", **options):
    return nestgrad("tune", *arguments, "--out", out, **options)


def best(directory="search"):
    return tomllib.loads(Path(directory, "best.toml").read_text())


def test_successive_halving_raises_a_step_size_that_is_too_small(auc):
    Path("slow.toml").write_text(
        'problem = { kind = "auc", warm_start = 0 }\nrun.steps = 400\nsolver.eta_x = 1e-3\n'
        'model = { kind = "mlp", hidden = [8] }\n'
    )
    tune("slow.toml", *files_of(auc), keys={"solver.eta_y": 0.05, "problem.inner_step": 0})
    assert best()["solver"]["eta_x"] > 3e-3 and best()["solver"]["eta_y"] == 0.05
    run("slow.toml", *files_of(auc), keys={"problem.inner_step": 0}, out="before")
    run("search/best.toml")
    assert summary()["metrics"]["test_auc"] > summary("before")["metrics"]["test_auc"] + 0.02

    trials = table("search/trials.csv")
    rounds = [[row for row in trials if row["round"] == str(number)] for number in range(5)]
    assert [(len(rows), int(rows[0]["steps"])) for rows in rounds] == [
        (1, 400),
        (16, 50),
        (8, 100),
        (4, 200),
        (2, 400),
    ]
    for earlier, later in zip(rounds[1:], rounds[2:]):
        better = sorted(earlier, key=lambda row: -float(row["auc"]))[: len(later)]
        assert {row["candidate"] for row in better} == {row["candidate"] for row in later}


def test_good_defaults_stay_and_the_test_file_is_never_read(auc):
    Path(auc[-1]).write_text("no table")
    assert mentions(tune(*auc, "--candidates", 4).stdout, "defaults")
    assert best()["data"]["test"].endswith(auc[-1])
    for key, value in list(table("search/trials.csv")[0].items())[4:]:
        section, name = key.split(".")
        assert best()[section][name] == float(value)


@pytest.mark.parametrize("name", ["maml", "mixture", "portfolio", "discrepancy"])
def test_every_problem_can_be_tuned_and_then_run(name):
    tune(ROOT / f"configs/{name}.toml", "--steps", 100, "--candidates", 2)
    run("search/best.toml")
    if name == "portfolio":
        assert best()["solver"]["eta_x"]["kind"] == "power"


def test_groups_of_ranks_find_what_one_rank_does(hyperclean):
    arguments = [*hyperclean, "--steps", 200, "--candidates", 4]
    keys = {"run.reproducible": "true", "run.parts": 3}
    tune(*arguments, keys=keys, out="alone")
    tune(*arguments, keys=keys, ranks=3)
    assert table("search/trials.csv") == table("alone/trials.csv")


def test_trials_may_outlast_the_timeout(auc):
    """Two ranks share three trials, so one rank waits for as long as a trial takes."""
    keys = {"cluster.timeout": 1, "problem.warm_start": 0, "run.metrics_every": 10**6}
    tune(*auc, "--steps", 200_000, "--candidates", 3, ranks=2, keys=keys)
    assert np.isfinite(column("search/trials.csv", "auc")).any()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_search_resumes(auc, how):
    arguments = [*auc, "--steps", 20_000, "--candidates", 4]
    tune(*arguments, out="unbroken")
    process = subprocess.Popen(command("tune", *arguments, "--out", "search"), env=ENVIRONMENT)
    assert wait_until(Path("search/trials.h5").exists, process)
    process.send_signal(how)
    assert process.wait() == (75 if how == signal.SIGTERM else -how)
    assert "--resume" in refusal("tune", *arguments, "--out", "search")
    message = refusal("tune", *arguments, "--out", "search", "--resume", "--seed", 1)
    assert mentions(message, "search", "settings")
    tune(*arguments, "--resume")
    assert table("search/trials.csv") == table("unbroken/trials.csv")


def test_a_search_without_held_out_rows_or_candidates_is_refused(auc):
    assert "held-out" in refusal("tune", *auc, ranks=2, keys={"data.holdout": 0})
    assert "--candidates" in refusal("tune", *auc, "--candidates", 0)
    assert not Path("runs").exists()
