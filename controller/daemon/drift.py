"""Noticing that the rig no longer moves as its model says.

Two measures cover each other's blind spots. The estimator's surprise shows a change while the rig
balances, but it forgives errors in proportion to the motion. Those show in a short forecast.
"""

import math
import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from sim.mechanics import past_dead_zone
from sim.system import System

SURPRISE_MEMORY_S, SURPRISE_LIMIT = 10.0, 2.0
SURPRISE_CAP = 9.0  # a push is one large surprise, and must not count as a changed rig
FORECAST_PIECES, PIECES_A_HOLD = 6, 2  # the action is averaged over each piece
BRISK = 0.08  # of a state's extent: a smaller change is mostly noise
FEWEST_FORECASTS, FORECASTS_KEPT, FORECAST_LIMIT = 8, 25, 0.09

ADVICE = (
    "The rig no longer moves as the policy's model predicts. "
    "Run `swingup refit` on this log, train with its model, and `swingup load` the policy."
)


class Drift:
    def __init__(self, system: System, echo_ticks: int, dead_zone: float) -> None:
        self._system, self._dead_zone = system, dead_zone
        self._surprise = 0.0
        self._rate = system.tick_s / SURPRISE_MEMORY_S
        self._piece_ticks = math.ceil(system.task.hold_s / system.tick_s / PIECES_A_HOLD - 1e-6)
        self._ticks = FORECAST_PIECES * self._piece_ticks
        # The board reports an action this long before the plant feels it.
        self._lag = max(round(system.model.delay_ticks) - echo_ticks, 0)
        self._applied: list[Sequence[float]] = [[0.0] * system.action_count] * self._lag
        self._start: Sequence[float] = ()
        self._brisk = {
            index: BRISK * extent
            for index, extent in enumerate(system.task.extent)
            if not system.periodic[index]
        }
        self._errors = {index: deque[float](maxlen=FORECASTS_KEPT) for index in self._brisk}
        self._forecast_error = 0.0

    @property
    def level(self) -> float:
        """The worse of the two measures, over its limit."""
        return max(self._surprise / SURPRISE_LIMIT, self._forecast_error / FORECAST_LIMIT)

    @property
    def changed(self) -> bool:
        return self.level > 1.0 and not self._system.model.is_blind

    def add(
        self, state: Sequence[float], applied: Sequence[float], step: int, surprise: float
    ) -> None:
        capped = surprise if surprise < SURPRISE_CAP else SURPRISE_CAP
        self._surprise += self._rate * (capped - self._surprise)
        history = self._applied
        if step > 1:
            history += history[-1:] * min(step - 1, self._ticks)
        if len(history) >= self._lag + self._ticks or not self._start:
            if self._start and len(history) == self._lag + self._ticks:
                self._judge_forecast(state)
            del history[: len(history) - self._lag]
            self._start = state
        history.append(applied)

    def _judge_forecast(self, state: Sequence[float]) -> None:
        """Each state's median error, as a share of how much it changed."""
        start, system = self._start, self._system
        moved = [i for i, brisk in self._brisk.items() if abs(state[i] - start[i]) > brisk]
        if not moved:
            return
        delivered = [past_dead_zone(a, self._dead_zone) for row in self._applied for a in row]
        rows = np.reshape(delivered, (-1, system.action_count))[: self._ticks]
        forecast = np.array(start)
        for action in rows.reshape(FORECAST_PIECES, self._piece_ticks, -1).mean(axis=1):
            forecast = system.step(forecast, action, self._piece_ticks * system.tick_s)
        for i in moved:
            self._errors[i].append(abs((forecast.item(i) - state[i]) / (state[i] - start[i])))
        judged = [errors for errors in self._errors.values() if len(errors) >= FEWEST_FORECASTS]
        self._forecast_error = max(map(statistics.median, judged), default=0.0)
