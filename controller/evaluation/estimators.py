"""The prediction methods by name, with features and steps that suit a rig."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from pydantic import Field, NonNegativeInt, ValidationInfo, field_validator

from controller.episodes.episode import Episode
from controller.evaluation import prediction
from controller.value.features import Features
from controller.value.scales import FAMILY_NAMES, features_for, space_of, usual_family
from hardware.errors import SwingupError
from hardware.schema import Table
from sim.jit import Floats
from sim.system import System

TABULAR = ("first-visit", "every-visit", "td0")
METHODS = (*TABULAR, "gradient-mc", "semi-gradient-td", "least-squares", "replay")
TABLE_BUDGET, MOST_CELLS = 1e6, 61
STEPS = {"first-visit": 0.0, "every-visit": 0.0, "gradient-mc": 0.02}
# TD carries a value back by one step of an episode in about 1/TD_STEP passes, so it needs many.
TD_STEP, USUAL_PASSES, USUAL_UPDATES = 0.1, 4000, 20_000_000
MAX_UPDATES = 1_000_000_000


class Estimate(Table):
    """How to estimate a policy's value from its episodes."""

    method: str = "least-squares"
    features: str | None = None
    order: int | None = Field(default=None, ge=1, le=10**6)
    step: float | None = Field(default=None, ge=0.0, le=1.0)  # 0 for an incremental mean
    passes: int | None = Field(default=None, ge=1)
    seed: NonNegativeInt = 0

    @field_validator("method", "features")
    @classmethod
    def _check_name(cls, value: str | None, info: ValidationInfo) -> str | None:
        known = METHODS if info.field_name == "method" else FAMILY_NAMES
        if value is not None and value.lower() not in known:
            raise ValueError(f"choose one of {', '.join(known)}")
        return value and value.lower()

    def _features(self, system: System) -> Features:
        if self.method not in TABULAR:
            return features_for(system, self.features or usual_family(system), self.order)
        if self.features:
            raise SwingupError(f"{self.method} keeps a table, and takes no features. Remove them.")
        cells = min(int(TABLE_BUDGET ** (1 / system.state_count)), MOST_CELLS)
        # An odd number of cells puts the goal in the middle of one.
        return Features("tiles", space_of(system), self.order or cells | 1)

    def fit(self, system: System, episodes: Sequence[Episode]) -> Callable[[Floats], Floats]:
        """The estimated value, as a function of rows of states."""
        features = self._features(system)
        data = prediction.Experience(episodes, features, system.task.gamma)
        step = STEPS.get(self.method, TD_STEP) if self.step is None else self.step
        usual = min(math.ceil(USUAL_UPDATES / len(data.steps)), USUAL_PASSES)
        averages = self.method in STEPS and (not step or self.method in TABULAR)
        passes = self.passes or (1 if averages else usual)
        if passes * len(data.steps) > MAX_UPDATES:
            raise SwingupError(f"That is over {MAX_UPDATES:,} updates. Ask for fewer --passes.")
        match self.method:
            case "first-visit":
                theta = prediction.first_visit_mc(data, step, passes)
            case "every-visit" | "gradient-mc":
                theta = prediction.every_visit_mc(data, step, passes)
            case "td0" | "semi-gradient-td":
                theta = prediction.td0(data, step, passes)
            case "replay":
                theta = prediction.replay(data, step, passes, self.seed)
            case _:
                if self.step is not None or self.passes:
                    raise SwingupError("least-squares takes no step and no passes. Remove them.")
                theta = prediction.least_squares(data)
        if not np.abs(theta).max() < 1e12:
            raise SwingupError(f"{self.method} diverged. Lower --step, or use --features tiles.")
        return partial(features.values, theta)
