"""All the commands, in the order of a user's first day. Each imports the library when it runs."""

from typing import Annotated

import typer

from controller.cli import (
    calibrate,
    control,
    demo,
    evaluate,
    export,
    firmware,
    init,
    keys,
    learn,
    ports,
    refit,
    replay,
    report,
    run,
    sim,
    train,
)
from controller.cli.help import PanelledCommand, PanelledGroup

START = demo, init, train, learn
RIG = sim, firmware, ports, calibrate, keys
RUN = run, control
LOGS = refit, evaluate, report, export, replay

app = typer.Typer(
    help="Swing up and balance a rig from a fitted value function. Start with `swingup demo`.",
    cls=PanelledGroup,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (*START, *RIG, *RUN, *LOGS):
    for command in module.app.registered_commands:
        command.cls = PanelledCommand
    app.add_typer(module.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        installed = [found.version for found in distributions(name="swingup")]
        print("swingup", *installed[:1] or ["(not installed)"])
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
