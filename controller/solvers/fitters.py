"""The regression step of fitted value iteration, and how its result becomes plain numbers.

A policy file holds no code. So a V on the user's own features, or in a regressor, is copied into
a compiled family, and it is the copy that is tried and saved.
"""

import runpy
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from controller.solvers.backup import Expectation, design, linear_expectation
from controller.solvers.spline_grid import Grid, grid_for
from controller.solvers.structure import Structure
from controller.value import spline
from controller.value.features import Features
from controller.value.function import ValueFunction
from controller.value.scales import features_for
from hardware.errors import SwingupError
from hardware.files import check_size
from sim.jit import Floats
from sim.system import System

OwnFeatures = Callable[[Floats], Sequence[float] | Floats]

RIDGE_FLOOR = 1e-12  # keeps dependent features solvable
MAX_FEATURES_FILE_BYTES = 1_000_000
COPY_BATCH = 20_000


class Fitter(Protocol):
    """Made for one set of sampled states. V's parameters are whatever `fit` returns."""

    def fit(self, y: Floats) -> Any: ...

    def expectation(self, following: Floats) -> Expectation:
        """For the next states following[draw, sample]."""

    def function(self, parameters: Any) -> ValueFunction: ...


def _least_squares(phi: Any, ridge: float) -> Callable[[Floats], Floats]:
    """y → the θ that minimises ‖Φθ − y‖² + ridge·‖θ‖², factorised once."""
    gram = sparse.csc_array(phi.T @ phi)
    diagonal = gram.diagonal()
    damping = ridge + RIDGE_FLOOR * np.where(diagonal > 0.0, diagonal, 1.0)
    factors = splu(gram + sparse.diags_array(damping, format="csc"), "MMD_AT_PLUS_A", 0.0)
    return lambda y: np.asarray(factors.solve(phi.T @ y))


class Linear:
    """V(s) = θᵀφ(s), on one of the compiled families."""

    def __init__(self, features: Features, states: Floats, ridge: float) -> None:
        phi = partial(design, features)
        self.fit = _least_squares(phi(states), ridge)
        self.expectation = partial(linear_expectation, phi)
        self.function = features.function


class OwnLinear:
    """V(s) = θᵀφ(s), on the user's φ."""

    def __init__(self, system: System, own: OwnFeatures, states: Floats, ridge: float) -> None:
        self._system, self._own, self._states = system, own, states
        self.fit = _least_squares(self._phi(states), ridge)
        self.expectation = partial(linear_expectation, self._phi)

    def _phi(self, states: Floats) -> Floats:
        try:
            rows = np.array([self._own(s) for s in self._system.wrapped(states)], dtype=float)
            if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
                raise ValueError("its result is empty, nested, NaN or infinite")
        except Exception as error:
            raise SwingupError(
                f"features(s) failed ({type(error).__name__}: {error}). It is given one state "
                f"({', '.join(self._system.plant.states)}), and must return a list of finite "
                "numbers, always of one length."
            ) from error
        return rows

    def function(self, theta: Floats) -> ValueFunction:
        return compiled_copy(self._system, lambda s: self._phi(s) @ theta, self._states)


class Regression:
    """V in a scikit-learn regressor, with inputs and targets scaled to about 1."""

    def __init__(self, system: System, regressor: Any, states: Floats, scale: float) -> None:
        from sklearn.base import clone, is_regressor

        if not hasattr(regressor, "get_params") or not is_regressor(regressor):
            raise SwingupError(f"{regressor!r} is not a scikit-learn regressor.")
        self._system, self._states, self._scale = system, states, scale
        self._regressor, self._X = clone(regressor), self._inputs(states)

    def _inputs(self, states: Floats) -> Floats:
        """An angle becomes its sine and cosine, so that the regressor sees no seam."""
        periodic, scaled = self._system.periodic, states / self._system.task.extent
        angles = states[:, periodic]
        return np.hstack([np.sin(angles), np.cos(angles), scaled[:, ~periodic]])

    def fit(self, y: Floats) -> Any:
        return self._regressor.fit(self._X, y / self._scale)

    def expectation(self, following: Floats) -> Expectation:
        X = self._inputs(np.concatenate(following))
        return lambda fitted: fitted.predict(X).reshape(len(following), -1).mean(0) * self._scale

    def function(self, fitted: Any) -> ValueFunction:
        return compiled_copy(
            self._system, lambda s: self.expectation(s[None])(fitted), self._states
        )


def compiled_copy(system: System, V: Callable[[Floats], Floats], states: Floats) -> ValueFunction:
    """V at the nodes of splines; or, where no grid can hold it, the nearest quadratic."""
    if system.rig.kind == "linear" or system.state_count > spline.MAX_AXES:
        quadratic = Linear(features_for(system, "polynomial"), states, 0.0)
        return quadratic.function(quadratic.fit(V(states)))
    grid: Grid = grid_for(system, Structure(None, mirrored=False, charges_effort=False))
    rows = np.arange(grid.row_count)
    batches = np.array_split(rows, 1 + len(rows) // COPY_BATCH)
    theta = np.concatenate([V(grid.row_states(batch)) for batch in batches])
    return ValueFunction("spline", spline.layout_of(grid.axes), theta.astype(np.float32))


def load_features(path: Path) -> OwnFeatures:
    """Run the file that the user named, and take its `features`."""
    check_size(path, "features file", MAX_FEATURES_FILE_BYTES)
    try:
        own: OwnFeatures | None = runpy.run_path(str(path)).get("features")
    except Exception as error:
        raise SwingupError(f"{path} failed: {type(error).__name__}: {error}") from error
    if not callable(own):
        raise SwingupError(f"{path} has no function `features(s)`. Define one.")
    return own
