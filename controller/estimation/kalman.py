"""An extended Kalman filter over the state, the pole's tempo and its zero offset."""

from typing import NamedTuple

import numpy as np

from sim.dynamics import Dynamics, advance
from sim.jit import Floats, clip, copy, inline, kernel, scratch
from sim.mechanics import past_dead_zone, wrap

MODEL_ERROR = 0.3  # the share of each predicted change that is doubted
PUSH_SIGMAS = 5.0
PUSH_S = 0.02
MAX_CATCH_UP_TICKS = 200
RESTART_AFTER_TICKS = 20
PRIOR, PROCESS, SENSOR, JUMP, DOUBT = range(5)
SURPRISE, COASTING, STARTED = range(3)
TEMPO, OFFSET = -2, -1
SWINGING_RAD = 0.3  # nearer upright, feedback and noise would bias the tempo
MAX_TEMPO = 0.35


class Filter(NamedTuple):
    """z is the states, the measured ones first, then at TEMPO ln(ω/ω_model), then the OFFSET."""

    f: Dynamics
    tick_s: float
    echo_ticks: int
    delay_ticks: float
    dead_zone: float
    angle: int  # the axis that wraps and has an offset, or −1
    omega2: int  # its place in f.p, or −1 if the tempo is not tracked
    offset: float  # the model's, from which the estimate starts
    constants: Floats  # rows PRIOR, PROCESS, SENSOR, JUMP and DOUBT
    z: Floats  # the estimate
    P: Floats  # its covariance
    sent: Floats  # row j is the answer to the sample j + 1 ticks ago
    ahead: Floats  # the state when the next answer takes effect, at the model's tempo
    status: Floats  # SURPRISE, COASTING (samples in a row with an impossible reading), STARTED


@inline
def _remember(sent: Floats, command: Floats) -> None:
    for j in range(len(sent) - 1, 0, -1):
        copy(sent[j - 1], sent[j])
    copy(command, sent[0])


@inline
def _delivered(k: Filter, age: float, a: Floats) -> None:
    """What the motor made of the answer `age` rows back, blended between rows."""
    last = len(k.sent) - 1
    newer, older, share = min(int(age), last), min(int(age) + 1, last), age % 1.0
    for j in range(len(a)):
        a[j] = (1.0 - share) * past_dead_zone(k.sent[newer, j], k.dead_zone)
        a[j] += share * past_dead_zone(k.sent[older, j], k.dead_zone)


@inline
def _advance(k: Filter, s: Floats, a: Floats, duration_s: float, tempo: float) -> None:
    p = scratch(len(k.f.p), np.float64)
    copy(k.f.p, p)
    if k.omega2 >= 0:
        p[k.omega2] *= np.exp(2.0 * tempo)
    advance(Dynamics(k.f.step, k.f.reward, p, k.f.weights, k.f.max_step_s), s, a, duration_s)


@inline
def _predict(k: Filter, a: Floats) -> None:
    """z ← f(z, a) and P ← F·P·Fᵀ + Q, with the Jacobian F by differences."""
    size, n = len(k.z), len(k.ahead)
    before, nudged = scratch(size, np.float64), scratch(size, np.float64)
    F, FP = scratch(size * size, np.float64), scratch(size * size, np.float64)
    for i in range(size * size):
        F[i] = 1.0 if i % (size + 1) == 0 else 0.0
    copy(k.z, before)
    _advance(k, k.z, a, k.tick_s, k.z[TEMPO])
    swinging = k.omega2 >= 0 and abs(before[k.angle]) > SWINGING_RAD
    for j in range(n + 1 if swinging else n):
        copy(before, nudged)
        nudged[j] += 1e-6
        _advance(k, nudged, a, k.tick_s, nudged[TEMPO])
        for i in range(n):
            F[i * size + j] = (nudged[i] - k.z[i]) * 1e6
    for i in range(size):
        for j in range(size):
            total = 0.0
            for m in range(size):
                total += F[i * size + m] * k.P[j, m]
            FP[i * size + j] = total
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for m in range(size):
                total += FP[i * size + m] * F[j * size + m]
            k.P[i, j] = k.P[j, i] = total
        k.P[i, i] += k.constants[PROCESS, i] + k.constants[DOUBT, i] * (k.z[i] - before[i]) ** 2
    for i in range(n, size):
        # Left alone for hours, a slow drift must not grow into a licence to believe anything.
        if k.P[i, i] > k.constants[PRIOR, i]:
            k.P[i, i] -= k.constants[PROCESS, i]


