"""Steps per second on one core, beside hand-fused JAX on the same core.

The two take turns, and each keeps its best round: other load only ever slows a run.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys

from harness import BENCH, run


def peer_rate(workload: str, framework: str) -> float:
    command = [sys.executable, str(BENCH / "peers/peers.py"), workload, "--framework", framework]
    return json.loads(subprocess.check_output(command))["steps_per_second"]


def main() -> None:
    known = sorted(path.stem for path in (BENCH / "speed").glob("*.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=known, help=" or ".join(known))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--framework", choices=("jax", "torch"), default="jax")
    args = parser.parse_args()

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    print(
        f"| Workload | nestgrad, steps/s | {args.framework}, steps/s | Ratio |\n|---|---|---|---|"
    )
    for workload in args.workloads:
        ours = theirs = 0.0
        for _ in range(args.rounds):
            ours = max(ours, run(BENCH / f"speed/{workload}.toml", {})["peak_steps_per_second"])
            theirs = max(theirs, peer_rate(workload, args.framework))
        print(f"| `{workload}` | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
