"""All the commands. Each imports the library when it runs."""

import pkgutil
from importlib import import_module
from pathlib import Path

import typer

app = typer.Typer(
    help="Swing up and balance a rig from a fitted value function. Start with `swingup demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if found.name != "app" and (
        commands := getattr(import_module(f"controller.cli.{found.name}"), "app", None)
    ):
        app.add_typer(commands)
