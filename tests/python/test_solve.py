"""Problems that are written in Python."""

import gc
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from golden_problems import SOLVERS, Bilevel, follow
from scripting import python, start
from support import ROOT, mentions, outcome, summary, wait_until

import nestgrad


def solve(problem, *arguments, **options):
    return nestgrad.solve(problem, *arguments, verbose=False, **options)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_solver_matches_its_golden_trajectory(solver):
    assert follow(solver) < 1e-10


def test_the_solvers_match_their_golden_trajectories_on_two_ranks():
    script = """
        from golden_problems import SOLVERS, follow
        assert max(map(follow, SOLVERS)) < 1e-10
    """
    python(script, ranks=2)


def test_a_run_resumes_to_the_same_bits_on_two_ranks():
    script = """
        import os, signal, sys
        import nestgrad
        from golden_problems import Compositional

        class Stopping(Compositional):
            calls = 0
            def inner(self, *arguments):
                self.calls += 1
                if sys.argv[2] == "stop" and os.environ["PMIX_RANK"] == "1" and self.calls == 70:
                    signal.raise_signal(signal.SIGUSR1)
                return super().inner(*arguments)

        settings = {"solver.batch": 6, "run.metrics_every": 20}
        nestgrad.solve(Stopping("both"), steps=100, settings=settings, out=sys.argv[1], resume=True)
    """
    python(script, "whole", "", ranks=2)
    python(script, "run", "stop", ranks=2, status=75)
    assert 0 < summary()["steps"] < 100
    assert python(script, "run", "", ranks=2).count("run/checkpoint.h5") == 1
    assert summary()["ranks"] == 2
    assert outcome("run") == outcome("whole")


def test_each_half_of_a_communicator_solves_its_own_problem():
    pytest.importorskip("mpi4py")
    script = """
        from mpi4py import MPI
        import nestgrad
        from golden_problems import Bilevel

        rank = MPI.COMM_WORLD.rank
        half = MPI.COMM_WORLD.Split(rank // 2)
        run = nestgrad.solve(Bilevel(), steps=20, seed=rank // 2, comm=half, verbose=False)
        alone = nestgrad.solve(Bilevel(), steps=20, seed=rank // 2, comm="alone", verbose=False)
        assert run.summary["ranks"] == half.size and alone.summary["ranks"] == 1
        assert abs(run.x - alone.x).max() < 1e-12
        assert len(set(MPI.COMM_WORLD.allgather(run.x[0]))) == 2
    """
    python(script, ranks=3)


def test_an_exception_on_one_rank_ends_both():
    script = """
        import os, traceback
        import nestgrad
        from golden_problems import Bilevel

        class Failing(Bilevel):
            def upper(self, batch, x, y):
                if os.environ["PMIX_RANK"] == "1":
                    {}["missing row"]
                return super().upper(batch, x, y)

        try:
            nestgrad.solve(Failing())
        except Exception:
            open(os.environ["PMIX_RANK"], "w").write(traceback.format_exc())
        nestgrad.solve(Bilevel(), steps=5)
    """
    python(script, ranks=2)
    assert mentions(Path("0").read_text(), "nestgrad.Error", "rank 1", "KeyError: 'missing row'")
    assert '{}["missing row"]' in Path("1").read_text()


def test_an_exception_keeps_its_type_and_traceback():
    class Failing(Bilevel):
        def lower(self, batch, x, y):
            return x[5], y

    for call in (solve, nestgrad.check):
        with pytest.raises(IndexError) as caught:
            call(Failing())
        assert traceback.extract_tb(caught.tb)[-1].line == "return x[5], y"


@pytest.mark.parametrize(
    "result, terms",
    [
        ((None, np.zeros(4)), ["y", "(4,)", "(3,)"]),
        (np.zeros(3), ["(x, y)"]),
    ],
)
def test_a_wrong_result_is_named(result, terms):
    wrong = type("Wrong", (Bilevel,), {"upper": lambda *arguments: result})
    with pytest.raises(nestgrad.InputError) as caught:
        solve(wrong())
    assert mentions(str(caught.value), "Wrong.upper", *terms)


def test_check_names_a_wrong_gradient():
    class Wrong(Bilevel):
        def upper(self, batch, x, y):
            in_x, in_y = super().upper(batch, x, y)
            return in_x, in_y * [1, 1, -1]

    assert "lower_curvature" in nestgrad.check(Bilevel())
    with pytest.raises(nestgrad.InputError, match=r"upper.* y.*\b2\b"):
        nestgrad.check(Wrong())


