"""Builds problems from loss functions, with any framework that can differentiate them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from ._errors import InputError
from ._problems import Batch, BilevelProblem, Composition, CompositionalProblem, Progress
from ._run import Run
from ._sets import Set

# The framework's arrays, nested in dicts, lists and tuples.
Tree: TypeAlias = Any
# A function of a batch's data and of one or more flat vectors of the framework.
Function: TypeAlias = Callable[..., Any]
Evaluate: TypeAlias = Callable[[Tree, Tree], Mapping[str, Any]]
# Computes gradients from a seed, a batch's data, flat NumPy vectors, and the positions of the
# vectors with respect to which to differentiate.
Gradients: TypeAlias = Callable[[int, Tree, Sequence[np.ndarray], tuple[int, ...]], Sequence[Any]]
Values: TypeAlias = Callable[[int, Tree, Sequence[np.ndarray]], np.ndarray]


class Framework(Protocol):
    """The operations that this module needs from JAX or PyTorch."""

    def leaves(self, tree: Tree) -> list[Any]: ...
    def map(self, function: Callable[[Any], Any], tree: Tree) -> Tree: ...
    def ravel(self, tree: Tree) -> tuple[Any, Callable[[Any], Tree]]:
        """Return the leaves joined into one flat vector, and a function that restores the tree."""

    def to_numpy(self, array: Any) -> np.ndarray: ...
    def from_numpy(self, array: np.ndarray) -> Any: ...
    def apply(self, function: Function, data: Tree, at: Sequence[np.ndarray]) -> Tree: ...
    def values(self, function: Function) -> Values: ...
    def gradients(self, function: Function) -> Gradients: ...
    def along_y(self, function: Function) -> Function:
        """Given g(data, x, y), return the function (data, x, y, v) -> <grad_y g, v>."""


class Samples:
    """The source of a loss function's data.

    The data is a tree of arrays with one entry for each row, a function that makes data from a
    `Batch`, or None. `rows` is 0 in the last two cases.
    """

    def __init__(self, framework: Framework, data: Tree, name: str) -> None:
        self._framework, self._data, self.rows = framework, data, 0
        if data is None or callable(data):
            return
        self._data = framework.map(framework.to_numpy, data)
        lengths = {leaf.shape[:1] for leaf in framework.leaves(self._data)}
        if len(lengths) != 1 or not all(length and length[0] for length in lengths):
            raise InputError(f"the arrays of {name} must all have one number of rows, above 0")
        self.rows = lengths.pop()[0]

    def of(self, batch: Batch) -> Tree:
        """Return the data that the loss function gets for this batch."""
        if self.rows:
            return self._framework.map(lambda leaf: leaf[batch.rows], self._data)
        return None if self._data is None else self._data(batch)


class Term:
    """The value and the gradient of h or r, which are deterministic functions of one variable."""

    def __init__(self, framework: Framework, term: Function, nest: Function) -> None:
        def of_vector(data: None, flat: Any) -> Any:
            return term(nest(flat))

        self._value, self._gradient = framework.values(of_vector), framework.gradients(of_vector)

    def value(self, at: np.ndarray) -> float:
        return float(self._value(0, None, [at]))

    def gradient(self, at: np.ndarray) -> Any:
        return self._gradient(0, None, [at], (0,))[0]


class AutodiffProblem:
    """The conversions between trees and flat vectors that both kinds of problem share."""

    _framework: ClassVar[Framework]

    def _flatten(self, x: Tree, y: Tree, evaluate: Evaluate | None) -> list[np.ndarray]:
        (flat_x, self._as_x), (flat_y, self._as_y) = map(self._framework.ravel, (x, y))
        self._evaluate = evaluate
        self._dtypes = [self._framework.to_numpy(flat).dtype for flat in (flat_x, flat_y)]
        return [self._framework.to_numpy(flat) for flat in (flat_x, flat_y)]

    def _of_vectors(self, loss: Function) -> Function:
        return lambda data, x, y: loss(self._as_x(x), self._as_y(y), data)

    def _trees(self, *point: np.ndarray) -> tuple[Tree, Tree]:
        x, y = (np.array(flat, kind) for flat, kind in zip(point, self._dtypes))
        return self._as_x(self._framework.from_numpy(x)), self._as_y(self._framework.from_numpy(y))

    def parameters(self, run: Run | Progress) -> tuple[Tree, Tree]:
        """Return the x and y of a `Run` or a `Progress`, nested like the starting point."""
        return self._trees(run.x, run.y)

    def evaluate(self, x: np.ndarray, y: np.ndarray) -> Mapping[str, float]:
        return self._evaluate(*self._trees(x, y)) if self._evaluate else {}


def derivatives(
    gradients: Gradients, samples: Samples, batch: Batch, at: Sequence[np.ndarray], first: int = 0
) -> Any:
    """Return the derivatives with respect to the vectors in `at`, with None where not wanted.

    `at` starts with `first` vectors whose derivatives are always computed. They are followed by x
    and y, whose derivatives are computed only if the batch asks for them.
    """
    flags = [*[True] * first, batch.wants_x, batch.wants_y]
    wanted = tuple(i for i, flag in enumerate(flags) if flag)
    found = dict(
        zip(wanted, gradients(batch.seed, samples.of(batch), at, wanted) if wanted else ())
    )
    return tuple(found.get(i) for i in range(len(flags)))


class AutodiffBilevel(AutodiffProblem, BilevelProblem):
    """A bilevel problem whose oracles come from automatic differentiation."""

    def __init__(
        self,
        lower: Function,
        upper: Function,
        x: Tree,
        y: Tree,
        *,
        lower_data: Tree = None,
        upper_data: Tree = None,
        x_set: Set | None = None,
        evaluate: Evaluate | None = None,
        chunk: int = 1,
    ) -> None:
        """Define the problem of minimizing upper(x, y*(x)), where y*(x) minimizes lower(x, y).

        Args:
            lower, upper: Functions of (x, y, data) that return the mean loss over the data.
            x, y: The starting point, as arrays nested in dicts, lists and tuples.
            lower_data, upper_data: The data of each function. Give arrays, possibly nested, with
                one entry for each row, and the function gets a minibatch of them. Alternatively,
                give a function that makes the data from a `Batch`, or None.
            x_set: The set that constrains x, after its arrays are flattened and concatenated. JAX
                orders a dict's entries by sorted key, and PyTorch keeps the dict's order. By
                default x is unconstrained.
            evaluate: A function of (x, y) that returns a mapping from metric names to numbers.
            chunk: A minibatch is divided among the ranks in whole chunks of this many rows.
        """
        framework = self._framework
        self._lower_samples = Samples(framework, lower_data, "lower_data")
        self._upper_samples = Samples(framework, upper_data, "upper_data")
        flat_x, flat_y = self._flatten(x, y, evaluate)
        rows = {"lower_rows": self._lower_samples.rows, "upper_rows": self._upper_samples.rows}
        BilevelProblem.__init__(self, flat_x, flat_y, x_set=x_set, chunk=chunk, **rows)
        g, f = self._of_vectors(lower), self._of_vectors(upper)
        self._g, self._grad_g = framework.values(g), framework.gradients(g)
        self._f, self._grad_f = framework.values(f), framework.gradients(f)
        self._curvature = framework.gradients(framework.along_y(g))

    def lower(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> Any:
        return derivatives(self._grad_g, self._lower_samples, batch, (x, y))

    def upper(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> Any:
        return derivatives(self._grad_f, self._upper_samples, batch, (x, y))

    def lower_curvature(self, batch: Batch, x: np.ndarray, y: np.ndarray, v: np.ndarray) -> Any:
        return derivatives(self._curvature, self._lower_samples, batch, (x, y, v))

    def lower_value(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> float:
        return float(self._g(batch.seed, self._lower_samples.of(batch), (x, y)))

    def upper_value(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> float:
        return float(self._f(batch.seed, self._upper_samples.of(batch), (x, y)))


class AutodiffCompositional(AutodiffProblem, CompositionalProblem):
    """A compositional problem whose oracles come from automatic differentiation."""

    def __init__(
        self,
        inner: Function,
        outer: Function,
        x: Tree,
        y: Tree = (),
        *,
        inner_data: Tree = None,
        outer_data: Tree = None,
        h: Function | None = None,
        r: Function | None = None,
        composition: Composition = "primal",
        x_set: Set | None = None,
        y_set: Set | None = None,
        evaluate: Evaluate | None = None,
        chunk: int = 32,
    ) -> None:
        """Define the problem min over x, max over y, of h(x) + outer(z, x, y) - r(y).

        Here z is the mean of inner(x, y) over all of its data.

        Args:
            inner: A function of (x, y, data) that returns means over the data, possibly nested.
            outer: A function of (z, x, y, data) that returns the mean loss over the data. z is
                nested like the result of `inner`.
            x, y: The starting point, as arrays nested in dicts, lists and tuples. Omit y for a pure
                minimization.
            inner_data, outer_data: The data of each function. Give arrays, possibly nested, with
                one entry for each row, and the function gets a minibatch of them. Alternatively,
                give a function that makes the data from a `Batch`, or None.
            h, r: Deterministic functions of x and of y. Both are zero by default.
            composition: Whether `inner` depends on x ("primal"), on y ("dual") or on "both".
            x_set, y_set: The sets that constrain x and y, flattened as for `Bilevel`.
            evaluate: A function of (x, y) that returns a mapping from metric names to numbers.
            chunk: If there is `outer_data`, the largest number of rows in one backward pass. A
                minibatch is divided among the ranks in whole chunks.
        """
        framework = self._framework
        self._inner_samples = Samples(framework, inner_data, "inner_data")
        self._outer_samples = Samples(framework, outer_data, "outer_data")
        point = self._flatten(x, y, evaluate)
        terms = ("h", h, self._as_x), ("r", r, self._as_y)
        self._exact = {name: Term(framework, term, nest) for name, term, nest in terms if term}
        nested = self._of_vectors(inner)
        # Call `inner` once on a dummy batch, to learn the size and the nesting of z.
        some = self._inner_samples.of(Batch(np.zeros(2, np.int64), (0, 0, 0, 0)))
        z, as_z = framework.ravel(framework.apply(nested, some, point))
        CompositionalProblem.__init__(
            self,
            point[0],
            point[1],
            z_size=len(z),
            composition=composition,
            inner_rows=self._inner_samples.rows,
            outer_rows=self._outer_samples.rows,
            x_set=x_set,
            y_set=y_set,
            outer_is_exact=outer_data is None,
            chunk=chunk,
        )

        def g(data: Tree, x: Any, y: Any) -> Any:
            return framework.ravel(nested(data, x, y))[0]

        def f(data: Tree, z: Any, x: Any, y: Any) -> Any:
            return outer(as_z(z), self._as_x(x), self._as_y(y), data)

        self._g = framework.values(g)
        self._pullback = framework.gradients(lambda data, x, y, u: (g(data, x, y) * u).sum())
        self._f, self._grad_f = framework.values(f), framework.gradients(f)

    def inner(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._g(batch.seed, self._inner_samples.of(batch), (x, y))

    def pullback(self, batch: Batch, x: np.ndarray, y: np.ndarray, u: np.ndarray) -> Any:
        return derivatives(self._pullback, self._inner_samples, batch, (x, y, u))

    def outer(self, batch: Batch, z: np.ndarray, x: np.ndarray, y: np.ndarray) -> Any:
        return derivatives(self._grad_f, self._outer_samples, batch, (z, x, y), first=1)

    def outer_value(self, batch: Batch, z: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
        return float(self._f(batch.seed, self._outer_samples.of(batch), (z, x, y)))

    def _terms(self) -> tuple[str, ...]:
        return tuple(self._exact)

    def h_gradient(self, x: np.ndarray) -> Any:
        return self._exact["h"].gradient(x)

    def r_gradient(self, y: np.ndarray) -> Any:
        return self._exact["r"].gradient(y)

    def h_value(self, x: np.ndarray) -> float:
        return self._exact["h"].value(x)

    def r_value(self, y: np.ndarray) -> float:
        return self._exact["r"].value(y)
