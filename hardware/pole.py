"""What a hanging pole's motion says of its encoder: where down is, and which way it counts."""

import itertools
import math

import numpy as np

from hardware.errors import SwingupError
from hardware.jogging import Jog

REST_S = 1.2  # a pole of up to 2 m that is swinging shows it within this
REST_TIMEOUT_S = 15.0
MAX_SWING = math.radians(30)
MAX_DRIVEN_SWING = math.radians(0.5)  # any more would hide a pendulum's first move
STRIDE_S = 0.04
MIN_T_STATISTIC = 5.0
CALM = math.radians(1.5)
CALMING_ROUNDS = 6
DAMPING_RATIO = 0.3


def _turning_points(angles: list[float], count: float) -> list[float]:
    points: list[float] = []
    extreme, direction = angles[0], 0.0
    for angle in angles:
        if (angle - extreme) * direction > 0.0:
            extreme = angle
        elif abs(angle - extreme) > 2.5 * count:
            points += [extreme] * bool(direction)
            extreme, direction = angle, math.copysign(1.0, angle - extreme)
    return points


def find_hanging(jog: Jog) -> tuple[float, float]:
    """The pole's reading at rest, and how far it swings about that.

    A good bearing swings for minutes, so a small, free swing is measured by its middle.
    """
    count = 1.0 / jog.spec.axes[-1].counts_per_unit
    max_swing = MAX_DRIVEN_SWING if jog.axis.hangs else MAX_SWING
    angles: list[float] = []
    window = round(REST_S / jog.spec.tick_s)
    for _ in jog.during(REST_TIMEOUT_S):
        jog.step(0.0)
        angles.append(jog.positions[-1])
        if len(angles) < window or len(angles) % max(1, window // 8):
            continue
        low, high = min(angles[-window:]), max(angles[-window:])
        if high - low < 4.5 * count:
            return (low + high) / 2, (high - low) / 2
        if len(points := _turning_points(angles, count)[-4:]) == 4:
            # This weighting cancels a steady decay.
            first, second = ((a + 2 * b + c) / 4 for a, b, c in (points[:3], points[1:]))
            swing = max(abs(b - a) for a, b in itertools.pairwise(points)) / 2
            if swing < max_swing and abs(first - second) < 1.5 * count:
                return (first + second) / 2, swing
    raise SwingupError(
        "The pole is moving, so its zero can't be found. Steady it, let it hang, and try again. "
        "If it does hang still, its encoder picks up noise: check that cable and its ground."
    )


def find_coupling(jog: Jog, hanging: float) -> float:
    """k/ω in φ̈ = −ω² sin φ + k·ẍ cos φ, where φ is the angle from hanging.

    It is positive if the pole's encoder agrees with the driven axis's.
    """
    time_s, x, angle = np.array(jog.trace).T
    if np.ptp(angle) * jog.spec.axes[-1].counts_per_unit < 2.5:
        raise SwingupError(
            "The rig moved, but the pole's encoder did not count. Check that the pole swings "
            "freely, and the encoder's power and both signal wires (board.pole_encoder_pins). "
            "If a stepper did not really turn, check its driver's power and board.enable_pin."
        )
    grid = np.arange(time_s[0], time_s[-1], max(STRIDE_S, jog.spec.tick_s))
    x, phi = np.interp(grid, time_s, x), np.interp(grid, time_s, angle) - hanging
    causes = np.column_stack([np.sin(phi[1:-1]), np.diff(x, 2) * np.cos(phi[1:-1])])
    effect = np.diff(phi, 2)
    inverse = np.linalg.pinv(causes.T @ causes)
    fit = inverse @ causes.T @ effect
    error = np.std(effect - causes @ fit) * math.sqrt(inverse[1, 1])
    if fit[0] >= 0.0 or abs(fit[1]) <= MIN_T_STATISTIC * error:
        raise SwingupError(
            "The pole did not follow the moves as a free pole does. Keep hands and cables off it, "
            "check that its encoder's coupling is tight, and try again."
        )
    return float(fit[1] * (grid[1] - grid[0]) / math.sqrt(-fit[0]))


def calm(jog: Jog, hanging: float, coupling: float, centre: float) -> None:
    """Move under the pole, so that it is left hanging nearly still. Gives up if that fails."""
    before = math.inf
    for _ in range(CALMING_ROUNDS):
        swing = 0.0
        for _ in jog.during(REST_S / 2):
            phi = jog.positions[-1] - hanging
            swing = max(swing, abs(phi))
            jog.cruise(-2 * DAMPING_RATIO * phi / coupling + (centre - jog.position))
        if not CALM < swing < before:
            break
        before = swing
    jog.halt()
