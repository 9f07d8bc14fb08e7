"""Pieces that the plants share."""

import math
from typing import TypeVar

import numpy as np

from sim.jit import Floats, clip, inline

Angle = TypeVar("Angle", float, Floats)

GRAVITY = 9.81
# Friction and speed limits act over this time. Any shorter, and the long steps of training ring.
SETTLING_S = 0.025


@inline
def wrap(angle: Angle) -> Angle:
    """The same angle in [-π, π)."""
    wrapped: Angle = angle - math.tau * np.floor(angle / math.tau + 0.5)
    return wrapped


@inline
def after_dry_friction(acceleration: float, speed: float, dry: float) -> float:
    """Coulomb friction that sticks: it takes up to `dry` of what would keep the axis moving."""
    holding = clip(acceleration, -dry, dry)
    return acceleration - clip(holding + speed / SETTLING_S, -dry, dry)


@inline
def within_top_speed(acceleration: float, speed: float, top_speed: float) -> float:
    return clip(acceleration, (-top_speed - speed) / SETTLING_S, (top_speed - speed) / SETTLING_S)


@inline
def past_dead_zone(command: float, dead_zone: float) -> float:
    """The action that a motor delivers for a command."""
    return math.copysign(max(abs(command) - dead_zone, 0.0), command) / (1.0 - dead_zone)
