"""The items of a Dataset, and the batches that are made of them.

Features are an array, a string, or a dict of those. In a batch each array has a first axis for the
rows, and the strings form a list.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import InputError

Features = Any


def as_array(value: Any) -> np.ndarray:
    if not hasattr(value, "detach"):
        return np.asarray(value)
    # NumPy has no bfloat16.
    return (value.float() if "bfloat16" in str(value.dtype) else value).detach().cpu().numpy()


def map_features(function: Callable[[Any], Any], features: Features) -> Features:
    if isinstance(features, Mapping):
        return {name: map_features(function, part) for name, part in features.items()}
    return function(features)


def as_feature(value: Any) -> Any:
    """Return a string as it is, and anything else as an array. A picture gets channels first."""
    if isinstance(value, str):
        return value
    if hasattr(value, "getbands"):
        if value.mode.startswith("I;16"):
            return np.asarray(value, np.float32)[None] / 65535
        if value.mode in ("I", "F"):
            return np.asarray(value, np.float32)[None]
        return np.atleast_3d(value.convert("L" if value.mode in "1L" else "RGB")).transpose(2, 0, 1)
    return as_array(value)


@dataclass(frozen=True)
class ItemForm:
    """Says where an item has its label and its group.

    An item is (features, label) or (features, label, group), a dict with those among its keys, or
    the features alone.
    """

    label: str | None = None
    group: str | None = None

    def split(self, item: Any) -> tuple[Features, Any, Any]:
        """Return the features, the label and the group. The last two may be None."""
        if isinstance(item, Mapping):
            features = dict(item)
            names = [self.label] if self.label else ["label", "labels"]
            label = next((features.pop(name) for name in names if name in features), None)
            group = features.pop(self.group or "group", None)
        elif isinstance(item, tuple | list) and 1 <= len(item) <= 3:
            features, label, group = (*item, None, None)[:3]
        else:
            features, label, group = item, None, None
        return map_features(as_feature, features), label, group


def collate(items: Sequence[Features]) -> Features:
    """Stack the features of some rows. Sequences of whole numbers are padded with zeros."""
    first = items[0]
    if isinstance(first, Mapping):
        return {name: collate([item[name] for item in items]) for name in first}
    if isinstance(first, str):
        return list(items)
    shapes = {item.shape for item in items}
    if len(shapes) == 1:
        return np.stack(items)
    if first.ndim != 1 or first.dtype.kind not in "biu":
        shown = " and ".join(map(str, sorted(shapes)[:2]))
        raise InputError(f"the Dataset's items have the shapes {shown}; make them one size")
    batch = np.zeros((len(items), max(shapes)[0]), first.dtype)
    for row, item in zip(batch, items):
        row[: len(item)] = item
    return batch


def digest(features: Features) -> str:
    """Return a hash of a batch."""
    state = hashlib.sha256()
    map_features(
        lambda part: state.update(
            ascii(part).encode() if isinstance(part, list) else part.tobytes()
        ),
        features,
    )
    return state.hexdigest()[:16]
