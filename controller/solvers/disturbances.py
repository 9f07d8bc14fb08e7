"""The noise that training expects: the rig's own, and what doubt about its parameters adds."""

import numpy as np

from controller.solvers.spline_grid import Grid
from sim.jit import Floats
from sim.system import System

PROBES = 200


def noise_over_hold(system: System) -> Floats:
    ticks = system.task.hold_s / system.tick_s
    return np.sqrt(ticks * np.square(system.model.process_noise))


def _variance_from_doubt(system: System) -> Floats:
    """Of s′ after one hold, near the goal, over each parameter's standard error."""
    random, task, model = np.random.default_rng(0), system.task, system.model
    s = random.uniform(-0.25, 0.25, (PROBES, system.state_count)) * task.detail
    a = random.uniform(-1.0, 1.0, (PROBES, system.action_count))
    variance = np.zeros(system.state_count)
    for name, error in system.parameter_errors.items():
        variant = system.with_parameters(**{name: model.parameters[name] + error})
        change = variant.step(s, a, task.hold_s) - system.step(s, a, task.hold_s)
        variance += np.mean(change**2, axis=0)
    return variance


def noise_kicks(system: System, grid: Grid) -> Floats:
    """Equally likely disturbances of s′, with the variance that smoothing doesn't already add.

    A quadratic spline blurs by half a cell.
    """
    missing = noise_over_hold(system) ** 2 + _variance_from_doubt(system)
    for axis in grid.axes:
        missing[axis.state] -= (0.5 / axis.density) ** 2
    noisy = missing > 0.0
    if not noisy.any():
        return np.zeros((1, system.state_count))
    kicks = np.diag(np.sqrt(missing.clip(0.0) * noisy.sum()))[noisy]
    return np.concatenate([kicks, -kicks])
