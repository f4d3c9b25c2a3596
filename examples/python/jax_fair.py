"""Train a JAX network with CODA, so that the mean scores of two groups differ by at most 0.1.

The constraint is on the square of that gap. This is a nonlinear function of a mean, so a plain
minibatch gradient would be biased, and the problem is compositional.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import nestgrad
import nestgrad.jax

Network = dict[str, Array]
random = np.random.default_rng(0)
side = random.choice([-1.0, 1.0], 4000)
inputs = random.normal(size=(4000, 4)) + np.outer(side, [0.7, 0, 0, 0])
rows = (inputs, np.where(inputs[:, 0] + inputs[:, 1] > 0, 1.0, -1.0), side)


def logits(network: Network, data: tuple) -> Array:
    return jnp.tanh(data[0] @ network["hidden"]) @ network["out"]


def gap(network: Network, multiplier: Array, data: tuple) -> Array:
    return 2 * jnp.mean(jax.nn.sigmoid(logits(network, data)) * data[2])


def lagrangian(z: Array, network: Network, multiplier: Array, data: tuple) -> Array:
    loss = jnp.mean(jax.nn.softplus(-data[1] * logits(network, data)))
    return loss + multiplier * (z**2 - 0.1**2)


start = {"hidden": random.normal(size=(4, 16)) / 2, "out": np.zeros(16)}
positive = nestgrad.Set.nonnegative(1)
problem = nestgrad.jax.Compositional(
    gap, lagrangian, start, 0.0, inner_data=rows, outer_data=rows, y_set=positive, chunk=128
)
keys = {"eta_x": 0.05, "eta_y": 1.0, "beta": 0.02, "output": "average"}
run = nestgrad.solve(problem, "coda-primal", steps=4000, settings={"solver": keys})

network, multiplier = problem.parameters(run)
accuracy, reached = np.mean(rows[1] * logits(network, rows) > 0), gap(network, multiplier, rows)
print(f"Accuracy {accuracy:.3f}, with a gap of {reached:.3f} and a multiplier of {multiplier:.2f}.")
assert accuracy > 0.7 and abs(reached - 0.1) < 0.02
