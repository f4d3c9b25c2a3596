"""The problems of tests/golden/README.md, in NumPy."""

import json
from pathlib import Path

import numpy as np

import nestgrad
from nestgrad import Set

GOLDEN = Path(__file__).parents[1] / "golden"
TABLES = {
    name: np.array(rows) for name, rows in json.loads((GOLDEN / "data.json").read_text()).items()
}
A, B, E, a, b, c, d, s = (TABLES[name] for name in "ABEabcds")
SOLVERS = ["fdehbo", "fmbo", "coda-primal", "coda-dual", "coda-pd", "coda-scsc", "coda-primal-plus"]
X0, Y0 = [0.4, -0.3], [0.1, 0.2, -0.1]
SETS = {"x_set": Set.box(2, -0.5, 0.5), "y_set": Set.ball(2, 0.3)}


def sigmoid(t):
    return 1 / (1 + np.exp(-t))


class Bilevel(nestgrad.BilevelProblem):
    def __init__(self):
        super().__init__(X0, Y0, lower_rows=8, upper_rows=8)

    def lower(self, batch, x, y):
        i = batch.rows
        w, margin = sigmoid(x[i % 2]), -a[i] @ y
        in_x = np.bincount(i % 2, w * (1 - w) * np.logaddexp(0, margin), 2)
        return in_x / len(i), 0.2 * y - (w * sigmoid(margin)) @ a[i] / len(i)

    def upper(self, batch, x, y):
        j = batch.rows
        return 0.1 * x, (b[j] @ y - s[j]) @ b[j] / len(j)

    def lower_curvature(self, batch, x, y, v):
        i = batch.rows
        w, p, along = sigmoid(x[i % 2]), sigmoid(-a[i] @ y), a[i] @ v
        in_x = np.bincount(i % 2, -w * (1 - w) * p * along, 2)
        return in_x / len(i), 0.2 * v + (w * p * (1 - p) * along) @ a[i] / len(i)

    def lower_value(self, batch, x, y):
        i = batch.rows
        return np.mean(sigmoid(x[i % 2]) * np.logaddexp(0, -a[i] @ y)) + 0.1 * y @ y

    def upper_value(self, batch, x, y):
        return np.mean((b @ y - s)[batch.rows] ** 2) / 2 + 0.05 * x @ x


class Compositional(nestgrad.CompositionalProblem):
    def __init__(self, form):
        rows = {"inner_rows": 8, "outer_rows": 8}
        super().__init__(X0, Y0[:2], z_size=3, composition=form, chunk=1, **rows, **SETS)
        self.has_x, self.has_y = form != "dual", form != "primal"

    def g(self, i, x, y):
        return np.tanh(self.has_x * A[i] @ x + self.has_y * E[i] @ y + c[i])

    def inner(self, batch, x, y):
        return self.g(batch.rows, x, y).mean(0)

    def pullback(self, batch, x, y, u):
        i = batch.rows
        inside = (1 - self.g(i, x, y) ** 2) * u / len(i)
        return self.has_x * np.tensordot(inside, A[i]), self.has_y * np.tensordot(inside, E[i])

    def outer(self, batch, z, x, y):
        coupling, lacks_x, lacks_y = B[batch.rows].mean(0), 1 - self.has_x, 1 - self.has_y
        in_z = (1 - 2 * lacks_x) * (z - d[batch.rows].mean(0)) + (
            lacks_x * x + lacks_y * y
        ) @ coupling
        return in_z, lacks_x * coupling @ z, lacks_y * coupling @ z

    def h_gradient(self, x):
        return 0.1 * x

    def r_gradient(self, y):
        return 0.5 * y


def follow(solver, make_bilevel=Bilevel, make_compositional=Compositional):
    """Feed a solver the golden rows, and return its largest distance from the golden trajectory."""
    golden = json.loads((GOLDEN / f"{solver}.json").read_text())
    steps, keys = golden["steps"], golden["options"] | {"batch": 3}
    form = keys.pop("form", None)
    problem = make_compositional(form) if form else make_bilevel()
    keys |= {"large_batch": 8} if form else {}
    keys |= {"relative_delta": False} if solver == "fdehbo" else {}
    keys |= {"batch": 2, "refresh_batch": 6} if solver == "coda-primal-plus" else {}
    problem._script = lambda t, name: steps[min(t, 11)]["batches"].get(name, list(range(8)))
    path = []
    settings = {"solver": keys, "run.metrics_every": 1}
    run = nestgrad.solve(
        problem, solver, steps=12, settings=settings, callback=path.append, verbose=False
    )
    assert len(path) in (0, 13)
    pairs = [*zip(path[1:], steps), (run, steps[-1])]
    return max(np.abs(np.r_[own.x - step["x"], own.y - step["y"]]).max() for own, step in pairs)
