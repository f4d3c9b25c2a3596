"""A user's C++ program: the examples, and the tutorial's."""

import re
import signal
from pathlib import Path

import pytest
from support import ROOT, nestgrad, outcome, start, summary, wait_until

EXAMPLES = ["ridge", "variance_limit", "matrix_game"]


def own(program, *arguments, **options):
    return nestgrad(*arguments, program=program, **options)


@pytest.mark.parametrize("name", [*EXAMPLES, "host"])
def test_an_example_is_short_and_reaches_its_answer_on_two_ranks(name):
    assert len((ROOT / f"examples/{name}.cpp").read_text().splitlines()) < 80
    own(name, ranks=2)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_passes_its_check_and_fails_without_enough_steps(name):
    assert "not checked" not in own(name, "check").stdout
    assert "off by" in own(name, "--steps", 3, status=1).stderr


def test_a_signal_stops_it_and_it_resumes_to_the_same_bits():
    arguments = ["--steps", 200_000, "--set=run.metrics_every=20000"]
    own("ridge", *arguments, "--out", "whole")
    process = start(*arguments, "--out", "run", program="ridge")
    assert wait_until(Path("run/checkpoint.h5").exists, process)
    process.send_signal(signal.SIGUSR1)
    assert process.wait() == 75
    assert summary()["steps"] < 200_000
    own("ridge", "--resume", "--out", "run")
    assert outcome("run") == outcome("whole")
    assert "The answer" in Path("run/report.html").read_text()


def test_it_refuses_another_programs_checkpoint_and_unknown_keys():
    own("ridge", "--out", "run")
    assert "'ridge'" in own("matrix_game", "--resume", "--out", "run", status=2).stderr
    assert "solver.alpha" in own("ridge", "--set=solver.alpah=1", status=2).stderr


def test_tune_writes_settings_that_it_runs():
    own("ridge", "tune", "--candidates", 2, "--out", "search")
    own("ridge", "search/best.toml", "--out", "run")
    assert summary()["status"] == "finished"


def test_compare_ranks_the_solvers_by_its_loss():
    arguments = ["--solvers=fdehbo,f2sa", "--steps=500", "--candidates=1"]
    assert "By loss, " in own("ridge", "compare", *arguments).stdout
    everyone = own("tutorial", "compare", "--steps=20", "--seeds=1", "--candidates=0", "--out=all")
    assert "fmbo is left out" in everyone.stderr and "| pzobo-s" in everyone.stdout
    assert "evaluate" in own("matrix_game", "compare", "--steps=20", status=2).stderr


def test_the_tutorial_reaches_its_answer():
    assert re.search(r"^x = 2\.0[01]|^x = 1\.99", own("tutorial").stdout, re.M)
    own("tutorial", "check")


@pytest.mark.parametrize("ranks", [0, 2])
def test_check_names_a_wrong_method_and_its_worst_coordinate(ranks):
    stderr = own("tutorial_with_mistake", "check", status=2, ranks=ranks).stderr
    assert stderr.count("nestgrad: error: upper is wrong in y: coordinate 0 is") == 1
