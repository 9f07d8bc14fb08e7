"""swingup ports"""

from typing import Annotated

import typer

from controller.cli.common import JsonOption, show

app = typer.Typer()


@app.command(rich_help_panel="Rig")
def ports(
    port: Annotated[
        str | None,
        typer.Argument(metavar="PORT", help="Ask this port whether it is a swingup board."),
    ] = None,
    baud: Annotated[int, typer.Option(min=9600, help="As in the rig file's [board].")] = 500_000,
    as_json: JsonOption = False,
) -> None:
    """List the serial ports, or ask one what is on it."""
    from hardware.ports import find_ports, probe

    if port:
        board = probe(port, baud)
        text = (
            f"{port} is a swingup board: {board.drive}, axes {', '.join(board.axes)}, "
            f"{1 / board.tick_s:g} Hz, {'' if board.calibrated else 'not yet '}calibrated."
        )
        show(board._asdict(), text, as_json)
        return
    found = find_ports()
    rows = [f"{p.port:24} {p.usb_id or 'not USB':10} {p.description}" for p in found]
    rows = [row.removesuffix("n/a").rstrip() for row in rows]  # pyserial's word for no description
    if any(p.usb_id for p in found):
        rows.append("`swingup ports PORT` asks a port whether it is a swingup board.")
    else:
        rows.append("No USB serial port. Plug the board in, with a cable that carries data.")
    show({"ports": [p._asdict() for p in found]}, "\n".join(rows), as_json)
