"""Passes batches through a module, in such a way that the result depends on nothing else."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.nn.functional import batch_norm, cross_entropy
from torch.overrides import TorchFunctionMode

from .._errors import InputError
from .device import Device
from .flat import FlatModule
from .items import Features, map_features
from .kinds import Builder, caller_of
from .seeds import generators_restored, seed_globally


class AnchoredNorm(TorchFunctionMode):
    """Makes every batch norm take its statistics from the leading rows of the batch."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self._rows = rows

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is not batch_norm or not kwargs["training"]:
            return func(*args, **kwargs)
        x = args[0]
        axes = [0, *range(2, x.ndim)]
        variance, mean = torch.var_mean(x[: self._rows], axes, correction=0, keepdim=True)
        x = (x - mean) * torch.rsqrt(variance + kwargs["eps"])
        if kwargs["weight"] is None:
            return x
        return x * kwargs["weight"].view_as(mean) + kwargs["bias"].view_as(mean)


@contextlib.contextmanager
def full_precision(is_wanted: bool) -> Iterator[None]:
    """Turn off TF32, in which a GPU would round away a finite difference."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    # PyTorch 2.9 has new switches, and refuses a mix of those with the old ones.
    is_new = hasattr(cudnn, "conv")
    name, off = ("fp32_precision", "ieee") if is_new else ("allow_tf32", False)
    backends = (
        [matmul, *(getattr(cudnn, part) if is_new else cudnn for part in ("conv", "rnn"))]
        if is_wanted
        else []
    )
    before = [getattr(backend, name) for backend in backends]
    for backend in backends:
        setattr(backend, name, off)
    try:
        yield
    finally:
        for backend, value in zip(backends, before):
            setattr(backend, name, value)


def ends_in_probabilities(result: torch.Tensor) -> bool:
    """Return whether the last operation that does more than reshape is a sigmoid or a softmax."""
    node: Any = result.grad_fn
    while node is not None and node.name().startswith(("View", "Squeeze", "Unsqueeze", "Select")):
        node = node.next_functions[0][0]
    return node is not None and node.name().startswith(("Sigmoid", "Softmax"))


def as_tensor(part: Any) -> Any:
    """Convert a batch's array. Floats become float32, and bytes are pixels from 0 to 1."""
    if not isinstance(part, np.ndarray):
        return part
    if part.dtype.kind not in "biuf":
        raise InputError(f"a module cannot take features of the type {part.dtype}")
    if part.dtype.kind in "iu" and part.dtype != np.uint8:
        return torch.from_numpy(part.astype(np.int64))
    tensor = torch.from_numpy(part.astype(np.float32) if part.dtype.kind == "f" else part.copy())
    if part.dtype.kind == "f" and not tensor.sum().isfinite():
        raise InputError("some features are NaN or infinite, and a module gets them as they are")
    return tensor.float() / 255 if part.dtype == np.uint8 else tensor


def count_rows(inputs: Features) -> int:
    return count_rows(next(iter(inputs.values()))) if isinstance(inputs, Mapping) else len(inputs)


