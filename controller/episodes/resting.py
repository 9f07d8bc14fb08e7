"""Bringing a connected rig back to rest between episodes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from controller.episodes.fence import Fence
from controller.training.train import train
from sim.jit import Floats, clip
from sim.system import System

REST = 0.06  # of each state's range
PACE = 3.0  # the cart's top speed, in limits a second
SPEED_LOOP_RATE = 20.0  # 1/s
TOPPLING = 0.3


def is_at_rest(system: System, s: Floats) -> bool:
    """Centred and still, with any pole hanging."""
    away = system.wrapped(s - math.pi * system.periodic)
    return bool(np.all(np.abs(away) <= REST * np.array(system.task.extent)))


def calming_rule(system: System, fence: Fence) -> Callable[[Floats], Sequence[float]] | None:
    """From a state to actions that drain the motion; None if too little is known of the plant."""
    extent, limit = system.task.extent, system.limits[0]

    def move_under_pole(s: Floats) -> list[float]:
        """Moving towards where the pole leans takes energy out of it, at any angle."""
        lean = float(np.sin(s[system.periodic]).sum())
        wanted = min(extent[fence.speed], PACE * limit) * (lean / 2 - s[0] / limit)
        rate = min(SPEED_LOOP_RATE, 0.5 / fence.reaction_s)
        return [clip((wanted - s[fence.speed]) * rate / fence.braking, -1.0, 1.0)]

    def brake_pole(s: Floats) -> list[float]:
        if math.cos(s[0]) > 0.95 and abs(s[1]) < 0.2 * extent[1]:
            return [math.copysign(TOPPLING, s[0])]
        return [clip(-5.0 * s[1] / extent[1], -1.0, 1.0)]

    if system.rig.kind == "linear":
        if system.model.is_blind:
            return None
        regulator = train(system).policy
        return lambda s: regulator.decide(s)[0]
    if fence.speed:
        return move_under_pole
    is_pendulum = system.periodic[0] and (system.state_count, system.action_count) == (2, 1)
    return brake_pole if is_pendulum else None
