"""Measures what reducing a gradient during the backward pass would gain.

It runs on two hosts with slow links. The hosts are network namespaces, so this needs root.
"""

from __future__ import annotations

import argparse
import os
import subprocess

from bench.common.harness import NATIVE, ROOT, print_header, print_row

SANDBOX = [str(ROOT / "cluster/sandbox.sh"), "--name", f"overlap-{os.getpid()}"]
MPIRUN = ["mpirun", "--hostfile", "/run/sandbox/hostfile", "--mca", "pml", "ob1"]
MPIRUN += ["--mca", "btl", "self,tcp", "--mca", "mpi_yield_when_idle", "0"]


def in_sandbox(*command: str) -> str:
    return subprocess.check_output([*SANDBOX, *command], text=True)


def limit_links(gigabits: int) -> None:
    shaper = f"tc qdisc replace dev eth0 root tbf rate {gigabits}gbit burst 128kb latency 50ms"
    for host in ("node1", "node2"):
        in_sandbox("run", "ssh", host, shaper)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_header("Link", "Model", "Parameters", "No reduction, ms", "After", "During", "Gain")
    in_sandbox("start", "--hosts", "2", "--no-slurm")
    try:
        for gigabits in (1, 10):
            limit_links(gigabits)
            for line in in_sandbox("run", *MPIRUN, str(NATIVE / "bench_overlap")).splitlines():
                model, size, alone, after, during = line.split()
                gain = f"{float(after) / float(during) - 1:.0%}"
                print_row(
                    f"{gigabits} Gb/s", f"`{model}`", f"{int(size):,}", alone, after, during, gain
                )
    finally:
        in_sandbox("stop")


if __name__ == "__main__":
    main()
