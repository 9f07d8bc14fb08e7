"""The likelihood of recorded motion under a plant's equations, and its maximisation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from controller.refit.counts import COARSE, OUTLIER, refine_sites
from controller.refit.kalman import Belief, Output, Path, Record, run_filter
from controller.refit.motion import MAX_SPAN_ROWS, Flags, Motion
from sim.dynamics import Dynamics, runge_kutta_step
from sim.jit import Floats
from sim.plant import Plant

Values = dict[str, float]
MAX_STEP_S = 0.025
FIRST_SWEEPS, LATER_SWEEPS = 6, 2  # of expectation propagation
BLOCK_S = 0.5  # errors further apart than this count as independent


class Unknown(NamedTuple):
    """A quantity to fit. Its broad prior only matters where the motion says nothing."""

    usual: float
    spread: float  # of the prior; infinite for a variance, which has none
    low: float
    high: float

    @property
    def is_variance(self) -> bool:
        return bool(np.isinf(self.spread))


Unknowns = Mapping[str, Unknown]


def belief_of(plant: Plant, values: Values) -> Belief:
    p = np.array([values[name] for name in plant.parameters])
    step = runge_kutta_step(plant.equations, len(plant.states), 1, len(p))

    def by_axis(kind: str, default: float) -> Floats:
        return np.array([values.get(f"{kind}.{axis}", default) for axis in plant.measured])

    return Belief(
        Dynamics(step, 0, p, p[:0], MAX_STEP_S),
        float(values["dead_zone"]),
        float(values["delay_s"]),
        by_axis("scale", 1.0),
        by_axis("offset", 0.0),
        by_axis("process", 0.0),
        float(values.get("drive", 0.0)),
        by_axis("sensor", 0.0),
        float(values.get("jitter", 0.0)),
    )


class Batch:
    """Some spans, few enough for their derivatives to be held at once."""

    def __init__(
        self, plant: Plant, motion: Motion, counted: Flags | None = None, with_sites: bool = False
    ) -> None:
        periodic = np.array([name in plant.angles for name in plant.measured])
        commands = motion.actions.reshape(-1)
        self.record = Record(
            motion.time_s, motion.positions, commands, motion.spans, periodic, motion.count_sizes
        )
        rows, n = len(motion), len(plant.states)
        sites = np.zeros((rows * with_sites, n // 2, 2))
        self.path = Path(np.empty((rows, n + 1, n)), np.empty((rows, n // 2)), sites)
        self._skipped = None if counted is None else ~counted[motion.rows]
        self._sweeps = FIRST_SWEEPS * with_sites

    def run(self, belief: Belief, renew: bool = False, whole: bool = False) -> Output:
        """`whole` keeps every row's state and trace."""
        rows, m = self.path.verdicts.shape
        kept = rows if whole else 1
        output = Output(
            np.empty((3, rows, m)), np.empty((kept, 2 * m)), np.empty((kept, m, 2 * m + 2))
        )
        run_filter(self.record, belief, self.path, renew, output)
        return output

    def results(self, belief: Belief, renew: bool = False) -> Floats:
        """Three rows: each reading's cost, its prediction error, and that error's variance."""
        output = self.run(belief, renew, whole=renew and self._sweeps > 0)
        if renew and self._sweeps:
            sites, scales = self.path.sites, belief.scales
            to_state_units = np.column_stack([scales**2, scales])
            for _ in range(self._sweeps):
                sites *= to_state_units
                refine_sites(
                    output.trace, self.path.slopes, self.record.count_sizes / scales, sites
                )
                sites /= to_state_units
                run_filter(self.record, belief, self.path, False, output)
            self._sweeps = LATER_SWEEPS
        if self._skipped is not None:
            output.results[:, self._skipped] = np.reshape([0.0, 0.0, 1.0], (3, 1, 1))
        return output.results.reshape(3, -1)


@dataclass(frozen=True)
class Slope:
    """The negative log-likelihood about one point."""

    names: tuple[str, ...]
    cost: float
    scores: Floats  # the gradient of each block of time
    information: Floats


