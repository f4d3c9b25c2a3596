"""The functions that start a run."""

from __future__ import annotations

import os
import shlex
import signal
import sys
import threading
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._bridge import Bridge, ProblemBridge, RunRequest
from ._data import Data, Staging, StrPath, with_dates_as_column
from ._errors import STOPPED, Error, InputError, Stopped, error_of
from ._models import ModelBridge, is_module, stays_in_python, torch_side
from ._problems import BilevelProblem, CompositionalProblem, Progress
from ._run import Run
from ._settings import Settings, dotted


def make_request(subject: StrPath, out: StrPath | None, resume: bool, comm: Any) -> RunRequest:
    """Check the arguments that `run` and `solve` share, and pack them for the native module."""
    if resume and out is None:
        raise InputError("resume needs out, the run's directory")
    alone = isinstance(comm, str) and comm == "alone"
    if comm is not None and not alone and not hasattr(comm, "py2f"):
        raise TypeError('comm must be a communicator of mpi4py, "alone" or None')
    handle = None if comm is None or alone else comm.py2f()
    on_main_thread = threading.current_thread() is threading.main_thread()
    directory = b"" if out is None else os.fsencode(out)
    return RunRequest(
        os.fsencode(subject),
        directory,
        resume,
        handle,
        alone,
        on_main_thread,
        "ipykernel" in sys.modules,
    )


def finished_run(result: _native.RunResult, bridge: Bridge, out: StrPath | None) -> Run:
    """Return the finished run, or raise the exception that says why it did not finish."""
    status, message, received, files = result
    if bridge.raised is not None:
        raise bridge.raised
    if received == signal.SIGINT:
        raise KeyboardInterrupt
    if received or status == STOPPED:
        raise Stopped
    if status != 0:
        raise error_of(status, bridge.staging.unstaged(message))
    return Run(files, None if out is None else Path(out), getattr(bridge, "module", None))


def problem_of(subject: StrPath, keys: Settings) -> object:
    """Return the problem that a run names. The engine reports a file that cannot be read."""
    try:
        in_file = dotted(tomllib.loads(Path(subject).read_text("utf-8-sig"))).get("problem.kind")
    except (OSError, ValueError):
        in_file = None
    return keys.get("problem.kind", in_file or os.fspath(subject))


def run(
    subject: StrPath = "",
    train: Data = None,
    validation: Data = None,
    test: Data = None,
    *,
    label: str | int | None = None,
    group: str | int | None = None,
    reviewed: Any = None,
    model: Any = None,
    solver: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    comm: Any = None,
    workers: int | None = None,
    verbose: bool = True,
) -> Run:
    """Solve a built-in problem, as `nestgrad run` does, and with the same result.

    Args:
        subject: A problem's name, such as "hyperclean", or a configuration file.
        train, validation, test: Each is a path; features as an array, a pandas frame, a SciPy
            sparse matrix or a map-style Dataset; or (features, labels) or (features, labels,
            groups). It may also be a list of paths or frames, or a mapping from names to rows,
            which for mixture and maml are the sources or tasks. Only the values that rank 0 passes
            are used, except that every rank needs the arrays or the Dataset that a PyTorch module
            reads.
        label, group: The columns of a frame or a table that hold the labels and the groups. By
            default the label is the last column.
        reviewed: For hyperclean, a filled-in review as a path or a frame, or a list of those.
        model: A value of model.kind, or a torch.nn.Module, a copy of which is trained.
        solver, steps, seed: Short for solver.kind, run.steps and run.seed.
        settings: Any other keys, as in {"solver.batch": 512}.
        out: The run's directory. If it is None, no file is kept.
        resume: Go on from the newest checkpoint in `out`, if there is one.
        comm: A communicator of mpi4py, or "alone". By default, all ranks that mpirun started.
        workers: The processes that load a Dataset's items ahead of the step. By default a few, or
            none if loading is quick.
        verbose: Print notes, progress and the closing summary.

    Raises:
        InputError, Diverged, Error: Where the command would exit with the status 2, 3 or 1.
        KeyboardInterrupt, Stopped: The first is raised after Ctrl-C, and the second after another
            signal or at the time limit. The checkpoint has been written by then.
    """
    module = model if is_module(model) else None
    if module is None and not isinstance(model, str | None):
        raise TypeError(f"model must be a name or a torch.nn.Module, not a {type(model).__name__}")
    kind = model if module is None else torch_side().kind_of(module)
    shorthands = {"data.label": label, "data.group": group, "model.kind": kind}
    shorthands |= {"solver.kind": solver, "run.steps": steps, "run.seed": seed}
    keys = dotted(settings, shorthands)
    sets = {"train": train, "validation": validation, "test": test}
    if problem_of(subject, keys) == "portfolio":
        sets = {role: with_dates_as_column(rows) for role, rows in sets.items()}
    is_held = stays_in_python(keys.get("model.kind"), train, keys)
    request = make_request(subject, out, resume, comm)
    with Staging(keys) as staging:
        if reviewed is not None:
            staging.add_reviews(reviewed if isinstance(reviewed, list | tuple) else [reviewed])
        with ModelBridge(staging, verbose, {} if is_held else sets, module) as bridge:
            for role, rows in sets.items():
                if is_held and rows is not None:
                    staging.set_path(role, bridge.hold(role, rows, staging.item_form(), workers))
            return finished_run(_native.run(request, bridge), bridge, out)


