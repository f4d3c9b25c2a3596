"""A module whose trainable parameters are views of one flat vector, which the engine owns."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from .._errors import InputError


def flattened(tensors: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.cat(
        [
            torch.zeros(0, dtype=torch.float32),
            *(part.detach().reshape(-1).cpu() for part in tensors),
        ]
    )


def trained_parts(module: nn.Module) -> list[nn.Module]:
    return [part for part in module.modules() if part.training or not module.training]


def trained_norms(module: nn.Module) -> list[_BatchNorm]:
    norms = (part for part in trained_parts(module) if isinstance(part, _BatchNorm))
    return [norm for norm in norms if norm.weight is None or norm.weight.requires_grad]


def last_dense_layer(module: nn.Module) -> nn.Linear | None:
    """Return the last Linear, if it has a trainable weight and bias that no other layer shares."""
    last = next((m for m in reversed(list(module.modules())) if isinstance(m, nn.Linear)), None)
    if last is None:
        return None
    everyone = [id(p) for _, p in module.named_parameters(remove_duplicate=False)]
    own = (last.weight, last.bias)
    return last if all(everyone.count(id(p)) == 1 and p.requires_grad for p in own) else None


class FlatModule:
    """Lays out a module's trainable parameters and its statistics of batch norm.

    A tied parameter appears once, and those of the `head` come last. Submodules that are in
    evaluation mode while the module is in training mode stay so, and so does a batch norm whose
    parameters are frozen.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module, self.head = module, last_dense_layer(module)
        last = [] if self.head is None else [self.head.weight, self.head.bias]
        trainable = (p for p in module.parameters() if p.requires_grad)
        self.parameters = [p for p in trainable if not any(p is own for own in last)] + last
        if not self.parameters:
            raise InputError(f"the module {type(module).__name__} has no trainable parameters")
        self.size = sum(p.numel() for p in self.parameters)
        self.head_size = sum(p.numel() for p in last)

        self._others = [m for m in trained_parts(module) if not isinstance(m, _BatchNorm)]
        self.norms = trained_norms(module)
        self._moments = [
            moment
            for norm in self.norms
            for moment in (norm.running_mean, norm.running_var)
            if moment is not None
        ]
        module.eval()
        self._modes = (False, False)
        self._recurrent: list[tuple[nn.RNNBase, float]] = []

    def values(self) -> torch.Tensor:
        return flattened(self.parameters)

    def load(self, values: torch.Tensor, statistics: torch.Tensor) -> None:
        """Copy trained values into the module's own tensors."""
        for tensors, flat in ((self.parameters, values), (self._moments, statistics)):
            sizes = [tensor.numel() for tensor in tensors]
            if sum(sizes) != len(flat):
                raise InputError("the stored parameters do not fit this module")
            for tensor, part in zip(tensors, flat.split(sizes)):
                tensor.data.copy_(part.view(tensor.shape))

    def detach_from_own_tensors(self) -> None:
        """Prepare for `bind`. From here on, the batch norms keep `statistics` of the last pass."""
        device = self.parameters[0].device
        self._own = [p.data for p in self.parameters]
        self.statistics = flattened(self._moments).to(device)
        for moment, part in zip(
            self._moments, self.statistics.split([len(m) for m in self._moments])
        ):
            moment.data = part
        for norm in self.norms:
            norm.momentum = 1.0
        # cuDNN differentiates a recurrent layer only in training mode, so only its dropout varies.
        for layer in self.module.modules():
            if isinstance(layer, nn.RNNBase):
                self._recurrent.append((layer, layer.dropout if layer in self._others else 0))
                layer.training, layer.dropout = True, 0.0
        self._others = [part for part in self._others if not isinstance(part, nn.RNNBase)]

    def set_modes(self, is_training: bool, takes_statistics: bool) -> None:
        if self._modes != (is_training, takes_statistics):
            self._modes = (is_training, takes_statistics)
            for modules, mode in zip((self._others, self.norms), self._modes):
                for module in modules:
                    module.training = mode
            for layer, dropout in self._recurrent:
                layer.dropout = dropout * is_training

    def bind(self, vector: torch.Tensor) -> None:
        """Make the parameters views of `vector`. If that lacks the head, the head has its own."""
        # This is repeated for every pass, because some modules assign to their parameters' data.
        views = self._views_of(vector)
        for parameter, view in zip(self.parameters, views + self._own[len(views) :]):
            parameter.data = view

    def backward(self, outputs: torch.Tensor, slopes: torch.Tensor, total: torch.Tensor) -> None:
        """Add the gradient to `total`, in place."""
        views = self._views_of(total)
        for parameter, view in zip(self.parameters, views):
            parameter.grad = view
        try:
            if outputs.requires_grad:
                outputs.backward(slopes)
        finally:
            for parameter in self.parameters:
                parameter.grad = None

    def release(self) -> None:
        """Let go of the engine's memory, which is about to be freed."""
        for parameter, own in zip(self.parameters, self._own):
            parameter.data = own

    def _views_of(self, vector: torch.Tensor) -> list[torch.Tensor]:
        # The views are kept on the tensor, so that they end with it.
        known = vector.__dict__.setdefault("views", {})
        if self not in known:
            shown = self.parameters if len(vector) == self.size else self.parameters[:-2]
            parts = vector.detach().split([p.numel() for p in shown])
            known[self] = [part.view(p.shape) for part, p in zip(parts, shown)]
        return known[self]
