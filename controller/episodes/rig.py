"""What episodes on a simulated rig and on a connected one have in common."""

import math

import numpy as np

from controller.episodes.episode import Step
from controller.episodes.fence import fence_of
from hardware.errors import SwingupError
from sim.dynamics import reward_each
from sim.jit import Floats, bound
from sim.system import System

EPISODE_HORIZONS = 1.2


class RigEpisodes:
    """A step holds its action for the task's hold_s, and earns r(s, a)·hold_s.

    States are the daemon's: estimated, and predicted to when the next action takes effect.
    """

    def __init__(self, system: System, seconds: float | None = None) -> None:
        task = system.task
        seconds = EPISODE_HORIZONS * task.horizon_s if seconds is None else seconds
        if not 0.0 < seconds < math.inf:
            raise SwingupError(f"An episode must last more than 0 seconds, not {seconds:g}.")
        self.system, self.gamma, self.fence = system, task.gamma, fence_of(system)
        self.hold_ticks = round(task.hold_s / system.tick_s)
        self.max_steps = max(round(seconds / task.hold_s), 1)
        self.steps = 0  # in all episodes
        self._steps_left = 0
        self._s, self._a = np.zeros((1, system.state_count)), np.zeros((1, system.action_count))
        arguments = self._arguments = system.dynamics, self._s, self._a, np.zeros(1)
        self._reward_each = bound(reward_each, *arguments)

    def reset(self, anywhere: bool = False) -> Floats:
        self._steps_left = 0
        self._s[0] = state = self._begin(anywhere).copy()
        self._steps_left = self.max_steps
        return state

    def step(self, action: Floats) -> Step:
        if not self._steps_left:
            raise SwingupError("No episode is under way. Call reset first.")
        self._a[0] = action
        self._reward_each(*self._arguments)
        rate = self._arguments[-1].item()
        left, self._steps_left = self._steps_left - 1, 0  # in case the rig faults
        state, crossed = self._hold(self._a[0], rate)
        self._s[0] = state = state.copy()
        self.steps += 1
        if crossed or not left:
            self._end()
        else:
            self._steps_left = left
        reward = rate * self.system.task.hold_s + (self.fence.penalty if crossed else 0.0)
        return Step(state, reward, crossed, not (crossed or left))

    def abandon(self) -> None:
        """End the episode under way, if there is one."""
        left, self._steps_left = self._steps_left, 0
        if left:
            self._end()

    def _begin(self, anywhere: bool) -> Floats:
        raise NotImplementedError

    def _hold(self, action: Floats, rate: float) -> tuple[Floats, bool]:
        """The next state, and whether the fence was crossed, which cuts the hold short."""
        raise NotImplementedError

    def _end(self) -> None:
        """Nothing, unless a motor must be stopped."""
