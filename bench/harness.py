"""What the benchmarks share: the program, the peers' environment and Fashion-MNIST."""

from __future__ import annotations

import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
FASHION = Path("/usr/share/datasets/fashion-mnist")


def run(subject: Path | str, keys: Mapping[str, object], out: Path | None = None) -> dict[str, Any]:
    """Run nestgrad in one process, and return its summary."""
    with tempfile.TemporaryDirectory() as scratch:
        directory = out or Path(scratch)
        settings = [f"--set={key}={value}" for key, value in keys.items()]
        program = os.environ.get("NESTGRAD", str(ROOT / "build/bin/nestgrad"))
        command = [program, "run", str(subject), "--out", str(directory), *settings]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        return json.loads((directory / "summary.json").read_text())


def idx_bytes(name: str, header: int) -> bytes:
    return gzip.decompress((FASHION / name).read_bytes())[header:]
