"""The entry point. It imports as little as it can, so that `stop` and `--help` are quick."""

import sys

from controller.cli.shortcut import take_shortcut
from hardware.errors import SwingupError


def main() -> None:
    try:
        if not take_shortcut(sys.argv[1:]):
            from controller.cli.app import app

            app(prog_name="swingup")
    except (SwingupError, OSError) as error:
        sys.exit(f"swingup: {error}")
