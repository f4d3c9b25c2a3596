"""The results of a finished run, and predictions from its model."""

from __future__ import annotations

import contextlib
import csv
import html
import io
import json
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._data import HELD_PREFIX, Data, Staging, StrPath
from ._errors import Error, InputError
from ._models import ModelBridge, torch_side
from ._modules.items import ItemForm
from ._settings import Assignments, from_toml

# Matches the apostrophe that is written before a CSV cell that a spreadsheet could take for a
# formula.
FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r].)")


def typed(texts: Sequence[str]) -> np.ndarray:
    """Convert strings to the first type that fits them all: int, float, bool or str."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            # Python would parse "01" and "1_0" as numbers, but they are names and stay strings.
            if not any(re.match(r"[+-]?0\d|.*_", text) for text in texts):
                return np.array([kind(text) for text in texts])
    if set(texts) <= {"False", "True"}:
        return np.array(texts) == "True"
    return np.array(texts)


def with_nan(metrics: Mapping[str, float | None]) -> dict[str, float]:
    """Replace None by NaN, since summary.json stores a number that is not finite as null."""
    return {name: np.nan if value is None else value for name, value in metrics.items()}


class Run:
    """A finished run, as returned by `run`, `solve` and `load`.

    A Run keeps the contents of its files in memory. It therefore works without its directory, and
    can be pickled. `print` shows its answer and its advice, and a notebook shows its report.

    Attributes:
        answer: What was found, how sure that is, and how it compares with the baselines.
        advice: What to do next.
        notes: Sentences that change what the figures mean, such as which rows were left out.
        x, y: The solver's answer, as flat arrays.
        metrics: The metrics of the answer, by name.
        baselines: The metrics of each baseline, by the baseline's name.
        steps: The number of steps that the solver took.
        summary: The whole content of summary.json.
        settings: The value that every setting had in the run, by dotted key.
        classes: A classifier's labels, in the order of the columns of `predict_proba`.
        directory: The directory of the run's files, or None if no files were kept.
    """

    def __init__(
        self, files: Mapping[str, bytes], directory: Path | None, module: Any = None
    ) -> None:
        self._files = dict(files)
        self._module = module
        self.directory = directory
        self.summary: dict[str, Any] = json.loads(files["summary.json"])
        self.metrics = with_nan(self.summary["metrics"])
        self.baselines = {name: with_nan(own) for name, own in self.summary["baselines"].items()}
        self.steps: int = self.summary["steps"]
        self.settings = from_toml(files["config.toml"].decode(errors="replace"))
        with Staging({}) as staging:
            x, y, self._class_names = _native.answer(self._result_in(staging))
        self.x, self.y = np.array(x), np.array(y)
        self.classes = typed(self._class_names)

    @property
    def answer(self) -> str:
        return " ".join(filter(None, map(self.summary.get, ("answer", "verdict"))))

    @property
    def advice(self) -> str:
        return str(self.summary.get("advice", ""))

    @property
    def notes(self) -> list[str]:
        return list(self.summary.get("notes", []))

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.answer, self.advice))) or repr(self)

    def __repr__(self) -> str:
        figures = "".join(f", {name}={value}" for name, value in list(self.metrics.items())[:3])
        return f"<Run of {self.summary['problem']}: steps={self.steps}{figures}>"

    def _repr_html_(self) -> str:
        page = html.escape(self.report())
        style = "width:100%;height:40em;border:0"
        sandbox = "allow-scripts allow-downloads"
        return f'<iframe srcdoc="{page}" sandbox="{sandbox}" style="{style}"></iframe>'

    def table(self, name: str) -> dict[str, np.ndarray]:
        """Return one of the run's CSV files as a dict of columns, which a DataFrame accepts.

        `name` is the file's without ".csv", such as "metrics", "suspects" or "weights". An
        InputError, which lists the run's tables, is raised if it has no such table.
        """
        names = [file.removesuffix(".csv") for file in self._files if file.endswith(".csv")]
        if name not in names:
            raise InputError(f"this run has no table {name!r}, but {', '.join(names)}")
        text = self._files[f"{name}.csv"].decode("utf-8-sig", errors="replace")
        delimiter = ";" if text.startswith("row;") else ","
        columns = {}
        for head, *cells in zip(*csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)):
            texts = [FORMULA_GUARD.sub("", cell) for cell in cells]
            if head == "correct_label":
                columns[head] = np.full(len(texts), None)
            else:
                columns[head] = self._labels(texts) if head.endswith("label") else typed(texts)
        return columns

    def report(self) -> str:
        """Return the content of report.html."""
        return self._files["report.html"].decode(errors="replace")

    def predict(self, data: Data, *, adapt: Data = None) -> np.ndarray:
        """Return the predicted label of each row.

        Args:
            data: A path, or features as an array, a pandas frame or a SciPy sparse matrix.
            adapt: For a maml run, labelled rows of the tasks to which the model first adapts.
        """
        return self._labels(self._apply(data, adapt)[1])

    def scores(self, data: Data, *, adapt: Data = None) -> np.ndarray:
        """Return the probability of each row's predicted label.

        For an auc run, return the probability of the positive class instead. The arguments are
        those of `predict`.
        """
        return np.array(self._apply(data, adapt)[2])

    def predict_proba(self, data: Data, *, adapt: Data = None) -> np.ndarray:
        """Return the class probabilities, with a row for each row and a column for each class.

        The columns follow `classes`. A few-shot model has no fixed classes, so its result has no
        columns. The arguments are those of `predict`.
        """
        rows, _, _, probabilities, *_ = self._apply(data, adapt)
        return np.array(probabilities).reshape(rows, len(self.classes))

    def reasons(self, data: Data, count: int = 3, *, adapt: Data = None) -> dict[str, np.ndarray]:
        """Return the cells that speak most for each row's predicted label, strongest first.

        The result is a dict of columns, as `nestgrad predict --reasons` adds them. For k from 1 to
        `count`, `reason_k` names a column, `value_k` is its cell, and `push_k` is the log-odds
        that the cell adds. A row with fewer reasons has empty strings and NaN. The other arguments
        are those of `predict`.
        """
        if not isinstance(count, int | np.integer) or not 1 <= count <= 100:
            raise InputError(f"count must be a whole number from 1 to 100, not {count!r}")
        found = self._apply(data, adapt, reasons=int(count))[5]
        columns = {}
        for k in range(count):
            names, values, pushes = zip(
                *(own[k] if k < len(own) else (b"", b"", np.nan) for own in found)
            )
            for head, cells in (("reason", names), ("value", values)):
                columns[f"{head}_{k + 1}"] = np.array([c.decode(errors="replace") for c in cells])
            columns[f"push_{k + 1}"] = np.array(pushes)
        return columns

    def features(self, data: Data) -> np.ndarray:
        """Return the learned features of each row, which are the inputs of the last layer."""
        rows, *_, features, _ = self._apply(data, None, features=True)
        return np.array(features).reshape(rows, -1)

    def export(self, path: StrPath) -> None:
        """Write the model and its preprocessing as an ONNX file, as `nestgrad export` does."""
        with Staging({}) as staging:
            for notice in _native.export_model(self._result_in(staging), os.fsencode(path)):
                warnings.warn(notice.decode(errors="replace"), stacklevel=2)

    def module(self) -> Any:
        """Return a torch.nn.Module with the trained weights, on the CPU and in evaluation mode."""
        spec, parameters, statistics = self._stored_module()
        return torch_side().trained_module(spec, self._module, parameters, statistics)

    def inputs(self, data: Data) -> Any:
        """Return rows as they reach the model, after scaling, n-grams or an encoder.

        For a PyTorch model it is the tensor that `module()` takes. Otherwise it is a NumPy array,
        or a SciPy matrix if the rows are sparse.
        """
        spec = self._stored_module()[0] if ":" in self.settings.get("model.kind", "") else None
        if spec is not None and spec.is_external:
            raise InputError("this run's rows reached the module as they were; pass it yours too")
        with Staging({}) as staging, ModelBridge(staging, False, {}, self._module):
            path = staging.write("data", data, self._column_names())
            overrides = Assignments(staging.assignments().toml)
            shape, values, starts, columns = _native.inputs(
                self._result_in(staging), path, overrides
            )
        if spec is not None:
            return torch_side().module_inputs(spec, self._module, shape, values)
        if len(starts := np.array(starts)) == 0:
            return np.array(values).reshape(-1, *shape)
        from scipy.sparse import csr_matrix

        return csr_matrix(
            (np.array(values), np.array(columns), starts), (len(starts) - 1, shape[0])
        )

    def _stored_module(self) -> tuple[Any, Any, Any]:
        if ":" not in (kind := self.settings.get("model.kind", "")):
            raise InputError(f"this run's model is {kind or 'none'}, which is no PyTorch module")
        with Staging({}) as staging:
            stored, shape, is_external, outputs, *values = _native.trained_module(
                self._result_in(staging)
            )
        spec = torch_side().ModuleSpec(os.fsdecode(stored), tuple(shape), outputs, is_external)
        return spec, values[0], values[1]

    def _column_names(self) -> dict[str, str]:
        names = {kind: self.settings.get(f"data.{kind}", "") for kind in ("label", "group")}
        return {kind: name for kind, name in names.items() if not name.lstrip("-").isdigit()}

    def _labels(self, texts: Sequence[str]) -> np.ndarray:
        """Convert labels together with the class names, so that they get the type of `classes`."""
        known = self._class_names
        return typed([*known, *texts])[len(known) :]

    def _result_in(self, staging: Staging) -> bytes:
        path = staging.folder / "result.h5"
        path.write_bytes(self._files["result.h5"])
        return os.fsencode(path)

    def _apply(
        self, data: Data, adapt: Data, features: bool = False, reasons: int = 0
    ) -> tuple[int, list[str], Any, Any, Any, Any]:
        names = self._column_names()
        was_held = os.fsencode(str(self.settings.get("data.train"))).startswith(HELD_PREFIX)
        with Staging({}) as staging, ModelBridge(staging, False, {}, self._module) as bridge:

            def path_of(name: str, rows: Data) -> bytes:
                if was_held:
                    return bridge.hold(
                        name, rows, ItemForm(names.get("label"), names.get("group")), None
                    )
                return staging.write(name, rows, names)

            rows = path_of("data", data)
            support = b"" if adapt is None else path_of("adapt", adapt)
            overrides = Assignments(staging.assignments().toml)  # The data's paths are left out.

            def warn(notice: bytes) -> None:
                warnings.warn(staging.unstaged(notice).decode(errors="replace"), stacklevel=4)

            try:
                result = self._result_in(staging)
                return _native.predict(result, rows, support, features, reasons, overrides, warn)
            except Error as error:
                if bridge.raised is not None:
                    raise bridge.raised from None
                raise type(error)(staging.unstaged(str(error).encode()).decode()) from None


def load(directory: StrPath, *, model: Any = None) -> Run:
    """Load the finished run in a directory, whether Python, C++ or the command wrote it.

    If the run was given a torch.nn.Module, pass the same kind of module as `model` to predict with
    it. An InputError is raised if the directory does not hold a finished run.
    """
    files = _native.read_run(os.fsencode(directory))
    for name in ("result.h5", "summary.json", "config.toml"):
        if name not in files:
            raise InputError(f"{directory} has no {name}, which a run writes when it finishes")
    status = json.loads(files["summary.json"])["status"]
    if status != "finished":
        raise InputError(f"the run in {directory} is {status}, not finished; resume it first")
    return Run(files, Path(directory), model)
