"""How far a fit may be off because the rig does something that the model doesn't.

Standard errors cover chance alone, and shrink with more data whether or not the model is right.
A right model has the same parameters however far ahead it must predict. So it is fitted again to
readings that are further apart. Where it moves by more than chance, or its prediction errors follow
a pattern, the distance that it moves counts as an error too.
"""

import math
from dataclasses import replace

import numpy as np

from controller.refit.likelihood import Likelihood, covariance
from controller.refit.physical import FIT_ROWS, PhysicalFit
from sim.mechanics import wrap

APART = 0.5  # in units of 1/ω
LEAST_APART_ROWS = 3
BEYOND_CHANCE = 3.0  # standard errors
SWINGING_RAD, LEAST_SWING_S = 0.5, 0.3
OPENING_ROWS = 3  # of each span, from which the filter finds its speeds


def with_model_error(fit: PhysicalFit) -> PhysicalFit:
    motion = fit.motion.sample(FIT_ROWS)
    leans = np.abs(wrap(motion.positions[motion.rows, -1] - fit.values["offset.theta"]))
    if np.sum(leans > SWINGING_RAD) * motion.tick_s < LEAST_SWING_S:
        # In balancing alone the actions answer noise in the readings left out, which would bias it.
        return fit
    apart = max(round(APART / math.sqrt(fit.values["omega2"]) / motion.tick_s), LEAST_APART_ROWS)
    positions = np.full_like(motion.positions, np.nan)
    for span in motion.slices():
        for rows in (slice(OPENING_ROWS), slice(None, None, apart)):
            positions[span][rows] = motion.positions[span][rows]
    thinned = Likelihood(fit.plant, replace(motion, positions=positions))
    values, slope = thinned.maximise(fit.values, fit.unknowns, 8, 1.0)
    shift = np.array([values[name] - fit.values[name] for name in fit.names])
    chance = np.diag(covariance(values, fit.unknowns, slope, fit.names) + fit.covariance)
    if not fit.misfit and np.all(shift**2 < BEYOND_CHANCE**2 * chance):
        return fit
    return replace(fit, misfit=True, model_covariance=np.outer(shift, shift))
