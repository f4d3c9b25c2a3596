"""Unpacks Debian packages that hold data, without installing them."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path


def unpack_package(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "-qq", "download", name], cwd=scratch, check=True)
        subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), folder], check=True)
