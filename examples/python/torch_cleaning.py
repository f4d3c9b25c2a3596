"""Train a PyTorch network with FdeHBO on data in which 30% of the labels are wrong.

The lower level fits the network to weighted rows, and the upper learns the weights on clean rows.
"""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import cross_entropy

import nestgrad
import nestgrad.torch

Parameters = dict[str, Tensor]
torch.manual_seed(0)
points = torch.randn(2000, 2)
labels = (points[:, 0] * points[:, 1] > 0).long()
noisy = torch.cat([1 - labels[:240], labels[240:800]])
model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))


def lower(logits: Tensor, weights: Parameters, data: tuple[Tensor, ...]) -> Tensor:
    rows, inputs, targets = data
    losses = cross_entropy(functional_call(model, weights, inputs), targets, reduction="none")
    penalty = sum(weight.square().sum() for weight in weights.values())
    return (logits[rows].sigmoid() * losses).mean() + 1e-4 * penalty


def upper(logits: Tensor, weights: Parameters, data: tuple[Tensor, ...]) -> Tensor:
    return cross_entropy(functional_call(model, weights, data[0]), data[1])


problem = nestgrad.torch.Bilevel(
    lower,
    upper,
    x=torch.zeros(800),
    y=dict(model.named_parameters()),
    lower_data=(torch.arange(800), points[:800], noisy),
    upper_data=(points[800:1000], labels[800:1000]),
)
keys = {"alpha": 30, "beta": 0.5, "lambda": 0.2, "eta": 1, "radius": 10, "batches": "shared"}
run = nestgrad.solve(problem, "fdehbo", steps=1500, settings={"solver": keys})

logits, weights = problem.parameters(run)
model.load_state_dict(weights)
accuracy = (model(points[1000:]).argmax(1) == labels[1000:]).float().mean()
found = (logits.argsort()[:240] < 240).float().mean()
print(f"Test accuracy {accuracy:.3f}; {found:.0%} of the 240 lightest rows are wrong ones.")
assert accuracy > 0.9 and found > 0.8
