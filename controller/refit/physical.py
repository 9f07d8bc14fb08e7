"""Fit a plant's physical model to positions and actions, with no starting values from the user."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from controller.refit.likelihood import Likelihood, Slope, Unknown, Values, covariance, prior_cost
from controller.refit.motion import MAX_SPAN_ROWS, Motion, Trajectory
from controller.refit.starts import Start, starts_for
from hardware.errors import SwingupError
from sim.jit import Floats, clip
from sim.mechanics import GRAVITY
from sim.model import MAX_DELAY_TICKS, Model
from sim.plant import Plant
from sim.rigfile import RigFile

MIN_ROWS = 30
SEARCH_ROWS = 1_200
FIT_ROWS = 6_000
MOST_ROWS = 300_000  # past this, the model's own approximations outweigh chance
ESSENTIAL = ("omega2", "gain", "lever")


@dataclass(frozen=True)
class PhysicalFit:
    plant: Plant
    motion: Motion  # turned to the conventions' directions
    values: Values  # the plant's parameters, dead_zone, delay_s, offset.theta, and the variances
    unknowns: Mapping[str, Unknown]  # those of them that were fitted
    names: tuple[str, ...]  # the order of `covariance`
    covariance: Floats  # from chance
    angle_sign: float  # −1 where the record's angle turns against the conventions
    action_sign: float
    driven: bool  # whether the action ever varied
    foreign: bool
    misfit: bool  # whether the prediction errors show something that the model lacks
    model_covariance: Floats | float = 0.0  # what that may add

    def error_of(self, quantity: Callable[[Values], float | Floats]) -> Floats:
        """The standard error of any smooth function of the values."""
        centre = np.asarray(quantity(self.values))
        slopes = []
        for name in self.names:
            nudge = 1e-3 * math.sqrt(self.covariance[(self.names.index(name),) * 2])
            slopes.append(
                (quantity(self.values | {name: self.values[name] + nudge}) - centre) / nudge
            )
        spread = self.covariance + self.model_covariance
        return np.asarray(np.sqrt(np.einsum("i...,ij,j...->...", slopes, spread, slopes)))

    @property
    def errors(self) -> Values:
        variances = np.diag(self.covariance + self.model_covariance)
        return dict(zip(self.names, np.sqrt(variances).tolist(), strict=True))

    @property
    def unidentified(self) -> tuple[str, ...]:
        """What the motion doesn't pin down. `values` has only a plausible number for these."""
        missing = [] if self.driven else ["gain", "dead_zone", "delay_s"]
        if not self.driven and len(self.plant.measured) > 1:  # an unrecorded force may have acted
            missing += ["drag", "dry", "coupling", "top_speed"]
        for name, error in zip(self.names, np.sqrt(np.diag(self.covariance)), strict=True):
            value, spread = abs(self.values[name]), self.unknowns[name].spread
            if name in ESSENTIAL:
                known = error < 0.2 * value
            elif name == "delay_s":
                known = error < max(0.15 * value, 0.1 * spread)
            else:  # well above zero, or known to be small
                known = error < min(0.35 * value, 0.5 * spread) or error < 0.1 * spread
            if not known:
                missing.append(name)
        return tuple(dict.fromkeys(missing))

    @property
    def usable(self) -> bool:
        """Whether it is worth training on."""
        return not set(ESSENTIAL) & set(self.unidentified)

    @property
    def model(self) -> Model:
        values, tick_s, axes = self.values, self.motion.tick_s, self.plant.measured
        # A Model has no force noise, so each speed takes what it would get from that at upright.
        levers = (1.0, values.get("lever", values["omega2"] / GRAVITY))
        speeds = [
            math.sqrt(tick_s * (values[f"process.{axis}"] + values.get("drive", 0.0) * lever**2))
            for axis, lever in zip(axes, levers, strict=False)
        ]
        return Model(
            tick_s=tick_s,
            delay_s=min(values["delay_s"], MAX_DELAY_TICKS * tick_s),
            parameters={name: values[name] for name in self.plant.parameters},
            uncertainty={n: e for n, e in self.errors.items() if n in self.plant.parameters},
            dead_zone=values["dead_zone"],
            angle_offset=0.0 if self.foreign else clip(values["offset.theta"], -0.5, 0.5),
            process_noise=[0.0] * len(axes) + speeds,
            sensor_noise=[math.sqrt(values[f"sensor.{axis}"]) for axis in axes],
        )


def fit_rig(rig: RigFile, trajectories: Sequence[Trajectory]) -> PhysicalFit:
    """Fit motion that is in the conventions, as a calibrated rig's is. [physics] isn't used."""
    if not trajectories:
        raise SwingupError("There is no motion to fit. Record a few seconds with the drive armed.")
    count_sizes = np.array([1.0 / axis.counts_per_unit for axis in rig.spec.axes])
    motion = Motion.of(trajectories, rig.tick_s, count_sizes)
    return finished(draft_fit(rig.plant, motion, rig.drive_parameters, foreign=False))


