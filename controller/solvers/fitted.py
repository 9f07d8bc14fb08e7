"""Sampled fitted value iteration.

Sample m states. For each action draw k next states from the noisy model, and set y to the best
mean of R + γV. Fit V to y, and repeat.
"""

import math
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from controller.policy.policy import Policy
from controller.solvers import backup, fitters
from controller.solvers.backup import Move, back_up
from controller.solvers.disturbances import noise_over_hold
from controller.solvers.spline import Progress
from controller.solvers.structure import structure_of
from controller.value.features import Features, check_memory
from controller.value.function import ValueFunction
from controller.value.scales import FAMILY_NAMES, features_for, reward_range, space_of, usual_family
from hardware.errors import SwingupError
from hardware.schema import Table
from sim.jit import Floats
from sim.system import System

HELD_OUT = 1000
SAMPLES_PER_FEATURE, USUAL_SAMPLES, LINEAR_SAMPLES = 12, 10_000, 1000
TILE_RIDGE = 0.1
SMOOTHING_BY_ORDER, OWN_SMOOTHING = {"polynomial": 0.0, "tiles": 0.9, "fourier": 1.2}, 0.05
TOLERANCE = 1e-3  # of a typical step's cost
PATIENCE_HORIZONS, REGRESSOR_HORIZONS = 8.0, 0.8
# A linear plant's V is quadratic only where no action saturates, so it is sampled near the goal.
LINEAR_REACH = 0.05
REGREED_EVERY = 20


class Diverged(SwingupError):
    """The values left the range that the rewards allow."""


class Fitted(Table):
    advice: ClassVar[str] = (
        "The features may be too coarse or too few for this V: try --features tiles, another "
        "--order, more --samples or --smoothing."
    )

    features: Any = None  # a family's name, a Python file, or φ(s); by default suited to the plant
    regressor: Any = None  # a scikit-learn regressor, in place of features
    order: int | None = Field(default=None, ge=1, le=10**6)
    samples: int | None = Field(default=None, ge=10, le=10**9)  # m
    draws: int | None = Field(default=None, ge=1, le=1000)  # k; by default two for each state
    smoothing: float | None = Field(default=None, ge=0.0, le=1.0)  # see `_kicks`
    ridge: NonNegativeFloat | None = None
    iterations: PositiveInt | None = None  # at most
    seed: NonNegativeInt = 0

    @field_validator("features")
    @classmethod
    def _check_features(cls, value: object) -> object:
        if isinstance(value, str | Path) and str(value).endswith(".py"):
            return fitters.load_features(Path(value))
        if isinstance(value, str) and value.lower() in FAMILY_NAMES:
            return value.lower()
        if value is None or callable(value):
            return value
        raise ValueError(f"choose {', '.join(FAMILY_NAMES)} or a .py file")

    def __call__(self, system: System, progress: Progress) -> ValueFunction:
        structure_of(system)  # refuses equations that give NaN
        task, random = system.task, np.random.default_rng(self.seed)
        features = self._family(system)
        kicks = self._kicks(system, features, random)
        states = _sample(system, self._sample_count(system, features, len(kicks)), random)
        fitter = self._fitter(system, features, states)
        fitted_at = fitter.expectation(states[None])
        worst, best = np.array(reward_range(system)) / (1.0 - task.gamma)
        horizons = PATIENCE_HORIZONS if self.regressor is None else REGRESSOR_HORIZONS
        most = self.iterations or math.ceil(horizons / (1.0 - task.gamma))

        # Starting from the best that could be, V has only to fall.
        V = np.full(len(states), best)
        parameters = fitter.fit(V)
        for iteration in range(most):
            if not iteration or (_is_continuous(system) and not iteration % REGREED_EVERY):
                moves = _moves(system, fitter, parameters, states, kicks)
                enough, fresh = TOLERANCE * backup.typical_cost(moves), True
            parameters = fitter.fit(back_up(moves, task.gamma, parameters))
            change = fitted_at(parameters) - V
            V += change
            _check_bounded(V, worst, best, iteration + 1)
            if fresh and np.ptp(change) <= enough:
                parameters = fitter.fit(V + backup.still_to_come(change, task.gamma))
                break
            fresh = not _is_continuous(system)
            progress((iteration + 1) / most)

        function, unseen = fitter.function(parameters), _sample(system, HELD_OUT, random)
        values = fitter.expectation(unseen[None])(parameters)
        moves = _moves(system, fitter, parameters, unseen, kicks)
        function.report.update(
            samples=len(states),
            iterations=iteration + 1,
            bellman_error=_rms(back_up(moves, task.gamma, parameters) - values),
            value_spread=float(values.std()),
        )
        if not isinstance(fitter, fitters.Linear):
            function.report["copy_error"] = _rms(Policy(system, function).values(unseen) - values)
        return function

    def _family(self, system: System) -> Features | None:
        """None for the user's own features or regressor."""
        if self.regressor is not None and (self.features or self.ridge is not None):
            raise SwingupError("A regressor takes the place of features and ridge. Give only one.")
        if self.regressor is None and not callable(self.features):
            return features_for(system, self.features or usual_family(system), self.order)
        if self.order:
            raise SwingupError(f"An order applies only to {', '.join(FAMILY_NAMES)}. Remove it.")
        return None

    def _kicks(
        self, system: System, features: Features | None, random: np.random.Generator
    ) -> Floats:
        """The model's noise, or `smoothing` (a share of the range) where that is more.

        V has a sharp peak at the goal, which least squares overshoots. Noise on the scale of the
        features rounds it off.
        """
        smoothing = self.smoothing
        if smoothing is None and system.rig.kind != "linear":
            if features is None:
                smoothing = OWN_SMOOTHING
            else:
                smoothing = SMOOTHING_BY_ORDER[features.family] / int(np.max(features.order))
        blur = space_of(system).at(np.full(system.state_count, smoothing or 0.0))
        sigma = np.maximum(noise_over_hold(system), blur)
        return backup.draw_kicks(sigma, self.draws or 2 * system.state_count, random)

    def _sample_count(self, system: System, features: Features | None, draws: int) -> int:
        fewest = LINEAR_SAMPLES if system.rig.kind == "linear" else USUAL_SAMPLES
        count, width = self.samples or fewest, system.state_count * draws
        if features:
            count = self.samples or max(SAMPLES_PER_FEATURE * features.size, fewest)
            width += features.active * (1 if features.active == features.size else draws)
        actions = 1 if _is_continuous(system) else backup.action_count(system)
        check_memory(
            f"{count:,} samples, with their next states and features,",
            8.0 * count * width * (actions + 4),
            "Ask for fewer --samples or --draws, or a lower --order.",
        )
        return count

    def _fitter(self, system: System, features: Features | None, states: Floats) -> fitters.Fitter:
        if features:
            ridge = TILE_RIDGE * (features.family == "tiles") if self.ridge is None else self.ridge
            return fitters.Linear(features, states, ridge)
        if self.regressor is None:
            return fitters.OwnLinear(system, self.features, states, self.ridge or 0.0)
        scale = float(np.ptp(system.reward(states, 0.0))) * system.task.horizon_s
        return fitters.Regression(system, self.regressor, states, scale or 1.0)


