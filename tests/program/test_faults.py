"""Kills, damaged checkpoints, and a file system without flock."""

import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import (
    ENVIRONMENT,
    contents,
    mentions,
    refusal,
    run,
    start,
    wait_until,
)

from bench.common.outcomes import differences
from bench.faults import kills


@pytest.mark.parametrize("victims", [["lone process"], ["rank 0", "rank 1"], ["mpirun"]], ids=str)
def test_kills_at_every_moment_change_nothing(victims):
    # Each kill of mpirun costs a second, so the later moments are left to `bench/run.sh kills`.
    moments = kills.MOMENTS[:4] if victims == ["mpirun"] else kills.MOMENTS

    def enough(landed):
        return {v for v, _ in landed} == set(victims) and {m for _, m in landed} >= set(moments)

    kills.campaign(["hyperclean", "mixture"], victims, enough)


def test_a_resume_survives_any_damage_to_the_newest_checkpoint(hyperclean):
    keys = {"checkpoint.every_steps": 20, "run.baselines": "false", "problem.refit": 0}
    arguments = [*hyperclean, "--model", "mlp"]  # Its arrays are large enough for HDF5 chunks.
    run(*arguments, "--steps", 60, keys=keys, out="unbroken")
    run(*arguments, "--steps", 40, keys=keys, out="sound")
    sound, chance = Path("sound/checkpoint.h5").read_bytes(), random.Random(2)
    for trial in range(40):
        damaged, at = bytearray(sound), chance.randrange(len(sound))
        if trial % 4:
            damaged[at] ^= 1 << chance.randrange(8)
        else:
            del damaged[at:]
        out = shutil.copytree("sound", Path(f"run{trial}"))
        (out / "checkpoint.h5").write_bytes(damaged)
        stderr = run("--resume", "--steps", 60, out=out).stderr
        # A flip in unused space is harmless, but a cut file must never be read.
        fell_back = "checkpoint.previous.h5" in stderr
        assert fell_back or trial % 4
        assert mentions(stderr, "step 20" if fell_back else "step 40")
        assert differences(out, Path("unbroken")) == [], (trial, at)


def test_a_refused_job_leaves_a_killed_one_as_it_was(hyperclean):
    process = start(*hyperclean, "--out", "run", "--steps", 10**9)
    assert wait_until(Path("run/checkpoint.h5").exists, process)
    process.kill()
    process.wait()
    before = contents("run")
    assert "run.seed" in refusal("run", "--out", "run", "--resume", "--seed", 1)
    assert contents("run") == before


def test_without_flock_a_lease_guards_the_directory(hyperclean, monkeypatch):
    source = b'#include <cerrno>\nextern "C" int flock(int, int) { errno = ENOSYS; return -1; }'
    subprocess.run("c++ -shared -fPIC -xc++ - -o no_flock.so".split(), input=source, check=True)
    monkeypatch.setitem(ENVIRONMENT, "LD_PRELOAD", str(Path("no_flock.so").resolve()))
    run(*hyperclean, "--steps", 100, out="unbroken")
    keys = {"run.steps": 10**9, "checkpoint.every_seconds": 0}
    first = start(*hyperclean, "--out", "run", keys=keys)
    try:
        assert wait_until(Path("run/checkpoint.h5").exists, first)
        message = refusal("run", "--out", "run", "--resume")
        assert mentions(message, first.pid, os.uname().nodename)

        first.send_signal(signal.SIGSTOP)  # To another job, this looks the same as a kill.
        run("--resume", "--steps", 100)
        assert differences(Path("run"), Path("unbroken")) == []
        before = contents("run")
        first.send_signal(signal.SIGCONT)
        assert first.wait(60) == 2
        assert contents("run") == before
    finally:
        first.kill()
        first.wait()
