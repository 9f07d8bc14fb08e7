"""swingup calibrate"""

from contextlib import closing

import typer

from controller.cli.common import ConnectOption, JsonOption, RigArgument, say, show

app = typer.Typer()


@app.command(rich_help_panel="Rig")
def calibrate(rig: RigArgument, address: ConnectOption, as_json: JsonOption = False) -> None:
    """Find a rig's signs, ends, zero and dead zone. It moves, at low power."""
    from controller.daemon.stoppable import stoppable
    from hardware import framed
    from hardware.calibration import calibration_path
    from hardware.connect import connect
    from sim.rigfile import load_rig

    spec = load_rig(rig).spec
    with stoppable(spec.name, address, "calibrating"), closing(connect(spec, address)) as connected:
        try:
            found = framed.calibrate(connected, lambda step: say(f"{step}..."))
        except KeyboardInterrupt:
            say("Stopped, with the motor off. Nothing was saved.")
            raise
    result: dict[str, object] = {"calibrated": True, "round_trip_s": connected.round_trip_s}
    if found is None or not isinstance(connected, framed.FramedRig):
        text = "This board's positions are calibrated already. There is nothing to save."
        show(result | {"file": None}, text, as_json)
        return
    names = ["motor", *(axis.name for axis in spec.axes)]
    signs = dict(zip(names, (found.motor_sign, *found.axis_signs), strict=True))
    backwards = ", ".join(name for name, sign in signs.items() if sign < 0)
    reach = found.travel_counts and found.travel_counts / spec.axes[0].counts_per_unit / 2
    path = calibration_path(connected.board.info.board_id)
    lines = [f"Backwards    {backwards + ' (corrected in software)' if backwards else 'nothing'}"]
    if reach:
        driven = spec.axes[0]
        lines.append(f"Travel       ±{reach:.3f} {driven.unit}; the limit is {driven.limit:g}")
    if not spec.stepper:
        lines.append(f"Dead zone    {found.breakaway:.1%} of full power")
    lines += [
        f"Round trip   {connected.round_trip_s * 1000:.1f} ms",
        f"Saved as {path}, where `learn` and `run` find it.",
    ]
    result |= {"signs": signs, "reach": reach, "dead_zone": found.breakaway, "file": path}
    show(result, "\n".join(lines), as_json)
