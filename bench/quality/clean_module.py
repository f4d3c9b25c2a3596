"""Finds wrong labels in Fashion-MNIST with a PyTorch module, beside TorchOpt and plain training.

A fifth of 59,000 training labels are changed at random, and 1,000 other rows are trusted. All three
use the same small convolutional module, each in a process of its own. TorchOpt runs "Learning to
reweight examples" (Ren and others, 2018), which differentiates through one step. The two peers
train with Adam, and are scored after each pass over the rows by their doubt in each label, or by
the learned weights if that is better. That scoring is not timed. On the CPU, each has one thread,
and the seconds are its processor time.
"""

from __future__ import annotations

import argparse
import copy
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import nn
from torch.nn.functional import cross_entropy

from bench.common.data_sets import fashion
from bench.common.harness import print_header, print_row, watch

TRUSTED, BATCH = 1000, 128
# The seconds so far, and the average precision then.
Curve = list[tuple[float, float]]


def make_module() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]

    head = [nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10)]
    return nn.Sequential(*block(1, 16), *block(16, 32), *head)


class Task:
    def __init__(self, seed: int, device: str) -> None:
        images, truth = fashion("train")
        random = np.random.default_rng(seed)
        wrong = (random.random(len(truth)) < 0.2) & (np.arange(len(truth)) >= TRUSTED)
        labels = torch.tensor((truth + wrong * random.integers(1, 10, len(truth))) % 10)
        features = torch.tensor(images[:, None]) / 255
        self.trusted = features[:TRUSTED], labels[:TRUSTED]
        self.train = features[TRUSTED:], labels[TRUSTED:]
        self.wrong, self.seed, self.device = wrong[TRUSTED:], seed, device
        self.clock = time.process_time if device == "cpu" else time.perf_counter
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.module = make_module()

    def precision(self, scores: Any) -> float:
        return float(average_precision_score(self.wrong, scores))

    def run_nestgrad(self, settings: dict[str, Any]) -> Curve:
        import nestgrad

        began = self.clock()
        run = nestgrad.run(
            "hyperclean",
            self.train,
            self.trusted,
            model=self.module,
            seed=self.seed,
            settings=settings | {"model.device": self.device},
            verbose=False,
        )
        suspects = run.table("suspects")
        scores = suspects["score"][np.argsort(suspects["row"])]
        return [(self.clock() - began, self.precision(scores))]

    def run_peer(self, reweights: bool, passes: int) -> Curve:
        module = self.module.to(self.device)
        optimizer = torch.optim.Adam(module.parameters())
        features, labels = (part.to(self.device) for part in self.train)
        weigh = self.reweighting(module) if reweights else None
        harm = torch.zeros(len(labels), device=self.device)
        curve, seconds = [], 0.0
        for _ in range(passes):
            began = self.clock()
            for rows in torch.randperm(len(labels), device=self.device).split(BATCH):
                weights = torch.full((len(rows),), 1 / len(rows), device=self.device)
                if weigh:
                    slopes = weigh(features[rows], labels[rows])
                    harm[rows] += slopes
                    weights = (-slopes).clamp(min=0)
                    weights /= weights.sum().clamp(min=1e-12)
                optimizer.zero_grad()
                losses = cross_entropy(module(features[rows]), labels[rows], reduction="none")
                (weights @ losses).backward()
                optimizer.step()
            harms = harm.cpu()
            seconds += self.clock() - began
            with torch.no_grad():
                logits = torch.cat([module(part) for part in features.split(BATCH)])
            doubts = cross_entropy(logits, labels, reduction="none").cpu()
            curve.append((seconds, max(self.precision(doubts), self.precision(harms))))
        return curve

    def reweighting(self, module: nn.Module) -> Callable[[Any, Any], torch.Tensor]:
        """Return a function that gives the trusted loss's derivative in each row's weight."""
        import torchopt

        virtual = copy.deepcopy(module)
        features, labels = (part.to(self.device) for part in self.trusted)

        def slopes(batch: torch.Tensor, batch_labels: torch.Tensor) -> torch.Tensor:
            torchopt.recover_state_dict(virtual, torchopt.extract_state_dict(module))
            weights = torch.zeros(len(batch), device=self.device, requires_grad=True)
            losses = cross_entropy(virtual(batch), batch_labels, reduction="none")
            torchopt.MetaSGD(virtual, lr=0.01).step(weights @ losses)
            rows = torch.randint(TRUSTED, (BATCH,), device=self.device)
            loss = cross_entropy(virtual(features[rows]), labels[rows])
            return torch.autograd.grad(loss, weights)[0]

        return slopes


def peak_megabytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


SHORT = {"problem.warm_start": 700, "run.steps": 20, "problem.refit": 200, "run.baselines": False}
METHODS: dict[str, Callable[[Task, int], Curve]] = {
    "nestgrad, defaults": lambda task, _: task.run_nestgrad({}),
    "nestgrad, short": lambda task, _: task.run_nestgrad(SHORT),
    "TorchOpt": lambda task, passes: task.run_peer(True, passes),
    "plain training": lambda task, passes: task.run_peer(False, 2 * passes),
}


def measure(name: str, arguments: argparse.Namespace) -> None:
    """Print the method's curve, and the memory that it adds to the libraries and the data."""
    task = Task(arguments.seed, arguments.device)
    with open("/proc/self/clear_refs", "w") as control:
        control.write("5")  # This resets the peak.
    before = peak_megabytes()
    curve = METHODS[name](task, arguments.passes)
    on_gpu = torch.cuda.max_memory_allocated() / 2**20 if arguments.device == "cuda" else None
    print(json.dumps([curve, on_gpu or peak_megabytes() - before]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--passes", type=int, default=4, help="of TorchOpt; plain training gets twice as many"
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        return measure(arguments.child, arguments)
    print_header("Method", "Added peak memory, MB", "Average precision (seconds)")
    for name in arguments.methods:
        command = [sys.executable, "-m", "bench.quality.clean_module", *sys.argv[1:]]
        curve, megabytes = json.loads(watch([*command, "--child", name]).output)
        points = ", ".join(f"{precision:.4f} ({seconds:.0f})" for seconds, precision in curve)
        print_row(name, f"{megabytes:.0f}", points)


if __name__ == "__main__":
    main()
