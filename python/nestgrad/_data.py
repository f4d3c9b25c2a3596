"""Writes in-memory data to temporary files, so that it is read exactly as the command reads it."""

from __future__ import annotations

import csv
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ._errors import InputError
from ._settings import Assignments, Settings, assignments

StrPath: TypeAlias = str | os.PathLike[str]
# A path; features as an array, a pandas frame or a sparse matrix; or a tuple (features, labels) or
# (features, labels, groups).
Data: TypeAlias = Any


def is_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def as_numbers(features: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(features)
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
    column = np.asarray(values)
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
    """A temporary directory of data files, together with the settings that describe them."""

    def __init__(self, keys: Settings) -> None:
        self._keys = dict(keys)
        self._paths: dict[str, bytes] = {}
        self._train_columns: dict[str, str] = {}
        self._wrote_frame = self._reads_files = False
        self._scratch = tempfile.TemporaryDirectory(prefix="nestgrad-")
        self.folder = Path(self._scratch.name)

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scratch.cleanup()

    def assignments(self) -> Assignments:
        """Return the user's settings, plus those that describe the files written so far."""
        # `data.header` applies to every table. So if the user's own files are read as well, it is
        # left unset, and the reader detects each header.
        header = {"data.header": True} if self._wrote_frame and not self._reads_files else {}
        return assignments(header | self._keys, self._paths)

    def unstaged(self, message: bytes) -> bytes:
        """Remove the temporary directory from a message, which then names a file as `train`."""
        return message.replace(os.fsencode(self.folder) + b"/", b"")

    def add(self, role: str, data: Data) -> None:
        """Use `data` for the given role, which is "train", "validation" or "test"."""
        if isinstance(data, Mapping):
            self._keys[f"data.{role}"], self._reads_files = data, True
        elif data is not None:
            self._paths[f"data.{role}"] = self.write(role, data, self._train_columns)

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
        features, path = parts[0], self.folder / name
        if not is_frame(features) and not is_sparse(features):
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
        if is_frame(features):
            names = {kind: getattr(part, "name", None) for kind, part in given.items()}
            self._write_frame(path, features, extras, {**names, **columns})
        elif is_sparse(features):
            self._write_sparse(path, features, extras)
        else:
            arrays: dict[str, Any] = {f"{kind}s": values for kind, values in extras.items()}
            with open(path, "wb") as file:
                np.savez(file, features=features, **arrays)
        return os.fsencode(path)

    def _write_frame(
        self, path: Path, frame: Any, extras: Mapping[str, np.ndarray], names: Mapping[str, Any]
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
            if path.name == "train":
                self._keys[f"data.{kind}"] = name
        if path.name == "train":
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

    def _describe(self, train: Any, categories: list[str]) -> None:
        """Record the training frame's label column, and declare its categorical columns."""

        def listed(key: str) -> list[Any]:
            value = self._keys.get(key, [])
            return [value] if isinstance(value, str | int) else list(value)

        self._train_columns["label"] = train.columns[-1]
        others = listed("data.label") or [train.columns[-1]]
        for key in ("data.group", "data.ignore", "data.numeric", "data.categorical"):
            others += listed(key)
        if more := [name for name in categories if name not in others]:
            self._keys["data.categorical"] = listed("data.categorical") + more

    def _write_sparse(self, path: Path, matrix: Any, extras: Mapping[str, np.ndarray]) -> None:
        """Write a sparse matrix as a LIBSVM file, with its labels in a separate NumPy file."""
        if "group" in extras:
            raise InputError(f"{path.name}: sparse rows cannot have groups")
        matrix = matrix.tocsr().astype(float)
        matrix.sum_duplicates()
        if not np.isfinite(matrix.data).all():
            raise InputError(f"{path.name}: sparse rows cannot have NaN or infinite values")
        with open(path, "w") as file:
            for first, end in zip(matrix.indptr, matrix.indptr[1:]):
                pairs = zip(matrix.indices[first:end].tolist(), matrix.data[first:end].tolist())
                print(0, " ".join(f"{i + 1}:{value!r}" for i, value in pairs) or "1:0", file=file)
        if "label" in extras:
            labels = path.with_name(f"{path.name}-labels.npy")
            np.save(labels, extras["label"])
            self._paths[f"data.{path.name}.labels"] = os.fsencode(labels)
