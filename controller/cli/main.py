"""The entry point. It imports as little as it can, so that `stop` and `--help` are quick."""

import atexit
import gc
import os
import sys

from controller.cli.shortcut import take_shortcut
from hardware.errors import SwingupError


def main() -> None:
    # The matrices are small, and OpenBLAS's idle threads spin on the cores that do the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many objects and little garbage; searching them wastes a fifth of it.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        if not take_shortcut(sys.argv[1:]):
            from controller.cli.app import app

            app(prog_name="swingup")
    except (SwingupError, OSError) as error:
        sys.exit(f"swingup: {error}")
