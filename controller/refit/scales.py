"""Units that a log doesn't state, worked out from its motion."""

import math
from dataclasses import replace

import numpy as np

from controller.refit.motion import Motion
from controller.refit.physical import MIN_ROWS, quick_cost
from controller.refit.recording import Recording
from controller.refit.rough import Smoothed, free_pole_fit, rough_fit
from controller.refit.starts import ROUGH_ROWS, uprights
from controller.refit.units import DEGREE
from hardware.errors import SwingupError
from sim.mechanics import GRAVITY, wrap
from sim.plant import Plant

Units = dict[str, float]  # each one's size in SI, with the likeliest first

COUNTS_A_TURN = [400, 600, 800, 1000, 1024, 1200, 1440, 1600, 2000, 2048, 2400, 4000, 4096, 5000]
COUNTS_A_TURN += [8000, 8192, 10_000, 16_384]
FASTEST_RAD_PER_S = 80.0
LONGEST_RAIL_M = 50.0
CLEAR_LEAD = 10.0  # in log-likelihood, by which a unit must beat a likelier one


def in_si_units(plant: Plant, motion: Motion, recording: Recording, notes: list[str]) -> Motion:
    """Where several readings are plausible, the model's likelihood decides. `notes` says which."""
    unstated, labels = recording.unstated, recording.labels
    motion = _within_full_scale(motion, recording, notes)
    moving = motion.without_rest().sample(ROUGH_ROWS)
    if len(moving) < MIN_ROWS:
        return motion
    carrier, readings = plant.measured[0], []
    angles = _angle_units(moving, labels["theta"]) if "theta" in unstated else {"": 1.0}
    for angle, size in angles.items():
        if carrier == "theta" or carrier not in unstated:
            others = {"": 1.0}
        elif carrier == "x":
            others = _length_units(_scaled(moving, size))
        else:
            others = _arm_units(moving, angle, labels["arm"])
        readings += [(angle, other, size, other_size) for other, other_size in others.items()]
    costs = [0.0]
    if len(readings) > 1:
        # Densities are compared in the log's own units.
        costs = [
            rank * CLEAR_LEAD / len(moving)
            + quick_cost(plant, _scaled(moving, size, other_size))
            - math.log(size * other_size)
            for rank, (_, _, size, other_size) in enumerate(readings)
        ]
    angle, other, size, other_size = readings[int(np.argmin(costs))]
    for name, unit in ((carrier, other), ("theta", angle)):
        if unit not in ("", "radians", "metres"):
            notes.append(f"From the motion, {name} is in {unit}.")
    return _scaled(motion, size, other_size)


def _scaled(motion: Motion, angle: float, carrier: float = 1.0) -> Motion:
    sizes = np.array([carrier, angle])[-motion.positions.shape[1] :]
    return replace(
        motion, positions=motion.positions * sizes, count_sizes=motion.count_sizes * sizes
    )


def _within_full_scale(motion: Motion, recording: Recording, notes: list[str]) -> Motion:
    largest = float(np.abs(motion.actions).max())
    if largest <= 1.001:
        return motion
    if "action" not in recording.unstated:
        notes.append(f"The action reaches {largest:.3g} times its stated full scale.")
        return motion
    notes.append(
        f"The action reaches {largest:.4g}, which was taken as full scale. If it isn't, "
        f"add --column action={recording.labels['action']}:FULL_SCALE."
    )
    return replace(motion, actions=motion.actions / largest)


def _is_counts(motion: Motion, axis: int) -> bool:
    readings = motion.positions[motion.rows, axis]
    return not np.any(np.abs(readings - np.rint(readings)) > 0.0)


def _angle_units(motion: Motion, label: str) -> Units:
    """Only in the right unit does the pole's acceleration follow the sine of its angle."""
    readings = motion.positions[motion.rows, -1]
    readings = readings[np.isfinite(readings)]
    counted = _is_counts(motion, -1)
    units = {"degrees": DEGREE} if counted else {"radians": 1.0, "degrees": DEGREE}
    if counted:
        units |= {f"counts, {counts} a turn": math.tau / counts for counts in COUNTS_A_TURN}
    elif np.ptp(readings) < 0.3:
        return {"radians": 1.0}
    fastest = FASTEST_RAD_PER_S * motion.tick_s
    shares = {
        unit: free_pole_fit(Smoothed(_scaled(motion, size)))[1]
        for unit, size in units.items()
        if np.quantile(np.abs(wrap(np.diff(readings) * size)), 0.9) < fastest
    }
    if shares:
        best = min(shares, key=shares.__getitem__)
        if not counted:
            return {unit: units[unit] for unit in shares if shares[unit] < 2.0 * shares[best]}
        rivals = [unit for unit in shares if abs(math.log(units[unit] / units[best])) > 0.3]
        if all(shares[unit] > 1.15 * shares[best] for unit in rivals):
            return {best: units[best]}
    raise SwingupError(
        f"The motion doesn't show the unit of {label}. Add --column theta={label}:deg, or the "
        f"encoder's counts in a turn, as in --column theta={label}:2400."
    )


def _arm_units(motion: Motion, angle: str, label: str) -> Units:
    if _is_counts(motion, 0):
        raise SwingupError(
            f"The motion doesn't show the unit of {label}. Add --column arm={label}:deg, or the "
            f"encoder's counts in a turn, as in --column arm={label}:2048."
        )
    # The lever is a free parameter, so only the pole's speed terms tell; a log mostly has one unit.
    in_degrees = angle == "degrees" or (not angle and motion.ranges()[:, 0].max() > 30.0)
    return {"degrees": DEGREE} if in_degrees else {"radians": 1.0}


def _length_units(motion: Motion) -> Units:
    """A cart's acceleration swings the pole by ω²/g for each m/s², which fixes the metre."""
    smoothed = Smoothed(motion)
    fits = [rough_fit(smoothed, upright, 0.0) for upright in uprights(smoothed)]
    rough = max(fits, key=lambda fit: fit.omega2)
    travel, swing = float(motion.ranges()[:, 0].max()), abs(rough.lever) * GRAVITY
    if _is_counts(motion, 0) and rough.omega2 > 1.0 and swing > 0.0:
        size = swing / rough.omega2
        return (
            {"mm": 1e-3}
            if 0.8e-3 < size < 1.25e-3
            else {f"counts, about {1 / size:.0f} a metre": size}
        )
    units = {"metres": 1.0} if travel < LONGEST_RAIL_M else {}
    for unit, size in (("cm", 0.01), ("mm", 0.001)):
        if 1.0 < swing / size < 600.0 and travel * size > 1e-3:  # an ω² that a pole could have
            units[unit] = size
    return units or {"metres": 1.0}
