"""Arguments and output that the commands share."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated

import typer

RigArgument = Annotated[str, typer.Argument(metavar="RIG", help="A preset's name, or a TOML file.")]
ConnectOption = Annotated[
    str,
    typer.Option(
        "--connect", metavar="ADDRESS", help="A ZeroMQ endpoint, a serial port, or lines:PORT."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object, and no more.")]


def option(panel: str, text: str, metavar: str | None = None) -> object:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


def say(text: str) -> None:
    """Print progress, where it can't mix with a result."""
    print(text, file=sys.stderr, flush=True)


def show(result: Mapping[str, object], text: str, as_json: bool) -> None:
    """Print a command's result."""
    print(json.dumps(result, default=str, allow_nan=False) if as_json else text, flush=True)
