"""The entry point. Commands import the library only when they run, to keep `--help` quick."""

import importlib
import pkgutil
import sys
from pathlib import Path

import typer

from hardware.errors import SwingupError

app = typer.Typer(
    help="Swing up and balance a rig from a fitted value function. Start with `swingup demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
    module = (
        importlib.import_module(f"controller.cli.{found.name}") if found.name != "main" else None
    )
    if commands := getattr(module, "app", None):
        app.add_typer(commands)


def main() -> None:
    try:
        app(prog_name="swingup")
    except (SwingupError, OSError) as error:
        sys.exit(f"swingup: {error}")
