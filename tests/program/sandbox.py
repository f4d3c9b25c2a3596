"""Drives cluster/sandbox.sh, and holds what the tests of SLURM and of several hosts share."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import PROGRAM, ROOT, blobs, table, write_csv

CLUSTER = ROOT / "cluster"
# Arguments that a careless script would split, expand or drop.
ODD = ["two  words", "", ":", "--mca", "$HOME `id` $(id)", 'it\'s "so"; & | * \\', "a\nb", "é"]
ENVIRONMENT = os.environ | {
    "NESTGRAD": PROGRAM,
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
}


class Sandbox:
    def __init__(self, name):
        self.script = [CLUSTER / "sandbox.sh", "--name", f"test-{os.getpid()}-{name}"]

    def __call__(self, *arguments, status=0):
        done = subprocess.run(
            [*self.script, *arguments], env=ENVIRONMENT, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    def run(self, *command, **options):
        return self("run", *command, **options)

    def start(self, *command, log):
        """Start a command as the leader of a process group, as a terminal does."""
        with open(log, "w") as file:
            return subprocess.Popen(
                [*self.script, "run", *command],
                env=ENVIRONMENT,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    def processes(self, name):
        """Return the ids, as seen outside the sandbox, of its live processes with this name."""
        namespace = self.run("readlink", "/proc/self/ns/pid").strip()
        return processes_in(namespace, name)


def processes_in(namespace, name=None):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        try:
            inside = os.readlink(path / "ns/pid") == namespace
            alive = (path / "cmdline").read_bytes()
            if inside and alive and name in (None, (path / "comm").read_text().strip()):
                found.append(int(path.name))
        except OSError:
            continue
    return found


@contextmanager
def sandbox(name, *options):
    """Start a sandbox, or skip the test if this machine cannot have one."""
    if os.geteuid() != 0:
        pytest.skip("the private SLURM and the namespace hosts need root")
    trial = ["unshare", "--pid", "--fork", "--mount-proc", "--net", "--uts", "--ipc", "true"]
    if subprocess.run(trial, capture_output=True).returncode != 0:
        pytest.skip("the private SLURM and the namespace hosts need namespaces, which are refused")
    if "--no-slurm" not in options and not shutil.which("slurmctld", path="/usr/sbin"):
        pytest.skip("the private SLURM needs Debian's slurmctld: scripts/install.sh cluster")
    box = Sandbox(name)
    try:
        box("start", *options)
        yield box
    finally:
        box("stop")


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"the condition did not hold within {seconds} s"
        time.sleep(0.05)


def training(steps=300):
    """The arguments of a run with slow steps, which leave time to interrupt it."""
    if not Path("rows.csv").exists():
        write_csv("rows.csv", *blobs(1000, seed=4, shares=(0.9, 0.1)))
    keys = {
        "model.hidden": "[16]",
        "solver.batch": 8192,
        "solver.inner_batch": 8192,
        "problem.warm_start": 0,
        "run.baselines": "false",
        "run.metrics_every": 10,
        "checkpoint.every_steps": 20,
    }
    settings = [f"--set={key}={value}" for key, value in keys.items()]
    return ["auc", "--train=rows.csv", "--model=mlp", f"--steps={steps}", *settings]


def steps(directory):
    """The steps that metrics.csv lists so far."""
    path = Path(directory, "metrics.csv")
    return [int(row["step"]) for row in table(path)] if path.exists() else []


def under_way(directory):
    return max(steps(directory), default=0) >= 30


def stand_in(path, script):
    """Write a shell script that replaces nestgrad, and return the variable that selects it."""
    path = Path(path).resolve()
    path.write_text(f'#!/bin/bash\n[[ $1 == run ]] || exit 2\ncd "{path.parent}"\n{script}\n')
    path.chmod(0o755)
    return f"NESTGRAD={path}"


def recorder():
    """A stand-in that writes its arguments to a file for each host."""
    return stand_in("record it", 'printf "%s\\0" "$@" >"arguments.$(uname -n)"')


def recorded(host):
    return Path(f"arguments.{host}").read_text().split("\0")[:-1]
