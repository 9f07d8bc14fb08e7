"""Surveying a rig at low power: its wiring's signs, its ends and centre, and the pole's zero."""

import math
import statistics

from hardware.board import Board
from hardware.calibration import Calibration, Sign
from hardware.errors import SwingupError
from hardware.jogging import Jog
from hardware.pole import MAX_SWING, Progress, brake, calm, find_coupling, find_hanging

MIN_TRAVEL = 0.9  # of what the rig file states; limit switches sit inside the end stops
NUDGE = 0.12  # limits
SHAKES = 3
CHANGED = "differs from when it was calibrated. Check the wiring, and run `swingup calibrate`."


def _find_motor(jog: Jog, swing: float) -> None:
    """Try both ways, since the rig may be standing at an end."""
    play = jog.play
    tries = [(way, jog.break_away(way, play, swing)) for way in (1, -1)]
    moves = [(way * move[0], move[1]) for way, move in tries if move]
    if not moves:
        raise SwingupError(
            f"{jog.axis.name} did not move at up to {jog.spec.board.calibration_power:.0%} power: "
            "the motor is stalled, or its encoder is dead. Check the motor's supply, "
            "board.motor_pins and board.enable_pin, and that the rig runs freely. If it did move, "
            "check the encoder; if it is only stiff, raise board.calibration_power."
        )
    if len({sign for sign, _ in moves}) > 1:
        raise SwingupError(
            "The motor turns the same way for both signs of the action. Check its direction wire, "
            "and that board.bridge is the kind of your H-bridge."
        )
    jog.motor_sign = moves[0][0]
    jog.breakaway = statistics.fmean(power for _, power in moves)


def _leave_switch(jog: Jog, limit: float) -> None:
    """Nothing says which end a pressed switch is at, so try a little way in each direction."""
    start = jog.position
    for target in (start + NUDGE * limit, start - NUDGE * limit):
        if jog.board.switch_pressed:
            jog.move_to(target)
            jog.halt()
    if jog.board.switch_pressed:
        raise SwingupError(
            "A limit switch stays pressed. Move the rig to its middle by hand; if it is there, "
            "check the switches' wiring and board.switches_normally_closed."
        )


def _find_end(jog: Jog, direction: int) -> float:
    jog.move_to(direction * math.inf)
    end = jog.position
    jog.halt(0.2)
    return end


def _find_centre(jog: Jog, limit: float, known: Calibration | None) -> tuple[float, int]:
    """The centre, and the counts from end to end."""
    settings, counts_per_unit = jog.spec.board, jog.axis.counts_per_unit
    if jog.spec.stepper and not settings.limit_switch_pins:
        raise SwingupError(
            "A stepper can't feel its end stops. Fit limit switches (board.limit_switch_pins), or "
            'set `homing = "none"` under [board] and centre the rig by hand before each run.'
        )
    _leave_switch(jog, limit)
    low = _find_end(jog, -1)
    if known and known.travel_counts:
        travel = known.travel_counts / counts_per_unit
    else:
        travel = _find_end(jog, 1) - low
    if travel / 2 < MIN_TRAVEL * limit:
        raise SwingupError(
            f"{jog.axis.name} travels only ±{travel / 2:.3f} {jog.axis.unit}, and the rig file's "
            f"limit is {limit:g}. That is from the centre to each end, not the whole travel. Check "
            "it, the axis's counts, and that nothing is in the way. If the rig is only stiff, "
            "raise board.calibration_power."
        )
    return low + travel / 2, round(travel * counts_per_unit)


def _go_to_centre(jog: Jog, centre: float, limit: float) -> None:
    """Past it and back, which also shakes the pole enough to show which way it counts."""
    overshoot = math.copysign(NUDGE * limit, centre - jog.position)
    for target in (centre + overshoot, centre - overshoot, centre):
        if not jog.move_to(target):
            raise SwingupError(
                f"{jog.axis.name} was stopped on its way to the centre. Clear its path, check the "
                "belt and the motor's encoder, and run `swingup calibrate`."
            )
    jog.halt()


