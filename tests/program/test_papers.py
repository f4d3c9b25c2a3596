"""The experiments in bench/papers."""

import subprocess
import sys
from pathlib import Path

from support import ROOT, table


def test_every_configuration_of_the_papers_runs_on_generated_files():
    arguments = [Path.cwd() / "absent", "--out", Path.cwd()]
    subprocess.run([sys.executable, "-m", "bench.papers.papers", *arguments], cwd=ROOT, check=True)
    configs = sorted(ROOT.glob("bench/papers/*.toml"))
    assert len(configs) == 10
    for config in configs:
        tables = list(Path("generated").glob(f"{config.stem}*/comparison.csv"))
        assert tables, config
        assert {row["status"] for path in tables for row in table(path)} == {"finished"}, config
