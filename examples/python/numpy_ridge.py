"""A bilevel problem in NumPy: learn a ridge penalty exp(x_j) for each of 20 features.

Only the first two features predict the target, so they should get the smallest penalties. Run the
script with --help to see its command line. The command `check` tests the gradients.
"""

import numpy as np

import nestgrad
from nestgrad import Batch

Array = np.ndarray
random = np.random.default_rng(0)
A = random.normal(size=(1040, 20))
b = A[:, 0] - A[:, 1] + random.normal(size=1040)
(A_fit, b_fit), (A_held, b_held) = (A[:40], b[:40]), (A[40:], b[40:])


class Ridge(nestgrad.BilevelProblem):
    def __init__(self) -> None:
        box = nestgrad.Set.box(20, -5, 1.5)
        super().__init__(np.full(20, -2.0), np.zeros(20), lower_rows=40, upper_rows=1000, x_set=box)

    def lower(self, batch: Batch, x: Array, y: Array) -> tuple[Array, Array]:
        errors = A_fit[batch.rows] @ y - b_fit[batch.rows]
        return np.exp(x) * y**2 / 2, errors @ A_fit[batch.rows] / len(batch) + np.exp(x) * y

    def upper(self, batch: Batch, x: Array, y: Array) -> tuple[None, Array]:
        errors = A_held[batch.rows] @ y - b_held[batch.rows]
        return None, errors @ A_held[batch.rows] / len(batch)

    # The remaining methods are optional. `check` uses the two values to test the gradients.
    def lower_value(self, batch: Batch, x: Array, y: Array) -> float:
        return (np.mean((A_fit @ y - b_fit)[batch.rows] ** 2) + np.exp(x) @ y**2) / 2

    def upper_value(self, batch: Batch, x: Array, y: Array) -> float:
        return np.mean((A_held @ y - b_held)[batch.rows] ** 2) / 2

    def evaluate(self, x: Array, y: Array) -> dict[str, float]:
        return {"loss": np.mean((A_held @ y - b_held) ** 2) / 2}


run = nestgrad.main(Ridge(), {"run.steps": 2000, "solver.alpha": 1.0, "solver.output": "average"})
print("The smallest penalties are those of the features", np.argsort(run.x)[:2])
assert set(np.argsort(run.x)[:2]) == {0, 1}
