"""swingup export"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show

app = typer.Typer()
LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="A log that `run` wrote.")]
NamedRigOption = Annotated[
    str | None,
    typer.Option("--rig", metavar="RIG", help="The rig file; needed only for a plant of your own."),
]


@app.command(rich_help_panel="Logs")
def export(
    path: LogArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV file; by default beside LOG.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a log's ticks as CSV."""
    from controller.logs.export import export_csv
    from controller.logs.reader import read_log

    log = read_log(path)
    out = out or path.with_suffix(".csv")
    columns = export_csv(log, out)
    note = "" if log.complete else " The log was cut short, or is still being written."
    result = {"out": out, "rows": len(log), "columns": columns, "complete": log.complete}
    show(result, f"Wrote {len(log):,} ticks to {out}.{note}", as_json)
