"""A, B and σ of s' = A·s + B·a + ε, straight from logs that have every state."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from controller.refit.motion import Flags, Motion
from hardware.errors import SwingupError
from sim.jit import Floats, Ints

MAX_LAG_TICKS = 12
SEARCH_ROWS = 20_000
BLOCKS = 20  # for the jackknife
RESET = 7.0  # a residual of so many standard deviations is a reset, a push or a glitch


@dataclass(frozen=True)
class LinearFit:
    slopes: Floats  # [A B]; NaN in the columns that the data can't identify
    errors: Floats
    intercept: Floats
    process_noise: Floats
    sensor_noise: Floats
    lag: int  # the delay, in ticks
    lag_is_doubtful: bool
    white: bool  # whether nothing else that was recorded helps to predict the residuals
    steps: Ints  # the rows k whose step to k + 1 was used
    left_out: int
    tangled: bool  # the action followed from the state, so that A and B can't be told apart


class Steps:
    """The steps of one tick in some motion, each with as many earlier ones as are asked for."""

    def __init__(self, motion: Motion) -> None:
        self.s, self.a = motion.positions, motion.actions
        known = np.asarray(np.isfinite(self.s).all(axis=1))
        follows = np.zeros(len(known), dtype=bool)
        even = np.abs(np.diff(motion.time_s) - motion.tick_s) < 0.3 * motion.tick_s
        follows[:-1] = known[:-1] & known[1:] & even
        follows[motion.spans[:, 1] - 1] = False
        self.forget(~follows)

    def forget(self, broken: Flags) -> None:
        self.broken = broken
        rows = np.arange(len(broken))
        self.history = rows - np.maximum.accumulate(np.where(broken, rows, -1)) - 1

    def rows(self, history: int, most: int | None = None) -> Ints:
        rows = np.flatnonzero(self.history >= history)
        return rows[:: 1 + len(rows) // most] if most else rows

    def inputs(self, rows: Ints, lag: int) -> Floats:
        return np.hstack([self.s[rows], self.a[rows - lag]])

    def past(self, rows: Ints, lag: int, depth: int) -> Floats:
        return np.hstack([self.inputs(rows - back, lag) for back in range(1, depth + 1)])


def _centred(table: Floats) -> Floats:
    return np.asarray(table - table.mean(axis=0))


def _solve(gram: Floats, moments: Floats) -> Floats:
    """Least squares from its normal equations, for columns of any size, dependent or not."""
    unit = np.maximum(np.diag(gram), 1e-300)[:, None] ** -0.5
    return np.asarray(unit * np.linalg.lstsq(gram * unit * unit.T, moments * unit, rcond=1e-13)[0])


def _residuals(inputs: Floats, targets: Floats) -> Floats:
    inputs, targets = _centred(inputs), _centred(targets)
    return np.asarray(targets - inputs @ _solve(inputs.T @ inputs, inputs.T @ targets))


def _log_variances(inputs: Floats, targets: Floats) -> Floats:
    floor = 1e-13 * np.var(targets, axis=0) + 1e-300
    return np.asarray(np.log(np.var(_residuals(inputs, targets), axis=0) + floor))


def _best_lag(steps: Steps, expected: int) -> tuple[int, bool]:
    """The expected lag, unless another is clearly better, and whether some other is as good."""
    most = int(min(MAX_LAG_TICKS + expected, np.median(steps.history[steps.history >= 0]) // 2))
    rows = steps.rows(most, SEARCH_ROWS)
    targets = steps.s[rows + 1]
    costs = len(rows) * np.array(
        [_log_variances(steps.inputs(rows, lag), targets).sum() for lag in range(most + 1)]
    )
    close = np.flatnonzero(costs < costs.min() + 25.0 + 2 * targets.shape[1])
    return int(close[np.argmin(np.abs(close - expected))]), len(close) > 1


def _leave_out_resets(steps: Steps, lag: int) -> int:
    left_out = 0
    for _ in range(5):
        rows = steps.rows(lag)
        residuals = _residuals(steps.inputs(rows, lag), steps.s[rows + 1])
        sizes = np.abs(residuals - np.median(residuals[:: 1 + len(rows) // SEARCH_ROWS], axis=0))
        usual = np.quantile(sizes[:: 1 + len(rows) // SEARCH_ROWS], 0.8, axis=0) / 1.28
        wild = np.any(sizes > RESET * usual + 1e-5 * steps.s[rows].std(axis=0), axis=1)
        if not wild.any() or wild.mean() > 0.2:
            break
        left_out += int(wild.sum())
        steps.broken[rows[wild]] = True
        steps.forget(steps.broken)
    return left_out


def _is_white(steps: Steps, lag: int) -> bool:
    """Noisy sensors show as an effect of the step before, and a curved plant as one of powers."""
    rows = steps.rows(lag + 1, SEARCH_ROWS)
    inputs, targets = steps.inputs(rows, lag), steps.s[rows + 1]
    if len(rows) < 10 * inputs.shape[1]:
        return True
    centred = _centred(inputs)
    extras = np.hstack([steps.past(rows, lag, 1), centred**2, centred**3])
    gains = _log_variances(inputs, targets) - _log_variances(np.hstack([inputs, extras]), targets)
    count = extras.shape[1]
    by_chance = (count + 7.0 * math.sqrt(2 * count)) / (len(rows) - count - inputs.shape[1])
    return all(
        gain < max(by_chance, 0.002) or _is_rounding(inputs, targets, i)
        for i, gain in enumerate(gains)
    )


def _is_rounding(inputs: Floats, targets: Floats, state: int) -> bool:
    """Whether a state's residuals are only its last decimal, and too small to bias anything."""
    values = targets[:, [state]]
    exact = (
        k for k in range(10) if np.allclose(values, values.round(k), rtol=0, atol=10.0 ** -(k + 3))
    )
    rounding = 100.0 ** -next(exact, 16) / 12
    own = np.var(_residuals(np.delete(inputs, state, axis=1), inputs[:, [state]]))
    return bool(np.var(_residuals(inputs, values)) < 6.0 * rounding and rounding < 1e-3 * own)


