"""swingup init"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show

app = typer.Typer()


@app.command(rich_help_panel="Start")
def init(
    preset: Annotated[str, typer.Argument(help="The preset to start from.")] = "cartpole",
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("rig.toml"),
    as_json: JsonOption = False,
) -> None:
    """Write a commented rig file to edit."""
    from sim.rigfile import copy_preset

    copy_preset(preset, out)
    show({"rig": out}, f"Wrote {out}. Edit it to match your rig.", as_json)
