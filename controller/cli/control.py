"""swingup status, stop, arm, load, target and push: the commands to a running daemon."""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption
from controller.cli.shortcut import show_statuses
from controller.daemon.client import ask, ask_each

app = typer.Typer()
NameOption = Annotated[str | None, typer.Option(help="Which daemon, if several are running.")]
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # or -0.1 would be taken for an option


@app.command(rich_help_panel="Run")
def status(name: NameOption = None, as_json: JsonOption = False) -> None:
    """Show what each running daemon is doing."""
    show_statuses(ask_each(name, True, "status"), as_json)


@app.command(rich_help_panel="Run")
def stop(
    name: NameOption = None,
    every: Annotated[bool, typer.Option("--all", help="Every daemon of yours.")] = False,
    leave: Annotated[bool, typer.Option("--exit", help="End the daemon too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Ramp the motor down and disarm."""
    show_statuses(ask_each(name, every, "stop", exit=leave), as_json)


@app.command(rich_help_panel="Run")
def arm(name: NameOption = None, as_json: JsonOption = False) -> None:
    """Clear any fault and start the motor again."""
    show_statuses([ask(name, "arm")], as_json)


@app.command(rich_help_panel="Run")
def load(
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="From `swingup train`.")],
    name: NameOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a running daemon's policy, between two ticks."""
    show_statuses([ask(name, "load", path=str(policy.absolute()))], as_json)


@app.command(rich_help_panel="Run", context_settings=NEGATIVE_NUMBERS)
def target(
    position: Annotated[float, typer.Argument(help="From the centre, in m; an arm's in rad.")],
    name: NameOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move the place where the cart balances."""
    show_statuses([ask(name, "target", position=position)], as_json)


@app.command(rich_help_panel="Run", context_settings=NEGATIVE_NUMBERS)
def push(
    speed: Annotated[float, typer.Argument(help="Added to the axis's speed, in rad/s or m/s.")],
    axis: Annotated[str, typer.Option(help="A measured state.")] = "theta",
    name: NameOption = None,
    as_json: JsonOption = False,
) -> None:
    """Knock a simulated pole."""
    show_statuses([ask(name, "push", axis=axis, speed=speed)], as_json)
