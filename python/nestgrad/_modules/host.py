"""Everything of PyTorch that one run or prediction uses."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from .._errors import InputError
from . import pretrained
from .device import Device, choose_device, threads_for_rank
from .encoders import Encoder
from .flat import FlatModule
from .kinds import Builder, ModuleSpec, copy_of, is_object_kind
from .kinds import kind_of as kind_of
from .network import Network
from .passes import Runner
from .rows import Rows
from .seeds import generators_restored
from .text import TextOptions, TextRows


class ModuleHost:
    """Makes the networks of a run. `cleanup` gets what must be undone when the run has ended."""

    def __init__(
        self, given: Any, sources: Mapping[int, Rows], cleanup: contextlib.ExitStack
    ) -> None:
        self._given, self._sources, self._cleanup = given, sources, cleanup
        self._device: Device | None = None
        self._runners: dict[ModuleSpec, Runner] = {}
        self._latest: Runner | None = None
        cleanup.enter_context(generators_restored())
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())

    def network(
        self,
        spec: ModuleSpec,
        only_body: bool,
        device: str,
        threads: int,
        precision: str,
        pass_rows: int,
        norm_rows: int,
    ) -> Network:
        """Return a network. A body is that of the whole network that was made last."""
        torch.set_num_threads(threads_for_rank(threads))
        if self._device is None:
            self._device = Device(device)
            self._cleanup.callback(self._device.close)
        if not only_body:
            if spec not in self._runners:
                runner = Runner(Builder(spec, self._given), self._device, self._example(spec))
                self._cleanup.callback(runner.flat.release)
                self._runners[spec] = runner
            self._latest = self._runners[spec]
        assert self._latest is not None
        return Network(self._latest, self._sources, only_body, precision, pass_rows, norm_rows)

    def encoder(self, name: str, device: str) -> Encoder:
        torch.set_num_threads(threads_for_rank(1))
        return Encoder(name, choose_device(device))

    def _example(self, spec: ModuleSpec) -> Any:
        if spec.is_external:
            return self._sources[0].sample(2)
        return np.random.default_rng(0).normal(size=(2, *spec.input_shape))

    def text_rows(self, kind: str, path: str, options: TextOptions) -> Rows | None:
        """Read text, if the model is a causal language model. The first path has the sources."""
        if kind.startswith("hf:"):
            network = pretrained.TransformersNetwork(kind.removeprefix("hf:"), 0)
            config = network.config if network.is_causal() else None
        else:
            can_generate = is_object_kind(kind) and getattr(self._given, "can_generate", bool)()
            config = self._given.config if can_generate else None
        if config is None:
            return None
        if options.context > (most := getattr(config, "max_position_embeddings", options.context)):
            raise InputError(f"problem.context = {options.context}, but {kind} takes {most} tokens")
        tokenize, is_own = pretrained.tokenizer_of(config)
        rows = TextRows(path, not self._sources, options, tokenize)
        if not is_own and not self._sources:
            rows.notices.append("the model has no tokenizer, so each byte of the text is a token")
        return rows


def saved_weights(module: torch.nn.Module) -> bytes:
    file = io.BytesIO()
    state = module.state_dict()
    torch.save({name: x for name, x in state.items() if not torch.nn.parameter.is_lazy(x)}, file)
    return file.getvalue()


def with_weights(module: torch.nn.Module, weights: bytes) -> torch.nn.Module:
    own = copy_of(module)
    own.load_state_dict(torch.load(io.BytesIO(weights), "cpu", weights_only=True), strict=False)
    return own


def trained_module(
    spec: ModuleSpec, given: Any, parameters: Any, statistics: Any
) -> torch.nn.Module:
    """Return a new module with a run's parameters, on the CPU and in evaluation mode."""
    flat = FlatModule(Builder(spec, given).build(0))
    flat.load(*(torch.from_numpy(np.array(values)) for values in (parameters, statistics)))
    return flat.module


def module_inputs(spec: ModuleSpec, given: Any, shape: Sequence[int], values: Any) -> Any:
    """Return rows that the engine has scaled, as the module takes them."""
    rows = torch.from_numpy(np.array(values)).view(-1, int(np.prod(shape)))
    return Builder(spec, given).prepare(spec.from_engine(rows))
