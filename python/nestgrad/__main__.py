"""The `nestgrad` command that pip installs: the native program's, with PyTorch's models added."""

from __future__ import annotations

import os
import signal
import sys

from . import _native
from ._data import Staging
from ._models import ModelBridge


def main() -> None:
    # Python would only note Ctrl-C until the engine returns. A run installs its own handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with Staging({}) as staging, ModelBridge(staging, True, {}) as bridge:
        bridge.prints_tracebacks = True
        status = _native.run_program([os.fsencode(word) for word in sys.argv[1:]])
    sys.exit(status)


if __name__ == "__main__":
    main()
