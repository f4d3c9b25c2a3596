"""Checkpoints: resuming and restarting, and what is refused."""

import os
import random
import shutil
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import h5py
import pytest
from support import (
    ENVIRONMENT,
    ROOT,
    answer,
    children,
    column,
    command,
    contents,
    dataset,
    mentions,
    nestgrad,
    outcome,
    refusal,
    run,
    start,
    summary,
    the_line,
    the_note,
    wait_until,
)

ENDLESS = {"run.steps": 10**9}


def flip_a_byte(path):
    content = bytearray(Path(path).read_bytes())
    content[len(content) // 2] ^= 0x10
    Path(path).write_bytes(content)


def kill(process):
    for pid in [*children(process), process.pid]:
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
    process.wait()


def modified_at(path):
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return None


@pytest.mark.parametrize(("ranks", "updates"), [(0, "mirrored"), (2, "mirrored"), (2, "broadcast")])
def test_killed_runs_end_with_the_same_bits(any_problem, ranks, updates):
    keys = {"run.steps": 1500, "cluster.updates": updates}
    run(*any_problem, ranks=ranks, keys=keys, out="unbroken")

    chance = random.Random(1)
    newest, partial = Path("run/checkpoint.h5"), Path("run/checkpoint.h5.partial")
    kills = kills_inside_a_write = 0
    keys |= {"checkpoint.every_steps": 10}
    while kills < 6 or not kills_inside_a_write:
        before = modified_at(newest)
        process = start(*any_problem, "--out", "run", "--resume", ranks=ranks, keys=keys)
        if not wait_until(lambda before=before: modified_at(newest) != before, process):
            break
        time.sleep(chance.uniform(0, 0.02))
        if kills % 2 and not wait_until(partial.exists, process):
            break
        kill(process)
        kills += 1
        kills_inside_a_write += partial.exists()
        assert kills < 100
    assert kills >= 3 and kills_inside_a_write

    run(*any_problem, "--resume", ranks=ranks, keys=keys)
    assert outcome("run") == outcome("unbroken")


def test_an_extended_run_equals_a_longer_one(any_problem):
    run(*any_problem, "--steps", 500, out="longer")
    run(*any_problem, "--steps", 200)
    run(*any_problem, "--steps", 500, "--resume")
    assert outcome("run") == outcome("longer")
    assert list(column("run/metrics.csv", "step", int)) == [0, 100, 200, 300, 400, 500]


def test_another_rank_count_differs_by_rounding_only(any_problem):
    run(*any_problem, "--steps", 300, out="unbroken")
    run(*any_problem, "--steps", 100, ranks=2)
    stderr = run("--resume", "--steps", 300, ranks=3, keys={"cluster.updates": "broadcast"}).stderr
    assert the_note(stderr, "ranks", 2, 3, "rounding")
    assert summary()["samples"] == summary("unbroken")["samples"]
    assert answer() == pytest.approx(answer("unbroken"), abs=1e-3)


def test_a_reproducible_run_has_the_same_bits_on_any_rank_count(any_problem):
    keys = {"run.reproducible": "true"}
    run(*any_problem, "--steps", 300, keys=keys, out="alone")
    run(*any_problem, "--steps", 100, keys=keys, ranks=2)
    other_roles = {"cluster.updates": "broadcast", "cluster.aggregator_samples": "false"}
    assert "rounding" not in run("--resume", "--steps", 300, ranks=4, keys=other_roles).stderr
    assert outcome("run") == outcome("alone")


def test_an_extension_is_saved_before_its_first_step(auc):
    run(*auc, "--steps", 10)
    before = modified_at(Path("run/checkpoint.h5"))
    process = start("--resume", "--out", "run", keys=ENDLESS | {"checkpoint.every_seconds": 0})
    try:
        assert wait_until(lambda: modified_at(Path("run/checkpoint.h5")) != before, process)
    finally:
        kill(process)
    run("--resume", keys={"run.time_limit": 0.01}, status=75)


def test_restart_needs_no_configuration_and_the_data_may_move(auc):
    run(*auc, "--steps", 200, "--seed", 5, out="first", keys={"checkpoint.every_steps": 50})
    run("--restart", "first/checkpoint.previous.h5", out="second")
    assert outcome("second") == outcome("first")
    Path("rare.csv").rename("moved.csv")
    run("--restart", "first/checkpoint.h5", "--train", "moved.csv", out="third")
    assert outcome("third") == outcome("first")


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("ranks", [0, 2])
def test_a_signal_stops_with_a_checkpoint(hyperclean, number, ranks):
    process = start(*hyperclean, "--out", "run", ranks=ranks, keys=ENDLESS)
    assert wait_until(Path("run/checkpoint.h5").exists, process)
    os.kill(children(process)[-1] if ranks else process.pid, number)
    assert process.wait(60) == 75
    assert summary()["status"] == "stopped"
    assert dataset("run/checkpoint.h5", "solver/step") == summary()["steps"] > 0


def test_a_time_limit_always_leaves_room_for_progress(auc):
    keys = {"run.steps": 3, "problem.warm_start": 2, "data.holdout": 0}
    run(*auc, keys=keys, out="unbroken")
    # Each start takes one of the 2 warm-start, 3 solver and 5 baseline steps.
    for _ in range(9):
        run(*auc, "--resume", keys=keys | {"run.time_limit": 1e-6}, status=75)
    run(*auc, "--resume", keys=keys | {"run.time_limit": 1e-6})
    assert outcome("run") == outcome("unbroken")


@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: os.truncate(path, 1000)])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(hyperclean, damage):
    keys = {"checkpoint.every_steps": 100, "run.baselines": "false", "problem.refit": 0}
    run(*hyperclean, "--steps", 500, keys=keys, out="unbroken", ranks=2)
    run(*hyperclean, "--steps", 300, keys=keys, ranks=2)
    damage("run/checkpoint.h5")
    assert mentions(refusal("inspect", "run/checkpoint.h5"), "run/checkpoint.h5", "damaged")
    stderr = run("--resume", "--steps", 500, ranks=2).stderr
    assert the_line(stderr.splitlines(), "run/checkpoint.h5", "damaged")
    assert the_line(stderr.splitlines(), "checkpoint.previous.h5", "step 200")
    assert outcome("run") == outcome("unbroken")

    damage("run/checkpoint.h5")
    damage("run/checkpoint.previous.h5")
    before = contents("run")
    assert mentions(refusal("run", *hyperclean, "--out", "run", "--resume", ranks=2), "damaged")
    assert contents("run") == before


