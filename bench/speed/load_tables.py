"""Times the loading of one table in each format, beside pandas.

The table has 20 columns of six-digit numbers, one of categories and a label. A time is the best of
three, on one core. nestgrad's is the column `loading` of a run, which includes finding outliers,
scaling the features and choosing the defaults. pandas only reads the file.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bench.common.harness import print_header, print_row, watch_run

KEYS = {
    "model.kind": "linear",
    "run.steps": 1,
    "problem.warm_start": 1,
    "run.baselines": "false",
    "data.holdout": 0,
}
ROUNDS = 3
Writer = Callable[[pd.DataFrame, Path], object]
Reader = Callable[[Path], object]
FORMATS: dict[str, tuple[Writer, Reader]] = {
    "csv": (lambda table, path: table.to_csv(path, index=False), pd.read_csv),
    "parquet": (lambda table, path: table.to_parquet(path), pd.read_parquet),
    "jsonl": (
        lambda table, path: table.to_json(path, orient="records", lines=True),
        lambda path: pd.read_json(path, lines=True),
    ),
}


def make_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 20)).round(5)).add_prefix("x")
    kinds = random.choice(["north", "south", "east", "west"], rows)
    return table.assign(kind=kinds, label=(table.x0 + random.normal(size=rows) > 1).astype(int))


def seconds_of(read: Reader, path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print_header("Format", "Rows", "File, MB", "Seconds", "Times pandas's", "Peak memory, MB")
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, read) in FORMATS.items():
            for rows in arguments.rows:
                path = Path(folder, f"table.{name}")
                write(make_table(rows), path)
                keys = KEYS | {"data.train": path}
                runs = [watch_run("auc", keys, Path(folder, "run")) for _ in range(ROUNDS)]
                seconds = min(summary["time_by_rank"][0]["loading"] for summary, _ in runs)
                peer = min(seconds_of(read, path) for _ in range(ROUNDS))
                size, memory = path.stat().st_size / 1e6, runs[0][1].megabytes
                cells = (f"{size:.0f}", f"{seconds:.2f}", f"{seconds / peer:.2f}", f"{memory:.0f}")
                print_row(name, f"{rows:,}", *cells)


if __name__ == "__main__":
    main()
