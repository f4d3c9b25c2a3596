"""The base classes of user-defined problems, and the types that their methods receive."""

from __future__ import annotations

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import InputError
from ._sets import Set

# An oracle may return None in place of a derivative that is zero.
Derivative: TypeAlias = ArrayLike | None
Composition: TypeAlias = Literal["primal", "dual", "both"]
COMPOSITIONS = ("primal", "dual", "both")


@dataclass(frozen=True, eq=False)
class Batch:
    """The part of a minibatch that one call of a problem's method works on. It is never empty.

    Attributes:
        rows: The indices of the sampled rows, which are drawn with replacement. They are all 0 if
            the function was declared with no rows.
        wants_x, wants_y: Whether the solver needs the derivative with respect to x, and to y. The
            method may return None for a derivative that is not needed.
    """

    rows: np.ndarray
    # The random key's seed, stream and step, and the batch's first slot in the minibatch.
    _place: tuple[int, ...]
    wants_x: bool = False
    wants_y: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def normal(self, *shape: int) -> np.ndarray:
        """Return standard normal noise of the shape (len(batch), *shape).

        Every call on the same batch returns the same numbers, for any number of ranks and after a
        restart. Two calls are therefore not independent, so request all the noise that a function
        needs in one call.
        """
        return self._noise(shape, True)

    def uniform(self, *shape: int) -> np.ndarray:
        """Return noise that is uniform on [0, 1), with the shape and repeatability of `normal`."""
        return self._noise(shape, False)

    @property
    def seed(self) -> int:
        """A 32-bit seed for a random generator of your own, which is fixed for this batch.

        Unlike the noise from `normal`, samples drawn with this seed depend on the number of ranks.
        """
        return int.from_bytes(hashlib.blake2s(repr(self._place).encode(), digest_size=4).digest())

    def _noise(self, shape: tuple[int, ...], normal: bool) -> np.ndarray:
        values = _native.noise(self._place, len(self), math.prod(shape), normal)
        return np.array(values).reshape(len(self), *shape)


class Progress(NamedTuple):
    """The state of a run, which the callback of `solve` gets after each row of metrics.

    Attributes:
        steps: The number of steps that the solver has taken.
        metrics: The row of metrics, by name.
        x, y: The solver's current answer, in the shapes of the starting point.
    """

    steps: int
    metrics: dict[str, float]
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True, eq=False)
class Layout:
    """The starting point, sizes and structure of a problem, as the native module reads them."""

    x: np.ndarray
    y: np.ndarray
    x_set: Set
    y_set: Set
    # The numbers of (lower, upper) rows, or of (inner, outer) rows.
    rows: tuple[int, int]
    chunk: int
    has_curvature: bool = False
    # An index into COMPOSITIONS, or None for a bilevel problem.
    composition: int | None = None
    z_size: int = 0
    outer_is_exact: bool = False
    # Which of the terms "h" and "r" the problem defines.
    terms: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, start, within in (("x", self.x, self.x_set), ("y", self.y, self.y_set)):
            if start.size != within.size:
                raise InputError(f"{name} has {start.size} values, but its set has {within.size}")
        for count in (*self.rows, self.chunk, self.z_size):
            if not isinstance(count, int | np.integer) or count < 0:
                raise InputError(f"rows and sizes are whole numbers from 0 on, not {count!r}")

    @property
    def single(self) -> bool:
        return self.x.dtype == np.float32


