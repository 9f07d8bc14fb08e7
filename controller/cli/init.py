"""swingup init"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show
from sim.presets import PRESETS, copy_preset

app = typer.Typer()


@app.command(rich_help_panel="Start")
def init(
    preset: Annotated[
        str, typer.Argument(metavar="PRESET", help=f"{', '.join(PRESETS)}.")
    ] = "cartpole",
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("rig.toml"),
    as_json: JsonOption = False,
) -> None:
    """Write a commented rig file to edit."""
    copy_preset(preset, out)
    text = (
        f"Wrote {out}. Edit it to match your rig, and give its path wherever a command takes RIG."
    )
    show({"rig": out}, text, as_json)
