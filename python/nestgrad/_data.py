"""Writes in-memory data to files in memory, so that it is read exactly as the command reads it."""

from __future__ import annotations

import contextlib
import csv
import functools
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._errors import InputError
from ._modules.items import ItemForm, as_array
from ._modules.rows import as_arrays, is_dataset
from ._settings import Assignments, Settings, assignments

StrPath: TypeAlias = str | os.PathLike[str]
# A path; features as an array, a pandas frame, a sparse matrix or a Dataset; or a tuple
# (features, labels) or (features, labels, groups).
Data: TypeAlias = Any
# Rows that stay in Python have paths that start with this.
HELD_PREFIX = b"/<python>/"


def is_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_texts(value: Any) -> bool:
    """Return whether `value` is a flat sequence that starts with a string."""
    is_flat = isinstance(value, list) or getattr(value, "ndim", 0) == 1
    return is_flat and isinstance(next(iter(value), None), str)


def is_sources(value: object) -> bool:
    """Return whether `value` is a list of paths or frames, or maps names to the rows of sources."""

    def is_table(item: object) -> bool:
        return isinstance(item, str | os.PathLike) or is_frame(item)

    if isinstance(value, Mapping):
        is_setting = "path" in value or value.keys() <= {"labels", "rows", "names"}
        return not is_setting and all(is_table(v) or isinstance(v, tuple) for v in value.values())
    return isinstance(value, list) and len(value) > 0 and all(map(is_table, value))


def with_dates_as_column(data: Data) -> Data:
    """Return a frame of assets with the dates and tickers of its index as columns."""
    if is_sources(data):
        if isinstance(data, Mapping):
            return {name: with_dates_as_column(rows) for name, rows in data.items()}
        return [with_dates_as_column(rows) for rows in data]
    if not is_frame(data):
        return data
    index = data.index
    has_dates = index.inferred_type in ("datetime64", "datetime", "date", "period")
    if not (has_dates or index.nlevels > 1 or str(index.name).lower() == "date"):
        return data
    frame = data.set_axis([str(column) for column in data.columns], axis=1)
    if index.nlevels == 1:
        frame = frame.rename_axis(index.name or "date")
    return frame if set(frame.index.names) & set(frame.columns) else frame.reset_index()


def as_numbers(features: Any, name: str) -> np.ndarray:
    try:
        array = as_array(features)
        return array if array.dtype.kind in "biufc" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is no array of numbers ({error}). Give features with labels as a tuple, "
            "(X, y), and text columns in a pandas frame"
        ) from None


def as_column(values: Any, rows: int, name: str) -> np.ndarray:
    """Return labels or groups as a flat array of numbers or strings, one for each row.

    A missing value becomes an empty string, which the reader takes for a row without one.
    """
    column = as_array(values)
    if column.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name} have the shape {column.shape}, but there are {rows} rows")
    column = column.ravel()
    if column.dtype.kind in "iufU":
        return column
    missing = [
        value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))
        for value in column
    ]
    return np.where(missing, "", column.astype(str))


