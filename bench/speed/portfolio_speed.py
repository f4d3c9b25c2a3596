"""Times portfolio, cvxpy and skfolio to within 0.1% of the optimum, on many assets and scenarios.

Each program reads the same file in a process of its own, under limits on time and memory. The
accuracy is measured against an upper bound on the optimum, which cutting planes certify.
"""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import highspy
import numpy as np

from bench.common.harness import print_header, print_row, run_command
from bench.quality.exact_portfolio import LEVEL, Floats, Terms, risk_of
from bench.quality.portfolio_peers import by_cvxpy, by_skfolio

ACCURACY = 1e-3
MODULE = "bench.speed.portfolio_speed"


def scenarios(count: int, assets: int, seed: int) -> Floats:
    """Return monthly returns in percent, with a market, ten sectors and heavy tails."""
    random = np.random.default_rng(seed)
    betas, sizes = random.uniform(0.5, 1.5, assets), random.uniform(2, 8, assets)
    means = 0.7 * betas + random.normal(0, 0.15, assets)
    sectors = random.integers(10, size=assets)
    returns = random.standard_normal((count, assets), dtype=np.float32)
    returns *= sizes
    returns += (2 * random.standard_normal((count, 10), dtype=np.float32))[:, sectors]
    returns += np.outer(3 * random.standard_normal(count, dtype=np.float32), np.float32(betas))
    returns *= np.sqrt(6 / random.chisquare(6, (count, 1)))
    returns += means
    return returns.round(2).clip(-99, None)


def risk_gradient(returns: Floats, gains: Floats, means: Floats, risk: str) -> Floats:
    """Return a g with g . w <= risk(w) for all weights, and equality for those with these gains."""
    if risk == "cvar":
        tail = round((1 - LEVEL) * len(gains))
        return -returns[np.argpartition(gains, tail)[:tail]].mean(0)
    moves = gains - gains.mean()
    return (moves @ returns - moves.sum() * means) / (len(gains) * moves.std())


def by_cutting_planes(
    returns: Floats, risk: str, limit: float, cap: float, gap: float
) -> tuple[Floats, float]:
    """Return weights within the limit, and an upper bound on the optimum within `gap` of them.

    The LP has the cuts of the risk so far. A new one is taken where the line from the best weights
    to the LP's answer leaves the limit. Equal weights must be within the limit.
    """
    assets, means = returns.shape[1], returns.mean(0)
    everything = np.arange(assets, dtype=np.int32)
    lp = highspy.Highs()
    lp.silent()
    lp.addVars(assets, np.zeros(assets), np.full(assets, cap))
    lp.changeColsCost(assets, everything, -means)
    lp.addRow(1, 1, assets, everything, np.ones(assets))
    best = centre = np.full(assets, 1 / assets)
    centre_gains = returns @ centre
    while True:
        lp.run()
        outside = np.array(lp.getSolution().col_value)
        if means @ best >= (1 - gap) * (means @ outside):
            return best, float(means @ outside)
        change, share = returns @ outside - centre_gains, 0.0
        for halving in range(1, 21):
            if risk_of(centre_gains + (share + 0.5**halving) * change, risk) <= limit:
                share += 0.5**halving
        best = max(best, centre + share * (outside - centre), key=means.dot)
        cut = risk_gradient(returns, centre_gains + share * change, means, risk)
        lp.addRow(-highspy.kHighsInf, limit, assets, everything, cut)
        # The centre stays well inside the limit, and so moves slowly.
        centre = centre + 0.1 * share * (outside - centre)
        centre_gains = centre_gains + 0.1 * share * change


def solve_as_peer(name: str, file: Path, risk: str, limit: float, cap: float) -> None:
    returns = np.load(file).astype(float)
    if name == "cutting planes":
        weights = by_cutting_planes(returns, risk, limit, cap, ACCURACY)[0]
    else:
        weights = (by_cvxpy if name == "cvxpy" else by_skfolio)(returns, risk, limit, Terms(0, cap))
    np.save(file.with_name("weights.npy"), weights)


def timed(command: Sequence[str], seconds: float, gigabytes: float) -> tuple[str, list[str]]:
    """Run a program on one thread. Return why it failed, or "", and its cost."""

    def restrict() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 2**30),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds),) * 2)

    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, env=os.environ | threads, stdout=log, stderr=log, preexec_fn=restrict
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        log.seek(0)
        output = log.read()
    cost = [f"{wall:.0f}", f"{processor:.0f}", f"{usage.ru_maxrss / 2**20:.1f}"]
    if status == 0:
        return "", cost
    if processor >= seconds - 1:
        return "out of time", cost
    is_full = any(word in output for word in ("MemoryError", "bad_alloc", "memory allocation"))
    if is_full:
        return "out of memory", cost
    return f"failed with status {os.waitstatus_to_exitcode(status)} {output.strip()[-80:]}", cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=2000)
    parser.add_argument("--scenarios", type=int, default=100_000, help="a multiple of 20")
    parser.add_argument("--cap", type=float, default=0.02)
    parser.add_argument("--risks", nargs="+", default=["cvar", "deviation"])
    parser.add_argument("--peers", nargs="*", default=["cvxpy", "skfolio", "cutting planes"])
    parser.add_argument("--seconds", type=float, default=180, help="of the processor, for each")
    parser.add_argument("--gigabytes", type=float, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solve", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.solve:
        name, path, risk, limit = args.solve
        return solve_as_peer(name, Path(path), risk, float(limit), args.cap)

    print_header("Risk", "Program", "Seconds", "CPU seconds", "GB", "Shortfall", "Risk / limit")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "returns.npy")
        np.save(file, scenarios(args.scenarios, args.assets, args.seed))
        for risk in args.risks:
            limit = float(f"{1.05 * risk_of(np.load(file).mean(1, dtype=float), risk):.3g}")
            bound = by_cutting_planes(np.load(file).astype(float), risk, limit, args.cap, 1e-4)[1]
            keys = {"data.train": file, "problem.max_weight": args.cap, "problem.risk": risk}
            keys |= {"problem.limit": limit, "problem.folds": 0, "run.threads": 1}
            commands = {"nestgrad": run_command("portfolio", keys, Path(scratch, risk))}
            for name in args.peers:
                commands[name] = [sys.executable, "-m", MODULE, f"--cap={args.cap}"]
                commands[name] += ["--solve", name, str(file), risk, str(limit)]
            for name, command in commands.items():
                failure, cost = timed(command, args.seconds, args.gigabytes)
                if failure:
                    print_row(risk, name, *cost, failure, "")
                    continue
                if name == "nestgrad":
                    answer = Path(scratch, risk, "weights.csv")
                    weights = np.loadtxt(answer, delimiter=",", skiprows=1, usecols=1)
                else:
                    weights = np.load(file.with_name("weights.npy"))
                gains = np.load(file).astype(float) @ weights
                used = risk_of(gains, risk) / limit
                print_row(risk, name, *cost, f"{1 - gains.mean() / bound:.3%}", f"{used:.6f}")


if __name__ == "__main__":
    main()
