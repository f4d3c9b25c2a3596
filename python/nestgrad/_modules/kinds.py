"""Builds the module of a model.kind, and says how it is called."""

from __future__ import annotations

import copy
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from .._errors import InputError
from . import pretrained
from .flat import trained_norms
from .items import Features, as_array
from .seeds import generators_restored, seed_globally


@dataclass(frozen=True)
class ModuleSpec:
    """What a module is built for. A language model has 0 `outputs`."""

    kind: str
    shape: tuple[int, ...]
    outputs: int
    is_external: bool

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of an example as the module gets it. The engine's images have channels last."""
        if self.is_external or len(self.shape) == 1:
            return self.shape
        return (self.shape[2] if len(self.shape) == 3 else 1, *self.shape[:2])

    def from_engine(self, rows: torch.Tensor) -> torch.Tensor:
        """Return a copy of the engine's flat rows, in `input_shape`."""
        if len(self.shape) > 1:
            rows = rows.unflatten(1, (*self.shape[:2], -1)).permute(0, 3, 1, 2)
        return rows.clone(memory_format=torch.contiguous_format)


def unwrapped(module: nn.Module) -> nn.Module:
    """Return a module without a wrapper that spreads it over GPUs, which is the ranks' job."""
    if isinstance(module, torch.jit.ScriptModule):
        raise InputError("a scripted or traced module hides its layers; pass the plain one")
    is_wrapper = isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel)
    return module.get_submodule("module") if is_wrapper else module


def copy_of(module: nn.Module) -> nn.Module:
    """Copy a module, even one that keeps computed tensors, as the old weight_norm does."""
    kept = (value for part in module.modules() for value in vars(part).values())
    computed = (value for value in kept if isinstance(value, torch.Tensor) and not value.is_leaf)
    return copy.deepcopy(module, {id(value): value.detach().clone() for value in computed})


def kind_of(module: nn.Module) -> str:
    """Return the model.kind of a module that was passed as an object.

    It ends in a hash of the module's structure and of all that training leaves as it is, so that a
    stored run is never continued or applied with another module.
    """
    module = unwrapped(module)
    state = hashlib.sha256(" ".join(type(part).__name__ for part in module.modules()).encode())
    replaced = {id(buffer) for norm in trained_norms(module) for buffer in norm.buffers()}
    for name, tensor in (*module.named_parameters(), *module.named_buffers()):
        if not nn.parameter.is_lazy(tensor) and id(tensor) not in replaced:
            state.update(f"{name} {tuple(tensor.shape)} {tensor.requires_grad}".encode())
            if not tensor.requires_grad:
                state.update(
                    as_array(tensor.to_dense())
                    .astype(np.complex64 if tensor.is_complex() else np.float32)
                    .tobytes()
                )
    return f"torch:{type(module).__name__}#{state.hexdigest()[:12]}"


def is_object_kind(kind: str) -> bool:
    return kind.startswith("torch:") and kind.count(":") == 1 and "#" in kind


def load_function(kind: str) -> Callable[..., Any]:
    place, _, name = kind.removeprefix("torch:").rpartition(":")
    if not place or not name:
        raise InputError(
            f"model.kind = {kind!r}: must be torch:MODULE:FUNCTION, as in torch:net.py:make"
        )
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InputError(f"cannot read {place}: No such file or directory")
    # The file may import its neighbours, as a script may.
    if (folder := os.path.dirname(place) if is_file else os.getcwd()) not in sys.path:
        sys.path.append(folder)
    if is_file:
        spec = importlib.util.spec_from_file_location(f"nestgrad_model_{Path(place).stem}", place)
        assert spec is not None and spec.loader is not None
        source = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(source)
    else:
        try:
            source = importlib.import_module(place)
        except ModuleNotFoundError as error:
            if not f"{place}.".startswith(f"{error.name}."):
                raise
            raise InputError(f"model.kind = {kind!r}: Python has no module {place!r}") from None
    if not callable(function := getattr(source, name, None)):
        raise InputError(f"model.kind = {kind!r}: {place} has no function {name!r}")
    return function


class Builder:
    """Makes fresh modules for a spec, in float32 on the CPU.

    `prepare` turns a batch into the module's input. Before that, `normalise_pixels` is applied
    to a batch that was given as bytes. `given` is the user's own module, if any.
    """

    def __init__(self, spec: ModuleSpec, given: nn.Module | None) -> None:
        self.spec = spec
        self.prepare: Callable[[Features], Features] = lambda batch: batch
        self.normalise_pixels = self.prepare
        self.is_given = is_object_kind(spec.kind)
        family, _, name = spec.kind.partition(":")
        self._make: Callable[[], Any]
        if self.is_given:
            if given is None:
                raise InputError(
                    f"this run's model is a {name.split('#')[0]} that was passed in Python;"
                    " pass it again, as in nestgrad.load(DIR, model=module)"
                )
            if kind_of(given) != spec.kind:
                raise InputError(
                    f"this run's model is {spec.kind}, and this module differs from it in its "
                    "layers, their shapes, or its frozen values and buffers"
                )
            self._make = lambda: copy_of(given)
        elif family == "torch":
            function = load_function(spec.kind)
            self._make = lambda: function(spec.input_shape, spec.outputs)
        else:
            network = pretrained.FAMILIES[family](name, spec.outputs)
            self._make = network.make
            if (images := network.image_input()) is None:
                self.prepare = network.text_preparation(spec.is_external)
            else:
                self.prepare = images.preparation(spec.kind, spec.input_shape, spec.is_external)
                self.normalise_pixels = images.normalised

    def build(self, seed: int, example: Callable[[], Features] | None = None) -> nn.Module:
        """Return a new module. `example` gives a batch, which fixes the sizes of lazy layers."""
        with generators_restored():
            seed_globally(seed)
            module = self._make()
            if not isinstance(module, nn.Module):
                raise InputError(
                    f"{self.spec.kind} returned a {type(module).__name__}, not a torch.nn.Module"
                )
            module = unwrapped(module).to("cpu", torch.float32)
            if any(map(nn.parameter.is_lazy, module.parameters())):
                batch = example() if example else torch.zeros(2, *self.spec.input_shape)
                copy_of_modes = [(part, part.training) for part in module.modules()]
                with torch.no_grad():
                    caller_of(module.eval())(batch)
                for part, mode in copy_of_modes:
                    part.training = mode
        return module


def caller_of(module: nn.Module) -> Callable[[Features], Any]:
    """Return a function that passes a batch to the module.

    A dict becomes keyword arguments, unless `forward` has none of its names.
    """
    parameters = inspect.signature(getattr(module, "_orig_mod", module).forward).parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())

    def call(batch: Features) -> Any:
        if not isinstance(batch, Mapping):
            return module(batch)
        named = {name: part for name, part in batch.items() if name in parameters}
        first = next(iter(parameters.values()))
        if not named and first.kind not in (first.VAR_POSITIONAL, first.VAR_KEYWORD):
            return module(batch)
        return module(**(batch if takes_any else named))

    return call
