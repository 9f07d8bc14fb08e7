"""A value function with the system that it was fitted for."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from controller.policy.archive import POLICY, pack
from controller.policy.greedy import Rule, greedy, value_each
from controller.policy.motion_table import MotionTable, dynamics_from, tabulate_motion
from controller.value.function import ValueFunction
from hardware.errors import SwingupError
from hardware.files import replacing
from sim.jit import Floats, bound
from sim.system import System


class Policy:
    """Compiled and warm once made. Use one from one thread at a time."""

    def __init__(
        self, system: System, function: ValueFunction, motion: MotionTable | None = None
    ) -> None:
        """`motion` stands in for the equations of a user's plant whose file wasn't named."""
        self.system = system
        self.function = function
        self.motion = motion
        task = system.task
        local = system.periodic & (np.array(task.extent) < math.pi)
        self.rule = Rule(
            system.dynamics if motion is None else dynamics_from(motion, system),
            function.features.address(),
            function.layout,
            function.theta.view(np.uint8),
            function.near,
            function.of_actions,
            task.hold_s,
            task.gamma,
            task.levels,
            reach=np.where(local, task.extent, math.inf),
        )
        self._state = np.array(task.start, dtype=float)
        self._action = np.zeros(system.action_count)
        self._greedy = bound(greedy, self.rule, self._state, self._action)
        self.decide(self._state)

    def decide(self, state: Floats) -> tuple[tuple[float, ...], float, float]:
        """The actions, V and the reward a second, for a contiguous, unchecked state."""
        value, reward = self._greedy(self.rule, state, self._action)
        return tuple(self._action.tolist()), value, reward

    def act(self, state: ArrayLike) -> float | Floats:
        """The greedy action: a float, or an array if the plant has several."""
        try:
            if len(state) != len(self._state):  # type: ignore[arg-type]
                raise ValueError
            self._state[:] = state
        except (TypeError, ValueError):
            raise self._not_a_state(state) from None
        if math.isnan(self._greedy(self.rule, self._state, self._action)[0]):
            raise self._not_a_state(state)
        return self._action.item() if len(self._action) == 1 else self._action.copy()

    def _not_a_state(self, state: object) -> SwingupError:
        names = ", ".join(self.system.plant.states)
        return SwingupError(f"A state is one finite number for each of {names}; got {state!r}.")

    def values(self, states: ArrayLike) -> Floats:
        """V of each row: the discounted reward that the policy expects from there."""
        rows = self.system.rows(states)
        values = np.empty(len(rows))
        value_each(self.rule, rows, self._action, values)
        return values

    def value(self, state: ArrayLike) -> float:
        return float(self.values(state)[0])

    def to_bytes(self) -> bytes:
        motion = tabulate_motion(self.system) if self.system.rig.code else self.motion
        return pack(self.system, self.function, motion)

    def save(self, path: str | Path) -> None:
        POLICY.check(Path(path))
        with replacing(Path(path)) as file:
            file.write(self.to_bytes())
