"""Starting values, from regressions on smoothed accelerations. They need only be roughly right."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from controller.refit.motion import Motion
from hardware.errors import SwingupError
from sim.jit import Floats

MAX_DELAY_S = 0.15
SMOOTHING_S = 0.02


def _without_spikes(readings: Floats) -> Floats:
    middle = np.median(sliding_window_view(np.pad(readings, 2, "edge"), 5), axis=1)
    wild = np.abs(readings - middle) > 3.0 * np.quantile(np.abs(np.diff(middle)), 0.99)
    return np.where(wild, middle, readings)


class Smoothed:
    """Motion on an even grid, seen through a Gaussian window. The pole's axis is the last."""

    def __init__(self, motion: Motion) -> None:
        self.motion = motion
        self.step_s = dt = max(motion.tick_s, 0.004)
        width = max(SMOOTHING_S / dt, 1.0)
        reach = np.arange(-math.ceil(3.5 * width), math.ceil(3.5 * width) + 1)
        self._window = np.exp(-0.5 * (reach / width) ** 2)
        self._window /= self._window.sum()
        self._stride = int(width)  # closer rows would only repeat each other
        self._grids, paths = [], []
        for first, end, origin in motion.spans.tolist():
            time_s, positions = motion.time_s[first:end], motion.positions[first:end]
            known = np.isfinite(positions).all(axis=1)
            grid = np.arange(time_s[0], time_s[-1], dt)
            if len(grid) > len(reach) + 3 and known.sum() > 3:
                *carrier, pole = positions[known].T
                axes = map(_without_spikes, [*carrier, np.unwrap(pole)])
                paths.append(np.array([np.interp(grid, time_s[known], axis) for axis in axes]))
                self._grids.append((grid, slice(max(origin, first - 200), end)))
        if not paths:
            raise SwingupError(
                f"No stretch of the motion lasts {(len(reach) + 4) * dt:.2f} s without a gap. "
                "Record a few seconds in one piece."
            )
        middle = [path[:, 1:-1] for path in paths]
        self.angle = self._smooth([path[-1] for path in middle])
        self.sin = self._smooth([np.sin(path[-1]) for path in middle])
        self.cos = self._smooth([np.cos(path[-1]) for path in middle])
        axes_range = range(motion.positions.shape[1])
        self.speeds = [
            self._smooth([(path[i, 2:] - path[i, :-2]) / (2 * dt) for path in paths])
            for i in axes_range
        ]
        self.accelerations = [
            self._smooth([np.diff(path[i], 2) / dt**2 for path in paths]) for i in axes_range
        ]

    def _smooth(self, signals: list[Floats]) -> Floats:
        return np.concatenate(
            [np.convolve(signal, self._window, "valid")[:: self._stride] for signal in signals]
        )

    def action(self, delay_s: float) -> Floats:
        means = []
        for grid, rows in self._grids:
            time_s, actions = self.motion.time_s[rows], self.motion.actions[rows, 0]
            time_s, actions = np.r_[time_s[0] - 1.0, time_s], np.r_[actions[0], actions]
            impulse = np.r_[0.0, np.cumsum(actions[:-1] * np.diff(time_s))]
            edges = np.interp(grid[1:] - self.step_s / 2 - delay_s, time_s, impulse)
            means.append(np.diff(edges) / self.step_s)
        return self._smooth(means)


def regress(target: Floats, *columns: Floats) -> tuple[Floats, float]:
    """Least squares that outliers don't move. Returns the typical residual too."""
    table = np.column_stack(columns)
    plausible = np.ones(len(target))
    for signal in (target, *columns):
        usual = 3.0 * np.quantile(np.abs(signal[signal != 0.0]), 0.95) if signal.any() else 1.0
        plausible = np.minimum(plausible, (usual / np.maximum(np.abs(signal), usual)) ** 2)
    weights = plausible
    for _ in range(4):
        weighted = table.T * weights
        slopes = np.linalg.lstsq(weighted @ table, weighted @ target, rcond=1e-13)[0]
        residuals = np.abs(target - table @ slopes)
        typical = float(np.quantile(residuals, 0.75)) + 1e-12
        weights = plausible / (1.0 + (residuals / (3.0 * typical)) ** 2) ** 2
    return np.asarray(slopes, dtype=float), typical


class Rough(NamedTuple):
    omega2: float
    lever: float  # the pole's acceleration for each unit of its carrier's, with a sign
    gain: float  # with a sign
    drag: float
    delay_s: float
    misses: tuple[float, ...]  # the typical unexplained acceleration of each axis


def pole_terms(smoothed: Smoothed, upright: float) -> tuple[Floats, Floats]:
    """sin θ and cos θ, where θ is the reading less `upright`."""
    sin, cos = math.sin(upright), math.cos(upright)
    return smoothed.sin * cos - smoothed.cos * sin, smoothed.cos * cos + smoothed.sin * sin


def rough_fit(smoothed: Smoothed, upright: float, delay_s: float | None = None) -> Rough:
    """Fit with the pole upright at that reading, trying each delay unless one is given."""
    sin, cos = pole_terms(smoothed, upright)
    carried = len(smoothed.speeds) > 1
    driven, speed = smoothed.accelerations[0], smoothed.speeds[0]
    others = [-speed] if carried else [-speed, sin]
    step_s = max(smoothed.step_s, 0.01)
    delays = np.arange(0.0, MAX_DELAY_S, step_s).tolist() if delay_s is None else [delay_s]
    fits = [regress(driven, smoothed.action(delay), *others) for delay in delays]
    # A longer delay must earn its place, or a steady action would pick one by chance.
    best = int(
        np.argmin([miss * (1.0 + delay) for (_, miss), delay in zip(fits, delays, strict=True)])
    )
    (gain, drag, *gravity), miss = fits[best]
    if not carried:
        return Rough(gravity[0], 0.0, gain, drag, delays[best], (miss,))
    (omega2, lever), pole_miss = regress(smoothed.accelerations[1], sin, -driven * cos)
    return Rough(omega2, lever, gain, drag, delays[best], (miss, pole_miss))


def free_pole_fit(smoothed: Smoothed) -> tuple[float, float]:
    """The reading at which gravity puts upright, and the share of the motion left unexplained."""
    sin, cos, push = smoothed.sin, smoothed.cos, smoothed.accelerations[0]
    others = [push * cos, push * sin] if len(smoothed.speeds) > 1 else [smoothed.action(0.0)]
    target = smoothed.accelerations[-1]
    slopes, miss = regress(target, sin, cos, smoothed.speeds[-1], *others)
    return math.atan2(-slopes[1], slopes[0]), miss / (np.quantile(np.abs(target), 0.75) + 1e-12)
