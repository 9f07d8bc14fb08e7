"""Units that a log doesn't state, worked out from its motion."""

import math
from dataclasses import replace

import numpy as np

from controller.refit.motion import Motion
from controller.refit.recording import Recording
from controller.refit.rough import Smoothed, free_pole_fit, rough_fit
from controller.refit.starts import ROUGH_ROWS, uprights
from controller.refit.units import DEGREE
from hardware.errors import SwingupError
from sim.mechanics import GRAVITY, wrap

COUNTS_A_TURN = [400, 600, 800, 1000, 1024, 1200, 1440, 1600, 2000, 2048, 2400, 4000, 4096, 5000]
COUNTS_A_TURN += [8000, 8192, 10_000, 16_384]
FASTEST_RAD_PER_S = 80.0
LONGEST_RAIL_M = 20.0


def _scaled(motion: Motion, axis: int, size: float) -> Motion:
    sizes = np.ones(motion.positions.shape[1])
    sizes[axis] = size
    return replace(
        motion, positions=motion.positions * sizes, count_sizes=motion.count_sizes * abs(sizes)
    )


def in_si_units(motion: Motion, recording: Recording, notes: list[str]) -> Motion:
    """Each conclusion goes into `notes`."""
    unstated, labels = recording.unstated, recording.labels
    if (largest := float(np.abs(motion.actions).max())) > 1.001:
        if "action" in unstated:
            motion = replace(motion, actions=motion.actions / largest)
            notes.append(
                f"The action reaches {largest:.4g}, which was taken as full scale. If it isn't, "
                f"add --column action={labels['action']}:FULL_SCALE."
            )
        else:
            notes.append(f"The action reaches {largest:.3g} times its stated full scale.")
    angle = 1.0
    if "theta" in unstated:
        unit, angle = _angle_unit(motion, labels["theta"])
        motion = _scaled(motion, -1, angle)
        if angle != 1.0:
            notes.append(f"From the motion, theta is in {unit}.")
    if "arm" in unstated:
        if angle not in (1.0, DEGREE) or np.nanmax(np.abs(motion.positions[:, 0])) * angle > 200.0:
            raise SwingupError(
                f"Can't tell the unit of {labels['arm']}. Add --column arm={labels['arm']}:deg, "
                "or the counts in a turn in place of deg."
            )
        motion = _scaled(motion, 0, angle)
    if recording.states[0] == "x":
        motion = _checked_by_lever(motion, unstated, angle == 1.0, notes)
    return motion


def _angle_unit(motion: Motion, label: str) -> tuple[str, float]:
    """Only in the right unit does the pole's acceleration follow the sine of its angle."""
    sample = motion.without_rest()
    if len(sample) == 0:
        return "radians", 1.0
    sample = sample.sample(ROUGH_ROWS)
    readings = motion.positions[:, -1][np.isfinite(motion.positions[:, -1])]
    whole = bool(np.all(readings == np.rint(readings)))
    units = {"degrees": DEGREE} if whole else {"radians": 1.0, "degrees": DEGREE}
    if whole:
        units |= {f"counts, {counts} a turn": math.tau / counts for counts in COUNTS_A_TURN}
    shares = {}
    for unit, size in units.items():
        if (
            np.quantile(np.abs(wrap(np.diff(readings) * size)), 0.9)
            < FASTEST_RAD_PER_S * motion.tick_s
        ):
            shares[unit] = free_pole_fit(Smoothed(_scaled(sample, -1, size)))[1]
    best = min(shares, key=shares.__getitem__, default="")
    if not whole and best:
        # Small swings look alike in any unit, and then radians are the convention.
        best = "radians" if shares.get("radians", math.inf) < 2.0 * shares[best] else best
        if best == "radians" and np.ptp(readings) > 7.0 and shares[best] > shares.get("degrees", 1):
            best = "degrees"
        return best, units[best]
    rivals = [unit for unit in shares if abs(math.log(units[unit] / units[best])) > 0.3]
    if not best or any(shares[unit] < 1.15 * shares[best] for unit in rivals):
        raise SwingupError(
            f"The motion doesn't show the unit of {label}. Add --column theta={label}:deg, or the "
            f"encoder's counts in a turn, as in --column theta={label}:2400."
        )
    return best, units[best]


def _checked_by_lever(
    motion: Motion, unstated: frozenset[str], in_radians: bool, notes: list[str]
) -> Motion:
    """A cart's acceleration swings the pole by ω²/g for each m/s², which fixes the metre."""
    moving = motion.without_rest()
    if not {"x", "theta"} & unstated or len(moving) == 0:
        return motion
    smoothed = Smoothed(moving.sample(ROUGH_ROWS))
    fits = [rough_fit(smoothed, upright, 0.0) for upright in uprights(smoothed)]
    rough = max(fits, key=lambda fit: fit.omega2)
    travel = float(moving.ranges()[:, 0].max())
    metres = abs(rough.lever) * GRAVITY / max(rough.omega2, 1e-9)
    if 0.2 < metres < 5.0 and travel < LONGEST_RAIL_M:
        return motion
    if "theta" in unstated and in_radians and 20.0 < metres < 150.0 and rough.omega2 > 3.0:
        notes.append("From how the cart swings the pole, theta is in degrees.")
        return _scaled(motion, -1, DEGREE)
    if "x" not in unstated or metres > 0.2 or not 0.005 < travel * metres < LONGEST_RAIL_M:
        return motion
    named = (("cm", 0.01), ("mm", 0.001)) if motion.count_sizes[0] != 1.0 else ()
    near = ((unit, size) for unit, size in named if 0.6 < metres / size < 1.6)
    unit, size = next(near, (f"counts, about {1 / metres:.3g} a metre", metres))
    notes.append(f"From how the cart swings the pole, x is in {unit}.")
    return _scaled(motion, 0, size)
