"""Times auc and hyperclean on a generated table, beside five-fold LightGBM on as many cores.

The table has 30,000 rows of 30 columns.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path

import lightgbm
import pandas as pd
from sklearn.model_selection import cross_val_predict

from bench.common.harness import print_header, print_row, watch_run
from bench.common.tables import make_table


def processor_seconds() -> float:
    """Return the processor time of this process and of its finished children."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    table, cores = make_table(arguments.rows, 30), arguments.cores
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        table.to_csv(file, index=False)
        start, used = time.perf_counter(), processor_seconds()
        read = pd.read_csv(file)
        peer = lightgbm.LGBMClassifier(verbose=-1, n_jobs=cores)
        cross_val_predict(peer, read.drop(columns="label"), read["label"], method="predict_proba")
        peer_seconds, work = time.perf_counter() - start, processor_seconds() - used

        print_header("Run", "Ranks", "Seconds", "Times LightGBM's", "Processor seconds")
        print_row("LightGBM, five folds", "", f"{peer_seconds:.1f}", 1, f"{work:.1f}")
        for problem in ("auc", "hyperclean"):
            for ranks in sorted({1, cores}):
                used = processor_seconds()
                _, done = watch_run(
                    problem, {"data.train": file}, Path(folder, "run"), ranks, cores
                )
                figures = done.seconds, done.seconds / peer_seconds, processor_seconds() - used
                print_row(problem, ranks, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