def _is_continuous(system: System) -> bool:
    """Whether the best action must be searched for, since a few levels would be too coarse."""
    return not system.task.levels and (system.rig.kind == "linear" or system.action_count > 1)


def _sample(system: System, count: int, random: np.random.Generator) -> Floats:
    """In opposite pairs, so that chance doesn't move the peak of a symmetric V off the goal."""
    reach = LINEAR_REACH if system.rig.kind == "linear" else 1.0
    half = reach * space_of(system).sample((count + 1) // 2, random)
    return np.concatenate([half, -half])[:count]


def _moves(
    system: System, fitter: fitters.Fitter, parameters: Any, states: Floats, kicks: Floats
) -> list[Move]:
    if _is_continuous(system):
        policy = Policy(system, fitter.function(parameters))
        actions = np.array([[policy.decide(s)[0] for s in states]])
    else:
        actions = backup.actions_to_try(system)
    results = (backup.outcomes(system, states, action, kicks) for action in actions)
    return [(rewards, fitter.expectation(following)) for rewards, following in results]


def _check_bounded(V: Floats, worst: float, best: float, iteration: int) -> None:
    """No true value lies outside [worst, best]. A fit may overshoot, but not by as much again."""
    middle = (worst + best) / 2
    farthest = V[np.argmax(np.abs(V - middle))]
    if not abs(farthest - middle) <= 1.5 * (best - worst) + 1e-9:
        raise Diverged(
            f"Fitted value iteration diverged, so nothing was saved: at iteration {iteration} a "
            f"value reached {farthest:.3g}, and the rewards allow only {worst:.3g} to {best:.3g}. "
            "Least squares overshoots where the features can't follow V, and the max over "
            "actions feeds each overshoot into the next fit. Use local features (--features "
            "tiles), more --samples or a --ridge; --method spline and grid can't diverge."
        )


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