class Staging:
    """Data files that exist only in memory, together with the settings that describe them."""

    def __init__(self, keys: Settings) -> None:
        self._keys = dict(keys)
        self._paths: dict[str, bytes] = {}
        self._train_columns: dict[str, str] = {}
        self._wrote_frame = self._reads_files = False
        self._cleanup = contextlib.ExitStack()
        self._names: dict[bytes, bytes] = {}

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @functools.cached_property
    def folder(self) -> Path:
        """A temporary directory, for HDF5, which cannot open a file in memory by its path."""
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="nestgrad-")))

    def set_path(self, role: str, path: bytes) -> None:
        self._paths[f"data.{role}"] = path

    def item_form(self) -> ItemForm:
        return ItemForm(*(self._keys.get(f"data.{kind}") for kind in ("label", "group")))

    def _new_file(self, name: str) -> Path:
        descriptor = _native.memory_file()
        self._cleanup.callback(os.close, descriptor)
        path = Path(f"/proc/{os.readlink('/proc/self')}/fd/{descriptor}")
        self._names[os.fsencode(path)] = name.encode()
        return path

    def assignments(self) -> Assignments:
        """Return the user's settings, plus those that describe the files written so far."""
        # `data.header` applies to every table. So if the user's own files are read as well, it is
        # left unset, and the reader detects each header.
        header = {"data.header": True} if self._wrote_frame and not self._reads_files else {}
        return assignments(header | self._keys, self._paths)

    def unstaged(self, message: bytes) -> bytes:
        """Replace the staged paths in a message by names such as `train`."""
        for path in sorted(self._names, key=len, reverse=True):
            message = message.replace(path, self._names[path])
        return message.replace(HELD_PREFIX, b"")

    def add(self, role: str, data: Data) -> None:
        """Use `data` for the given role, which is "train", "validation" or "test"."""
        if is_sources(data):
            self._add_sources(role, data)
        elif isinstance(data, Mapping):
            self._keys[f"data.{role}"], self._reads_files = data, True
        elif data is not None:
            self._paths[f"data.{role}"] = self.write(role, data, self._train_columns)

    def _add_sources(self, role: str, sources: Data) -> None:
        """Use a list, whose frames are named by their positions, or a mapping from names."""
        items = list(sources.items() if isinstance(sources, Mapping) else enumerate(sources))
        paths = [
            os.fsdecode(self.write(f"{role}[{name!r}]", rows, self._train_columns))
            for name, rows in items
        ]
        self._keys[f"data.{role}"] = {"path": paths}
        if isinstance(sources, Mapping) or any(map(is_frame, sources)):
            self._keys[f"data.{role}"]["names"] = [str(name) for name, _ in items]

    def add_reviews(self, reviews: Sequence[Any]) -> None:
        """Use these paths and frames as data.reviewed."""
        paths = []
        for number, review in enumerate(reviews):
            if is_frame(review):
                path = self._new_file(f"reviewed[{number}]")
                review.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC)
            elif isinstance(review, str | os.PathLike):
                path = Path(review)
            else:
                raise TypeError(
                    f"a review must be a path or a frame, not a {type(review).__name__}"
                )
            paths.append(os.fspath(path))
        self._keys["data.reviewed"] = paths

    def write(self, name: str, data: Data, columns: Mapping[str, str]) -> bytes:
        """Write `data` to a file called `name`, unless it is a path already, and return the path.

        If the features are a frame, `columns` maps "label" and "group" to the names that those
        columns get.
        """
        if isinstance(data, str | os.PathLike):
            self._reads_files = True
            return os.fsencode(data)
        parts = data if isinstance(data, tuple) else (data,)
        if not 1 <= len(parts) <= 3:
            raise InputError(f"{name} must be (features, labels) or (features, labels, groups)")
        if is_dataset(parts[0]):
            parts = as_arrays(name, parts, self.item_form())
        features, path = parts[0], self._new_file(name)
        if is_texts(features):
            features = np.array(features, object)
        elif not is_frame(features) and not is_sparse(features):
            features = as_numbers(features, name)
        if not features.shape or 0 in features.shape:
            raise InputError(f"{name} is empty: it has the shape {features.shape}")
        given = {
            kind: part for kind, part in zip(("label", "group"), parts[1:]) if part is not None
        }
        extras = {
            kind: as_column(part, features.shape[0], f"the {kind}s of {name}")
            for kind, part in given.items()
        }
        is_train = name == "train" or (name.startswith("train[") and not self._train_columns)
        if is_frame(features):
            names = {kind: getattr(part, "name", None) for kind, part in given.items()}
            self._write_frame(path, is_train, features, extras, {**names, **columns})
        elif features.dtype == object:
            self._write_texts(path, is_train, features, extras)
        elif is_sparse(features):
            self._write_sparse(path, name, features, extras)
        else:
            arrays: dict[str, Any] = {f"{kind}s": values for kind, values in extras.items()}
            with open(path, "wb") as file:
                np.savez(file, features=features, **arrays)
        return os.fsencode(path)

    def _write_frame(
        self,
        path: Path,
        is_train: bool,
        frame: Any,
        extras: Mapping[str, np.ndarray],
        names: Mapping[str, Any],
    ) -> None:
        frame = frame.set_axis([str(column) for column in frame.columns], axis=1)
        durations = frame.select_dtypes("timedelta")
        frame = frame.assign(**{name: durations[name].dt.total_seconds() for name in durations})
        categories = [name for name, kind in frame.dtypes.items() if kind.name == "category"]
        for kind, values in reversed(list(extras.items())):  # The label must be the last column.
            name = str(self._keys.get(f"data.{kind}") or names[kind] or kind)
            if name in frame and np.array_equal(frame[name].to_numpy(str), values.astype(str)):
                frame = frame.drop(columns=name)  # It is a copy of the label or the group.
            while name.lower() in frame.columns.str.lower():
                name += "_"
            frame = frame.assign(**{name: values})
            if is_train:
                self._keys[f"data.{kind}"] = name
        if is_train:
            self._describe(frame, categories)
        self._wrote_frame = True
        # The reader would skip a row whose cells are all blank, so write blank cells as NA.
        blanks = (
            frame.select_dtypes(exclude="number").astype(str).apply(lambda c: c.str.strip() == "")
        )
        frame = frame.assign(
            **{c: frame[c].mask(blanks[c]) for c in blanks if blanks[c].any(axis=None)}
        )
        frame.to_csv(path, index=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC)

    def _write_texts(
        self, path: Path, is_train: bool, texts: np.ndarray, extras: Mapping[str, np.ndarray]
    ) -> None:
        """Write a table with the column "text", and the groups and the labels after it."""
        columns = {"text": texts, **dict(reversed(extras.items()))}
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            for row in zip(*(column.tolist() for column in columns.values())):
                cells = ("" if cell != cell or cell is None else cell for cell in row)
                print(json.dumps(dict(zip(columns, cells)), ensure_ascii=False), file=file)
        if is_train:
            self._keys |= {f"data.{name}": name for name in columns}

    def _describe(self, train: Any, categories: list[str]) -> None:
        """Record the training frame's label column, and declare its categorical columns."""

        def listed(key: str) -> list[Any]:
            value = self._keys.get(key, [])
            return [value] if isinstance(value, str | int) else list(value)

        self._train_columns["label"] = train.columns[-1]
        others = listed("data.label") or [train.columns[-1]]
        for key in (
            "data.group",
            "data.id",
            "data.holdout_by",
            "data.ignore",
            "data.numeric",
            "data.categorical",
        ):
            others += listed(key)
        if more := [name for name in categories if name not in others]:
            self._keys["data.categorical"] = listed("data.categorical") + more

    def _write_sparse(
        self, path: Path, name: str, matrix: Any, extras: Mapping[str, np.ndarray]
    ) -> None:
        """Write a sparse matrix as a LIBSVM file, with its labels in a separate NumPy file."""
        if "group" in extras:
            raise InputError(f"{name}: sparse rows cannot have groups")
        matrix = matrix.tocsr().astype(float)
        matrix.sum_duplicates()
        if not np.isfinite(matrix.data).all():
            raise InputError(f"{name}: sparse rows cannot have NaN or infinite values")
        with open(path, "w") as file:
            for first, end in zip(matrix.indptr, matrix.indptr[1:]):
                pairs = zip(matrix.indices[first:end].tolist(), matrix.data[first:end].tolist())
                print(0, " ".join(f"{i + 1}:{value!r}" for i, value in pairs) or "1:0", file=file)
        if "label" in extras and "[" in name:
            raise InputError(f"{name}: sparse rows cannot be one of several sources")
        if "label" in extras:
            labels = self._new_file(f"{name}-labels")
            with open(labels, "wb") as array:
                np.save(array, extras["label"])
            self._paths[f"data.{name}.labels"] = os.fsencode(labels)
