"""The extended Kalman filter whose one-step prediction errors the physical fit minimises.

Each prediction uses only earlier samples, so its error is independent of the actions that feedback
chose from them. That is why the fit is right on closed-loop data, where least squares on
differenced velocities is not.
"""

import math
from typing import NamedTuple

import numpy as np

from controller.refit.counts import COARSE, OUTLIER, at_site, site_for, within_count
from controller.refit.motion import Flags
from sim.dynamics import Dynamics
from sim.jit import Floats, Ints, call, copy, inline, kernel, scratch
from sim.mechanics import past_dead_zone, wrap

GLITCH = 6.0  # a lone reading so many standard deviations out is ignored
JUMP = 60.0  # two in a row this far out start the filter anew
WARM_UP_ROWS = 2  # until the speeds are known, errors say nothing
IGNORE, RESTART = 0.0, -1.0  # verdicts; any other is a factor on the covariance


class Record(NamedTuple):
    time_s: Floats
    positions: Floats
    commands: Floats
    spans: Ints
    periodic: Flags
    count_sizes: Floats


class Belief(NamedTuple):
    """One candidate model. A sensor reads scale·position + offset."""

    f: Dynamics
    dead_zone: float
    delay_s: float
    scales: Floats
    offsets: Floats
    process: Floats  # the variance that each speed gains in a second
    drive: float  # the same, from a force that acts where the motor does
    sensor: Floats  # variances, besides rounding
    jitter: float  # the variance of the time stamps


class Path(NamedTuple):
    """What the filter holds fixed while parameters are nudged, so that its errors are smooth."""

    slopes: Floats  # for each row: ∂f/∂s by columns, then the direction in which the motor acts
    verdicts: Floats  # for each reading
    sites: Floats  # for each reading τ and ν, or zeros; no rows if sites are not in use


class Output(NamedTuple):
    """An array with one row takes every row in turn, for a caller that doesn't want it."""

    results: Floats  # for each reading: its cost, its prediction error, and that error's variance
    states: Floats
    trace: Floats  # what `refine_sites` needs


@inline
def predict(record: Record, belief: Belief, s: Floats, row: int, origin: int, a: Floats) -> float:
    """Move s from `row` to the next, under the delayed commands. Returns their mean."""
    time_s = record.time_s
    now, end = time_s[row] - belief.delay_s, time_s[row + 1] - belief.delay_s
    k = row
    while k > origin and time_s[k] > now + 1e-9:
        k -= 1
    impulse = 0.0
    while now < end - 1e-9:
        until = min(time_s[k + 1], end) if k < row else end
        a[0] = past_dead_zone(record.commands[k], belief.dead_zone)
        # `advance` skips the slivers by which a nudge to the delay shows, so they get a step here.
        steps = int((until - now) / belief.f.max_step_s) + 1
        for _ in range(steps):
            call(belief.f.step, (s, a, belief.f.p, (until - now) / steps))
        impulse += a[0] * (until - now)
        now, k = until, k + 1
    return float(impulse / (time_s[row + 1] - time_s[row]))