class Runner:
    """A working copy of a module on a device, which all networks of a run share.

    Attributes:
        is_random: Whether a training pass draws random numbers.
        row_bytes: The memory of the activations of one row.
        features: The number of inputs of the last layer, or 0 if that is not a plain Linear.
    """

    def __init__(self, builder: Builder, device: Device, example: Features) -> None:
        self.builder, self.device, self._example = builder, device, example
        self._outputs = builder.spec.outputs
        self.flat = FlatModule(self._build(0).to(device.torch))
        self._starts = {0: self.flat.values()} if builder.is_given else {}
        self.flat.detach_from_own_tensors()
        self._call = caller_of(self.flat.module)
        self._head_input: torch.Tensor | None = None
        self._wants_head = False
        if self.flat.head is not None:
            self.flat.head.register_forward_pre_hook(self._keep_head_input)
        self._changing_buffers: list[tuple[torch.nn.Module, str, torch.Tensor]] = []
        with generators_restored():
            self._probe()

    def start(self, seed: int) -> torch.Tensor:
        """Return the starting parameters: a given module's own, or else those of a new one."""
        seed = 0 if self.builder.is_given else seed
        if seed not in self._starts:
            self._starts = {seed: FlatModule(self._build(seed)).values()}
        return self._starts[seed]

    def inputs(self, batch: Features) -> Features:
        """Return what the module takes, given a batch of arrays or of fresh tensors."""

        def placed(part: Any) -> Any:
            return part.to(self.device.torch) if isinstance(part, torch.Tensor) else part

        tensors = map_features(lambda part: placed(as_tensor(part)), batch)
        if isinstance(batch, np.ndarray) and batch.dtype == np.uint8:
            tensors = self.builder.normalise_pixels(tensors)
        prepared = self.builder.prepare(tensors)
        return map_features(placed, prepared)

    def outputs(self, inputs: Features, seed: int, only_body: bool = False) -> torch.Tensor:
        """Return a row of logits, of features, or of a language model's loss, for each example."""
        for owner, name, value in self._changing_buffers:
            setattr(owner, name, value.clone())
        seed_globally(seed)
        self.device.seed(seed)
        if self._outputs == 0:
            logits = self.flat.module(input_ids=inputs, use_cache=False).logits.float()
            # The last position has no next token, and gets the label that the loss ignores.
            targets = torch.cat([inputs[:, 1:], torch.full_like(inputs[:, :1], -100)], 1)
            losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
            return losses.view_as(targets)[:, :-1].mean(1, keepdim=True)
        self._wants_head = only_body
        result = self._call(inputs)
        features, self._head_input = self._head_input, None
        return (self._logits(result, count_rows(inputs)) if features is None else features).float()

    def _keep_head_input(self, _: Any, inputs: tuple[torch.Tensor]) -> None:
        if self._wants_head:
            self._head_input = inputs[0]

    def _build(self, seed: int) -> torch.nn.Module:
        return self.builder.build(
            seed, lambda: self.builder.prepare(map_features(as_tensor, self._example))
        )

    def _logits(self, result: Any, rows: int) -> torch.Tensor:
        if isinstance(result, Mapping):
            result = result.get("logits")
        elif isinstance(result, tuple | list):
            result = result[0]
        name = type(self.flat.module).__name__
        if not isinstance(result, torch.Tensor):
            raise InputError(
                f"{name} must return its logits: alone, first in a tuple, or as 'logits'"
            )
        if ends_in_probabilities(result):
            raise InputError(f"{name} returns probabilities; remove its softmax or its sigmoid")
        # A module that ends in squeeze() loses the axis of a single row.
        logits = result.reshape(1, -1) if rows == 1 and result.ndim < 2 else result
        if logits.shape[:1] != (rows,):
            raise InputError(
                f"{name} gives {rows} rows an output of the shape {tuple(result.shape)}"
            )
        logits = logits[:, None] if logits.ndim == 1 else logits
        if logits.ndim == 2 and logits.shape[1] == self._outputs:
            return logits
        if logits.shape[1:] == (2,) and self._outputs == 1:
            return logits[:, 1:] - logits[:, :1]
        if logits.shape[1:] == (1,) and self._outputs == 2:
            return torch.cat([torch.zeros_like(logits), logits], 1)
        needs = (
            "one score"
            if self._outputs == 1
            else f"a logit for each of the {self._outputs} classes"
        )
        raise InputError(f"{name} gives each row the shape {tuple(result.shape[1:])}, not {needs}")

    def _probe(self) -> None:
        """Find out what the module does, from a few passes of the example."""
        module = self.flat.module

        def inputs() -> Features:
            return self.inputs(self._example)

        try:
            with torch.no_grad():
                logits = self.outputs(inputs(), 0)
        except Exception as error:
            shapes = map_features(lambda part: tuple(getattr(part, "shape", ())), inputs())
            error.add_note(
                f"nestgrad passed {type(module).__name__} a batch of the shape {shapes}."
            )
            raise
        self.features = self._count_features(inputs(), logits)

        own = {id(b) for norm in self.flat.norms for b in norm.buffers()}
        buffers = [
            (owner, name, buffer.clone())
            for owner in module.modules()
            for name, buffer in owner.named_buffers(recurse=False)
            if id(buffer) not in own
        ]
        statistics = self.flat.statistics.clone()
        saved: dict[int, int] = {}

        def count(tensor: torch.Tensor) -> torch.Tensor:
            if not tensor.is_sparse:
                saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        self.flat.set_modes(True, True)
        with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(count, lambda x: x):
            self.outputs(inputs(), 0)
        after = self._next_random_numbers()
        seed_globally(0)
        self.device.seed(0)
        self.is_random = after != self._next_random_numbers()
        for parameter in module.parameters():
            saved.pop(parameter.untyped_storage().data_ptr(), None)
        self.row_bytes = max(1, sum(saved.values()) // len(logits))
        self.flat.statistics.copy_(statistics)
        self._changing_buffers = [
            (owner, name, before)
            for owner, name, before in buffers
            if not torch.equal(getattr(owner, name), before)
        ]

    def _next_random_numbers(self) -> tuple[Any, ...]:
        return random.random(), np.random.random(), self.device.random_states()

    def _count_features(self, inputs: Features, logits: torch.Tensor) -> int:
        head = self.flat.head
        if head is None or head.out_features != self._outputs:
            return 0
        with torch.no_grad():
            features = self.outputs(inputs, 0, only_body=True)
            if features.shape != (len(logits), head.in_features):
                return 0
            # A log-softmax at the end shifts each row by a constant, which changes no loss.
            gaps = torch.nn.functional.linear(features, head.weight, head.bias) - logits
            return head.in_features if (gaps - gaps[:, :1]).abs().max() < 1e-3 else 0
