"""How well a model predicts motion that it wasn't fitted to."""

from typing import NamedTuple

import numpy as np

from controller.refit.kalman import run_ahead
from controller.refit.likelihood import Batch, Likelihood, Values, belief_of
from controller.refit.linear import LinearFit, Steps, fit_linear
from controller.refit.motion import Flags, Motion
from controller.refit.physical import FIT_ROWS, PhysicalFit
from hardware.errors import SwingupError
from sim.jit import Floats, Ints
from sim.mechanics import wrap
from sim.plant import Plant

HORIZON_S = 0.2
SETTLING_ROWS = 8  # before the filter's state is worth predicting from
MOST_FORECASTS = 4_000


class Forecasts(NamedTuple):
    motion: Motion
    names: tuple[str, ...]  # of the predicted signals
    starts: Ints  # rows
    errors: Floats  # predicted less measured, by start, ticks ahead and signal
    changes: Floats  # measured, from the start to the last tick ahead


def held_out_rows(motion: Motion) -> Flags:
    """One stretch of time in every five."""
    rows = motion.rows
    length = max(2 * _horizon(motion), min(round(1.0 / motion.tick_s), len(rows) // 20))
    held = np.zeros(len(motion.time_s), dtype=bool)
    held[rows] = np.arange(len(rows)) // length % 5 == 2
    return held


def _horizon(motion: Motion) -> int:
    return max(1, round(HORIZON_S / motion.tick_s))


def _forecasts(
    motion: Motion, names: tuple[str, ...], starts: Ints, ahead: Floats, periodic: Flags
) -> Forecasts | None:
    measured = motion.positions[starts[:, None] + np.arange(ahead.shape[1] + 1)]
    errors, changes = ahead - measured[:, 1:], measured[:, -1] - measured[:, 0]
    errors, changes = (np.where(periodic, wrap(e), e) for e in (errors, changes))
    whole = np.isfinite(errors).all(axis=(1, 2)) & np.isfinite(changes).all(axis=1)
    if whole.sum() < 3:
        return None
    return Forecasts(motion, names, starts[whole], errors[whole], changes[whole])


def forecast(plant: Plant, values: Values, motion: Motion, wanted: Flags) -> Forecasts | None:
    """From the filter's state at each wanted row, given the actions but no more readings."""
    horizon, belief = _horizon(motion), belief_of(plant, values)
    batch = Batch(plant, motion)
    states = batch.run(belief, renew=True, whole=True).states
    rows = motion.rows
    first, end, origin = np.repeat(motion.spans, np.diff(motion.spans[:, :2])[:, 0], axis=0).T
    last = np.minimum(rows + horizon, end - 1)
    usable = wanted[rows] & wanted[last] & (rows >= first + SETTLING_ROWS) & (rows + horizon < end)
    chosen = np.flatnonzero(usable)[:: 1 + usable.sum() // MOST_FORECASTS]
    ahead = np.empty((len(chosen), horizon, len(plant.measured)))
    starts = np.column_stack([rows[chosen], origin[chosen]])
    run_ahead(batch.record, belief, starts, states[chosen], ahead)
    return _forecasts(motion, plant.measured, rows[chosen], ahead, batch.record.periodic)


def all_forecasts(fit: PhysicalFit) -> Forecasts | None:
    everywhere = np.ones(len(fit.motion.time_s), dtype=bool)
    return forecast(fit.plant, fit.values, fit.motion.sample(FIT_ROWS), everywhere)


def physical_held_out(fit: PhysicalFit) -> Forecasts | None:
    """Fit again without every fifth stretch, and predict those."""
    motion = fit.motion.sample(FIT_ROWS)
    held = held_out_rows(motion)
    unknowns = {name: fit.unknowns[name] for name in fit.names}
    values, _ = Likelihood(fit.plant, motion, ~held).maximise(fit.values, unknowns, 3, 0.5)
    return forecast(fit.plant, values, motion, held)


def linear_held_out(
    motion: Motion, whole: LinearFit, names: tuple[str, ...], timed: bool
) -> Forecasts | None:
    motion = motion.sample(100_000)
    held = held_out_rows(motion) if timed else np.arange(len(motion.time_s)) // 20 % 5 == 2
    used = np.zeros(len(held), dtype=bool)
    used[motion.rows] = True
    try:
        fit = fit_linear(motion, whole.lag, used & ~held)
    except SwingupError:  # too short to spare any
        return None
    horizon, steps = _horizon(motion) if timed else 1, Steps(motion)
    steps.forget(~np.isin(np.arange(len(held)), whole.steps))
    starts = steps.rows(horizon - 1) - (horizon - 1)
    starts = starts[held[starts] & held[starts + horizon] & (starts >= fit.lag)]
    starts = starts[:: 1 + len(starts) // MOST_FORECASTS]
    s, slopes = motion.positions[starts], np.nan_to_num(fit.slopes)
    ahead = np.empty((len(starts), horizon, len(names)))
    for tick in range(horizon):
        s = np.hstack([s, motion.actions[starts + tick - fit.lag]]) @ slopes.T + fit.intercept
        ahead[:, tick] = s
    return _forecasts(motion, names, starts, ahead, np.zeros(len(names), dtype=bool))
