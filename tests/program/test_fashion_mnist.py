"""The default settings on real data, judged from the files that a user gets."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from support import (
    ROOT,
    average_precision,
    column,
    run,
    summary,
)

from bench.common.data_sets import write_fashion_sources

LABELS = Path("/usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz")


@pytest.mark.parametrize(("noise", "least_precision"), [(0.1, 0.925), (0.4, 0.97)])
def test_hyperclean_finds_the_wrong_labels(noise, least_precision):
    run(
        ROOT / "configs/hyperclean-fashion.toml",
        "--seed",
        11,
        keys={"problem.noise": noise},
        ranks=2,
    )
    truth = np.frombuffer(gzip.decompress(LABELS.read_bytes()), np.uint8, offset=8)
    wrong = (
        column("run/suspects.csv", "label", int) != truth[column("run/suspects.csv", "row", int)]
    )
    assert wrong.mean() == pytest.approx(noise)
    assert average_precision(wrong) >= least_precision
    assert summary()["metrics"]["test_accuracy"] >= 0.83


@pytest.mark.parametrize(("share", "least_auc"), [(0.01, 0.965), (0.1, 0.98)])
def test_auc_is_as_good_as_cross_entropy(share, least_auc):
    run(ROOT / "configs/auc-fashion.toml", "--seed", 11, keys={"problem.imbalance": share}, ranks=2)
    baseline = summary()["baselines"]["cross_entropy"]["test_auc"]
    assert summary()["metrics"]["test_auc"] >= max(least_auc, baseline - 0.002)


@pytest.mark.parametrize(("target", "least_accuracy"), [((0,), 0.955), ((0, 1), 0.88)])
def test_mixture_finds_the_targets_groups_and_beats_its_baselines(target, least_accuracy):
    write_fashion_sources(Path(), target, seed=11)
    files = ["--train", "sources.h5", "--validation", "target.h5", "--test", "target-test.h5"]
    run("mixture", *files, ranks=2)
    by_group = column("run/weights.csv", "weight").reshape(3, 5).sum(1)
    assert by_group[list(target)].sum() > 0.9
    accuracy, baselines = summary()["metrics"]["test_accuracy"], summary()["baselines"]
    assert accuracy >= least_accuracy
    assert accuracy > baselines["target_only"]["test_accuracy"]
    assert accuracy > baselines["equal_weights"]["test_accuracy"]