class Likelihood:
    def __init__(
        self, plant: Plant, motion: Motion, counted: Flags | None = None, with_sites: bool = False
    ) -> None:
        """Only the rows that `counted` marks are scored, though the filter sees them all."""
        self.plant = plant
        self.motion = motion
        batch_of = np.cumsum(motion.spans[:, 1] - motion.spans[:, 0]) // MAX_SPAN_ROWS
        groups = np.split(motion.spans, np.flatnonzero(np.diff(batch_of)) + 1)
        self._batches = [Batch(plant, motion.using(spans), counted, with_sites) for spans in groups]
        self._block = max(5, min(round(BLOCK_S / motion.tick_s), len(motion) // 20))

    def cost(self, values: Values, renew: bool = True) -> float:
        belief = belief_of(self.plant, values)
        return float(sum(batch.results(belief, renew)[0].sum() for batch in self._batches))

    def is_coarse(self, values: Values) -> bool:
        """Whether the model often predicts a reading to well within one count."""
        variances = self._batches[0].run(belief_of(self.plant, values), renew=True).results[2]
        limits = self.motion.count_sizes**2 * (1 / 12 + (2.0 * COARSE) ** -2)
        return bool(np.mean(variances < limits, axis=0).max() > 0.3)

    def misfits(self, values: Values) -> bool:
        """Whether the prediction errors are correlated from row to row, beyond chance."""
        _, errors, variances = (
            self._batches[0].run(belief_of(self.plant, values), renew=True).results
        )
        z = np.clip(errors / np.sqrt(variances), -OUTLIER, OUTLIER)
        # Rounding to coarse counts is correlated whatever the model.
        z = z * (variances > self.motion.count_sizes**2 / 4)
        products = [z * np.roll(z, lag, axis=0) for lag in (1, 2, 3, 4)]
        sums, chance = np.abs(np.sum(products, axis=1)), np.linalg.norm(products, axis=1)
        return bool(np.any((sums > 5.0 * chance) & (sums > 0.1 * np.sum(z**2, axis=0))))

    def slope(self, values: Values, unknowns: Unknowns) -> Slope:
        belief = belief_of(self.plant, values)
        nudges = np.array(
            [1e-4 * values[n] if u.is_variance else 1e-5 * u.spread for n, u in unknowns.items()]
        )
        nudged = [
            belief_of(self.plant, values | {name: values[name] + nudge})
            for name, nudge in zip(unknowns, nudges, strict=True)
        ]
        cost, scores, information = 0.0, [], np.zeros((len(nudges), len(nudges)))
        for batch in self._batches:
            costs, errors, variances = here = batch.results(belief, renew=True)
            changes = np.stack([batch.results(other) - here for other in nudged], axis=1)
            blocks = np.arange(0, len(costs), self._block * len(self.plant.measured))
            scores.append(np.add.reduceat(changes[0], blocks, axis=1).T)
            # A Gaussian's information, from its mean and from its variance. Outliers add little.
            of_mean = changes[1] / np.maximum(np.sqrt(variances), np.abs(errors) / OUTLIER)
            of_variance = changes[2] / variances
            information += of_mean @ of_mean.T + 0.5 * of_variance @ of_variance.T
            cost += costs.sum()
        information /= np.outer(nudges, nudges)
        return Slope(tuple(unknowns), cost, np.vstack(scores) / nudges, information)

    def maximise(
        self, values: Values, unknowns: Unknowns, iterations: int, tolerance: float = 0.05
    ) -> tuple[Values, Slope]:
        """Fisher scoring within the bounds, damped as Levenberg and Marquardt do."""
        damping = 1e-4
        for _ in range(iterations):
            slope = self.slope(values, unknowns)
            cost = slope.cost + prior_cost(values, unknowns)
            gain = 0.0
            while damping < 1e3:
                there = scoring_step(values, unknowns, slope, damping)
                prior = prior_cost(there, unknowns)
                if (gain := cost - prior - self.cost(there, renew=False)) > 0.0:
                    values, damping = there, max(damping / 10.0, 1e-6)
                    break
                damping = max(10.0 * damping, 1e-2)
            if not gain > tolerance:
                break
        return values, slope


def prior_cost(values: Values, unknowns: Unknowns) -> float:
    return 0.5 * sum(((values[name] - u.usual) / u.spread) ** 2 for name, u in unknowns.items())


def _curvature(values: Values, unknowns: Unknowns, slope: Slope) -> Floats:
    """The information, with the priors'. A variance that has no effect gets a token one."""
    spreads = [1e4 * values[n] if u.is_variance else u.spread for n, u in unknowns.items()]
    return np.asarray(slope.information + np.diag(np.array(spreads) ** -2.0))


def scoring_step(values: Values, unknowns: Unknowns, slope: Slope, damping: float) -> Values:
    usual, spread, low, high = np.array(list(unknowns.values())).T
    here = np.array([values[name] for name in unknowns])
    # Far from the optimum, the quadratic model holds only so far.
    low = np.maximum(low, np.where(np.isinf(spread), here / 30.0, here - spread))
    high = np.minimum(high, np.where(np.isinf(spread), here * 1e3, here + spread))
    curvature = _curvature(values, unknowns, slope)
    unit = np.diag(curvature) ** -0.5
    root = np.linalg.cholesky(curvature * np.outer(unit, unit) + damping * np.eye(len(unit)))
    gradient = slope.scores.sum(axis=0) + (here - usual) / spread**2
    bounds = (low - here) / unit, (np.maximum(high, low + 1e-9 * unit) - here) / unit
    step = lsq_linear(root.T, -np.linalg.solve(root, gradient * unit), bounds, method="bvls").x
    return values | dict(
        zip(unknowns, np.clip(here + step * unit, low, high).tolist(), strict=True)
    )


def covariance(values: Values, unknowns: Unknowns, slope: Slope, names: Sequence[str]) -> Floats:
    """Of `names`: the sandwich estimate, which grows where the model misses something, but in no
    direction less than the inverse information.
    """
    chosen = [slope.names.index(name) for name in names]
    curvature = _curvature(values, unknowns, slope)[np.ix_(chosen, chosen)]
    unit = np.diag(curvature) ** -0.5
    scaled = curvature * np.outer(unit, unit) + 1e-12 * np.eye(len(unit))
    whiten = np.linalg.inv(np.linalg.cholesky(scaled)) * unit
    scores = (slope.scores - slope.scores.mean(axis=0))[:, chosen] @ whiten.T
    sizes, directions = np.linalg.eigh(scores.T @ scores)
    root = whiten.T @ directions * np.sqrt(np.maximum(sizes, 1.0))
    return np.asarray(root @ root.T)
