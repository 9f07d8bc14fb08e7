"""A user's plant as data, so that its policy can act without running the user's file.

f(s, a) − s over one hold, and the reward, are each interpolated by a spline over s and a.
"""

import math
from functools import cache

import numpy as np
from numba import carray, float64
from numpy.typing import NDArray

from controller.value.spline import COLUMNS, MAX_AXES, NODES, STRIDE, Axis, spline_at, table_of
from sim.dynamics import Dynamics
from sim.jit import POINTER, Floats, address_of, inline, scratch
from sim.system import System

MotionTable = NDArray[np.float32]  # [output, node of each state, node of each action]

POINTS = 100_000
ACTION_POINTS = 5
MAX_POINTS_PER_AXIS = 120


def _axes(system: System, nodes: tuple[int, ...]) -> list[Axis]:
    """Evenly spaced. An axis that doesn't wrap has one more node beyond each end."""
    extents = (*system.task.extent, *[1.0] * system.action_count)
    wraps = (*system.periodic, *[False] * system.action_count)
    return [
        Axis(i, count, extent if wrap else extent * (count - 1) / (count - 3), math.inf, bool(wrap))
        for i, (count, extent, wrap) in enumerate(zip(nodes, extents, wraps, strict=True))
    ]


def _interpolator(axis: Axis) -> Floats:
    """From the values at an axis's inner nodes to the coefficients that pass through them."""
    identity = np.eye(axis.nodes)
    conditions = (np.roll(identity, 1, 0) + 6.0 * identity + np.roll(identity, -1, 0)) / 8.0
    if axis.periodic:
        return np.asarray(np.linalg.inv(conditions))
    conditions[[0, -1]] = np.diff(identity, 3, axis=0)[[0, -1]]  # each end goes on as a parabola
    return np.asarray(np.linalg.inv(conditions)[:, 1:-1])


def tabulate_motion(system: System) -> MotionTable | None:
    """None if the plant has too many states and actions for a table."""
    n, m = system.state_count, system.action_count
    if n + m > MAX_AXES:
        return None
    each = int((POINTS / ACTION_POINTS**m / 3 ** system.periodic.sum()) ** (1 / n))
    counts = [min(3 * each if wraps else each, MAX_POINTS_PER_AXIS) for wraps in system.periodic]
    axes = _axes(system, tuple(max(count, 3) + 2 for count in counts + [ACTION_POINTS] * m))
    points = [axis.points() if axis.periodic else axis.points()[1:-1] for axis in axes]
    inputs = np.stack(np.meshgrid(*points, indexing="ij"), axis=-1)
    s, a = np.hsplit(inputs.reshape(-1, n + m), [n])
    following = system.step(s, a, system.task.hold_s)
    outputs = np.column_stack([system.wrapped(following - s), system.reward(s, a)])
    coefficients = outputs.reshape(*inputs.shape[:-1], n + 1)
    for axis in axes:
        coefficients = np.tensordot(coefficients, _interpolator(axis), axes=(0, 1))
    return coefficients.astype(np.float32)


def fits(motion: MotionTable, system: System) -> bool:
    return bool(
        motion.dtype == np.float32
        and motion.ndim - 1 == system.state_count + system.action_count <= MAX_AXES
        and len(motion) == system.state_count + 1
        and min(motion.shape[1:]) > 3
        and np.isfinite(motion).all()
    )


@inline
def _output(i: int, s: Floats, a: Floats, table: Floats, packed: Floats) -> float:
    """`packed` is the axes' table, and then each output's coefficients."""
    inputs = scratch(len(table), np.float64)
    for k in range(len(table)):
        inputs[k] = s[k] if k < len(s) else a[k - len(s)]
    first = table.size + i * int(table[0, NODES] * table[0, STRIDE])
    return spline_at(inputs, table, packed, first)


@cache
def _compiled(n: int, m: int) -> tuple[int, int]:
    def step(s: Floats, a: Floats, packed: Floats, dt: float) -> float:
        change = scratch(n, np.float64)
        for i in range(n):
            change[i] = _output(i, carray(s, n), a, carray(packed, (n + m, COLUMNS)), packed)
        for i in range(n):
            s[i] += change[i]
        return 0.0

    def reward(s: Floats, a: Floats, packed: Floats) -> float:
        return _output(n, carray(s, n), a, carray(packed, (n + m, COLUMNS)), packed)

    three = POINTER, POINTER, POINTER
    return address_of(step, *three, float64), address_of(reward, *three)


def dynamics_from(motion: MotionTable, system: System) -> Dynamics:
    """Good for steps of one hold only."""
    packed = np.concatenate([table_of(_axes(system, motion.shape[1:])), motion], None, dtype=float)
    step, reward = _compiled(system.state_count, system.action_count)
    return Dynamics(step, reward, packed, packed, system.task.hold_s)
