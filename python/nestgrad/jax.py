"""Builds problems from JAX loss functions.

The functions are compiled with `jax.jit`, so they must be traceable.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from ._autodiff import AutodiffBilevel, AutodiffCompositional, Function, Gradients, Tree, Values

__all__ = ["Bilevel", "Compositional"]


class _Jax:
    """The `Framework` protocol, implemented with JAX."""

    def leaves(self, tree: Tree) -> list[Any]:
        return jax.tree_util.tree_leaves(tree)

    def map(self, function: Callable[[Any], Any], tree: Tree) -> Tree:
        return jax.tree_util.tree_map(function, tree)

    def ravel(self, tree: Tree) -> tuple[Any, Callable[[Any], Tree]]:
        # Multiplying by 1.0 turns integers, such as a starting value of 0, into floats.
        return ravel_pytree(self.map(lambda leaf: jnp.asarray(leaf) * 1.0, tree))

    def to_numpy(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def from_numpy(self, array: np.ndarray) -> Any:
        return jnp.asarray(array)

    def apply(self, function: Function, data: Tree, at: Sequence[np.ndarray]) -> Tree:
        return jax.jit(function)(data, *at)

    def values(self, function: Function) -> Values:
        compiled = jax.jit(function)
        return lambda seed, data, at: np.asarray(compiled(data, *at))

    def gradients(self, function: Function) -> Gradients:
        def derive(data: Tree, at: Sequence[Any], wanted: tuple[int, ...]) -> Any:
            return jax.grad(lambda *point: function(data, *point), wanted)(*at)

        compiled = jax.jit(derive, static_argnums=2)
        # JAX runs asynchronously. Converting to NumPy waits for the result, so JAX has finished
        # reading the solver's vectors before the solver changes them.
        return lambda seed, data, at, wanted: [np.asarray(g) for g in compiled(data, at, wanted)]

    def along_y(self, function: Function) -> Function:
        return lambda data, x, y, v: jnp.vdot(jax.grad(function, 2)(data, x, y), v)


class Bilevel(AutodiffBilevel):
    """A bilevel problem that is defined by a lower and an upper loss function of pytrees.

    JAX derives every oracle. Pass the problem to `nestgrad.solve`, and pass the result to
    `parameters` to get x and y as pytrees.
    """

    _framework = _Jax()


class Compositional(AutodiffCompositional):
    """A compositional minimax problem that is defined by an inner and an outer function of pytrees.

    JAX derives every oracle. Pass the problem to `nestgrad.solve`, and pass the result to
    `parameters` to get x and y as pytrees.
    """

    _framework = _Jax()
