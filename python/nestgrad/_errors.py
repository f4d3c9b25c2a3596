"""The exceptions that are raised when a run ends without an answer."""

import contextlib
from collections.abc import Iterator

# These are the command's exit statuses.
BAD_INPUT, DIVERGED, STOPPED = 2, 3, 75


class Error(Exception):
    """A run failed. This is the base class of `InputError` and `Diverged`.

    Under MPI every rank raises it, except that a rank on which your own code raised an exception
    raises that exception again.
    """


class InputError(Error, ValueError):
    """The settings, the data or a checkpoint is invalid, or the run's directory is in use."""


class Diverged(Error, ArithmeticError):
    """A variable became infinite or NaN. The last good checkpoint is kept."""


class Stopped(SystemExit):
    """SIGTERM, SIGUSR1 or `run.time_limit` stopped the run, after a checkpoint was written.

    If the exception is not caught, the script exits with status 75, as the command does. nestgrad's
    batch scripts requeue a job that exits with this status.
    """

    def __init__(self, code: int = STOPPED) -> None:
        super().__init__(code)


def error_of(status: int, message: bytes) -> Error:
    kind = {BAD_INPUT: InputError, DIVERGED: Diverged}.get(status, Error)
    return kind(message.decode(errors="replace"))


@contextlib.contextmanager
def needs_extra(package: str) -> Iterator[None]:
    """Turn a failure to import `package` into a message that says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise InputError(
            f'this model needs the package {package}; `pip install "nestgrad[torch]"` installs it'
        ) from None
