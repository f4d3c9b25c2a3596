"""The objects through which the native module gets its arguments and calls back into Python."""

from __future__ import annotations

import math
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._data import Data, Staging
from ._errors import BAD_INPUT, InputError
from ._problems import COMPOSITIONS, Batch, Problem, Progress
from ._settings import Assignments

ERASE_LINE = "\x1b[K"


@dataclass(frozen=True)
class RunRequest:
    """What the native module should run, in which directory, and on which ranks."""

    subject: bytes
    out: bytes
    resume: bool
    communicator: int | None
    alone: bool
    handle_signals: bool
    redraws: bool


class Bridge:
    """Receives the native module's callbacks, each as a method's name and its arguments.

    A Python exception cannot pass through the C++ code. So the first one is kept in `raised`, and
    the caller raises it again once the run has ended.
    """

    def __init__(self, staging: Staging, verbose: bool, data: dict[str, Data]) -> None:
        self.staging, self._verbose, self._data = staging, verbose, data
        self.raised: BaseException | None = None
        # A command cannot raise it again, so prints it at once, before its launcher ends the rank.
        self.prints_tracebacks = False

    def __call__(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self, method)(*arguments)
        except BaseException as error:
            if self.raised is None and method != "write":
                self.raised = error
                if self.prints_tracebacks and not isinstance(error, InputError):
                    traceback.print_exception(error)
            raise

    @staticmethod
    def describe(error: BaseException) -> tuple[int, bytes]:
        """Return the exit status and the message with which the other ranks report `error`."""
        if isinstance(error, InputError):
            return BAD_INPUT, str(error).encode(errors="replace")
        return 1, f"{type(error).__name__}: {error}".encode(errors="replace")

    def assignments(self) -> Assignments:
        """Stage the in-memory data, and return all the settings of the run."""
        for role, rows in self._data.items():
            self.staging.add(role, rows)
        return self.staging.assignments()

    def write(self, text: bytes, answer: bool) -> bool:
        """Print an answer to stdout, or any other text to stderr, if the run is verbose."""
        if self._verbose:
            shown = self.staging.unstaged(text).decode(errors="replace")
            # A notebook does not erase to the end of a line, so spaces do that.
            if shown.endswith(ERASE_LINE):
                shown = shown.removesuffix(ERASE_LINE).ljust(120) + "\r" * (
                    shown == "\r" + ERASE_LINE
                )
            print(shown, end="", file=sys.stdout if answer else sys.stderr, flush=True)
        return True


