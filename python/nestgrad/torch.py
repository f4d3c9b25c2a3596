"""Builds problems from PyTorch loss functions, which run on the CPU.

To use a module in a loss function, pass its parameters through `torch.func.functional_call`.
PyTorch's generator is seeded from the batch for each call. Dropout therefore uses the same mask at
every point at which a step evaluates that batch, and after a restart.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ._autodiff import AutodiffBilevel, AutodiffCompositional, Function, Gradients, Tree, Values

__all__ = ["Bilevel", "Compositional"]


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch's generator and enable gradients, and restore both afterwards."""
    state = torch.default_generator.get_state()
    torch.default_generator.manual_seed(seed)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.default_generator.set_state(state)


def _grad(value: Any, inputs: Sequence[Any], again: bool = False) -> Sequence[Any]:
    """Return the gradients of `value`, with None for an input on which it does not depend.

    With `again`, the gradients can themselves be differentiated.
    """
    if not value.requires_grad:
        return [None] * len(inputs)
    return torch.autograd.grad(value, inputs, allow_unused=True, create_graph=again)


class _Torch:
    """The `Framework` protocol, implemented with PyTorch."""

    def leaves(self, tree: Tree) -> list[Any]:
        found: list[Any] = []
        self.map(found.append, tree)
        return found

    def map(self, function: Callable[[Any], Any], tree: Tree) -> Tree:
        if isinstance(tree, Mapping):
            return {key: self.map(function, branch) for key, branch in tree.items()}
        if isinstance(tree, list | tuple):
            branches = [self.map(function, branch) for branch in tree]
            return getattr(tree, "_make", type(tree))(branches)
        return None if tree is None else function(tree)

    def ravel(self, tree: Tree) -> tuple[Any, Callable[[Any], Tree]]:
        if any(isinstance(leaf, torch.nn.Module | Iterator) for leaf in self.leaves(tree)):
            raise TypeError("give a module's parameters as dict(module.named_parameters())")
        leaves = [torch.as_tensor(leaf) * 1.0 for leaf in self.leaves(tree)]
        shapes = [leaf.shape for leaf in leaves]
        skeleton = self.map(lambda leaf: 0, tree)

        def unravel(flat: Any) -> Tree:
            parts = iter(zip(flat.split([shape.numel() for shape in shapes] or [0]), shapes))
            return self.map(lambda _: torch.reshape(*next(parts)), skeleton)

        return torch.cat([leaf.reshape(-1) for leaf in leaves] or [torch.zeros(0)]), unravel

    def to_numpy(self, array: Any) -> np.ndarray:
        return array.detach().numpy() if torch.is_tensor(array) else np.asarray(array)

    def from_numpy(self, array: np.ndarray) -> Any:
        # PyTorch has no read-only tensors, so a read-only array must be copied.
        return torch.from_numpy(array if array.flags.writeable else array.copy())

    def _tensors(self, tree: Tree) -> Tree:
        return self.map(lambda leaf: self.from_numpy(self.to_numpy(leaf)), tree)

    def _point(self, at: Sequence[np.ndarray]) -> list[Any]:
        # Gradients are always enabled, because even a function's value may need them, for example
        # if the function takes a gradient step itself.
        return [torch.tensor(vector, requires_grad=True) for vector in at]

    def apply(
        self, function: Function, data: Tree, at: Sequence[np.ndarray], seed: int = 0
    ) -> Tree:
        with _seeded(seed):
            return function(self._tensors(data), *self._point(at))

    def values(self, function: Function) -> Values:
        return lambda seed, data, at: self.to_numpy(self.apply(function, data, at, seed))

    def gradients(self, function: Function) -> Gradients:
        def derive(
            seed: int, data: Tree, at: Sequence[np.ndarray], wanted: tuple[int, ...]
        ) -> Sequence[Any]:
            point = self._point(at)
            with _seeded(seed):
                found = _grad(function(self._tensors(data), *point), [point[i] for i in wanted])
            return [None if gradient is None else gradient.numpy() for gradient in found]

        return derive

    def along_y(self, function: Function) -> Function:
        def directed(data: Tree, x: Any, y: Any, v: Any) -> Any:
            (slope,) = _grad(function(data, x, y), [y], again=True)
            return torch.zeros(()) if slope is None else slope @ v

        return directed


class Bilevel(AutodiffBilevel):
    """A bilevel problem that is defined by a lower and an upper loss function of nested tensors.

    Autograd derives every oracle. Pass the problem to `nestgrad.solve`, and pass the result to
    `parameters` to get x and y as nested tensors.
    """

    _framework = _Torch()


class Compositional(AutodiffCompositional):
    """A compositional minimax problem that is defined by an inner and an outer function.

    The functions take nested tensors, and autograd derives every oracle. Pass the problem to
    `nestgrad.solve`, and pass the result to `parameters` to get x and y as nested tensors.
    """

    _framework = _Torch()
