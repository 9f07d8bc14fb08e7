"""Bringing a cart or an arm to rest near its centre, so that nothing coasts into an end stop."""

import math
from typing import NamedTuple

from controller.learn.watch import Watch

PARK_S = 0.6
NEAR = 0.15  # of the reach, and of the reach a second
APPROACH_RATE = 3.0  # a second
MAX_BRAKING_RATE = 12.0


class Drive(NamedTuple):
    """acceleration = gain·(action − slack·sign action) − drag·speed"""

    gain: float
    drag: float
    slack: float  # dead zone and dry friction
    lag_s: float


def park(watch: Watch, drive: Drive, power: float = 1.0, seconds: float = PARK_S) -> None:
    """Ends once it is there, and disarms. A pendulum is simply let go."""
    session = watch.session
    braking_rate = min(MAX_BRAKING_RATE, 0.5 / drive.lag_s)
    near, parked_s = NEAR * watch.reach, 0.0
    for elapsed_s in watch.during(0.0 if watch.axis.hangs else seconds):
        there = abs(watch.position) < near and abs(watch.speed) < near
        parked_s = parked_s + watch.step_s if there else 0.0
        if parked_s > drive.lag_s:
            break
        # Towards the end, standing still matters more than where.
        wanted = -APPROACH_RATE * watch.position * min(1.0, 2.0 * (1.0 - elapsed_s / seconds))
        action = (drive.drag * wanted + braking_rate * (wanted - watch.speed)) / drive.gain
        action += 0.0 if there else math.copysign(drive.slack, action)
        session.write([max(-power, min(power, action))])
    session.stop()
