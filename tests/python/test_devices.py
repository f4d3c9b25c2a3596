"""The engine's vectors on a device. "cpu:0" takes the path of a GPU; a GPU is used too, if any."""

import collections

import numpy as np
import pytest
from scripting import python

import nestgrad

torch = pytest.importorskip("torch")
from torch_cases import PROBLEMS, problem_case, seeded  # noqa: E402

from nestgrad._modules.device import Device, on_host  # noqa: E402

DEVICES = ["cpu:0", *["cuda"] * torch.cuda.is_available()]


def smooth(outputs):
    """It has no dropout, whose masks differ between devices, and no kinks to amplify rounding."""
    layers = torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, outputs)
    return torch.nn.Sequential(*layers)


def run_on(device, problem, steps=20, **more):
    arguments, outputs = problem_case(problem)
    arguments["settings"] = arguments["settings"] | {"model.device": device} | more
    return nestgrad.run(**arguments, model=seeded(smooth, outputs), steps=steps, verbose=False)


def assert_close(one, other):
    for name in "xy":
        mine, theirs = getattr(one, name), getattr(other, name)
        np.testing.assert_allclose(mine, theirs, atol=2e-3 * np.abs(theirs).max(initial=0))
    for mine, theirs in zip(one.module().parameters(), other.module().parameters()):
        torch.testing.assert_close(mine, theirs, atol=1e-3, rtol=0)


@pytest.fixture
def transfers(monkeypatch):
    """Counts the copied vectors, and spoils the host's values of those that the device changed."""
    counts = collections.Counter()

    def wrap(name, after):
        original = getattr(Device, name)

        def wrapped(self, first, *others):
            original(self, first, *others)
            after(self, first)

        monkeypatch.setattr(Device, name, wrapped)

    for name in ("upload", "download"):
        wrap(name, lambda *_, name=name: counts.update([name]))
    wrap("combine", lambda self, at: on_host(at, len(self._copies[at])).fill_(torch.nan))
    return counts


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_device_gives_the_answer_of_the_host(device, problem, transfers):
    assert_close(run_on(device, problem), run_on("cpu", problem))
    assert transfers["upload"] > 0


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("problem", [name for name in PROBLEMS if "few-shot" not in name])
def test_a_step_copies_no_vector(device, problem, transfers):
    counts = []
    for steps in (5, 25):
        transfers.clear()
        run_on(device, problem, steps)
        counts.append(dict(transfers))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "settings",
    [
        {"solver.eta": 0.5, "solver.radius": 0.05, "solver.batches": "separate"},
        {"solver.kind": "stocbio"},
        {"run.reproducible": True},
    ],
    ids=["momentum and a ball", "a solver that stays on the host", "reproducible"],
)
def test_other_solvers_work_on_a_device(device, settings, transfers):
    assert_close(*(run_on(where, "hyperclean", 8, **settings) for where in (device, "cpu")))


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_changes_the_passes_but_not_the_differences(device):
    low, full = (
        run_on(device, "hyperclean", **{"model.precision": name})
        for name in ("bfloat16", "float32")
    )
    assert not np.array_equal(low.y, full.y)
    np.testing.assert_allclose(low.x, full.x, atol=0.05 * np.abs(full.x).max())


@pytest.mark.parametrize("device", DEVICES)
def test_two_ranks_reduce_directly_or_through_the_host(device):
    python(
        """
        import os, sys
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        import nestgrad, torch
        from nestgrad._modules.device import Device
        from test_devices import assert_close, run_on
        device, direct = sys.argv[1], []
        reduce = Device.all_reduce
        Device.all_reduce = lambda *given: direct.append(reduce(*given))
        host = run_on("cpu", "hyperclean")
        assert_close(run_on(device, "hyperclean"), host)
        assert direct or torch.cuda.device_count() == 1
        assert_close(run_on(device, "hyperclean", **{"cluster.updates": "broadcast"}), host)
        assert_close(run_on(device, "mixture"), run_on("cpu", "mixture"))
        # One rank gets no rows.
        idle = {"solver.batch": 1, "solver.kind": "coda-pd"}
        assert_close(run_on(device, "auc", **idle), run_on("cpu", "auc", **idle))
        direct.clear()
        os.environ["NESTGRAD_DEVICE_REDUCTION"] = "staged"
        assert_close(run_on(device, "hyperclean"), host)
        assert not direct
        """,
        device,
        ranks=2,
    )
