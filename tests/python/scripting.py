"""Runs a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from support import ENVIRONMENT, ROOT

PATHS = [str(ROOT / "build/python"), str(Path(__file__).parent), str(ROOT / "tests/program")]


def start(script, *arguments, ranks=0):
    if not isinstance(script, Path):
        Path("script.py").write_text(textwrap.dedent(script))
        script = "script.py"
    launcher = ["mpirun", "--oversubscribe", "-np", str(ranks)] if ranks else []
    return subprocess.Popen(
        [*launcher, sys.executable, script, *map(str, arguments)],
        env=ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(PATHS), "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def python(script, *arguments, status=0, ranks=0):
    """Run a script to its end, and return all that it printed."""
    process = start(script, *arguments, ranks=ranks)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    return output
