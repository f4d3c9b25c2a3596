"""Finds wrong labels and ranks a rare class in text and photographs, beside cleanlab.

FILES has banking77-train.csv and banking77-test.csv, or cifar10n.csv beside the folder train of
CIFAR-10's images. The peer is scikit-learn's logistic regression on the features that nestgrad
used, with the better of two penalties; for wrong labels, cleanlab scores its five-fold predictions.
The trusted rows are 1,000 further rows with true labels, which the peer trains on too.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import normalize

import nestgrad
from bench.common.harness import print_header, print_row, watch_run

TRUSTED, PENALTIES = 1000, (1, 10)


@dataclass
class Case:
    """The frames have a column of content and a column "label". `truth` is that of `train`."""

    name: str
    train: pd.DataFrame
    truth: np.ndarray
    others: pd.DataFrame
    encoder: str = "auto"


def moved_to_similar(rows: pd.DataFrame, share: float, choices: int) -> np.ndarray:
    """Give a share of the rows one of the intents whose words are most like those of their own."""
    random = np.random.default_rng(0)
    classes, codes = np.unique(rows["label"], return_inverse=True)
    words = TfidfVectorizer().fit_transform(rows["text"])
    centres = normalize(np.vstack([words[codes == c].mean(0).A for c in range(len(classes))]))
    nearest = np.argsort(-centres @ centres.T)[:, 1 : choices + 1]
    moved = nearest[codes, random.integers(choices, size=len(codes))]
    return classes[np.where(random.random(len(codes)) < share, moved, codes)]


def read_banking(files: Path) -> Iterator[pd.DataFrame]:
    for part in ("train", "test"):
        rows = pd.read_csv(files / f"banking77-{part}.csv").rename(columns={"category": "label"})
        yield rows.sample(frac=1, random_state=0, ignore_index=True)


def banking_cases(files: Path, choices: int) -> Iterator[Case]:
    train, test = read_banking(files)
    for encoder, title in (("auto", "encoder"), ("none", "n-grams")):
        for share in (0.1, 0.3):
            noisy = train.assign(label=moved_to_similar(train, share, choices))
            yield Case(
                f"Banking77, {title}, {share:.0%}", noisy, train["label"].to_numpy(), test, encoder
            )


def read_cifar(files: Path, rows: int) -> pd.DataFrame:
    table = pd.read_csv(files / "cifar10n.csv")
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[: rows + TRUSTED]]
    paths = [str(files.resolve() / path) for path in table["path"]]
    return table.assign(path=paths, label=[Path(path).parent.name for path in paths])


def cifar_cases(files: Path, rows: int) -> Iterator[Case]:
    table = read_cifar(files, rows)
    train, others = table[:-TRUSTED], table[-TRUSTED:][["path", "label"]]
    for column in ("majority", "worst"):
        noisy = train[["path"]].assign(label=train[column])
        yield Case(f"CIFAR-10N, {column}", noisy, train["label"].to_numpy(), others)


def fit_peer(features: Any, labels: np.ndarray, penalty: float) -> LogisticRegression:
    return LogisticRegression(C=penalty, max_iter=200, tol=1e-3 / penalty).fit(features, labels)


def peer_precision(run: nestgrad.Run, case: Case, trusted: pd.DataFrame) -> float:
    everything = pd.concat([case.train, trusted])
    features, rows = run.inputs(everything), len(case.train)
    codes = np.unique(everything["label"], return_inverse=True)[1]
    precisions = []
    for penalty in PENALTIES:
        chances = np.zeros((rows, codes.max() + 1))
        for seen, unseen in StratifiedKFold(shuffle=True, random_state=0).split(
            chances, codes[:rows]
        ):
            seen = np.r_[seen, rows : len(codes)]
            chances[unseen] = fit_peer(features[seen], codes[seen], penalty).predict_proba(
                features[unseen]
            )
        scores = -get_label_quality_scores(codes[:rows], chances)
        precisions.append(average_precision_score(case.train["label"] != case.truth, scores))
    return max(precisions)


def clean(case: Case, with_peer: bool) -> None:
    wrong = (case.train["label"] != case.truth).to_numpy()
    for trusted in (case.others[:0], case.others[:TRUSTED]):
        given = trusted if len(trusted) else None
        run = nestgrad.run(
            "hyperclean",
            case.train,
            given,
            settings={"data.encoder": case.encoder},
            verbose=False,
            out=(out := Path(tempfile.mkdtemp())),
        )
        suspects = run.table("suspects")
        after = (pd.read_csv(out / "cleaned.csv")["label"].to_numpy() != case.truth).mean()
        shutil.rmtree(out)
        print_row(
            case.name,
            len(trusted),
            f"{average_precision_score(wrong[suspects['row']], suspects['score']):.3f}",
            f"{peer_precision(run, case, trusted):.3f}" if with_peer else "",
            *(
                f"{share:.3f}"
                for share in (wrong.mean(), run.metrics["estimated_wrong_share"], after)
            ),
        )


def rank(
    name: str, train: pd.DataFrame, test: pd.DataFrame, classes: list[str], encoder: str
) -> None:
    """Print the mean test AUC over the classes. Each in turn is made rare, if it is not already."""
    pairs = []
    for positive in classes:
        own = train.assign(label=(train["label"] == positive).astype(int))
        own = own[(own["label"] == 0) | (own["label"].cumsum() <= len(own) // 100)]
        run = nestgrad.run("auc", own, settings={"data.encoder": encoder}, verbose=False)
        truth, content = test["label"] == positive, test.drop(columns="label")
        features, unseen = run.inputs(own), run.inputs(content)
        peers = (
            LogisticRegression(C=c, max_iter=500).fit(features, own["label"]) for c in PENALTIES
        )
        scores = [run.scores(content), *(peer.decision_function(unseen) for peer in peers)]
        pairs.append([roc_auc_score(truth, one) for one in scores])
    ours, *theirs = np.mean(pairs, 0)
    print_row(name, f"{ours:.4f}", f"{max(theirs):.4f}")


def time_ngrams(files: Path, rows: int) -> None:
    """Each text joins the halves of two questions of one intent, and a tenth get a random label."""
    train, random = next(read_banking(files)), np.random.default_rng(0)
    first, second = (
        train.groupby("label").sample(rows // 77 + 1, replace=True, random_state=k) for k in (0, 1)
    )
    texts = [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in zip(first["text"], second["text"])]
    with tempfile.TemporaryDirectory() as folder:
        table = first.assign(text=texts).iloc[random.permutation(len(first))[:rows]]
        table.to_csv(path := Path(folder, "texts.csv"), index=False)
        summary, cost = watch_run(
            "hyperclean", {"data.train": path, "problem.noise": 0.1}, Path(folder, "run"), ranks=2
        )
    precision = summary["metrics"]["suspects_average_precision"]
    print_row(f"{rows:,}", f"{cost.seconds:.0f}", f"{cost.megabytes:.0f}", f"{precision:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["clean", "rank", "time"])
    parser.add_argument("files", type=Path)
    parser.add_argument("--images", type=int, default=5000, help="the size of the random subset")
    parser.add_argument("--choices", type=int, default=3, help="the similar intents to draw from")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    files, has_images = arguments.files, (arguments.files / "cifar10n.csv").exists()
    if arguments.task == "clean":
        print_header(
            "Data", "Trusted", "nestgrad", "cleanlab", "Wrong", "Estimated", "Wrong in cleaned.csv"
        )
        cases = (
            cifar_cases(files, arguments.images)
            if has_images
            else banking_cases(files, arguments.choices)
        )
        for case in cases:
            clean(case, not arguments.no_peer)
    elif arguments.task == "time":
        print_header("Texts", "Seconds", "Peak memory of both ranks, MB", "Average precision")
        for rows in (25_000, 100_000):
            time_ngrams(files, rows)
    elif has_images:
        print_header("Test AUC", "nestgrad", "Logistic regression")
        table = read_cifar(files, arguments.images)[["path", "label"]]
        half = len(table) // 2
        rank("CIFAR-10", table[:half], table[half:], sorted(set(table["label"])), "auto")
    else:
        print_header("Test AUC", "nestgrad", "Logistic regression")
        train, test = read_banking(files)
        for encoder, title in (("auto", "encoder"), ("none", "n-grams")):
            rank(f"Banking77, {title}", train, test, sorted(set(train["label"]))[::10], encoder)


if __name__ == "__main__":
    main()