def starting_point(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return copies of x and y: in float32 if x is float32, and otherwise in float64."""
    kind = np.float32 if np.asarray(x).dtype == np.float32 else np.float64
    return np.array(x, kind, order="C"), np.array(y, kind, order="C")


class Problem(ABC):  # noqa: B024
    """The base that `BilevelProblem` and `CompositionalProblem` share."""

    _layout: Layout

    def evaluate(self, x: np.ndarray, y: np.ndarray) -> Mapping[str, float]:
        """Return metrics of the answer (x, y), by name, for metrics.csv and the report.

        This method is optional, and is called on rank 0 only. `tune` minimizes the metric named
        "loss".
        """
        return {}


class BilevelProblem(Problem):
    """The base class of a stochastic bilevel problem.

    The problem is to minimize E f(x, y*(x); upper row) over x, where y*(x) minimizes E g(x, y;
    lower row) over y. A subclass calls `super().__init__` with its starting point, and implements
    `lower` and `upper`. The other methods are optional.

    Each method returns means over its batch, and may return None for a derivative that is zero. Its
    result must depend on its arguments only. The arrays that it receives have the shapes of the
    starting point. They are read-only views of the solver's vectors, so copy one to keep its
    values.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        lower_rows: int = 0,
        upper_rows: int = 0,
        x_set: Set | None = None,
        chunk: int = 1,
    ) -> None:
        """Set the starting point and the structure of the problem.

        Args:
            x, y: The starting point. The solver works in float32 if x is float32, and otherwise in
                float64.
            lower_rows, upper_rows: The numbers of rows on which g and f are sampled. Use 0 for a
                function that is deterministic, or that generates its samples from the batch's
                noise.
            x_set: The set that constrains the flattened x. By default x is unconstrained.
            chunk: A minibatch is divided among the ranks in whole chunks of this many rows.
        """
        x, y = starting_point(x, y)
        exact = type(self).lower_curvature is not BilevelProblem.lower_curvature
        sets = x_set or Set.free(x.size), Set.free(y.size)
        self._layout = Layout(x, y, *sets, (lower_rows, upper_rows), chunk, exact)

    @abstractmethod
    def lower(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> tuple[Derivative, Derivative]:
        """Return the gradients of g with respect to x and y, as means over the batch."""

    @abstractmethod
    def upper(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> tuple[Derivative, Derivative]:
        """Return the gradients of f with respect to x and y, as means over the batch."""

    def lower_curvature(
        self, batch: Batch, x: np.ndarray, y: np.ndarray, v: np.ndarray
    ) -> tuple[Derivative, Derivative]:
        """Return the gradients of <grad_y g, v> with respect to x and y, as means over the batch.

        Override this method to give the solver exact second derivatives. v has the shape of y.
        """
        raise NotImplementedError

    def lower_value(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> float | None:
        """Return the mean of g over the batch. Override this so that `check` can test `lower`."""
        return None

    def upper_value(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> float | None:
        """Return the mean of f over the batch. Override this so that `check` can test `upper`."""
        return None


class CompositionalProblem(Problem):
    """The base class of a stochastic compositional minimax problem.

    The problem is min over x, max over y, of h(x) + E f(z, x, y; outer row) - r(y), where z = E
    g(x, y; inner row). A subclass calls `super().__init__` with its starting point, and implements
    `inner`, `pullback` and `outer`. The other methods are optional.

    Each method returns means over its batch, and may return None for a derivative that is zero. Its
    result must depend on its arguments only. x and y have the shapes of the starting point, and z
    and u are flat. All are read-only views of the solver's vectors, so copy one to keep its values.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike = (),
        *,
        z_size: int,
        composition: Composition = "primal",
        inner_rows: int = 0,
        outer_rows: int = 0,
        x_set: Set | None = None,
        y_set: Set | None = None,
        outer_is_exact: bool = False,
        chunk: int = 32,
    ) -> None:
        """Set the starting point and the structure of the problem.

        Args:
            x, y: The starting point. The solver works in float32 if x is float32, and otherwise in
                float64. Omit y for a pure minimization.
            z_size: The number of values that g returns.
            composition: Whether g depends on x ("primal"), on y ("dual") or on "both".
            inner_rows, outer_rows: The numbers of rows on which g and f are sampled. Use 0 for a
                function that is deterministic, or that generates its samples from the batch's
                noise.
            x_set, y_set: The sets that constrain the flattened x and y. By default both are
                unconstrained.
            outer_is_exact: Set this if f is the same function on every sample. `outer` and
                `pullback` are then called once for a whole batch, and `chunk` is ignored.
            chunk: The chain rule calls `outer` and `pullback` on chunks of at most this many rows.
                A minibatch is divided among the ranks in whole chunks, so the estimate does not
                depend on the number of ranks.
        """
        if composition not in COMPOSITIONS:
            raise InputError(f"composition is {composition!r}, not one of {COMPOSITIONS}")
        x, y = starting_point(x, y)
        self._layout = Layout(
            x,
            y,
            x_set or Set.free(x.size),
            y_set or Set.free(y.size),
            (inner_rows, outer_rows),
            1 if outer_is_exact else chunk,
            composition=COMPOSITIONS.index(composition),
            z_size=z_size,
            outer_is_exact=outer_is_exact,
            terms=self._terms(),
        )

    def _terms(self) -> tuple[str, ...]:
        """Return which of the terms "h" and "r" have a gradient method in the subclass."""
        own, plain = type(self), CompositionalProblem
        written = own.h_gradient is not plain.h_gradient, own.r_gradient is not plain.r_gradient
        return tuple(name for name, found in zip("hr", written) if found)

    @abstractmethod
    def inner(self, batch: Batch, x: np.ndarray, y: np.ndarray) -> ArrayLike:
        """Return the mean of g over the batch, as `z_size` values."""

    @abstractmethod
    def pullback(
        self, batch: Batch, x: np.ndarray, y: np.ndarray, u: np.ndarray
    ) -> tuple[Derivative, Derivative]:
        """Return the gradients of <g, u> with respect to x and y, as means over the batch."""

    @abstractmethod
    def outer(
        self, batch: Batch, z: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[Derivative, Derivative, Derivative]:
        """Return the partial derivatives of f in z, x and y, as means over the batch."""

    def h_gradient(self, x: np.ndarray) -> Derivative:
        """Return the gradient of h. Unless this method is overridden, h is zero."""
        return None

    def r_gradient(self, y: np.ndarray) -> Derivative:
        """Return the gradient of r. Unless this method is overridden, r is zero."""
        return None

    def h_value(self, x: np.ndarray) -> float | None:
        """Return the value of h. Override this so that `check` can test `h_gradient`."""
        return None

    def r_value(self, y: np.ndarray) -> float | None:
        """Return the value of r. Override this so that `check` can test `r_gradient`."""
        return None

    def outer_value(
        self, batch: Batch, z: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> float | None:
        """Return the mean of f over the batch. Override this so that `check` can test `outer`."""
        return None
