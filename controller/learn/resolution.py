"""Noticing that a rig file has the wrong counts for the pole's encoder.

Presets' counts are often left as they are, or an encoder's lines given for its counts. Gravity
pulls as the sine of the true angle, and a cart tilts its pole by ẍ/g, so motion shows the scale.
"""

import math
from collections.abc import Sequence

import numpy as np

from controller.refit.motion import Trajectory
from sim.jit import Floats
from sim.mechanics import GRAVITY
from sim.rigfile import RigFile

SMOOTHING_S = 0.16
SCALES = np.geomspace(1 / 5, 5, 161)  # of the readings to the true angle
LEAST_ERROR = 0.08
MOST_MISS = 0.5  # left by the best scale, as a share of that left by the rig file's


def doubt_counts(rig: RigFile, trajectories: Sequence[Trajectory], delay_s: float) -> str | None:
    """What to tell the user, if another resolution explains the pole's motion far better."""
    window = np.hanning(max(round(SMOOTHING_S / rig.tick_s), 5))
    runs = [
        run
        for run in trajectories
        if len(run.time_s) > 4 * len(window) and np.isfinite(run.positions).all()
    ]
    if not runs:
        return None

    def miss(scale: float) -> float:
        table = np.concatenate([_terms(rig, run, scale, window, delay_s) for run in runs])
        effect, causes = table[:, 0], table[:, 1:]
        return float(np.std(effect - causes @ np.linalg.lstsq(causes, effect)[0]))

    best = min(SCALES, key=miss)
    if abs(math.log(best)) < LEAST_ERROR or miss(best) > MOST_MISS * miss(1.0):
        return None
    stated = rig.axes["theta"].counts_per_unit * math.tau
    also = " If it is right, check axes.x.counts_per_m." * ("x" in rig.axes)
    return (
        f"The pole moves as if its encoder had about {float(f'{best * stated:.2g}'):g} counts a "
        f"turn, and the rig file says {stated:g}. Correct axes.theta.counts_per_turn: it is four "
        f"times the encoder's lines.{also}"
    )


def _terms(rig: RigFile, run: Trajectory, scale: float, window: Floats, delay_s: float) -> Floats:
    """Columns of the pole's acceleration as read, then of its causes. φ is from hanging."""
    read = np.unwrap(run.positions[:, -1]) - math.pi
    read -= math.tau * round(read[0] / math.tau)
    speed = np.gradient(read, rig.tick_s)
    sin, cos = np.sin(read / scale), np.cos(read / scale)
    carrier_speed = np.gradient(run.positions[:, 0], rig.tick_s)
    carried = np.gradient(carrier_speed, rig.tick_s) * cos
    if "x" in rig.axes:
        causes = [sin - carried / GRAVITY]
    elif len(rig.axes) == 2:
        causes = [sin, carried, carrier_speed**2 * sin * cos]
    else:
        action = np.interp(run.time_s - delay_s - rig.tick_s / 2, run.time_s, run.actions[:, 0])
        causes = [sin, action, np.sign(action), np.sign(speed)]
    columns = np.gradient(speed, rig.tick_s), speed, *causes
    return np.column_stack([np.convolve(column[2:-2], window, "valid") for column in columns])
