"""Times a step of hyperclean with a PyTorch module, beside a hand-written loop of the same passes.

A step has three passes over a minibatch of noisy rows, at y and at y +- delta v, and one over
trusted rows. The two take turns, and a time is the best of the rounds. A second table gives the
error of the finite difference in each precision, against the exact product in double precision.
"""

from __future__ import annotations

import argparse
import copy
import time
from collections.abc import Callable

import torch
from torch import nn
from torch.nn.functional import cross_entropy

import nestgrad
from bench.common.harness import print_header, print_row

ROWS, BATCH, DELTA = 4096, 128, 0.01


def make_mlp(activation: type[nn.Module] = nn.ReLU) -> nn.Module:
    hidden = [nn.Linear(784, 1024), activation(), nn.Linear(1024, 512), activation()]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(512, 10))


def make_convnet() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]

    head = [nn.Flatten(), nn.Dropout(0.2), nn.Linear(64 * 49, 384), nn.ReLU(), nn.Linear(384, 10)]
    return nn.Sequential(*block(1, 32), *block(32, 64), *head)


MODULES: dict[str, Callable[[], nn.Module]] = {
    "dense": make_mlp,
    "convolutional, with batch norm and dropout": make_convnet,
}


def by_hand(module: nn.Module, features: torch.Tensor, labels: torch.Tensor, steps: int) -> float:
    """Return the seconds for a step of FdeHBO without momentum, with PyTorch's fused operations."""
    device = features.device
    module, probe = copy.deepcopy(module).to(device), copy.deepcopy(module).to(device)
    y, shifted = list(module.parameters()), list(probe.parameters())
    v = [1e-3 * torch.randn_like(part) for part in y]
    x = torch.zeros(ROWS, device=device)
    began = time.perf_counter()
    for step in range(steps):
        rows, trusted = torch.randint(ROWS, (2, BATCH), device=device)
        batch, kept = features[rows], x[rows].sigmoid()
        length = float(torch.stack(torch._foreach_norm(v)).norm())
        lower = cross_entropy(module(batch), labels[rows], reduction="none")
        gradient = torch.autograd.grad(kept @ lower / BATCH, y)
        probe.zero_grad()
        sides = []
        for sign in (1, -1):
            with torch.no_grad():
                torch._foreach_copy_(shifted, y)
                torch._foreach_add_(shifted, v, alpha=sign * DELTA / length)
            torch.default_generator.manual_seed(step)
            sides.append(cross_entropy(probe(batch), labels[rows], reduction="none"))
            (kept @ sides[-1] * (sign * length / (2 * DELTA * BATCH))).backward()
        upper = torch.autograd.grad(cross_entropy(module(features[trusted]), labels[trusted]), y)
        with torch.no_grad():
            torch._foreach_add_(y, gradient, alpha=-1e-3)
            torch._foreach_add_(v, [part.grad for part in shifted], alpha=-1e-3)
            torch._foreach_add_(v, upper, alpha=1e-3)
            x[rows] += kept * (1 - kept) * (sides[0] - sides[1]) * (length / (2 * DELTA * BATCH))
    x.sum().item()  # This waits for a GPU.
    return (time.perf_counter() - began) / steps


def by_nestgrad(
    module: nn.Module,
    features: torch.Tensor,
    labels: torch.Tensor,
    steps: int,
    device: str,
    precision: str,
) -> float:
    keys = {"model.device": device, "model.precision": precision, "run.baselines": False}
    keys |= {"problem.warm_start": 0, "problem.refit": 0, "solver.batch": BATCH}
    keys |= {"solver.beta": 1e-3, "solver.lambda": 1e-3, "run.metrics_every": steps}
    rows = features, labels
    run = nestgrad.run(
        "hyperclean", rows, rows, model=module, steps=steps, settings=keys, verbose=False
    )
    return 1 / run.summary["steps_per_second"]


def difference_errors(features: torch.Tensor, labels: torch.Tensor) -> None:
    """The module is smooth, so that no error comes from a kink."""
    module = make_mlp(nn.Tanh).to(features.device)
    names, y = zip(*((name, part.detach()) for name, part in module.named_parameters()))

    def gradient(point: tuple[torch.Tensor, ...]) -> torch.Tensor:
        def loss(at: tuple[torch.Tensor, ...]) -> torch.Tensor:
            batch = features[:BATCH].to(at[0].dtype)
            logits = torch.func.functional_call(module, dict(zip(names, at)), batch)
            return cross_entropy(logits.to(at[0].dtype), labels[:BATCH])

        return torch.cat([part.flatten() for part in torch.func.grad(loss)(point)])

    flat = gradient(y)
    v = [
        part.view_as(own)
        for part, own in zip((flat / flat.norm()).split([p.numel() for p in y]), y)
    ]
    doubled = (tuple(p.double() for p in y),), (tuple(p.double() for p in v),)
    exact = torch.func.jvp(gradient, *doubled)[1]
    deltas = (1e-3, DELTA, 0.1, 1)
    print_header("Relative error", "Gradient", *(f"Hv, delta = {delta:g}" for delta in deltas))
    for name, is_low in (("float32", False), ("bfloat16", True)):
        with torch.autocast(features.device.type, torch.bfloat16, is_low, cache_enabled=False):
            truth = gradient(doubled[0][0])
            errors = [(gradient(y) - truth).norm() / truth.norm()]
            for delta in deltas:
                above, below = (
                    gradient(tuple(p + s * d for p, d in zip(y, v))) for s in (delta, -delta)
                )
                errors.append(((above - below) / (2 * delta) - exact).norm() / exact.norm())
        print_row(name, *(f"{error:.1e}" for error in errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    features, labels = torch.rand(ROWS, 1, 28, 28), torch.randint(10, (ROWS,))
    placed = features.to(arguments.device), labels.to(arguments.device)
    print_header(
        "Module", "Parameters", "By hand, ms", "nestgrad, ms", "Ratio", "With bfloat16, ms"
    )
    for name, make in MODULES.items():
        module = make()
        own = module, features, labels, arguments.steps, arguments.device
        rounds = [
            (
                by_hand(module, *placed, arguments.steps),
                by_nestgrad(*own, "float32"),
                by_nestgrad(*own, "bfloat16"),
            )
            for _ in range(arguments.rounds)
        ]
        hand, full, low = (1000 * min(times) for times in zip(*rounds))
        count = sum(part.numel() for part in module.parameters())
        print_row(
            name, f"{count:,}", f"{hand:.1f}", f"{full:.1f}", f"{full / hand:.2f}", f"{low:.1f}"
        )
    difference_errors(*placed)


if __name__ == "__main__":
    main()