def test_an_edited_or_newer_checkpoint_is_refused(auc):
    run(*auc, "--steps", 10)
    for name in ("edited.h5", "newer.h5"):
        shutil.copy("run/checkpoint.h5", name)
    with h5py.File("edited.h5", "r+") as file:
        file["solver/x"][0] += 1
    with h5py.File("newer.h5", "r+") as file:
        file.attrs.modify("format_version", 1000)
    assert mentions(
        refusal("run", "--restart", "edited.h5", "--out", "other"), "edited.h5", "checksum"
    )
    assert mentions(refusal("run", "--restart", "newer.h5", "--out", "other"), "newer.h5", 1000)
    assert not Path("other").exists()


@pytest.mark.parametrize(
    ("change", "terms"),
    [
        (["--seed", 1], ["run.seed", 0, 1]),
        (["--solver", "fmbo"], ["solver.kind", "fdehbo", "fmbo"]),
        (["--set", "solver.beta=0.001"], ["solver.beta", 0.001]),
        (["--set", "solver.beta.kind=cosine"], ["schedule"]),
        (["--steps", 5], [5, 10]),
        (["--validation", "test.csv"], ["data.validation"]),
        (["--set", "data.train.rows=[0, 500]"], ["data.train"]),
    ],
)
def test_a_change_of_method_or_data_is_refused(hyperclean, change, terms):
    run(*hyperclean, "--steps", 10)
    before = contents("run")
    assert mentions(
        refusal("run", *hyperclean, *change, "--out", "run", "--resume", ranks=2), *terms
    )
    assert contents("run") == before