def solve(
    problem: BilevelProblem | CompositionalProblem,
    solver: str | None = None,
    *,
    steps: int | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    comm: Any = None,
    callback: Callable[[Progress], object] | None = None,
    verbose: bool = True,
) -> Run:
    """Solve a problem of your own, which must be the same on every rank.

    The arguments and exceptions are those of `run`. An exception in your code ends all ranks, and
    is raised again with its traceback. `callback` runs on rank 0 after each row of metrics. If it
    returns False, the run finishes at that step.
    """
    shorthands = {"solver.kind": solver, "run.steps": steps, "run.seed": seed}
    request = make_request("", out, resume, comm)
    with Staging(dotted(settings, shorthands)) as staging:
        bridge = ProblemBridge(problem, staging, verbose, callback)
        return finished_run(_native.solve(request, bridge), bridge, out)


def check(problem: BilevelProblem | CompositionalProblem, *, seed: int = 0) -> str:
    """Compare a problem's derivatives with finite differences of its values, on this rank.

    Returns a report with a line for each method. If a derivative is wrong, it raises an InputError
    with that report, which names the worst coordinate.
    """
    with Staging({}) as staging:
        bridge = ProblemBridge(problem, staging)
        try:
            passed, report = _native.check(bridge, seed)
        except Error as error:
            raise bridge.raised or error from None
    if not passed:
        raise InputError(
            f"some derivatives of {bridge.name} are wrong, unless a difference crossed a kink such "
            f"as a ReLU's:\n{report}"
        )
    return report


def main(
    problem: BilevelProblem | CompositionalProblem,
    settings: Settings | None = None,
    argv: Sequence[str] | None = None,
) -> Run:
    """Give a script nestgrad's command line: `run`, which is the default, `check`, `tune` and more.

    `settings` are your defaults, and `argv` is sys.argv[1:] unless given. The function returns only
    after a run has finished. In every other case it exits with the command's status.
    """
    command = os.fsencode(f"python {shlex.quote(sys.argv[0])}")
    words = [os.fsencode(word) for word in (sys.argv[1:] if argv is None else argv)]
    with Staging(dotted(settings)) as staging:
        bridge = ProblemBridge(problem, staging, verbose=True)
        sys.stdout.flush()
        status, _, _, files = _native.command_line(command, words, staging.assignments(), bridge)
    if bridge.raised is not None and not isinstance(bridge.raised, InputError):
        raise bridge.raised
    if not files:
        sys.exit(status)
    return Run(files, None)
