"""Where the data lives: one copy on each node, or a shard on each rank."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from pictures import write_glyphs
from support import (
    answer,
    blobs,
    children,
    column,
    dataset,
    mentions,
    outcome,
    refusal,
    run,
    start,
    summary,
    the_note,
    wait_until,
    write_hdf5,
)

SHARDED = {"data.placement": "sharded"}
FILES = ["--train", "train.h5", "--validation", "validation.h5"]
SHORT = {
    "hyperclean": {"model.kind": "linear", "problem.refit": 50},
    "hyperrep": {"model.kind": "linear"},
    "auc": {"model.kind": "linear", "problem.warm_start": 50, "problem.positive": "[2]"},
    "maml": {},
    "mixture": {"problem.final_steps": 50},
    "discrepancy": {"problem.screen": "false"},
}


@pytest.fixture
def sorted_files():
    """Write rows sorted by class, so that the shards differ and the last has the rare class."""
    for name, rows, seed in (("train", 1001, 1), ("validation", 200, 2)):
        features, labels = blobs(rows, seed, shares=(0.6, 0.35, 0.05))
        order = np.argsort(labels, kind="stable")
        features = features[order] / features.std(0)
        features[::97, 1] = np.nan
        groups = np.arange(rows) * 4 // rows
        write_hdf5(f"{name}.h5", features=features, labels=labels[order], groups=groups)


@pytest.mark.parametrize(
    ("problem", "own"),
    [
        ("hyperclean", {}),
        ("hyperclean", {"cluster.aggregator_samples": "false", "data.train.rows": "[100, 990]"}),
        ("hyperrep", {}),
        ("auc", {}),
        ("auc", {"problem.pullback": "finite-difference"}),
        ("maml", {}),
    ],
)
def test_unequal_shards_give_the_estimates_of_one_rank(sorted_files, problem, own):
    keys = SHORT[problem] | own | {"run.steps": 50}
    whole = run(problem, *FILES, keys=keys, out="whole")
    sharded = run(problem, *FILES, keys=keys | SHARDED, ranks=3)
    assert answer() == pytest.approx(answer("whole"), abs=2e-3)
    assert summary()["samples"] == summary("whole")["samples"]
    terms = ["train.h5", "missing"]
    assert the_note(sharded.stderr, *terms) == the_note(whole.stderr, *terms)


@pytest.mark.parametrize("problem", ["mixture", "discrepancy"])
def test_shards_move_the_weights_less_than_another_seed(sorted_files, problem):
    """These problems pair source and target rows by slot, and sharding changes the pairs."""
    features = dataset("validation.h5", "features")
    write_hdf5(
        "validation.h5", features=features[100:], labels=dataset("validation.h5", "labels")[100:]
    )

    def weights(seed, out, keys, ranks):
        run(problem, *FILES, "--seed", seed, keys=SHORT[problem] | keys, ranks=ranks, out=out)
        return column(f"{out}/weights.csv", "weight")

    # Either difference is a random draw, so their means over several seeds are compared.
    whole = np.array([weights(seed, f"whole{seed}", {}, 0) for seed in range(4)])
    sharded = np.array([weights(seed, f"run{seed}", SHARDED, 3) for seed in range(4)])
    assert np.abs(sharded - whole).mean() < np.abs(np.roll(whole, 1, axis=0) - whole).mean()


def test_batch_norm_sees_the_same_chunks_of_compressed_shards():
    features, labels = write_glyphs("validation.h5", 90, 0)
    with h5py.File("train.h5", "w") as file:
        file.create_dataset("features", data=features, chunks=(7, 6, 12), compression="gzip")
        file["labels"] = labels
    keys = {"model.kind": "conv4", "run.steps": 3, "solver.batch": 32, "data.image_size": 16}
    # Sharded data splits every minibatch, and this keeps the whole data's hold-out run to that too.
    keys["cluster.updates"] = "broadcast"
    run("hyperrep", *FILES, keys=keys, ranks=2, out="whole")
    run("hyperrep", *FILES, keys=keys | SHARDED, ranks=2)
    assert outcome("run") == outcome("whole")


def test_a_sharded_run_resumes_on_any_rank_count_but_not_on_other_data(sorted_files):
    keys = SHORT["hyperclean"] | SHARDED
    run("hyperclean", *FILES, "--steps", 60, keys=keys, ranks=3, out="unbroken")
    run("hyperclean", *FILES, "--steps", 30, keys=keys, ranks=2)
    run("--resume", "--steps", 60, ranks=3)
    assert answer() == pytest.approx(answer("unbroken"), abs=1e-3)

    assert "data.placement" in refusal(
        "run", "--resume", "--out", "run", "--set=data.placement=shared"
    )
    with h5py.File("train.h5", "r+") as file:
        file["features"][1000, 0] += 0.01
    assert "data.train" in refusal("run", "--resume", "--out", "run", ranks=3)
    with h5py.File("train.h5", "r+") as file:
        file["features"][1000, 0] = np.inf
    message = refusal("run", "--resume", "--out", "run", ranks=3)
    assert mentions(message, "rank 2", "train.h5", "row 1000", "infinite")


def test_missing_values_do_not_tie_a_sharded_run_to_its_rank_count():
    """The column means here are pure rounding error, so they depend on the order of the sums."""
    features = (
        np.random.default_rng(0).normal(size=(3000, 20)) * np.exp(np.arange(3000) % 30)[:, None]
    )
    features[::7, ::3] = np.nan
    features = np.concatenate([features, -features])
    for name in ("train", "validation"):
        write_hdf5(f"{name}.h5", features=features, labels=np.arange(6000) % 2)
    run("hyperclean", *FILES, "--steps", 2, keys=SHORT["hyperclean"] | SHARDED, ranks=2)
    run("--resume", "--steps", 4, ranks=3)


def test_what_cannot_be_sharded_is_refused(auc, sorted_files):
    assert "HDF5" in refusal("run", *auc, keys=SHARDED, ranks=2)
    assert "portfolio" in refusal("run", "portfolio", *FILES, keys=SHARDED)
    both = SHARDED | {"run.reproducible": "true"}
    assert "run.reproducible" in refusal("run", "hyperclean", *FILES, keys=both)


MEGABYTES = 200


def megabytes_by_rank(problem, ranks, keys):
    """Return each rank's peak resident memory and its current Pss, once the solver runs."""
    keys = keys | {"run.steps": 10**9, "run.metrics_every": 10**9}
    out = f"on{ranks}"
    process = start(problem, *FILES, "--out", out, ranks=ranks, keys=keys)
    try:
        metrics = Path(out, "metrics.csv")
        assert wait_until(lambda: metrics.exists() and metrics.stat().st_size > 0, process)

        def field(pid, file, name):
            return int(Path(f"/proc/{pid}/{file}").read_text().split(name)[1].split()[0]) / 1000

        pids = children(process)
        return [
            (field(pid, "status", "VmHWM:"), field(pid, "smaps_rollup", "Pss:")) for pid in pids
        ]
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
def large_files():
    for name, rows in (("train", MEGABYTES * 250), ("validation", 100)):
        features = np.random.default_rng(rows).random((rows, 1000), np.float32)
        write_hdf5(f"{name}.h5", features=features, labels=np.arange(rows) % 2)


def test_the_ranks_of_a_node_share_one_copy(large_files):
    peaks, shares = zip(*megabytes_by_rank("hyperclean", 4, {"model.kind": "linear"}))
    assert MEGABYTES < max(peaks) < 1.5 * MEGABYTES
    assert MEGABYTES < sum(shares) < 1.75 * MEGABYTES


def test_a_rank_holds_only_its_shard(large_files):
    peaks, _ = zip(*megabytes_by_rank("hyperclean", 4, SHARDED))
    assert MEGABYTES / 4 < min(peaks) and max(peaks) < MEGABYTES / 4 + 75
