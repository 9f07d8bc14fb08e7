"""The noisy physical world behind a simulated board: disturbances, end stops and encoders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim.dynamics import Dynamics, advance
from sim.jit import Floats, bound, copy, filler, inline, kernel, scratch
from sim.mechanics import past_dead_zone
from sim.system import System

NOISE_BLOCK_TICKS = 1024


class Nature(NamedTuple):
    """A system's true behaviour, in the form that kernels take."""

    f: Dynamics
    tick_s: float
    dead_zone: float
    limits: Floats
    process_noise: Floats
    sensor_noise: Floats
    count_sizes: Floats


def nature_of(system: System) -> Nature:
    model = system.model
    noise = np.array(model.process_noise), np.array(model.sensor_noise)
    return Nature(
        system.dynamics, system.tick_s, model.dead_zone, system.limits, *noise, system.count_sizes
    )


@inline
def _stop_dead(nature: Nature, s: Floats, axis: int, first_speed: int) -> None:
    """An end stop pushes where the motor does, so its impulse jolts the pole as the motor would."""
    speed = first_speed + axis
    ahead, behind = scratch(len(s), np.float64), scratch(len(s), np.float64)
    a = scratch(1, np.float64)
    copy(s, ahead)
    copy(s, behind)
    a[0] = 1.0
    advance(nature.f, ahead, a, 1e-4)
    a[0] = -1.0
    advance(nature.f, behind, a, 1e-4)
    response = ahead[speed] - behind[speed]
    if response != 0.0:
        impulse = -s[speed] / response
        for i in range(first_speed, len(s)):
            s[i] += impulse * (ahead[i] - behind[i])
    s[speed] = 0.0


@inline
def live_one_tick(
    nature: Nature, s: Floats, command: Floats, draws: Floats, readings: Floats
) -> bool:
    """Move s on, and read the encoders. `draws` are standard normal: each state's, each axis's.

    Returns whether an end stop was touched.
    """
    a = scratch(len(command), np.float64)
    for j in range(len(a)):
        a[j] = past_dead_zone(command[j], nature.dead_zone)
    advance(nature.f, s, a, nature.tick_s)
    for i in range(len(s)):
        s[i] += nature.process_noise[i] * draws[i]
    touched = False
    for i in range(len(readings)):
        if abs(s[i]) >= nature.limits[i]:
            touched = True
            s[i] = np.copysign(nature.limits[i], s[i])
            mechanical = len(s) == 2 * len(readings) and len(a) == 1
            if mechanical and s[i] * s[len(readings) + i] > 0.0:
                _stop_dead(nature, s, i, len(readings))
        sensed = s[i] + nature.sensor_noise[i] * draws[len(s) + i]
        readings[i] = np.rint(sensed / nature.count_sizes[i]) * nature.count_sizes[i]
    return touched


@kernel
def _tick(nature: Nature, s: Floats, command: Floats, draws: Floats, readings: Floats) -> bool:
    return live_one_tick(nature, s, command, draws, readings)


def draw_start(system: System, random: np.random.Generator) -> Floats:
    spread = np.array(system.task.start_spread)
    return system.task.start + random.uniform(-spread, spread)


class World:
    """One simulated rig. The same seed and commands give the same motion."""

    def __init__(self, system: System, seed: int, start: Sequence[float] | None = None) -> None:
        self._nature = nature_of(system)
        self._random = np.random.default_rng(seed)
        self.state = draw_start(system, self._random)
        if start is not None:
            self.state[:] = start
        sizes = system.count_sizes
        self.readings = np.rint(self.state[: len(sizes)] / sizes) * sizes
        self.ticks_at_stop = 0
        self._command = np.zeros(system.action_count)
        self._take_command = filler(self._command)
        self._calm = np.zeros(len(self.state) + len(sizes))
        self._draws: list[Floats] = []
        self._tick = bound(_tick, self._nature, *[self.state] * 4)

    def step(self, command: Sequence[float], disturbed: bool = True) -> None:
        """Hold `command` for one tick. Afterwards `readings` has the encoders' positions."""
        if not self._draws:
            self._draws = list(self._random.standard_normal((NOISE_BLOCK_TICKS, len(self._calm))))
        draws = self._draws.pop() if disturbed else self._calm
        self._take_command(*command)
        touched = self._tick(self._nature, self.state, self._command, draws, self.readings)
        self.ticks_at_stop += touched
