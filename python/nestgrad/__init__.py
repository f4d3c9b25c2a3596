"""Bilevel and compositional minimax optimization, on one core or many.

`run` solves a built-in problem on your data. `solve` solves a problem of your own, which you derive
from `BilevelProblem` or `CompositionalProblem`. The modules `nestgrad.jax` and `nestgrad.torch`
build such problems from loss functions. `AUCClassifier` and `LabelCleaner` are scikit-learn
estimators.
"""

from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Diverged, Error, InputError, Stopped
from ._jobs import check, main, run, solve
from ._problems import Batch, BilevelProblem, CompositionalProblem, Progress
from ._run import Run, load
from ._sets import Set

if TYPE_CHECKING:
    from ._estimators import AUCClassifier as AUCClassifier
    from ._estimators import LabelCleaner as LabelCleaner

__version__: str = _native.version
# The two estimators are not listed, so that `import *` does not need scikit-learn. `__getattr__`
# imports them when they are first used.
__all__ = [
    "Batch",
    "BilevelProblem",
    "CompositionalProblem",
    "Diverged",
    "Error",
    "InputError",
    "Progress",
    "Run",
    "Set",
    "Stopped",
    "check",
    "load",
    "main",
    "run",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name not in ("AUCClassifier", "LabelCleaner"):
        raise AttributeError(f"module 'nestgrad' has no attribute {name!r}")
    from . import _estimators

    return getattr(_estimators, name)


# Make tracebacks and pickles refer to `nestgrad.Name`, and not to a private module.
for _name in __all__:
    globals()[_name].__module__ = __name__
