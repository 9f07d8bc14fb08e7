"""Quadratic B-splines on a grid that is symmetric about the goal, and densest there."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numba import carray, float32, types
from numpy.typing import NDArray

from sim.jit import POINTER, Floats, Ints, address_of, clip, inline, scratch
from sim.mechanics import wrap

MAX_AXES = 6
MAX_ROWS = 3 ** (MAX_AXES - 1)
# A layout's first row repeats the number of axes. Each axis then has a row of these columns.
STATE, NODES, PERIODIC, CROWDING, DENSITY, STRIDE = range(6)
COLUMNS = 6
Storage = tuple[int, int, int]  # of an axis in θ: its last node, its stride, and whether it wraps


@inline
def warp(value: float, crowding: float) -> float:
    """Linear near 0 and a square root far out; crowding is 1/detail², or 0 for an even grid."""
    return value / math.sqrt(math.sqrt(1.0 + crowding * value * value))


@dataclass(frozen=True)
class Axis:
    state: int
    nodes: int
    extent: float
    detail: float  # infinite for even spacing
    periodic: bool

    @property
    def crowding(self) -> float:
        return 1.0 / self.detail**2

    @property
    def density(self) -> float:
        """Nodes per unit at the goal."""
        cells = self.nodes if self.periodic else self.nodes - 1
        return cells / (2.0 * warp(self.extent, self.crowding))

    def points(self) -> Floats:
        """The state at each node, by inverting `warp`."""
        warped = (np.arange(self.nodes) - (self.nodes - 1) / 2) / self.density
        half = self.crowding * warped**2 / 2
        return np.asarray(warped * np.sqrt(half + np.hypot(half, 1.0)))


def table_of(axes: list[Axis]) -> Floats:
    strides = [math.prod(later.nodes for later in axes[k + 1 :]) for k in range(len(axes))]
    rows = [(a.state, a.nodes, a.periodic, a.crowding, a.density) for a in axes]
    return np.column_stack([rows, strides])


def layout_of(axes: list[Axis]) -> Floats:
    return np.append([len(axes)] * COLUMNS, table_of(axes))


@inline
def coordinate(table: Floats, k: int, value: float) -> float:
    """Where `value` lies on axis k, in nodes. Beyond the grid, the edge stands in."""
    last: float = table[k, NODES] - 1.0
    if table[k, PERIODIC]:
        value = wrap(value)
    u: float = warp(value, table[k, CROWDING]) * table[k, DENSITY] + last / 2
    return clip(u, -0.5, last + 0.499) if u == u else 0.0


@inline
def storage(table: Floats, k: int) -> Storage:
    return int(table[k, NODES]) - 1, int(table[k, STRIDE]), int(table[k, PERIODIC])


@inline
def neighbours(axis: Storage, node: int) -> tuple[int, int, int]:
    """The offsets in θ of a node, and of those on either side."""
    last, stride, periodic = axis
    before = node - 1 if node > 0 else (last if periodic else 0)
    after = node + 1 if node < last else (0 if periodic else last)
    return before * stride, node * stride, after * stride


@inline
def basis(t: float) -> tuple[float, float, float]:
    """The three splines that reach a point t ∈ [−½, ½] from its nearest node. They sum to 1."""
    return 0.5 * (0.5 - t) ** 2, 0.75 - t * t, 0.5 * (0.5 + t) ** 2


@inline
def spread(axis: Storage, u: float, offsets: Ints, weights: Floats, count: int) -> None:
    """Multiply the `count` features of the axes so far by this axis's three, at coordinate u."""
    node = int(u + 0.5)
    before, here, after = neighbours(axis, node)
    low, middle, high = basis(u - node)
    for i in range(count):
        offset, weight = offsets[i], weights[i]
        offsets[i], weights[i] = offset + before, weight * low
        offsets[count + i], weights[count + i] = offset + here, weight * middle
        offsets[2 * count + i], weights[2 * count + i] = offset + after, weight * high


@inline
def spline_at(s: Floats, table: Floats, theta: NDArray[Any], first: int) -> float:
    """θᵀφ(s), over the 3ⁿ features that are not zero at s. θ begins at theta[first]."""
    axes = len(table)
    offsets, weights = scratch(MAX_ROWS, np.int64), scratch(MAX_ROWS, np.float64)
    offsets[0], weights[0], count = first, 1.0, 1
    for k in range(axes - 1):
        u = coordinate(table, k, s[int(table[k, STATE])])
        spread(storage(table, k), u, offsets, weights, count)
        count *= 3
    u = coordinate(table, axes - 1, s[int(table[axes - 1, STATE])])
    before, here, after = neighbours(storage(table, axes - 1), int(u + 0.5))
    low = middle = high = 0.0
    for i in range(count):
        low += weights[i] * theta[offsets[i] + before]
        middle += weights[i] * theta[offsets[i] + here]
        high += weights[i] * theta[offsets[i] + after]
    last = basis(u - int(u + 0.5))
    return low * last[0] + middle * last[1] + high * last[2]


@cache
def address() -> int:
    def evaluate(s: Floats, layout: Floats, theta: NDArray[np.float32]) -> float:
        return spline_at(s, carray(layout, (1 + int(layout[0]), COLUMNS))[1:], theta, 0)

    return address_of(evaluate, POINTER, POINTER, types.CPointer(float32))


def fits(layout: Floats, theta: NDArray[Any], input_count: int) -> bool:
    if input_count > MAX_AXES or len(layout) != (1 + input_count) * COLUMNS:
        return False
    table = layout[COLUMNS:].reshape(input_count, COLUMNS)
    nodes = table[:, NODES]
    return bool(
        layout[0] == input_count
        and theta.dtype == np.float32
        and sorted(table[:, STATE]) == list(range(input_count))
        and np.all((nodes >= 1) & (nodes % 1 == 0) & (table[:, CROWDING] >= 0))
        and np.array_equal(table[:, STRIDE] * nodes, np.cumprod(nodes[::-1])[::-1])
        and theta.size == np.prod(nodes)
    )
