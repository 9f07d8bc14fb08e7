"""The limits that every kind of board holds a rig to."""

import math

from hardware.errors import SwingupError

TRAVEL_USED = 0.99  # the drive stops just short of the end stops


class Fence:
    """A rig that was armed beyond its reach may come back, but go no further."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._allowed = math.inf

    def is_crossed(self, position: float) -> bool:
        excess = abs(position) - self._reach
        if excess > self._allowed:
            return True
        if self._allowed:
            self._allowed = max(0.0, min(self._allowed, excess + self._reach / 64))
        return False


def clipped(action: float) -> float:
    if not math.isfinite(action):
        raise SwingupError(f"The action was {action}, so the drive was stopped. Check the policy.")
    return max(-1.0, min(1.0, action))
