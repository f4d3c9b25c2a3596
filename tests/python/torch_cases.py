"""Small modules and data for the tests of PyTorch models."""

import numpy as np
import torch
from torch import nn

QUICK = {"problem.warm_start": 20, "problem.refit": 10, "run.baselines": False}


def blobs(rows=600, classes=3, width=8, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    centres = np.random.default_rng(99).normal(size=(classes, width)) * 1.5
    return (centres[labels] + random.normal(size=(rows, width))).astype(np.float32), labels


def mlp(shape=(8,), outputs=3, hidden=32):
    return nn.Sequential(nn.Linear(shape[0], hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def convnet(shape, outputs):
    return nn.Sequential(
        nn.Conv2d(shape[0], 6, 3),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(6 * (shape[1] - 2) * (shape[2] - 2), outputs),
    )


class Awkward(nn.Module):
    """It has batch norm, dropout, tied and frozen parameters, and a buffer that a pass changes."""

    def __init__(self, shape=(8,), outputs=3):
        super().__init__()
        self.frozen = nn.Linear(shape[0], 16).requires_grad_(False)
        self.first, self.second = nn.Linear(16, 16), nn.Linear(16, 16)
        self.second.weight = self.first.weight
        self.norm, self.head = nn.BatchNorm1d(16), nn.Linear(16, outputs)
        self.register_buffer("passes", torch.zeros(()))

    def forward(self, x):
        if self.training:
            self.passes += 1
        x = self.norm(self.first(self.frozen(x))).tanh() * (1 + self.passes / 100)
        return self.head(nn.functional.dropout(self.second(x).tanh(), 0.2, self.training))


def seeded(make, *arguments, seed=0):
    torch.manual_seed(seed)
    return make(*arguments)


class Jittered(torch.utils.data.Dataset):
    """Its items get noise from all three global generators."""

    def __init__(self, features, labels):
        self.features, self.labels = torch.from_numpy(features), labels

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, row):
        import random

        noise = torch.randn(self.features.shape[1]) + np.random.normal() + random.random()
        return self.features[row] + 0.05 * noise, int(self.labels[row])


def problem_case(problem):
    """Return the arguments of a short run of a problem, and the outputs that its model needs."""
    features, labels = blobs()
    trusted = blobs(90, seed=1)
    groups = np.arange(600) // 200
    brief = {"run.baselines": False, "data.holdout": 0}
    few_shot = (blobs(240, classes=12)[0], np.arange(240) % 12, np.arange(240) % 12 // 6)
    episodes = {"problem.ways": 3, "problem.test_episodes": 2, "solver.batch": 2}
    train, validation, settings, outputs = {
        "hyperclean": ((features, labels), trusted, QUICK, 3),
        "auc": ((features, labels == 0), None, brief | {"problem.warm_start": 10}, 1),
        "auc partial": (
            (features, labels == 0),
            None,
            brief | {"problem.warm_start": 10, "problem.objective": "partial_auc"},
            1,
        ),
        "auc pullback": (
            (features, labels == 0),
            None,
            brief
            | {"problem.warm_start": 10, "problem.pullback": "finite-difference"}
            | {"solver.kind": "coda-pd"},
            1,
        ),
        "hyperrep": ((features, labels), trusted, brief, 3),
        "maml": ((features, labels, groups), None, brief | {"solver.batch": 16}, 3),
        "maml few-shot": (few_shot, None, brief | episodes, 3),
        "mixture": ((features, labels, groups), trusted, {"problem.final_steps": 10}, 3),
    }[problem]
    name = problem.split()[0]
    return {
        "subject": name,
        "train": train,
        "validation": validation,
        "settings": settings,
    }, outputs


PROBLEMS = [
    "hyperclean",
    "auc",
    "auc partial",
    "auc pullback",
    "hyperrep",
    "maml",
    "maml few-shot",
    "mixture",
]
