"""swingup firmware"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, RigArgument, show

app = typer.Typer()


@app.command(rich_help_panel="Rig")
def firmware(
    rig: RigArgument = "cartpole",
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("swingup_board"),
    lines: Annotated[
        bool, typer.Option("--lines", help="Write a short example for lines:PORT instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write an Arduino sketch with the rig file's pins and settings."""
    from hardware.firmware.pins import CHIPS, wiring_of
    from hardware.firmware.sketch import write_sketch
    from sim.rigfile import load_rig

    spec = load_rig(rig).spec
    sketch = write_sketch(spec, out, lines)
    if lines:
        show({"sketch": sketch}, f"Wrote {sketch}. Edit its pins and counts to suit.", as_json)
        return
    pins = {key: used for key, used in wiring_of(spec)._asdict().items() if used}
    text = [
        f"Wrote {sketch} for the rig {spec.name}, wired as:",
        *(f"  {key:20} {', '.join(map(str, used))}" for key, used in pins.items()),
        f"Open it in the Arduino IDE, choose {CHIPS[spec.board.model].menu_name}, and upload.",
    ]
    show({"sketch": sketch, "board": spec.board.model, "pins": pins}, "\n".join(text), as_json)