@inline
def _innovation(k: Filter, axis: int, position: float) -> float:
    error: float = position - k.z[axis]
    return wrap(error - k.z[OFFSET]) if axis == k.angle else error


@inline
def _correct(k: Filter, axis: int, error: float, speed: int) -> float:
    """Fold in one axis. Returns error² over its expected variance."""
    size = len(k.z)
    offset = 1.0 if axis == k.angle else 0.0
    variance: float = k.P[axis, axis] + offset * (2.0 * k.P[axis, OFFSET] + k.P[OFFSET, OFFSET])
    variance += k.constants[SENSOR, axis]
    surprise: float = error**2 / variance
    if surprise > PUSH_SIGMAS**2:
        # Something pushed the rig, so believe the sensor, and blame the speed.
        variance += error**2
        k.P[axis, axis] += error**2
        if speed < len(k.ahead):
            rate = 1.0 / max(k.tick_s, PUSH_S)
            k.P[speed, speed] += 2.0 * (error * rate) ** 2
            k.P[axis, speed] += error**2 * rate
            k.P[speed, axis] += error**2 * rate
    link = scratch(size, np.float64)
    for i in range(size):
        link[i] = k.P[i, axis] + offset * k.P[i, OFFSET]
    for i in range(size):
        k.z[i] += link[i] * error / variance
        for j in range(size):
            k.P[i, j] -= link[i] * link[j] / variance
    return surprise


@inline
def _start(k: Filter, positions: Floats) -> None:
    for i in range(len(k.z)):
        for j in range(len(k.z)):
            k.P[i, j] = k.constants[PRIOR, i] if i == j else 0.0
        k.z[i] = positions[i] if i < len(positions) and np.isfinite(positions[i]) else 0.0
    if k.angle >= 0:
        k.z[OFFSET] = k.offset
        k.z[k.angle] -= k.offset
    k.status[STARTED], k.status[COASTING] = 1.0, 0.0


@kernel
def observe(
    k: Filter, answer: Floats, positions: Floats, applied: Floats, elapsed_ticks: int
) -> None:
    """Bring z to this sample, and `ahead` through the answers in flight, `answer` the last."""
    a = scratch(len(applied), np.float64)
    elapsed_ticks = min(elapsed_ticks, MAX_CATCH_UP_TICKS)
    for _ in range(elapsed_ticks):
        _remember(k.sent, answer)  # the board holds the last answer over samples that were skipped
    copy(applied, k.sent[k.echo_ticks - 1])
    if not k.status[STARTED] or k.status[COASTING] > RESTART_AFTER_TICKS:
        _start(k, positions)
        elapsed_ticks = 0
    for ago in range(elapsed_ticks - 1, -1, -1):
        _delivered(k, ago + k.delay_ticks, a)
        _predict(k, a)

    axes, surprise, ignored = len(positions), 0.0, False
    blind_ticks = max(elapsed_ticks, 1) + k.status[COASTING]
    for axis in range(axes):
        error = _innovation(k, axis, positions[axis])
        if abs(error) <= k.constants[JUMP, axis] * np.sqrt(blind_ticks):
            surprise += _correct(k, axis, error, axes + axis) / axes
        else:
            ignored = True
    k.status[SURPRISE] = surprise
    k.status[COASTING] = k.status[COASTING] + 1.0 if ignored else 0.0
    if k.angle >= 0:
        k.z[k.angle] = wrap(k.z[k.angle])
    k.z[TEMPO] = clip(k.z[TEMPO], -MAX_TEMPO, MAX_TEMPO)

    copy(k.z[:TEMPO], k.ahead)
    for age in range(int(np.ceil(k.delay_ticks)) - 1, -1, -1):
        _delivered(k, float(age), a)
        _advance(k, k.ahead, a, min(k.delay_ticks - age, 1.0) * k.tick_s, k.z[TEMPO])
    if k.omega2 >= 0:
        # A rig whose pole swings faster than the model's is taken for it, on a faster clock.
        for speed in range(axes, len(k.ahead)):
            k.ahead[speed] *= np.exp(-k.z[TEMPO])
