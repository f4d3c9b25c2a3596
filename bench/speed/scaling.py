"""Measures what a step computes and sends, and predicts its efficiency on many ranks."""

from __future__ import annotations

import argparse
import math
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.common.harness import BENCH, Summary, print_header, print_row, run
from bench.speed.speed import data_keys

RANKS = [2**power for power in range(1, 11)]
BATCH_NORM_MODELS = ("conv4", "resnet20")
ADDED_BYTES_PER_SECOND = 10e9


@dataclass
class Network:
    latency: float
    bytes_per_second: float

    def allreduce(self, size: float, ranks: int) -> float:
        """Return the seconds of recursive doubling, or of reduce-scatter and all-gather if less."""
        rounds, sending = math.ceil(math.log2(ranks)), size / self.bytes_per_second
        adding = size / ADDED_BYTES_PER_SECOND
        return min(
            rounds * (self.latency + sending + adding),
            2 * rounds * self.latency + (1 - 1 / ranks) * (2 * sending + adding),
        )


NETWORKS = {"100 Gb/s": Network(2e-6, 12.5e9), "10 Gb/s": Network(30e-6, 1.25e9)}
SHARED_MEMORY = Network(1e-6, 10e9)


@dataclass
class Line:
    fixed: float
    per_row: float

    def __call__(self, rows: float) -> float:
        return self.fixed + self.per_row * rows


def fit(values: Mapping[int, float]) -> Line:
    """Fit a line by relative error, so that the small batches decide the fixed part."""
    rows, y = np.array(list(values)), np.array(list(values.values()))
    per_row, fixed = np.polyfit(rows, y, 1, w=1 / y)
    return Line(fixed, per_row) if fixed > 0 else Line(0, float(np.mean(y / rows)))


@dataclass
class Step:
    seconds: float
    reductions: float
    size: float
    rank_0_compute: float


@dataclass
class Workload:
    batch: int
    chunk: int
    reductions: float
    size: Line
    seconds: Line
    # What a rank spends on each row that another rank computes.
    per_foreign_row: float
    two_ranks: float

    def step(self, batch: int, ranks: int, network: Network) -> float:
        """Return the seconds of a step on the rank with the most chunks."""
        rows = min(batch, math.ceil(batch / self.chunk / ranks) * self.chunk)
        message = self.size(batch) / self.reductions
        compute = self.seconds(rows) + self.per_foreign_row * (batch - rows)
        return compute + self.reductions * network.allreduce(message, ranks)

    def efficiency(self, batch: int, ranks: int, network: Network) -> float:
        """Return each rank's rows per second, relative to one rank at the workload's own batch."""
        alone = self.batch / self.seconds(self.batch)
        return batch / self.step(batch, ranks, network) / ranks / alone


def time_steps(path: Path, keys: Mapping[str, object], seconds: float, ranks: int = 1) -> Step:
    """Measure a step. The traffic of a one-step run is subtracted, to leave out the start-up."""

    def take(steps: int) -> Summary:
        return run(path, {**keys, "run.steps": steps, "run.metrics_every": steps}, ranks=ranks)

    first = whole = take(1)
    while whole is first or whole["steps"] / whole["steps_per_second"] < seconds / 3:
        whole = take(max(3, round(seconds * whole["peak_steps_per_second"])))
    steps = whole["steps"] - 1
    reductions, size = ((whole[k] - first[k]) / steps for k in ("reductions", "bytes_reduced"))
    rank_0 = whole["time_by_rank"][0]["compute"] / whole["steps"]
    return Step(1 / whole["peak_steps_per_second"], reductions, size, rank_0)


def measure(path: Path, seconds: float) -> Workload:
    settings = tomllib.loads(path.read_text())
    model, solver = settings["model"], settings["solver"]
    batch = solver["batch"]
    chunk = model.get("norm_rows", 16) if model["kind"] in BATCH_NORM_MODELS else 1
    with tempfile.TemporaryDirectory() as scratch:
        data = data_keys(path.stem, Path(scratch))

        def at(rows: int, ranks: int = 1, idle_rank_0: bool = False) -> Step:
            keys = {f"solver.{key}": rows for key in ("batch", "inner_batch") if key in solver}
            idle = {"cluster.aggregator_samples": "false"} if idle_rank_0 else {}
            return time_steps(path, {**data, **keys, **idle}, seconds, ranks)

        steps = {rows: at(rows) for rows in (max(batch // 8, chunk), batch // 2, batch)}
        pair = at(batch, ranks=2)
        foreign = 0.0
        # Where the message has an entry for each row, every rank draws and updates all the rows.
        if steps[batch].size > steps[batch // 2].size:
            few, many = (at(rows, 2, True).rank_0_compute for rows in (batch, 257 * batch))
            foreign = max(many - few, 0) / (256 * batch)
    return Workload(
        batch,
        chunk,
        steps[batch].reductions,
        fit({rows: step.size for rows, step in steps.items()}),
        fit({rows: step.seconds for rows, step in steps.items()}),
        foreign,
        steps[batch].seconds / pair.seconds / 2,
    )


def header(title: str, cells: Sequence[object]) -> None:
    print(f"\n{title}")
    print_header(*cells)


def main() -> None:
    known = sorted(path.stem for path in BENCH.glob("speed/*.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=known, help=" or ".join(known))
    parser.add_argument("--seconds", type=float, default=1.5, help="of steps, for each timing")
    args = parser.parse_args()

    header(
        "Measured, for one step:",
        ["Workload", "Batch", "Reductions", "Bytes", "Fixed, ms", "Per row, µs"]
        + ["Per foreign row, µs", "Efficiency on 2 ranks", "The model's"],
    )
    workloads = {}
    for name in args.workloads:
        w = workloads[name] = measure(BENCH / f"speed/{name}.toml", args.seconds)
        print_row(
            f"`{name}`",
            w.batch,
            f"{w.reductions:g}",
            f"{w.size(w.batch):,.0f}",
            f"{1e3 * w.seconds.fixed:.3g}",
            f"{1e6 * w.seconds.per_row:,.1f}",
            f"{1e6 * w.per_foreign_row:.2g}",
            f"{w.two_ranks:.0%}",
            f"{w.efficiency(w.batch, 2, SHARED_MEMORY):.0%}",
        )
    for grows, title in ((False, "own batch"), (True, "batch on each rank")):
        header(f"A model's efficiency in %, with the {title}:", ["Workload", "Network", *RANKS])
        for name, w in workloads.items():
            for kind, network in NETWORKS.items():
                shares = [w.efficiency(w.batch * (n if grows else 1), n, network) for n in RANKS]
                print_row(f"`{name}`", kind, *(f"{100 * s:.{int(s < 0.095)}f}" for s in shares))


if __name__ == "__main__":
    main()
