"""Moving the place where the cart balances.

A policy's goal is the origin, so the policy is shown positions measured from the target. It then
misjudges the rail's ends by as much, which is safe only while little is happening.
"""

from hardware.errors import SwingupError
from sim.jit import Floats
from sim.system import System

REACH = 0.5  # of the distance to an end stop
SPEED = 0.25  # of that distance, each second
ROOM = 0.15  # of that distance: a cart this far beyond its target needs the true ends


def shifted(state: Floats, offset: float) -> Floats:
    if not offset:
        return state
    state = state.copy()
    state[0] -= offset
    return state


class Target:
    def __init__(self, system: System) -> None:
        self.axis = system.plant.states[0]
        self._limit = system.rig.limits.get(self.axis, 0.0)
        self.reach = REACH * self._limit
        self._stride = SPEED * self._limit * system.tick_s
        self.wanted = 0.0
        self.offset = 0.0  # the target in force

    def move_to(self, position: float) -> None:
        if not self.reach:
            raise SwingupError(f"This rig has no target to move: {self.axis} has no limit.")
        if not abs(position) <= self.reach:
            raise SwingupError(
                f"The target of {self.axis} must be within ±{self.reach:g}, "
                "which leaves room to catch the pole."
            )
        self.wanted = position

    def advance(self, position: float, holding: bool) -> None:
        """Creep toward the wanted target while the pole is up, and fall back to 0 otherwise."""
        if holding and abs(position) <= self.reach + ROOM * self._limit:
            self.offset += min(max(self.wanted - self.offset, -self._stride), self._stride)
        else:
            self.offset = 0.0
