"""The convex sets that constrain x and y."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real


@dataclass(frozen=True)
class Set:
    """A closed convex set that constrains a variable.

    A set is a Cartesian product of blocks, each with an exact Euclidean projection. Make blocks
    with the static methods, and combine them with `*`: in `a * b`, the coordinates of `a` precede
    those of `b`.
    """

    _blocks: tuple[tuple[str, int, float, float], ...] = ()

    def __post_init__(self) -> None:
        for kind, size, *bounds in self._blocks:
            if not isinstance(size, Integral) or not all(isinstance(one, Real) for one in bounds):
                raise TypeError(f"a {kind} set takes a whole number as its size, and plain numbers")

    @staticmethod
    def free(size: int) -> Set:
        """Return the set of all vectors of this size."""
        return Set((("free", size, 0.0, 0.0),) if size else ())

    @staticmethod
    def box(size: int, lower: float, upper: float) -> Set:
        """Return the set of vectors whose entries all lie in [lower, upper].

        A bound may be infinite. For bounds that differ between coordinates, multiply several boxes.
        """
        return Set((("box", size, lower, upper),))

    @staticmethod
    def nonnegative(size: int) -> Set:
        """Return the set of vectors with no negative entry, such as Lagrange multipliers."""
        return Set.box(size, 0.0, math.inf)

    @staticmethod
    def ball(size: int, radius: float) -> Set:
        """Return the Euclidean ball of this radius around the origin."""
        return Set((("ball", size, 0.0, radius),))

    @staticmethod
    def simplex(size: int) -> Set:
        """Return the set of vectors whose entries are non-negative and sum to 1."""
        return Set((("simplex", size, 0.0, 0.0),))

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return sum(block[1] for block in self._blocks)

    def __mul__(self, other: Set) -> Set:
        return Set(self._blocks + other._blocks)