def _instrumented(gram: Floats, n: int, inputs: int) -> Floats:
    """[A B]ᵀ from the Gram matrix of the columns s', s, a and the past.

    B is the action's effect given all that came before it. The past is then the instrument for s,
    whose own sensor noise it doesn't share.
    """
    s, a, past = slice(n, 2 * n), slice(2 * n, n + inputs), slice(n + inputs, None)
    B = _solve(gram[n:, n:], gram[n:, :n])[n:inputs]
    first_stage = _solve(gram[past, past], gram[past, s])
    moved = gram[past, :n] - gram[past, a] @ B
    return np.vstack([_solve(first_stage.T @ gram[past, s], first_stage.T @ moved), B])


def _jackknife(
    grams: Sequence[Floats], estimate: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    total = np.sum(grams, axis=0)
    without = np.array([estimate(total - gram) for gram in grams])
    return estimate(total), np.asarray(without.std(axis=0) * math.sqrt(len(grams) - 1))


def _estimate(steps: Steps, rows: Ints, lag: int, depth: int) -> tuple[Floats, Floats]:
    """[A B] and its standard errors: by least squares, or with `depth` steps as instruments."""
    n, inputs = steps.s.shape[1], steps.s.shape[1] + steps.a.shape[1]

    def table(part: Ints) -> Floats:
        now = [steps.s[part + 1], steps.inputs(part, lag)]
        return np.hstack([*now, steps.past(part, lag, depth)] if depth else now)

    parts = np.array_split(rows, min(BLOCKS, len(rows)))
    mean = sum(table(part).sum(axis=0) for part in parts) / len(rows)
    grams = [(centred := table(part) - mean).T @ centred for part in parts]
    if depth:
        slopes, errors = _jackknife(grams, lambda gram: _instrumented(gram, n, inputs))
        return slopes.T, errors.T
    gram = np.sum(grams, axis=0)
    slopes = _solve(gram[n:, n:], gram[n:, :n])
    squares = sum(
        np.sum(((rest := table(part) - mean)[:, :n] - rest[:, n:] @ slopes) ** 2, axis=0)
        for part in parts
    )
    spread = np.diag(_solve(gram[n:, n:], np.eye(inputs)))
    return slopes.T, np.sqrt(np.outer(squares / (len(rows) - inputs - 1), np.abs(spread)))


def _dependent(inputs: Floats) -> tuple[Flags, Flags]:
    """Which columns never vary, and which follow from the others to within rounding."""
    constant = np.ptp(inputs, axis=0) == 0.0
    left = [
        np.var(_residuals(np.delete(inputs, j, axis=1), inputs[:, [j]])) / np.var(inputs[:, j])
        if not constant[j]
        else 1.0
        for j in range(inputs.shape[1])
    ]
    return constant, np.array(left) < 1e-9


def fit_linear(motion: Motion, expected_lag: int = 0, counted: Flags | None = None) -> LinearFit:
    """`motion.positions` holds whole states. Only steps from rows that `counted` marks are used."""
    steps = Steps(motion)
    if counted is not None:
        steps.forget(steps.broken | ~counted)
    n, inputs = steps.s.shape[1], steps.s.shape[1] + steps.a.shape[1]
    if (found := len(steps.rows(0))) < 3 * (inputs + 1):
        raise SwingupError(
            f"The logs have {found} steps of one tick, and {n} states need at least "
            f"{3 * (inputs + 1)}. Record for longer, at a steady rate."
        )
    lag, lag_is_doubtful = _best_lag(steps, expected_lag)
    left_out = _leave_out_resets(steps, lag)
    white = _is_white(steps, lag)
    depth = 0 if white else int(np.clip(np.median(steps.history) // 8, 1, 4))
    rows = steps.rows(lag + depth)
    slopes, errors = _estimate(steps, rows, lag, depth)
    residuals = steps.s[rows + 1] - steps.inputs(rows, lag) @ slopes.T
    intercept, residuals = residuals.mean(axis=0), _centred(residuals)
    variances = np.sum(residuals**2, axis=0) / (len(rows) - inputs - 1)
    sensors = np.zeros(n)
    if not white:
        # With sensor noise v, a residual is ε + v' − A·v, so neighbours share −A·R.
        pairs = np.flatnonzero(np.diff(rows) == 1)
        shared = residuals[pairs + 1].T @ residuals[pairs] / max(len(pairs), 1)
        A = slopes[:, :n]
        sensors = np.maximum(-np.sum(A * shared, axis=0) / (np.sum(A**2, axis=0) + 1e-12), 0.0)
        variances = np.maximum(variances - sensors - A**2 @ sensors, 0.0)
    sample = steps.inputs(rows[:: 1 + len(rows) // SEARCH_ROWS], lag)
    constant, dependent = _dependent(sample)
    # An action whose effect on no state stands out of the noise is as good as unknown.
    faint = (np.arange(inputs) >= n) & np.all(np.abs(slopes) < 3.0 * errors, axis=0)
    tangled = bool(dependent.any())
    if faint[~constant].any():
        own = np.var(_residuals(sample[:, :n], sample[:, n:]), axis=0)
        tangled |= bool(np.any(faint[n:] & (own < 0.01 * np.var(sample[:, n:], axis=0))))
    if tangled:  # the instruments' residuals then mean nothing
        variances = np.var(_residuals(steps.inputs(rows, lag), steps.s[rows + 1]), axis=0)
    slopes[:, constant | faint | tangled] = np.nan
    noise = np.sqrt(variances), np.sqrt(sensors)
    return LinearFit(
        slopes, errors, intercept, *noise, lag, lag_is_doubtful, white, rows, left_out, tangled
    )
