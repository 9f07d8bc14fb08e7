"""Judging a run as it goes: whether the rig is at its goal, since when, and how steadily."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from sim.system import System

HOLD_S = 1.0  # at the goal for this long is balanced, and not just passing through
SETTLING_S = 1.5


class Outcome(NamedTuple):
    balanced: bool  # at the goal through the last HOLD_S, or through all of a shorter run
    swing_up_s: float | None  # from arming until the first stay at the goal that lasted
    wobble_deg: float | None  # the estimated angle's RMS, from SETTLING_S into each stay
    falls: int  # lasting stays that ended
    seconds: float  # of the board's time, under the policy


class Progress:
    """`System.at_goal` for one state at a time, since NumPy would cost more than the decision."""

    def __init__(self, system: System) -> None:
        task, self._tick_s = system.task, system.tick_s
        self._bounds = [(i, bound) for i, bound in enumerate(task.tolerance) if bound < math.inf]
        self._angle = next((i for i, wraps in enumerate(system.periodic) if wraps), None)
        self._hold_ticks = max(round(HOLD_S / system.tick_s), 1)
        self._settle_ticks = SETTLING_S / system.tick_s
        self.ticks = self.ticks_up = 0
        self._arrival: int | None = None
        self._falls = self._settled = 0
        self._squares = 0.0
        # The latest squares wait here, in case they turn out to be the start of a fall.
        self._recent: deque[float] = deque()

    def add(self, state: Sequence[float], step: int) -> None:
        """`state` has its angle wrapped, and comes `step` ticks after the last."""
        self.ticks += step
        for index, bound in self._bounds:
            if not -bound <= state[index] <= bound:
                self._falls += self.ticks_up >= self._hold_ticks
                self.ticks_up = 0
                self._recent.clear()
                return
        self.ticks_up += step
        if self._arrival is None and self.ticks_up >= self._hold_ticks:
            self._arrival = self.ticks - self.ticks_up
        if self.ticks_up > self._settle_ticks and self._angle is not None:
            self._recent.append(state[self._angle] ** 2)
            if len(self._recent) > self._hold_ticks:
                self._squares += self._recent.popleft()
                self._settled += 1

    @property
    def holding(self) -> bool:
        return self.ticks_up >= self._hold_ticks

    def outcome(self) -> Outcome:
        always_up = 0 < self.ticks == self.ticks_up
        arrival = 0 if always_up else self._arrival
        squares, count = self._squares + sum(self._recent), self._settled + len(self._recent)
        return Outcome(
            self.holding or always_up,
            None if arrival is None else round(arrival * self._tick_s, 6),
            math.degrees(math.sqrt(squares / count)) if count else None,
            self._falls,
            round(self.ticks * self._tick_s, 6),
        )
