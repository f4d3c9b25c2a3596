"""A long run must not leak memory."""

import os
from pathlib import Path

import pytest
from support import start, wait_until


def resident_kilobytes(process):
    return (
        int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
        * os.sysconf("SC_PAGESIZE")
        // 1024
    )


def has_reached(step):
    metrics = Path("run/metrics.csv")
    return lambda: metrics.exists() and f"\n{step}," in metrics.read_text()


@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_memory_stays_flat_over_100000_steps(problem, model):
    keys = {"model.kind": model, "model.hidden": "[32, 32]", "solver.batch": 32}
    keys |= {"run.steps": 10**9, "run.metrics_every": 1000, "checkpoint.every_steps": 1000}
    process = start(*problem, "--out", "run", keys=keys)
    try:
        assert wait_until(has_reached(10_000), process)
        early = resident_kilobytes(process)
        assert wait_until(has_reached(110_000), process)
        assert resident_kilobytes(process) - early < 1000
    finally:
        process.kill()
        process.wait()
