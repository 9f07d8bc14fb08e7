"""swingup refit"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show

app = typer.Typer()


@app.command(rich_help_panel="Logs")
def refit(
    logs: Annotated[
        list[Path], typer.Argument(metavar="LOG", help="Logs of one rig: from `run`, CSV or .npz.")
    ],
    rig: Annotated[
        str | None,
        typer.Option(
            "--rig", metavar="RIG", help="A preset or rig file, to name the kind of plant."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=COLUMN[:UNIT]",
            help="Place time, action or a state, as in theta=angle:deg, x=3:cm or action=u:12.",
        ),
    ] = None,
    tick: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Seconds between rows, in place of a time column."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the model, for `train --model` and `sim --model`."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Draw measured against predicted motion: .png, .svg or .pdf."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a physical model, the delay, and A, B and σ to logs."""
    from controller.refit import pipeline
    from controller.refit.outputs import check_outputs, write_outputs
    from controller.refit.text import describe
    from sim.rigfile import load_rig

    check_outputs(logs, out, plot)
    result = pipeline.refit(logs, load_rig(rig) if rig else None, column or (), tick)
    written, messages = write_outputs(result, out, plot)
    show(
        result.report | written,
        "\n".join([describe(result.report), "", *messages]).rstrip(),
        as_json,
    )
