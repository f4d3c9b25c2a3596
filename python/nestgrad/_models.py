"""The bridge through which the engine reaches PyTorch modules and the rows that stay in Python."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from collections.abc import Mapping
from contextvars import ContextVar
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _native
from ._bridge import Bridge
from ._data import HELD_PREFIX, Data, Staging, is_frame, is_sources, is_sparse
from ._errors import InputError, needs_extra
from ._modules.encoder_choice import resolve_encoder
from ._modules.items import ItemForm
from ._modules.rows import ArrayRows, Rows, is_dataset, rows_of
from ._modules.text import TextOptions
from ._settings import Settings

if TYPE_CHECKING:
    from ._modules.host import ModuleHost

# With one of these keys, the user asks the engine to prepare the arrays.
PREPARING_KEYS = (
    "data.scaling",
    "data.shape",
    "data.image_size",
    "data.channels",
    "data.encoder",
    "augment.",
)


def torch_side() -> ModuleType:
    """Import the code that needs PyTorch."""
    with needs_extra("torch"):
        from ._modules import host
    return host


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def features_of(data: Data) -> Any:
    return data[0] if isinstance(data, tuple) and data else data


def is_for_engine(data: Data) -> bool:
    """Return whether only the engine's readers can turn this into features."""
    features = features_of(data)
    is_path = isinstance(features, str | os.PathLike) or (
        isinstance(features, Mapping) and "path" in features
    )
    return is_path or is_frame(features) or is_sparse(features) or is_sources(data)


def stays_in_python(kind: str | None, train: Data, keys: Settings) -> bool:
    """Return whether the module gets the rows as they are, and not from the engine's readers."""
    family = str(kind).partition(":")[0]
    if family not in ("torch", "timm", "hf") or train is None or is_for_engine(train):
        return False
    if any(key.startswith(PREPARING_KEYS) for key in keys):
        return False
    # A pretrained network has its own scale of pixels, to which the engine brings plain images.
    features = features_of(train)
    return family == "torch" or is_dataset(features) or getattr(features, "ndim", 0) < 3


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
        if is_for_engine(data):
            raise InputError(f"{name} must be arrays or a Dataset, as the training rows were")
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
        self.module = torch_side().with_weights(self.module, weights)
        return True

    def open_rows(
        self,
        path: bytes,
        kind: bytes,
        group: bytes,
        encoding: bytes,
        context: int,
        most_tokens: int,
        paths: list[str],
        names: list[str],
    ) -> Rows | None:
        rows = self._held.get(path)
        if rows is None and path.startswith(HELD_PREFIX):
            name = os.fsdecode(path.removeprefix(HELD_PREFIX))
            raise InputError(f"this run's {name} rows were passed in Python; pass them again there")
        if rows is None and context > 0:
            listed = dict(zip(names, paths))
            options = TextOptions(context, most_tokens, group.decode(), encoding.decode(), listed)
            rows = self._modules().text_rows(os.fsdecode(kind), os.fsdecode(path), options)
        return rows and self._numbered(rows)

    def hold_texts(self, texts: list[str]) -> Rows:
        return self._numbered(ArrayRows("the text", texts, None, None))

    def _numbered(self, rows: Rows) -> Rows:
        rows.number = len(self._opened)
        self._opened[rows.number] = rows
        return rows

    @staticmethod
    def resolve_encoder(name: bytes, texts: list[str]) -> tuple[bytes, str]:
        resolved, notice = resolve_encoder(os.fsdecode(name), texts)
        return os.fsencode(resolved), notice

    def open_encoder(self, name: bytes, device: bytes) -> Any:
        return self._modules().encoder(os.fsdecode(name), device.decode())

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
