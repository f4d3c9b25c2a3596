"""Compares steps per second and memory with hand-fused JAX or PyTorch.

nestgrad and its peer take turns on the same cores. Each keeps its best round, because other load on
the machine can only slow a run.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.common.data_sets import write_hdf5
from bench.common.harness import BENCH, NATIVE, print_header, print_row, watch, watch_run


class Workload(NamedTuple):
    fastest_peer: str
    # The operations in a step's matrix products and convolutions, by the textbook algorithms.
    flops: float
    # The number of steps that take about two seconds.
    steps: int
    convolutional: bool = False


WORKLOADS = {
    "hyperclean": Workload("jax", 23.5e6, 6000),
    "hyperrep": Workload("jax", 3.6e9, 60, True),
    "auc-mlp": Workload("jax", 257e6, 700),
    "auc-resnet20": Workload("torch", 93e9, 5, True),
}
AVX2 = {
    "NESTGRAD_INSTRUCTIONS": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass
class Best:
    rate: float = 0
    megabytes: float = 0

    def add(self, rate: float, megabytes: float) -> None:
        self.rate, self.megabytes = max(self.rate, rate), max(self.megabytes, megabytes)


def data_keys(workload: str, scratch: Path, rows: int = 128) -> dict[str, object]:
    """Generate data for the workload whose file names none, and return the keys that select it."""
    if workload != "auc-resnet20":
        return {}
    images = np.random.default_rng(0).integers(0, 256, (rows, 32, 32, 3), np.uint8)
    write_hdf5(scratch / "images.h5", features=images, labels=np.arange(rows) % 2)
    return {"data.train": scratch / "images.h5"}


def time_ours(name: str, ranks: int, threads: int = 1) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        keys = data_keys(name, Path(scratch))
        keys |= {"run.steps": WORKLOADS[name].steps, "run.threads": threads}
        file, out = BENCH / f"speed/{name}.toml", Path(scratch, "run")
        summary, finished = watch_run(file, keys, out, ranks, cores=ranks * threads)
    return summary["peak_steps_per_second"], finished.megabytes


def time_peer(name: str, framework: str, cores: int) -> tuple[float, float]:
    options = [f"--framework={framework}", f"--threads={cores}", "--seconds=2"]
    finished = watch([sys.executable, "-m", "bench.speed.peers.peers", name, *options])
    return json.loads(finished.output)["steps_per_second"], finished.megabytes


def compare(name: str, framework: str, core_counts: list[int], rounds: int) -> None:
    workload = WORKLOADS[name]
    ours, peers, threaded = ({cores: Best() for cores in core_counts} for _ in range(3))
    peak = 0.0
    for _ in range(rounds):
        for cores in core_counts:
            peak = max(peak, float(watch([NATIVE / "bench_peak"]).output))
            ours[cores].add(*time_ours(name, cores))
            peers[cores].add(*time_peer(name, framework, cores))
            if workload.convolutional and cores > 1:
                threaded[cores].add(*time_ours(name, 1, cores))

    for cores in core_counts:
        for unit, best in (("rank", ours[cores]), ("thread", threaded[cores])):
            if best.rate == 0:
                continue
            peer, gflops = peers[cores], best.rate * workload.flops / 1e9
            print_row(
                f"`{name}`",
                f"{cores} {unit}{'s' * (cores > 1)}",
                f"{best.rate:.4g}",
                f"{peer.rate:.4g}, {framework}",
                f"{best.rate / peer.rate:.2f}",
                f"{best.rate / ours[core_counts[0]].rate:.2f}",
                f"{gflops:.0f}",
                f"{gflops / cores / peak:.0%} of {cores * peak:.0f}",
                f"{best.megabytes:.0f}, {peer.megabytes:.0f}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=[*WORKLOADS], help=" or ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--framework", choices=("jax", "torch"), help="else the faster one")
    parser.add_argument("--avx2", action="store_true", help="keep both sides to AVX2")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {unknown.pop()}")
    core_counts = [cores for cores in args.cores if cores <= len(os.sched_getaffinity(0))]
    if args.avx2:
        os.environ |= AVX2

    rates = ["Steps/s", "The peer's", "Ratio", "Speed-up", "GFLOP/s", "Share of the peak"]
    print_header("Workload", "On", *rates, "MB: ours, the peer's")
    for name in args.workloads:
        compare(name, args.framework or WORKLOADS[name].fastest_peer, core_counts, args.rounds)


if __name__ == "__main__":
    main()
