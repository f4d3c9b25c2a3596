"""The adapters for JAX and PyTorch, their examples, and the tutorial."""

import re

import numpy as np
import pytest
from golden_problems import SETS, SOLVERS, X0, Y0, A, B, E, a, b, c, d, follow, s
from scripting import python
from support import ROOT

import nestgrad

jax = pytest.importorskip("jax")
torch = pytest.importorskip("torch")
jax.config.update("jax_enable_x64", True)


@pytest.fixture(params=["jax", "torch"])
def framework(request):
    """nestgrad's adapter module for a framework, and the framework's array module."""
    arrays = {"jax": jax.numpy, "torch": torch}[request.param]
    return pytest.importorskip(f"nestgrad.{request.param}"), arrays


def golden_bilevel(adapters, xp):
    def lower(x, y, data):
        weights = 1 / (1 + xp.exp(-x[data["parity"]]))
        flat = xp.concatenate([y["head"], y["tail"][0].reshape(1)])
        return (weights * xp.log1p(xp.exp(-data["a"] @ flat))).mean() + 0.1 * flat @ flat

    def upper(x, y, data):
        flat = xp.concatenate([y["head"], y["tail"][0].reshape(1)])
        return ((data[0] @ flat - data[1]) ** 2).mean() / 2 + 0.05 * x @ x

    y = {"head": np.array(Y0[:2]), "tail": [np.array(Y0[2])]}
    data = {"lower_data": {"a": a, "parity": np.arange(8) % 2}, "upper_data": (b, s)}
    return adapters.Bilevel(lower, upper, np.array(X0), y, **data)


def golden_compositional(adapters, xp, form):
    has_x, has_y = int(form != "dual"), int(form != "primal")

    def inner(x, y, data):
        return {"z": xp.tanh(has_x * data[0] @ x + has_y * data[1] @ y + data[2]).mean(0)}

    def outer(tracked, x, y, data):
        z, coupled = tracked["z"], (1 - has_x) * x + (1 - has_y) * y
        return (has_x - 0.5) * ((z - data[1]) ** 2).sum(1).mean() + coupled @ data[0].mean(0) @ z

    options = {"inner_data": (A, E, c), "outer_data": (B, d), "composition": form, "chunk": 1}
    options |= {"h": lambda x: 0.05 * x @ x, "r": lambda y: 0.25 * y @ y}
    return adapters.Compositional(inner, outer, np.array(X0), np.array(Y0[:2]), **options, **SETS)


@pytest.mark.parametrize("solver", SOLVERS)
def test_derived_oracles_match_the_golden_trajectory(framework, solver):
    makers = (
        lambda: golden_bilevel(*framework),
        lambda form: golden_compositional(*framework, form),
    )
    assert follow(solver, *makers) < 1e-10


def test_parameters_come_back_nested_and_check_passes(framework):
    problem = golden_bilevel(*framework)
    run = nestgrad.solve(problem, steps=5, verbose=False)
    _, y = problem.parameters(run)
    assert [*y["head"], y["tail"][0]] == list(run.y)
    assert "lower_curvature" in nestgrad.check(problem)
    assert "pullback" in nestgrad.check(golden_compositional(*framework, "both"))


def test_samples_may_be_made_from_noise_and_y_may_be_absent(framework):
    problem = framework[0].Compositional(
        lambda x, y, noise: x - 3 - noise.mean(),
        lambda z, x, y, data: z**2 / 2,
        x=0,
        inner_data=lambda batch: batch.normal(),
        evaluate=lambda x, y: {"loss": (x - 3) ** 2},
    )
    run = nestgrad.solve(problem, steps=300, settings={"solver.eta_x": 0.05}, verbose=False)
    assert run.metrics["loss"] < 0.01


def test_dropout_repeats_and_leaves_the_users_generator_alone():
    from nestgrad.torch import Bilevel

    def lower(x, y, data):
        return (torch.nn.functional.dropout(y - x) ** 2).sum()

    problem = Bilevel(lower, lambda x, y, data: (y**2).sum(), torch.ones(9), torch.zeros(9))
    before = torch.get_rng_state()
    first, second = (nestgrad.solve(problem, steps=20, verbose=False).y for _ in range(2))
    assert (first == second).all() and len(set(first)) > 1
    assert (torch.get_rng_state() == before).all()
    assert "lower" in nestgrad.check(problem)


@pytest.mark.parametrize("name", ["torch_cleaning.py", "jax_fair.py"])
def test_an_example_is_short_and_reaches_its_goal(name):
    path = ROOT / "examples/python" / name
    assert len(path.read_text().splitlines()) < 50
    assert "finished" in python(path)


def test_the_tutorial_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.S)
    assert python("\n".join(blocks)).count(" finished") == 3