def _shake_out_coupling(jog: Jog, centre: float, limit: float, hanging: float) -> float:
    """A widely swinging pole may be level at each jolt, and so not feel it."""
    for _ in range(SHAKES):
        _go_to_centre(jog, centre, limit)
        jog.disarm()  # the fit may take longer than the board's timeout
        coupling = find_coupling(jog, hanging)
        jog.arm()
        if coupling:
            return coupling
    raise SwingupError(
        "The pole did not follow the moves as a free pole does. Keep hands and cables off it, "
        "check that its encoder's coupling is tight, and try again."
    )


def _fewest_reversed(motor: int, pole: int, axes: int) -> tuple[Sign, tuple[Sign, ...]]:
    """A rig's mirror image obeys the same equations, so blame as few wires as possible."""
    signs = [motor, 1, pole][: axes + 1]
    mirror = -1 if sum(signs) < 0 else 1
    first, *rest = map(_sign, (mirror * sign for sign in signs))
    return first, tuple(rest)


def _sign(value: int) -> Sign:
    return 1 if value > 0 else -1


def survey(board: Board, known: Calibration | None, progress: Progress) -> Calibration:
    """Set the board's signs and origins. A `known` calibration is checked, and saves one end."""
    spec = board.spec
    limit, carried = spec.axes[0].limit, len(spec.axes) == 2
    if spec.action_count != 1 or not spec.axes[-1].hangs or len(spec.axes) != 1 + bool(limit):
        raise SwingupError(
            "Only a pendulum, or a pole on a cart or an arm, can be calibrated. Have this rig's "
            "board say in its hello that it is calibrated, or connect to it with lines:PORT."
        )
    try:
        jog = Jog(board)
        progress("Finding where the pole hangs")
        # A pole that has just fallen swings for minutes. Known wiring lets the motor stop it.
        if known and not carried:
            jog.motor_sign = known.motor_sign * known.axis_signs[0]
            brake(jog, known.breakaway)
        hanging = find_hanging(jog, progress, wide=known is not None)
        jog.arm()
        if not spec.stepper:
            progress("Finding which way the motor turns")
            _find_motor(jog, hanging.swing + abs(hanging.angle))
            if known and jog.motor_sign != known.motor_sign * known.axis_signs[0]:
                raise SwingupError(f"The direction of the motor or its encoder {CHANGED}")
        centre, travel_counts = -jog.origins[0] / jog.axis.counts_per_unit, None
        if limit and spec.board.homing == "ends":
            progress("Finding the ends of the travel")
            centre, travel_counts = _find_centre(jog, limit, known)
        coupling = 1.0
        if limit:
            progress("Going to the centre")
            coupling = _shake_out_coupling(jog, centre, limit, hanging.angle)
            progress("Calming the pole")
            calm(jog, hanging, coupling, centre)
        if hanging.swing > MAX_SWING:
            jog.disarm()
            hanging = find_hanging(jog, progress)
    finally:
        board.disarm()
    pole_sign = 1 if coupling > 0.0 else -1
    motor_sign, axis_signs = _fewest_reversed(jog.motor_sign, pole_sign, len(spec.axes))
    if known and axis_signs != known.axis_signs:
        raise SwingupError(f"The direction of the pole's encoder {CHANGED}")
    zeros = [(centre, 0.0)] * carried + [(hanging.angle, math.pi)]
    board.motor_sign = motor_sign
    board.mapping = [
        (origin, sign / axis.counts_per_unit, offset - sign * zero)
        for origin, sign, axis, (zero, offset) in zip(
            jog.origins, axis_signs, spec.axes, zeros, strict=True
        )
    ]
    return Calibration(
        motor_sign=motor_sign,
        axis_signs=axis_signs,
        travel_counts=travel_counts,
        breakaway=round(jog.breakaway, 4),
    )