def test_divergence_and_the_time_limit_raise():
    with pytest.raises(nestgrad.Diverged, match=r"\by\b"), np.errstate(all="ignore"):
        solve(Bilevel(), settings={"solver.beta": 1e9})
    with pytest.raises(nestgrad.Stopped) as caught:
        solve(Bilevel(), steps=10**9, settings={"run.time_limit": 0.1})
    assert caught.value.code == 75


def test_views_copy_nothing_are_read_only_and_outlive_the_run():
    class Keeping(nestgrad.BilevelProblem):
        seen = []

        def lower(self, batch, x, y):
            return x - y, y - x

        def upper(self, batch, x, y):
            self.seen.append(x)
            assert np.float32(1e-39) * np.float32(0.5) > 0, "denormals are flushed"
            return None, y - 1

    start = np.zeros((300, 400), np.float32)
    run = solve(Keeping(start, start), steps=9, settings={"solver.eta": 1})
    gc.collect()
    first = Keeping.seen[0]
    assert first.shape == start.shape and first.dtype == run.x.dtype == np.float32
    assert not first.flags.writeable
    assert np.shares_memory(first, Keeping.seen[-1])
    assert (first.ravel() == run.x).all() and run.x[0] > 0


def test_a_problem_without_y_is_minimized():
    class SquaredMean(nestgrad.CompositionalProblem):
        def inner(self, batch, x, y):
            return x - 3 - batch.normal(2).mean(0)

        def pullback(self, batch, x, y, u):
            return u, None

        def outer(self, batch, z, x, y):
            return z, None, None

    problem = SquaredMean([0, 0], z_size=2, outer_is_exact=True, x_set=nestgrad.Set.ball(2, 2**0.5))
    assert solve(problem, settings={"solver.output": "average"}).x == pytest.approx(1, abs=0.02)


def test_a_callback_ends_the_run():
    run = solve(Bilevel(), settings={"run.metrics_every": 5}, callback=lambda now: now.steps < 15)
    assert run.steps == 15
    assert list(run.table("metrics")["step"]) == [0, 5, 10, 15]


def test_ctrl_c_writes_a_checkpoint_and_restores_the_signal_handler():
    script = """
        import signal
        import nestgrad
        from golden_problems import Bilevel

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            nestgrad.solve(Bilevel(), steps=10**9, out="run")
        except KeyboardInterrupt:
            print("interrupted")
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            print("and again")
    """
    process = start(script)
    assert wait_until(Path("run/checkpoint.h5").exists, process)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[0].endswith("interrupted\nand again\n")
    assert summary()["status"] == "stopped"
    steps = summary()["steps"] + 5
    resumed = solve(Bilevel(), steps=steps, out="run", resume=True)
    assert (resumed.x == solve(Bilevel(), steps=steps).x).all()


def test_other_threads_run_during_native_steps():
    """No thread switch is forced, so the watcher can run only if nestgrad releases the GIL."""
    seen, ended = set(), threading.Event()

    def watch():
        while not ended.is_set():
            if Path("run/summary.json").exists():
                seen.add(summary()["status"])
            time.sleep(0.001)

    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    watcher.start()
    try:
        nestgrad.run(ROOT / "configs/portfolio.toml", out="run", verbose=False)
    finally:
        ended.set()
        sys.setswitchinterval(interval)
    watcher.join()
    assert "running" in seen


def test_main_gives_a_script_the_command_line():
    example = ROOT / "examples/python/numpy_ridge.py"
    assert "The smallest penalties" in python(example)
    assert "lower" in python(example, "check")
    assert "solver.alpha" in python(example, "--set=solver.alpah=1", "--out=other", status=2)
    python(example, "tune", "--candidates=2", "--steps=50", "--out=search")
    assert Path("search/best.toml").exists()


def test_a_second_ctrl_c_interrupts_a_stuck_oracle():
    class Stuck(Bilevel):
        def upper(self, batch, x, y):
            signal.raise_signal(signal.SIGINT)
            self.outlived_the_first = True
            signal.raise_signal(signal.SIGINT)
            time.sleep(1000)

    problem, before = Stuck(), signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        solve(problem)
    signal.signal(signal.SIGINT, before)
    assert problem.outlived_the_first