class Draft(NamedTuple):
    """A fit to a sample of the motion, which is enough to choose between plants."""

    start: Start  # with the values found, and all of the motion
    sample: Likelihood
    slope: Slope
    foreign: bool

    @property
    def cost_per_row(self) -> float:
        return self.slope.cost / len(self.sample.motion)


def draft_fit(plant: Plant, motion: Motion, settings: Mapping[str, float], foreign: bool) -> Draft:
    """`settings` are parameters that are known. Of `foreign` motion, the angle's zero, the
    directions, the length's scale and the accuracy of the clock are unknown too.
    """
    motion = motion.without_rest().sample(MOST_ROWS).cut(MAX_SPAN_ROWS)
    if len(motion) < MIN_ROWS:
        raise SwingupError(
            f"The rig moves in only {len(motion)} samples, too few to fit. Check its sensors, and "
            "record a few seconds in which the motor swings the pole."
        )
    start = _best(starts_for(plant, motion, settings, foreign))
    # What acted at the start of a trajectory was commanded before it, and is unknown.
    motion = start.motion.without_first(min(round(start.values["delay_s"] / motion.tick_s), 10))
    sample = Likelihood(plant, motion.sample(FIT_ROWS))
    tolerance = 0.1 + len(sample.motion) / 5_000
    values, slope = sample.maximise(start.values, start.unknowns, 20, tolerance)
    return Draft(start._replace(motion=motion, values=values), sample, slope, foreign)


def finished(draft: Draft) -> PhysicalFit:
    """Take coarse counts as intervals, use all of the motion, and find the standard errors."""
    start, sample, slope, foreign = draft
    plant, motion, values, unknowns = start.plant, start.motion, start.values, start.unknowns
    if coarse := sample.is_coarse(values):
        sample = Likelihood(plant, sample.motion, with_sites=True)
        values, slope = sample.maximise(values, unknowns, 6, 0.3)
    names = tuple(name for name, unknown in unknowns.items() if not unknown.is_variance)
    if len(motion) > FIT_ROWS:
        unknowns = {name: unknowns[name] for name in names}
        whole = Likelihood(plant, motion, with_sites=coarse)
        values, slope = whole.maximise(values, unknowns, min(3, 1 + 40_000 // len(motion)), 3.0)
    fit = PhysicalFit(
        plant,
        motion,
        values,
        start.unknowns,
        names,
        covariance(values, unknowns, slope, names),
        start.angle_sign,
        start.action_sign,
        start.driven,
        foreign,
        draft.sample.misfits(values),
    )
    return _simplified(fit)


def quick_cost(plant: Plant, motion: Motion) -> float:
    """The negative log-likelihood, for each row, of a short fit to foreign motion."""
    start = _best(starts_for(plant, motion, {}, foreign=True, scan_delays=False))
    likelihood = Likelihood(plant, start.motion.sample(SEARCH_ROWS))
    values, _ = likelihood.maximise(start.values, start.unknowns, 8, 0.5)
    return (likelihood.cost(values) + prior_cost(values, start.unknowns)) / len(likelihood.motion)


def _best(starts: list[Start]) -> Start:
    """Race the starts on a little of the motion, and drop the losers as they show."""
    for iterations, margin in ((4, 300.0), (8, 0.0)):
        if len(starts) == 1 and not margin:
            break
        costs = []
        for index, start in enumerate(starts):
            likelihood = Likelihood(start.plant, start.motion.sample(SEARCH_ROWS))
            values, _ = likelihood.maximise(start.values, start.unknowns, iterations, 0.5)
            starts[index] = start._replace(values=values)
            costs.append(likelihood.cost(values) + prior_cost(values, start.unknowns))
        order = np.argsort(costs)[:3]
        starts = [starts[i] for i in order if costs[i] <= costs[order[0]] + margin]
    return starts[0]


def _simplified(fit: PhysicalFit) -> PhysicalFit:
    """Where the motion allows, prefer a true scale, no dead zone or offset, and whole ticks.

    The other values follow, as their covariance says. The standard errors stay as they were.
    """
    tick_s, spread = fit.motion.tick_s, fit.covariance
    values = np.array([fit.values[name] for name in fit.names])
    whole_ticks = round(fit.values["delay_s"] / tick_s) * tick_s
    plain = {"scale.x": 1.0, "dead_zone": 0.0, "delay_s": whole_ticks}
    if not fit.foreign:
        plain["offset.theta"] = 0.0
    chosen = {}
    for name, value in plain.items():
        if name in fit.names:
            i = fit.names.index(name)
            if abs(value - values[i]) < 2.5 * math.sqrt(spread[i, i]):
                values = values + spread[i] / spread[i, i] * (value - values[i])
                spread = spread - np.outer(spread[i], spread[i]) / spread[i, i]
                chosen[name] = value
    _, _, low, high = np.array([fit.unknowns[name] for name in fit.names]).T
    moved = dict(zip(fit.names, np.clip(values, low, high).tolist(), strict=True))
    return replace(fit, values=fit.values | moved | chosen)
