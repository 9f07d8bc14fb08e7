"""swingup report"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show
from controller.cli.export import LogArgument, NamedRigOption

app = typer.Typer()


@app.command(rich_help_panel="Logs")
def report(
    path: LogArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The HTML file; by default beside LOG.")
    ] = None,
    rig: NamedRigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML file with a log's plots, timing and faults."""
    from controller.logs.reader import read_log
    from controller.view.report import write_report
    from sim.rigfile import load_rig

    log = read_log(path)
    out = out or path.with_suffix(".html")
    summary = write_report(log, out, load_rig(rig) if rig else None)
    show({"out": out} | summary, f"Wrote {out}.", as_json)
