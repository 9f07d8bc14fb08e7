"""All the commands, in the order of a user's first day. Each imports the library when it runs."""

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

START = demo, init, train, learn
RIG = sim, firmware, ports, calibrate, keys
RUN = run, control
LOGS = refit, evaluate, report, export, replay

app = typer.Typer(
    help="Swing up and balance a rig from a fitted value function. Start with `swingup demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (*START, *RIG, *RUN, *LOGS):
    app.add_typer(module.app)
