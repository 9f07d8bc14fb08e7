"""What a hanging pole's motion says of its encoder: where down is, and which way it counts."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hardware.errors import SwingupError
from hardware.jogging import Jog

Progress = Callable[[str], None]
REST_S = 1.2  # a pole of up to 2 m that is swinging shows it within this
ASK_AFTER_S, REST_TIMEOUT_S = 6.0, 30.0
MAX_SWING = math.radians(30)
MAX_DRIVEN_SWING = math.radians(0.5)  # any more would hide a pendulum's first move
MAX_DRAG = 0.03  # limits; a carrier that its pole drags further would hide its own first move
STRIDE_S = 0.04
MIN_T_STATISTIC = 5.0
CALM = math.radians(1.5)
CALMING_S, WIDE_CALMING_S = 3.6, 30.0
DAMPING_RATIO = 0.3
BRAKING_S_PER_RAD = 0.1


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


class Hanging(NamedTuple):
    angle: float  # the pole's reading at rest
    swing: float  # how far it swings about that


def find_hanging(jog: Jog, progress: Progress, wide: bool = False) -> Hanging:
    """A good bearing swings for minutes, so a free swing is measured by its middle.

    A swing beyond MAX_SWING gives only a rough answer, and is taken only if `wide`.
    """
    count = 1.0 / jog.spec.axes[-1].counts_per_unit
    max_swing = MAX_DRIVEN_SWING if jog.axis.hangs else MAX_SWING
    angles: list[float] = []
    window, asked = round(REST_S / jog.spec.tick_s), False
    for elapsed_s in jog.during(REST_TIMEOUT_S):
        jog.step(0.0)
        angles.append(jog.positions[-1])
        if len(angles) < window or len(angles) % max(1, window // 8):
            continue
        low, high = min(angles[-window:]), max(angles[-window:])
        if high - low < 4.5 * count:
            return Hanging((low + high) / 2, (high - low) / 2)
        if len(points := _turning_points(angles, count)[-4:]) == 4:
            # This weighting cancels a steady decay.
            first, second = ((a + 2 * b + c) / 4 for a, b, c in (points[:3], points[1:]))
            swing = max(abs(b - a) for a, b in itertools.pairwise(points)) / 2
            if swing < max_swing:
                steady = abs(first - second) < 1.5 * count
            else:
                undragged = jog.play < MAX_DRAG * (jog.axis.limit or 0.0)
                steady = wide and undragged and abs(first - second) < CALM
            if steady:
                return Hanging((first + second) / 2, swing)
        if elapsed_s > ASK_AFTER_S and not asked:
            progress("Waiting for the pole to settle. Steady it by hand, and let go")
            asked = True
    raise SwingupError(
        "The pole is moving, so its zero can't be found. Steady it, let it hang, and try again. "
        "If it does hang still, its encoder picks up noise: check that cable and its ground."
    )


def find_coupling(jog: Jog, hanging: float) -> float | None:
    """k/ω in φ̈ = −ω² sin φ + k·ẍ cos φ − c·φ̇, where φ is the angle from hanging.

    It is positive if the pole's encoder agrees with the driven axis's, and None if unclear.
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
    gravity = np.convolve(np.sin(phi), [1 / 12, 10 / 12, 1 / 12], "valid")  # Numerov's rule
    causes = np.column_stack([gravity, np.diff(x, 2) * np.cos(phi[1:-1]), phi[2:] - phi[:-2]])
    effect = np.diff(phi, 2)
    inverse = np.linalg.pinv(causes.T @ causes)
    fit = inverse @ causes.T @ effect
    error = np.std(effect - causes @ fit) * math.sqrt(inverse[1, 1])
    if fit[0] >= 0.0 or abs(fit[1]) <= MIN_T_STATISTIC * error:
        return None
    return float(fit[1] * (grid[1] - grid[0]) / math.sqrt(-fit[0]))


def calm(jog: Jog, hanging: Hanging, coupling: float, centre: float) -> None:
    """Move under the pole, so that it is left hanging nearly still. Gives up if that fails."""
    before, wide = math.inf, hanging.swing > MAX_SWING
    for _ in jog.during(WIDE_CALMING_S if wide else CALMING_S):
        swing = 0.0
        for _ in jog.during(REST_S if wide else REST_S / 2):
            phi = jog.positions[-1] - hanging.angle
            swing = max(swing, abs(phi))
            jog.cruise(-2 * DAMPING_RATIO * phi / coupling + (centre - jog.position))
        if not CALM < swing < before:
            break
        before = swing
    jog.halt()


def brake(jog: Jog, breakaway: float) -> None:
    """Stop a swinging pendulum with its own motor. Gives up if the swing grows instead."""

    def sweep(seconds: float, braking: bool) -> float:
        angles = []
        for _ in jog.during(seconds):
            angles.append(jog.position)
            power = BRAKING_S_PER_RAD * jog.speed + np.sign(jog.speed) * breakaway / 2
            jog.drive(-power * braking)
        return max(angles) - min(angles)

    if sweep(REST_S / 4, braking=False) < MAX_DRIVEN_SWING:
        return
    unbraked = sweep(2 * REST_S, braking=False)  # it may linger near the top
    jog.arm()
    for _ in jog.during(WIDE_CALMING_S / 2):
        if not MAX_DRIVEN_SWING < sweep(REST_S, braking=True) < 1.2 * unbraked:
            break
    jog.disarm()
