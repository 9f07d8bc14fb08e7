"""swingup firmware"""

from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, show
from hardware.errors import SwingupError

app = typer.Typer()


@app.command(rich_help_panel="Rig")
def firmware(
    rig: Annotated[
        str | None, typer.Argument(metavar="RIG", help="A preset's name, or a TOML file.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("swingup_board"),
    lines: Annotated[
        bool, typer.Option("--lines", help="Write a short example for lines:PORT instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write an Arduino sketch with the rig file's pins and settings."""
    from hardware.firmware.pins import CHIPS, label, wiring_of
    from hardware.firmware.sketch import write_lines_example, write_sketch

    if lines:
        sketch = write_lines_example(out)
        show({"sketch": sketch}, f"Wrote {sketch}. Edit its pins and counts to suit.", as_json)
        return
    if rig is None:
        raise SwingupError("Name the rig file, which has the pins: `swingup firmware rig.toml`.")
    from sim.rigfile import load_rig

    spec = load_rig(rig).spec
    sketch, model = write_sketch(spec, out), spec.board.model
    pins = {key: used for key, used in wiring_of(spec)._asdict().items() if used}
    text = [
        f"Wrote {sketch} for {rig}, wired as:",
        *(f"  {key:20} {', '.join(label(n, model) for n in used)}" for key, used in pins.items()),
        f"Open it in the Arduino IDE, choose {CHIPS[model].menu_name}, and upload.",
    ]
    show({"sketch": sketch, "board": model, "pins": pins}, "\n".join(text), as_json)
