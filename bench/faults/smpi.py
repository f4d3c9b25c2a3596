"""Checks that hundreds of simulated ranks give the same answer as one real rank.

SimGrid's SMPI runs the program's own code for each rank, in turn on one core. Only the answers are
checked; the simulated time is not used.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.common.data_sets import write_tasks
from bench.common.examples import examples, tabular_examples
from bench.common.harness import PROGRAM, ROOT
from bench.common.outcomes import arrays, differences

BUILD = ROOT / "build"
STEPS = 20
# The tolerance, relative to the largest entry of each array. A float has seven digits, and the
# steps magnify its rounding errors.
ROUNDING = 1e-4
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="all" prefix="host" suffix="" radical="1-{hosts}" speed="1Gf" bw="100Gbps" lat="1us"/>
</platform>
"""


def build() -> None:
    """Link the objects of the ordinary build with SimGrid's MPI; see CMakeLists.txt here."""
    targets = ["--target", "nestgrad_program", "nestgrad_smpi"]
    for command in (
        [str(ROOT / "scripts/install.sh"), "smpi"],
        ["cmake", str(BUILD), "-DNESTGRAD_BUILD_BENCH=ON", "--log-level=WARNING"],
        ["cmake", "--build", str(BUILD), *targets],
    ):
        subprocess.run(command, check=True, stdout=sys.stderr)


def simulator(scratch: Path, ranks: int, per_host: int) -> list[str]:
    hosts = -(-ranks // per_host)
    (scratch / "platform.xml").write_text(PLATFORM.format(hosts=hosts))
    (scratch / "hosts").write_text("".join(f"host{1 + r // per_host}\n" for r in range(ranks)))
    options = ["smpi/simulate-computation:no", "smpi/coll-selector:ompi", "network/model:CM02"]
    return [
        *("env", "PMI_RANK=0"),  # A launcher that gives no count makes the program start MPI.
        *f"smpirun -np {ranks} -platform platform.xml -hostfile hosts".split(),
        *(f"--cfg={option}" for option in options),
        str(BUILD / "bin/nestgrad_smpi"),
    ]


def solve(program: Sequence[str], arguments: Sequence[str], out: Path, ranks: int) -> Path:
    command = [*program, "run", *arguments, f"--out={out.name}"]
    done = subprocess.run(command, cwd=out.parent, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    summary = json.loads((out / "summary.json").read_text())
    if (summary["status"], summary["ranks"]) != ("finished", ranks):
        sys.exit(f"{command} did not finish on {ranks} ranks: {summary}")
    return out


def gap(first: Path, second: Path) -> float:
    """Return the largest difference of two answers, relative to its array's largest entry."""
    a, b = arrays(first / "result.h5"), arrays(second / "result.h5")
    names = [name for name in ("x", "y", "model/parameters") if name in a and a[name].any()]
    return float(np.max([abs(a[name] - b[name]).max() / abs(a[name]).max() for name in names]))


def cases(ranks: int, tables: Path) -> dict[str, list[str]]:
    """Return cases with work for every rank. In maml, that takes one task for each rank."""
    write_tasks(tables, seed=0, tasks=ranks, rows=20)
    common = [f"--set=solver.batch={4 * ranks}", "--set=cluster.timeout=0"]
    every = examples(STEPS) | tabular_examples(STEPS)
    found = {name: [*arguments, *common] for name, arguments in every.items()}
    for name in ("hyperclean", "hyperrep", "auc", "mixture", *tabular_examples(STEPS)):
        found[name].append(f"--set=sgd.batch={4 * ranks}")
    found["mixture, mixed"] = [*found["mixture"], "--set=problem.objective=mixed"]
    for name in ("auc", "auc, tabular", "mixture, mixed", "portfolio", "discrepancy"):
        found[name].append(f"--set=solver.inner_batch={4 * ranks}")
    for name in tabular_examples(STEPS):
        # With folds, a baseline trains for hundreds of steps, whatever the solver takes.
        found[name].append("--set=run.baselines=false")
    found["maml"] += [f"--train={tables}/tasks.csv", f"--test={tables}/tasks-test.csv"]
    found["maml"].append("--set=solver.batch=8")
    found["hyperclean, broadcast"] = [*found["hyperclean"], "--set=cluster.updates=broadcast"]
    return found


def compare(name: str, arguments: list[str], ranks: int, per_host: int) -> bool:
    """Print a row of the table, and return whether many ranks agree with one."""
    exact = [*arguments, "--set=run.reproducible=true", f"--set=run.parts={ranks}"]
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        many = simulator(scratch, ranks, per_host)
        rounding = gap(
            solve([PROGRAM], arguments, scratch / "one", 1),
            solve(many, arguments, scratch / "many", ranks),
        )
        changed = differences(
            solve([PROGRAM], exact, scratch / "one-exact", 1),
            solve(many, exact, scratch / "many-exact", ranks),
        )
    bits = f"differs in {', '.join(changed)}" if changed else "the same bits"
    print(f"| {name} | {rounding:.1e} | {bits} |", flush=True)
    return rounding < ROUNDING and not changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=256)
    parser.add_argument("--per-host", type=int, default=16)
    parser.add_argument("--tabular", action="store_true", help="only the tabular model's runs")
    parser.add_argument("--only", nargs="+", default=[""], help="only the cases that start so")
    args = parser.parse_args()

    build()
    print("| Case | Relative difference | With `run.reproducible` |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as tables:
        agree = [
            compare(name, arguments, args.ranks, args.per_host)
            for name, arguments in cases(args.ranks, Path(tables)).items()
            if (name in tabular_examples(STEPS) or not args.tabular)
            and name.startswith(tuple(args.only))
        ]
    if not all(agree):
        sys.exit(f"{args.ranks} ranks do not agree with one")


if __name__ == "__main__":
    main()