class ProblemBridge(Bridge):
    """Forwards the solver's oracle calls to a problem that is written in Python.

    It reshapes the solver's flat vectors to the problem's shapes, and checks what the problem
    returns.
    """

    def __init__(
        self,
        problem: Any,
        staging: Staging,
        verbose: bool = False,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        super().__init__(staging, verbose, {})
        self.name = type(problem).__name__
        if not isinstance(problem, Problem):
            raise TypeError(f"a {self.name} is no BilevelProblem or CompositionalProblem")
        if not hasattr(problem, "_layout"):
            raise TypeError(f"{self.name}.__init__ must call super().__init__(x, y, ...)")
        self._problem: Any = problem
        self.layout, self.callback = problem._layout, callback
        # Tests set `_script` to a function that returns the rows of a minibatch, given the step and
        # the minibatch's name.
        self.script: Any = getattr(problem, "_script", None)
        x, y, z = self.layout.x.shape, self.layout.y.shape, (self.layout.z_size,)
        self._shapes = {"x": x, "y": y, "z": z}

    def rows(self, step: int, minibatch: bytes) -> list[int]:
        return self.script(step, minibatch.decode())

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.x, self.layout.y

    def evaluate(self, x: Any, y: Any) -> list[tuple[str, float]]:
        metrics = self._problem.evaluate(*self._views("xy", (x, y)))
        if not hasattr(metrics, "items"):
            raise InputError(f"{self.name}.evaluate must return a mapping of names to numbers")
        return [(str(name), float(value)) for name, value in metrics.items()]

    def progress(self, steps: int, metrics: dict[str, float], x: Any, y: Any) -> bool:
        assert self.callback is not None
        keep_going = self.callback(Progress(steps, metrics, *self._views("xy", (x, y))))
        return keep_going is None or bool(keep_going)

    def value(self, method: str, batch: Any, *at: Any) -> float | None:
        point = self._views("zxy"[-len(at) :], at)
        mean = getattr(self._problem, method)(self._batch(batch), *point)
        return None if mean is None else float(mean)

    def lower(self, *arguments: Any) -> list[np.ndarray | None]:
        return self._derivatives("lower", "xy", "xy", *arguments)

    def upper(self, *arguments: Any) -> list[np.ndarray | None]:
        return self._derivatives("upper", "xy", "xy", *arguments)

    def lower_curvature(self, *arguments: Any) -> list[np.ndarray | None]:
        return self._derivatives("lower_curvature", "xyy", "xy", *arguments)

    def outer(self, *arguments: Any) -> list[np.ndarray | None]:
        return self._derivatives("outer", "zxy", "zxy", *arguments)

    def pullback(self, *arguments: Any) -> list[np.ndarray | None]:
        gradients = self._derivatives("pullback", "xyz", "xy", *arguments)
        composition = COMPOSITIONS[self.layout.composition or 0]
        for name, gradient, denied in zip("xy", gradients, ("dual", "primal")):
            if composition == denied and gradient is not None and gradient.any():
                raise InputError(
                    f"{self.name}.pullback gives a gradient in {name}, on which g does not depend "
                    f'if composition="{composition}"'
                )
        return gradients

    def inner(self, batch: Any, *at: Any) -> list[np.ndarray | None]:
        z = self._problem.inner(self._batch(batch), *self._views("xy", at))
        if z is None:
            raise InputError(f"{self.name}.inner returned None, not the value of g")
        return [self._checked("inner", "z", z)]

    def has_term(self, name: str) -> bool:
        return name in self.layout.terms

    def h_gradient(self, x: Any) -> list[np.ndarray | None]:
        return [self._checked("h_gradient", "x", self._problem.h_gradient(*self._views("x", [x])))]

    def r_gradient(self, y: Any) -> list[np.ndarray | None]:
        return [self._checked("r_gradient", "y", self._problem.r_gradient(*self._views("y", [y])))]

    def h_value(self, x: Any) -> float | None:
        return self._problem.h_value(*self._views("x", [x]))

    def r_value(self, y: Any) -> float | None:
        return self._problem.r_value(*self._views("y", [y]))

    @staticmethod
    def _batch(batch: tuple[Any, ...], *wanted: bool) -> Batch:
        return Batch(np.asarray(batch[0]), batch[1:], *wanted)

    def _views(self, names: str, spans: Sequence[Any]) -> list[np.ndarray]:
        return [np.asarray(span).reshape(self._shapes[name]) for name, span in zip(names, spans)]

    def _derivatives(
        self, method: str, given: str, wanted: str, batch: Any, in_x: bool, in_y: bool, *at: Any
    ) -> list[np.ndarray | None]:
        """Call an oracle, and return its derivatives after checking their shapes.

        `given` has a letter for the shape of each argument, and `wanted` has one for each result.
        """
        oracle = getattr(self._problem, method)
        results = oracle(self._batch(batch, in_x, in_y), *self._views(given, at))
        if not isinstance(results, tuple | list) or len(results) != len(wanted):
            raise InputError(
                f"{self.name}.{method} must return its derivatives in ({', '.join(wanted)}), with "
                "None for one that is zero"
            )
        return [self._checked(method, name, values) for name, values in zip(wanted, results)]

    def _checked(self, method: str, name: str, values: Any) -> np.ndarray | None:
        if values is None:
            return None
        array = np.ascontiguousarray(values, self.layout.x.dtype)
        shape = self._shapes[name]
        transposed = array.ndim == len(shape) > 1 and array.shape != shape
        if array.size != math.prod(shape) or transposed:
            raise InputError(
                f"{self.name}.{method} returned the shape {array.shape} for {name}, not {shape}"
            )
        return array
