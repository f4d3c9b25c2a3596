"""The bridge through which the engine reaches PyTorch modules and the rows that stay in Python."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _native
from ._bridge import Bridge
from ._data import HELD_PREFIX, Data, Staging, is_frame, is_sparse
from ._errors import InputError, needs_extra
from ._modules.items import ItemForm
from ._modules.rows import Rows, is_dataset, rows_of
from ._modules.text import TextOptions
from ._settings import Settings

if TYPE_CHECKING:
    from ._modules.host import ModuleHost

# With one of these keys, the user asks the engine to prepare the arrays.
PREPARING_KEYS = ("data.scaling", "data.shape", "data.image_size", "data.channels", "augment.")


def torch_side() -> ModuleType:
    """Import the code that needs PyTorch."""
    with needs_extra("torch"):
        from ._modules import host
    return host


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def stays_in_python(kind: str | None, data: Sequence[Data], keys: Settings) -> bool:
    """Return whether the module gets these sets as they are, and not from the engine's readers."""
    family = str(kind).partition(":")[0]
    features = [
        one[0] if isinstance(one, tuple) and one else one for one in data if one is not None
    ]
    is_path = [
        isinstance(x, str | os.PathLike) or isinstance(x, Mapping) and "path" in x for x in features
    ]
    if family not in ("torch", "timm", "hf") or not features or any(is_path):
        return False
    if any(is_frame(x) or is_sparse(x) for x in features):
        return False
    if any(key.startswith(PREPARING_KEYS) for key in keys):
        return False
    # A pretrained network has its own scale of pixels, to which the engine brings plain images.
    return family == "torch" or any(is_dataset(x) or getattr(x, "ndim", 0) < 3 for x in features)


class ModelBridge(Bridge):
    """A Bridge that also makes networks and opens rows, while it is entered as a context.

    `module` is the user's own module, if they passed one.
    """

    def __init__(
        self, staging: Staging, verbose: bool, data: dict[str, Data], module: Any = None
    ) -> None:
        super().__init__(staging, verbose, data)
        self.module = module
        self._cleanup = contextlib.ExitStack()
        self._held: dict[bytes, Rows] = {}
        self._opened: dict[int, Rows] = {}
        self._host: ModuleHost | None = None

    def __enter__(self) -> ModelBridge:
        self._cleanup.callback(ACTIVE.reset, ACTIVE.set(self))
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def hold(self, name: str, data: Data, form: ItemForm, workers: int | None) -> bytes:
        """Keep rows in Python, and return the path under which the engine will ask for them."""
        path = HELD_PREFIX + name.encode()
        self._held[path] = rows_of(name, data, form, workers)
        self._cleanup.callback(self._held[path].close)
        return path

    @staticmethod
    def invoke(target: Any, method: str, *arguments: Any) -> Any:
        return getattr(target, method)(*arguments)

    def give_weights(self) -> bytes:
        return b"" if self.module is None else torch_side().saved_weights(self.module)

    def take_weights(self, weights: bytes) -> bool:
        if self.module is None:
            raise InputError("every rank must be given the module that rank 0 has")
        self.module = copy.deepcopy(self.module)
        torch_side().load_weights(self.module, weights)
        return True

    def open_rows(
        self,
        path: bytes,
        kind: bytes,
        group: bytes,
        encoding: bytes,
        context: int,
        most_tokens: int,
    ) -> Rows | None:
        rows = self._held.get(path)
        if rows is None and path.startswith(HELD_PREFIX):
            name = os.fsdecode(path.removeprefix(HELD_PREFIX))
            raise InputError(f"this run's {name} rows were passed in Python; pass them again there")
        if rows is None and context > 0:
            options = TextOptions(context, most_tokens, group.decode(), encoding.decode())
            rows = self._modules().text_rows(os.fsdecode(kind), os.fsdecode(path), options)
        if rows is not None:
            rows.number = len(self._opened)
            self._opened[rows.number] = rows
        return rows

    def make_network(
        self,
        kind: bytes,
        shape: list[int],
        outputs: int,
        only_body: bool,
        is_external: bool,
        device: bytes,
        precision: bytes,
        pass_rows: int,
        norm_rows: int,
        threads: int,
    ) -> Any:
        spec = torch_side().ModuleSpec(os.fsdecode(kind), tuple(shape), outputs, is_external)
        if is_external and self._opened[0].is_text:
            spec = dataclasses.replace(spec, outputs=0)
        return self._modules().network(
            spec, only_body, device.decode(), threads, precision.decode(), pass_rows, norm_rows
        )

    def _modules(self) -> ModuleHost:
        if self._host is None:
            self._host = torch_side().ModuleHost(self.module, self._opened, self._cleanup)
        return self._host


ACTIVE: ContextVar[ModelBridge] = ContextVar("bridge")


class Dispatcher:
    """Passes the engine's calls to the ModelBridge that this thread has entered."""

    describe = staticmethod(Bridge.describe)

    def __call__(self, method: str, *arguments: Any) -> Any:
        return ACTIVE.get()(method, *arguments)


_native.install_modules(Dispatcher())
