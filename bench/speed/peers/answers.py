"""The peers of time_to_answer. Each reads the data and writes a score for every row."""

from __future__ import annotations

import argparse
import warnings

import numpy as np

from bench.speed.peers import workloads as wl


def read(path: str) -> wl.Dataset:
    with np.load(path) as file:
        pixels = file["x"].reshape(len(file["y"]), -1).astype(np.float32) / 255
        return wl.Dataset(pixels, file["y"].astype(np.int32))


def confidence(train: wl.Dataset) -> wl.Floats:
    """Return each label's five-fold cross-validated probability. The penalty suits noisy labels."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    warnings.simplefilter("ignore")
    centred = train.inputs - train.inputs.mean(0)
    model = LogisticRegression(C=0.01)
    chances = cross_val_predict(model, centred, train.labels, cv=5, method="predict_proba")
    return chances[np.arange(len(chances)), train.labels]


def auc_scores(train: wl.Dataset, test: wl.Dataset, steps: int) -> wl.Floats:
    """Train an MLP with CODA-Primal in a PyTorch loop, and return the test rows' scores."""
    import torch

    from bench.speed.peers import torch_peer

    mean = train.inputs.mean(0)
    runner = torch_peer.BUILDERS["auc-mlp"](wl.Dataset(train.inputs - mean, train.labels))
    sampling = wl.Sampling(128, ((0, len(train.labels)),) * 2, steps)
    runner.advance(sampling.draw(np.random.default_rng(0)))
    weights = torch.from_numpy(runner.iterate())
    return torch_peer.mlp(weights, torch.from_numpy(test.inputs - mean)).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    cleaning = tasks.add_parser("confidence", help="the score is low where a label looks wrong")
    cleaning.add_argument("train", metavar="TRAIN.npz")
    cleaning.add_argument("out", metavar="OUT.npy")
    ranking = tasks.add_parser("auc", help="the scores rank the test rows")
    ranking.add_argument("train", metavar="TRAIN.npz")
    ranking.add_argument("test", metavar="TEST.npz")
    ranking.add_argument("out", metavar="OUT.npy")
    ranking.add_argument("steps", type=int)
    args = parser.parse_args()
    if args.task == "confidence":
        np.save(args.out, confidence(read(args.train)))
    else:
        np.save(args.out, auc_scores(read(args.train), read(args.test), args.steps))


if __name__ == "__main__":
    main()
