"""What a user would otherwise run, from the files to a score for each row.

answers.py confidence TRAIN.npz OUT.npy            low where a label looks wrong
answers.py auc TRAIN.npz TEST.npz OUT.npy STEPS    the test rows' ranking
"""

from __future__ import annotations

import sys
import warnings

import numpy as np

from bench.speed.peers import workloads as wl


def read(path: str) -> wl.Dataset:
    with np.load(path) as file:
        pixels = file["x"].reshape(len(file["y"]), -1).astype(np.float32) / 255
        return wl.Dataset(pixels, file["y"].astype(np.int32))


def confidence(train: wl.Dataset) -> wl.Floats:
    """Five-fold cross-validated, with a penalty that suits noisy labels."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    warnings.simplefilter("ignore")
    centred = train.inputs - train.inputs.mean(0)
    model = LogisticRegression(C=0.01)
    chances = cross_val_predict(model, centred, train.labels, cv=5, method="predict_proba")
    return chances[np.arange(len(chances)), train.labels]


def auc_scores(train: wl.Dataset, test: wl.Dataset, steps: int) -> wl.Floats:
    """CODA-Primal on an MLP, in a PyTorch loop."""
    import torch

    from bench.speed.peers import torch_peer

    mean = train.inputs.mean(0)
    runner = torch_peer.BUILDERS["auc-mlp"](wl.Dataset(train.inputs - mean, train.labels))
    sampling = wl.Sampling(128, ((0, len(train.labels)),) * 2, steps)
    runner.advance(sampling.draw(np.random.default_rng(0)))
    weights = torch.from_numpy(runner.iterate())
    return torch_peer.mlp(weights, torch.from_numpy(test.inputs - mean)).numpy()


def main(task: str, train: str, *others: str) -> None:
    if task == "confidence":
        np.save(others[0], confidence(read(train)))
    else:
        np.save(others[1], auc_scores(read(train), read(others[0]), int(others[2])))


if __name__ == "__main__":
    main(*sys.argv[1:])
