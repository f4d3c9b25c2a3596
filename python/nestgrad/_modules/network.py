"""The Python side of the engine's Network, whose parameters and outputs arrive as addresses."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._errors import InputError
from .device import on_host
from .items import Features, map_features
from .passes import AnchoredNorm, Runner, full_precision
from .rows import Rows


@dataclass
class Pass:
    """A forward pass, which `backward` goes on from."""

    batch: Features
    rows: int
    # It is 0 for a pass that scores, and so has no dropout.
    seed: int
    anchors: int
    takes_statistics: bool
    is_differenced: bool
    # The engine's matrix of outputs, with a row for each example.
    shared: torch.Tensor
    outputs: torch.Tensor | None = None


def rows_in_a_pass(runner: Runner, couples_rows: bool) -> int:
    """Return the largest power of two whose activations fit a budget.

    The budget grows with the parameters, since each pass adds to the whole gradient. Rows that
    belong together cannot be divided among ranks, so fewer of those are taken.
    """
    budget = max(2**31 if runner.device.is_gpu else 2**25, 16 * runner.flat.size)
    return min(
        1 << max(0, (budget // runner.row_bytes).bit_length() - 1), 128 if couples_rows else 1024
    )


class Network:
    """A module, or with `only_body` the module without its last layer."""

    def __init__(
        self,
        runner: Runner,
        sources: Mapping[int, Rows],
        only_body: bool,
        precision: str,
        pass_rows: int,
        norm_rows: int,
    ) -> None:
        self._runner, self._sources, self._only_body = runner, sources, only_body
        self._flat, self._spec = runner.flat, runner.builder.spec
        self._is_mixed = precision == "bfloat16"
        self._last: Pass | None = None
        self._fetched: tuple[Any, Features] = (None, None)
        if only_body and (runner.features == 0 or self._flat.size == self._flat.head_size):
            raise InputError(
                "to give features, the last Linear that a module declares must give its logits, as "
                "many as the problem has outputs, and have a bias and trainable layers before it"
            )

        # The engine reads these attributes.
        self.device = runner.device
        self.parameter_count = self._flat.size - only_body * self._flat.head_size
        self.outputs = runner.features if only_body else max(1, self._spec.outputs)
        self.features = 0 if only_body else runner.features
        self.statistic_count = len(self._flat.statistics)
        has_norms = bool(self._flat.norms)
        self.couples_rows = runner.is_random or has_norms
        self.pass_rows = max(
            pass_rows or rows_in_a_pass(runner, self.couples_rows), norm_rows * has_norms
        )

    def initialize(self, parameters: int, seed: int) -> None:
        count = self.parameter_count
        on_host(parameters, count).copy_(self._runner.start(seed)[:count])

    def forward(
        self,
        point: int,
        examples: tuple[int, Any, Any, int, int],
        normalization: tuple[int, int, int],
        is_differenced: bool,
        outputs: int,
        stride: int,
    ) -> None:
        self._last = None
        anchors, fixed, sums = normalization
        noise = np.asarray(examples[2])
        count = len(noise)
        self._flat.bind(self.device.vector(point, self.parameter_count))
        if fixed:
            self._flat.statistics.copy_(on_host(fixed, self.statistic_count))
        # The rows' noise is the same at every point of a step, so both sides of a difference get
        # the same dropout.
        seed = int(noise.sum()) | 1 if noise[0] else 0
        shared = on_host(outputs, self.outputs * stride).view(-1, stride)[:, :count].T
        self._last = Pass(
            self._batch(*examples), count, seed, anchors, not fixed, is_differenced, shared
        )
        # Only a pass that trains is usually followed by `backward`.
        shared.copy_(self._run(self._last, keeps_graph=seed != 0).detach())
        if sums:
            on_host(sums, self.statistic_count).add_(self._flat.statistics.cpu())

    def backward(self, gradient: int) -> None:
        last, self._last = self._last, None
        assert last is not None
        outputs = last.outputs if last.outputs is not None else self._run(last, keeps_graph=True)
        slopes = last.shared.to(self.device.torch, memory_format=torch.contiguous_format, copy=True)
        with full_precision(self._needs_precision(last)):
            self._flat.backward(outputs, slopes, self.device.vector(gradient, self.parameter_count))

    def _batch(self, source: int, rows: Any, noise: Any, inputs: int, stride: int) -> Features:
        rows, noise = np.asarray(rows), np.asarray(noise)
        if source < 0:
            width = int(np.prod(self._spec.shape))
            flat = on_host(inputs, (len(rows) - 1) * stride + width)
            return flat.as_strided((len(rows), width), (stride, 1))
        key = source, rows.tobytes(), noise.tobytes()
        if key != self._fetched[0]:
            self._fetched = key, self._sources[source].fetch(rows, noise)
        return self._fetched[1]

    def _needs_precision(self, one: Pass) -> bool:
        return self.device.is_gpu and (one.is_differenced or one.seed == 0)

    def _run(self, one: Pass, keeps_graph: bool) -> torch.Tensor:
        batch = one.batch if self._spec.is_external else self._spec.from_engine(one.batch)
        inputs = self._runner.inputs(batch)
        uses_batch = one.takes_statistics and bool(self._flat.norms)
        if is_doubled := uses_batch and one.rows == 1:
            # PyTorch refuses the statistics of a single value.
            inputs = map_features(
                lambda x: x * 2 if isinstance(x, list) else torch.cat([x, x]), inputs
            )
        self._flat.set_modes(one.seed != 0, one.takes_statistics)
        with contextlib.ExitStack() as stack:
            stack.enter_context(torch.set_grad_enabled(keeps_graph))
            stack.enter_context(full_precision(self._needs_precision(one)))
            if self._is_mixed and one.seed != 0 and not one.is_differenced:
                stack.enter_context(torch.autocast(self.device.torch.type, torch.bfloat16))
            if uses_batch and one.anchors:
                stack.enter_context(AnchoredNorm(one.anchors))
            outputs = self._runner.outputs(inputs, one.seed, self._only_body)
            if is_doubled:
                outputs = outputs[:1]
        one.outputs = outputs if keeps_graph else None
        return outputs
