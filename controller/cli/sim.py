"""swingup sim"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from controller.cli.common import JsonOption, RigArgument, show

app = typer.Typer()
TROUBLE = "Rehearsing trouble"


@app.command(rich_help_panel="Rig")
def sim(
    rig: RigArgument,
    bind: Annotated[
        str | None,
        typer.Option(metavar="ENDPOINT", help="ipc://PATH or tcp://HOST:PORT; else a private one."),
    ] = None,
    pty: Annotated[
        bool, typer.Option("--pty", help="Be a serial port, which needs calibrating.")
    ] = False,
    lines: Annotated[
        bool, typer.Option("--lines", help="Be a serial port that prints lines, for lines:PORT.")
    ] = False,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Take one tick for each answer, repeatably.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the noise and the start.")] = 0,
    start: Annotated[
        str | None,
        typer.Option(metavar="STATE", help="hanging, upright, or numbers such as 0,0.1,0,0."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `swingup refit`: be that rig's twin.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="On exit, write the true states as .npz.")
    ] = None,
    backwards: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART", help="Reverse `motor`, or an axis's encoder.", rich_help_panel=TROUBLE
        ),
    ] = None,
    loss: Annotated[
        float,
        typer.Option(
            help="The share of frames lost each way: 0.05 is 5%.", rich_help_panel=TROUBLE
        ),
    ] = 0.0,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND:AT:FOR",
            help="reboot, silence, freeze, jump and others, in seconds from arming.",
            rich_help_panel=TROUBLE,
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Serve a noisy simulated board, until Ctrl-C."""
    from hardware.schema import validated
    from sim.board_options import BoardOptions
    from sim.rigfile import load_rig
    from sim.serve import stop_on_signals
    from sim.serve_loop import serve
    from sim.system import System

    def announce(address: str) -> None:
        named = shlex.quote(rig)
        connect = f"{named} --connect {shlex.quote(address)}"
        twin = f" --model {shlex.quote(str(model))}" if model else ""
        steps = [f"calibrate {connect}"] if pty and not lines else []
        steps += [f"train {named}{twin} --out policy.npz", f"run {connect} --policy policy.npz"]
        text = f"Simulating {rig} at {address} until Ctrl-C. In another terminal:"
        show({"address": address}, "\n  swingup ".join([text, *steps]), as_json)

    link = {"bind": bind, "pty": pty, "lines": lines, "lockstep": lockstep}
    trouble = {"loss": loss, "faults": fault or (), "backwards": backwards or ()}
    options = {**link, **trouble, "seed": seed, "start": start, "truth": truth}
    rig_file = load_rig(rig)
    if model:
        from controller.refit.fitfile import load_model

        system = System(rig_file, load_model(model, rig_file))
    else:
        system = System(rig_file)
    serve(system, validated(BoardOptions, options, "sim"), announce, stop_on_signals())