def test_a_run_is_never_overwritten(auc):
    run(*auc, "--steps", 10)
    run(*auc, "--steps", 10, "--seed", 1, out="other")
    before = contents("run")
    assert "--resume" in refusal("run", *auc, "--out", "run")
    assert "another run" in refusal("run", "--restart", "other/checkpoint.h5", "--out", "run")
    assert contents("run") == before
    for checkpoint in Path("run").glob("checkpoint*"):
        checkpoint.unlink()
    before = contents("run")
    assert "another run" in refusal("run", *auc, "--seed", 1, "--out", "run", "--resume")
    assert contents("run") == before
    Path("mine").mkdir()
    shutil.copy("run/config.toml", "mine")
    before = contents("mine")
    assert "mine/config.toml" in refusal("run", "mine/config.toml", "--out", "mine", "--resume")
    assert contents("mine") == before


def test_a_baseline_that_diverges_does_not_fail_the_run(hyperclean):
    printed = run(*hyperclean, "--steps", 200, keys={"problem.refit": 0, "sgd.rate": 1e6}, ranks=2)
    assert "diverged" in printed.stdout
    assert summary()["baselines"]["noisy"] == {"diverged": 1}
    assert Path("run/suspects.csv").exists()


def test_a_directory_in_use_is_refused(hyperclean):
    process = start(*hyperclean, "--out", "run", keys=ENDLESS)
    try:
        assert wait_until(Path("run/checkpoint.h5").exists, process)
        assert mentions(refusal("run", "--out", "run", "--resume"), process.pid)
    finally:
        kill(process)


@pytest.mark.parametrize("updates", ["mirrored", "broadcast"])
def test_divergence_keeps_the_last_sound_checkpoint(hyperclean, updates):
    keys = {"solver.beta": 1000, "checkpoint.every_steps": 2, "cluster.updates": updates}
    message = refusal("run", *hyperclean, "--out", "run", keys=keys, ranks=2, status=3)
    assert mentions(message, "diverged", "y") and summary()["message"] in message
    assert summary()["status"] == "diverged"
    assert dataset("run/checkpoint.h5", "solver/step") > 0
    assert abs(dataset("run/checkpoint.h5", "solver/y")).max() < 1e20


@pytest.mark.parametrize(
    "stored",
    sorted((ROOT / "tests/fixtures").glob("format-*/*/")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_files_of_every_format_still_open(stored):
    data = stored / "rows.csv"
    nestgrad("inspect", stored / "result.h5")
    two_sets = stored.name in ("hyperclean", "mixture", "discrepancy")
    validation = ["--validation", data] if two_sets else []
    run("--restart", stored / "checkpoint.h5", "--steps", 9, "--train", data, *validation)
    assert answer() == pytest.approx(answer(stored), abs=1e-4)
    if stored.parent.name == "format-1" and stored.name in ("hyperclean", "auc"):
        assert 'precision = "float32"' in Path("run/config.toml").read_text()
    other_method = ["--restart", stored / "checkpoint.h5", "--set=solver.scaling=adam"]
    if stored.name in ("hyperclean", "auc"):
        assert "solver.scaling" in refusal("run", *other_method, "--out", "other")
    if (stored / "predictions.csv").exists():
        nestgrad("predict", stored, data, "--out", "now.csv")
        expected = column(stored / "predictions.csv", "score")
        assert column("now.csv", "score") == pytest.approx(expected, abs=1e-5)


def test_paths_that_are_not_utf8(auc, monkeypatch):
    folder = Path(os.fsdecode(b"caf\xe9")).resolve()
    folder.mkdir()
    for name in ("rare.csv", "rare-test.csv"):
        Path(name).rename(folder / name)
    monkeypatch.chdir(folder)

    def command_ends_well(*arguments):
        done = subprocess.run(command(*arguments), env=ENVIRONMENT, capture_output=True)
        assert done.returncode == 0, done.stderr

    out = folder / "run"
    command_ends_well("run", *auc, "--steps=10", "--set=problem.warm_start=10", "--out", out)
    command_ends_well("run", "--resume", "--steps=20", "--out", out)
    command_ends_well("run", out / "config.toml", "--out=again")
    assert answer("again").tobytes() == answer("run").tobytes()
    command_ends_well("predict", out, folder / "rare-test.csv")
    command_ends_well("inspect", out)
    command_ends_well("report", out, "again", "--out=both.html")
    for path in (out / "report.html", Path("both.html")):
        assert "caf\ufffd" in path.read_bytes().decode()
    for config in ((out / "config.toml").read_bytes(), dataset(out / "result.h5", "run/config")):
        assert tomllib.loads(config.decode())["data"]["train"].endswith("caf\U001000e9/rare.csv")