@inline
def _linearise(f: Dynamics, s: Floats, action: float, dt: float, slopes: Floats) -> None:
    n = len(s)
    base, a = scratch(n, np.float64), scratch(1, np.float64)
    # Trial j < n nudges state j; then full action each way; the first run is the reference.
    for j in range(-1, n + 2):
        trial = slopes[min(j, n)] if 0 <= j <= n else base
        copy(s, trial)
        a[0] = action if j < n else 2.0 * (n - j) + 1.0
        if 0 <= j < n:
            trial[j] += 1e-6
        call(f.step, (trial, a, f.p, dt))
        if 0 <= j < n:
            for i in range(n):
                trial[i] = (trial[i] - base[i]) * 1e6
    response = slopes[n, n // 2] - base[n // 2]
    for i in range(n):
        slopes[n, i] = (slopes[n, i] - base[i]) / response if abs(response) > 1e-12 else 0.0


@inline
def _spread(belief: Belief, slopes: Floats, dt: float, P: Floats, FP: Floats) -> None:
    """P ← F·P·Fᵀ + Q, where Q comes from white accelerations."""
    n = slopes.shape[1]
    m = n // 2
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(n):
                total += slopes[k, i] * P[k * n + j]
            FP[i * n + j] = total
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for k in range(n):
                total += FP[i * n + k] * slopes[k, j]
            first, second = (i if i < m else i - m), (j if j < m else j - m)
            density = belief.drive * slopes[n, m + first] * slopes[n, m + second]
            if first == second:
                density += belief.process[first]
            total += density * dt * (1.0 if j >= m else dt / 2.0 if i >= m else dt * dt / 3.0)
            P[i * n + j] = P[j * n + i] = total


@inline
def _error(record: Record, belief: Belief, row: int, axis: int, position: float) -> float:
    reading = (record.positions[row, axis] - belief.offsets[axis]) / belief.scales[axis]
    return float(wrap(reading - position) if record.periodic[axis] else reading - position)


@inline
def _start(record: Record, belief: Belief, row: int, end: int, s: Floats, P: Floats) -> None:
    n, following = len(s), min(row + 1, end - 1)
    dt = max(record.time_s[following] - record.time_s[row], 0.005)
    for i in range(n * n):
        P[i] = 0.0
    for i in range(n // 2):
        position = _error(record, belief, row, i, 0.0)
        speed = _error(record, belief, following, i, position) / dt
        s[i] = position if math.isfinite(position) else 0.0
        s[n // 2 + i] = speed if abs(speed) < 50.0 else 0.0
        rounding = record.count_sizes[i] ** 2 / 12.0
        P[i * (n + 1)] = belief.sensor[i] + rounding if math.isfinite(position) else 10.0
        P[(n // 2 + i) * (n + 1)] = 100.0


@inline
def _verdict(miss: float, own: float, noise: float, may_ignore: bool) -> float:
    if miss <= OUTLIER:
        return 1.0
    if miss > GLITCH and may_ignore:
        return IGNORE
    if miss < JUMP:
        return min(((miss / OUTLIER) ** 2 * (own + noise) - noise) / own, 1e3)
    return RESTART


@inline
def _correct(
    s: Floats, P: Floats, i: int, factor: float, pull: float, grip: float, K: Floats
) -> None:
    """Take in a reading of state i, with P scaled by `factor`. K gets the gain, pull and grip."""
    n = len(s)
    for j in range(n):
        K[j] = factor * P[i * n + j]
    for j in range(n):
        s[j] += K[j] * pull
        for k in range(n):
            P[j * n + k] = factor * P[j * n + k] - K[j] * K[k] * grip
    for j in range(n):
        K[j] *= grip
    K[n], K[n + 1] = pull, grip


@kernel
def run_filter(record: Record, belief: Belief, path: Path, renew: bool, output: Output) -> None:
    """Filter the spans, in order. With `renew`, choose `path` on the way."""
    m = record.positions.shape[1]
    n = 2 * m
    s, before, a = scratch(n, np.float64), scratch(n, np.float64), scratch(1, np.float64)
    P, FP = scratch(n * n, np.float64), scratch(n * n, np.float64)
    results, sites, trace = output.results, path.sites, output.trace
    out = -1
    for span in range(len(record.spans)):
        first, end, origin = record.spans[span, 0], record.spans[span, 1], record.spans[span, 2]
        age = 0
        for row in range(first, end):
            out += 1
            traced = min(out, len(trace) - 1)
            restart = row == first
            if not restart:
                age += 1
                dt = record.time_s[row] - record.time_s[row - 1]
                copy(s, before)
                action = predict(record, belief, s, row - 1, origin, a)
                if renew:
                    _linearise(belief.f, before, action, dt, path.slopes[out])
                _spread(belief, path.slopes[out], dt, P, FP)
            for i in range(m):
                results[0, out, i], results[1, out, i], results[2, out, i] = 0.0, 0.0, 1.0
                for j in range(n + 2):
                    trace[traced, i, j] = 0.0
                if restart or math.isnan(record.positions[row, i]):
                    path.verdicts[out, i] = 1.0
                    continue
                scale = belief.scales[i]
                error, size = _error(record, belief, row, i, s[i]), record.count_sizes[i] / scale
                own = P[i * (n + 1)]
                noise = belief.sensor[i] / scale**2 + belief.jitter * s[m + i] ** 2
                variance, rounding = own + noise, size**2 / 12.0
                miss = (abs(error) - 0.5 * size) / math.sqrt(variance)
                if renew:
                    lone = path.verdicts[out - 1, i] == 1.0 and age > WARM_UP_ROWS
                    path.verdicts[out, i] = _verdict(miss, own, noise, lone)
                verdict = path.verdicts[out, i]
                may_have_site = len(sites) > 0 and verdict == 1.0 and age >= WARM_UP_ROWS
                if may_have_site and sites[out, i, 0] > 0.0:
                    tau, nu = sites[out, i, 0] * scale**2, sites[out, i, 1] * scale
                    shift, left, cost = at_site(error, variance, tau, nu)
                    rounding = 1.0 / tau
                else:
                    shift, left, cost, _ = within_count(error, size, math.sqrt(variance))
                    cost += math.log(scale) if scale != 1.0 else 0.0
                    if renew and len(sites) > 0:
                        tau = nu = 0.0
                        if may_have_site and size > COARSE * math.sqrt(variance):
                            tau, nu = site_for(error, variance, shift, left, size)
                        sites[out, i, 0], sites[out, i, 1] = tau / scale**2, nu / scale
                if not miss < 1e9:
                    results[0, out, i] = 200.0  # the model ran away
                elif age >= WARM_UP_ROWS:
                    results[0, out, i], results[1, out, i] = cost, error * scale
                    results[2, out, i] = (variance + rounding) * scale**2
                restart = verdict == RESTART
                if verdict > 0.0:
                    if verdict != 1.0:
                        variance = verdict * own + noise
                        shift, left, _, _ = within_count(error, size, math.sqrt(variance))
                    grip = (variance - left) / variance**2
                    _correct(s, P, i, verdict, shift / variance, grip, trace[traced, i])
            if restart:
                _start(record, belief, row, end, s, P)
                trace[traced, 0, n + 1] = -1.0
                age = 0
            copy(s, output.states[min(out, len(output.states) - 1)])


@kernel
def run_ahead(record: Record, belief: Belief, starts: Ints, states: Floats, ahead: Floats) -> None:
    """From each of `states`, at (row, first row of its trajectory), predict the next readings."""
    a = scratch(1, np.float64)
    for k in range(len(starts)):
        for step in range(ahead.shape[1]):
            predict(record, belief, states[k], starts[k, 0] + step, starts[k, 1], a)
            for i in range(ahead.shape[2]):
                ahead[k, step, i] = states[k, i] * belief.scales[i] + belief.offsets[i]
