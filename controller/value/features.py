"""What the general feature families share: one layout, φ(s) as a sparse row, and θᵀφ(s).

A family's module provides `phi`, which writes the index and value of each active feature, and
`counts`. Q keeps one block of θ for each combination of action levels.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numba import carray, int64, types
from numpy.typing import ArrayLike, NDArray

from controller.value.function import ValueFunction
from controller.value.spline import warp
from hardware.errors import SwingupError
from sim.jit import POINTER, Floats, Ints, address_of, call, clip, inline, kernel, scratch
from sim.mechanics import wrap

MAX_ACTIVE = 4096  # they are kept on the stack
MAX_BYTES = 2e9
MAX_THETA_BYTES = 400e6  # so that a policy file can hold it
# A layout is a table. Its first row has these columns,
STATES, ACTIVE, SIZE, COPIES, ACTIONS, LEVELS = range(6)
# and then each state has a row of these.
EXTENT, CROWDING, PERIODIC, ORDER = range(4)
COLUMNS = 6

Phi = Callable[[Floats, Floats, Ints, Floats], None]
Counts = Callable[[list[int], list[bool], int], tuple[int, int]]


class Space(NamedTuple):
    """States lie within ±extent. Features are finest within ±detail, or even if it is infinite."""

    extent: Sequence[float]
    detail: Sequence[float] | float = math.inf
    periodic: Sequence[bool] | bool = False

    def at(self, u: Floats) -> Floats:
        """The states whose `unit` coordinates are the rows of u."""
        extent, crowding = np.array(self.extent), 1.0 / np.square(self.detail)
        warped = u * extent / (1.0 + crowding * extent**2) ** 0.25
        half = crowding * warped**2 / 2
        return np.asarray(warped * np.sqrt(half + np.hypot(half, 1.0)))

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """Random states, as dense as the features are."""
        return self.at(random.uniform(-1.0, 1.0, (count, len(self.extent))))


class Rows(NamedTuple):
    """φ of some states. Row t has values[t] at the features indices[t], and 0 elsewhere."""

    indices: Ints
    values: Floats


def _rounded(count: float) -> str:
    return f"{count:,.0f}" if count < 10**12 else f"10^{math.log10(count):.0f}"


def check_memory(what: str, needed: float, remedy: str, limit: float = MAX_BYTES) -> None:
    if needed > limit:
        size = f"{needed / 1e9:.2f}" if needed < 1e10 else _rounded(needed // 10**9)
        raise SwingupError(
            f"{what} would take {size} GB, and the limit is {limit / 1e9:g} GB. {remedy}"
        )


@inline
def unit(axis: Floats, value: float) -> float:
    """A state's coordinate in [−1, 1], stretched near the goal. Beyond, the edge stands in."""
    if axis[PERIODIC]:
        value = wrap(value)
    u = warp(value, axis[CROWDING]) / warp(axis[EXTENT], axis[CROWDING])
    return clip(u, -1.0, 1.0 - 1e-12) if u == u else 0.0


@inline
def dot(theta: Floats, indices: Ints, values: Floats) -> float:
    total = 0.0
    for i in range(len(indices)):
        total += theta[indices[i]] * values[i]
    return total


@cache
def _phi_address(phi: Phi) -> int:
    def row(s: Floats, layout: Floats, indices: Ints, values: Floats) -> float:
        states, active = int(layout[STATES]), int(layout[ACTIVE])
        table = carray(layout, (1 + states, COLUMNS))
        phi(carray(s, states), table, carray(indices, active), carray(values, active))
        return 0.0

    return address_of(row, POINTER, POINTER, types.CPointer(int64), POINTER)


@cache
def value_address(phi: Phi) -> int:
    def linear(inputs: Floats, layout: Floats, theta: Floats) -> float:
        states, active, size = int(layout[STATES]), int(layout[ACTIVE]), int(layout[SIZE])
        indices, values = scratch(active, np.int64), scratch(active, np.float64)
        phi(carray(inputs, states), carray(layout, (1 + states, COLUMNS)), indices, values)
        block, levels = 0, int(layout[LEVELS])
        for j in range(int(layout[ACTIONS])):
            level = (clip(inputs[states + j], -1.0, 1.0) + 1.0) * (levels - 1) / 2
            block = block * levels + int(level + 0.5)
        return dot(carray(theta, (block + 1, size))[block], indices, values)

    return address_of(linear, POINTER, POINTER, POINTER)


def layout_fits(counts: Counts, layout: Floats, theta: NDArray[Any], input_count: int) -> bool:
    if len(layout) < 2 * COLUMNS or len(layout) != (1 + layout[STATES]) * COLUMNS:
        return False
    head, axes = layout[:COLUMNS], layout[COLUMNS:].reshape(-1, COLUMNS)
    whole = np.append(head, axes[:, ORDER])
    if np.any((whole % 1 != 0) | (whole < 0)) or len(axes) + head[ACTIONS] != input_count:
        return False
    orders, copies = [int(order) for order in axes[:, ORDER]], int(head[COPIES])
    if min(*orders, copies, head[LEVELS]) < 1 or max(*orders, head[LEVELS]) > theta.size:
        return False
    active, size = counts(orders, (axes[:, PERIODIC] != 0).tolist(), copies)
    return bool(
        active == int(head[ACTIVE]) <= MAX_ACTIVE
        and size == int(head[SIZE])
        and theta.size == size * int(head[LEVELS]) ** int(head[ACTIONS])
        and theta.dtype == np.float64
        and np.all((axes[:, EXTENT] > 0) & (axes[:, CROWDING] >= 0))
    )


@kernel
def fill(address: int, layout: Floats, states: Floats, indices: Ints, values: Floats) -> None:
    for t in range(len(states)):
        call(address, (states[t], layout, indices[t], values[t]))


@dataclass(frozen=True)
class Features:
    """φ, of one family over one space."""

    family: str
    space: Space
    order: Sequence[int] | int  # the degree, the highest harmonic, or the cells along each axis
    copies: int = 1  # tilings

    @classmethod
    def of(cls, function: ValueFunction) -> "Features":
        """Those of a fitted function, of any family but the splines."""
        axes = function.layout.reshape(-1, COLUMNS)[1:]
        with np.errstate(divide="ignore"):
            columns = axes[:, EXTENT], axes[:, CROWDING] ** -0.5, axes[:, PERIODIC] != 0
        space = Space(*(column.tolist() for column in columns))
        return cls(function.family, space, axes[:, ORDER].tolist(), int(function.layout[COPIES]))

    def __post_init__(self) -> None:
        what = f"{_rounded(self.size)} {self.family} features"
        check_memory(what, 8 * self.size, "Ask for a lower order.", MAX_THETA_BYTES)
        if self.active > MAX_ACTIVE:
            raise SwingupError(
                f"{what} are too many to work out each tick: the limit is {MAX_ACTIVE:,}. "
                "Ask for a lower order."
            )

    @cached_property
    def _axes(self) -> Floats:
        extent, detail, periodic = self.space
        columns = extent, 1.0 / np.square(detail), periodic, self.order, 0.0, 0.0
        return np.column_stack(np.broadcast_arrays(*map(np.asarray, columns)))

    @cached_property
    def _counts(self) -> tuple[int, int]:
        counts: Counts = import_module(f"controller.value.{self.family}").counts
        orders = [int(order) for order in self._axes[:, ORDER]]
        return counts(orders, (self._axes[:, PERIODIC] != 0).tolist(), self.copies)

    @property
    def active(self) -> int:
        """How many features can be other than 0 at one state."""
        return self._counts[0]

    @property
    def size(self) -> int:
        return self._counts[1]

    @cached_property
    def address(self) -> int:
        return _phi_address(import_module(f"controller.value.{self.family}").phi)

    @cached_property
    def layout(self) -> Floats:
        return np.append([len(self._axes), self.active, self.size, self.copies, 0, 1], self._axes)

    def __call__(self, states: ArrayLike) -> Rows:
        s = np.array(states, dtype=float, order="C").reshape(-1, len(self._axes))
        shape = len(s), self.active
        what = f"{self.active:,} features at each of {len(s):,} states"
        check_memory(what, 16.0 * math.prod(shape), "Ask for a lower order.")
        rows = Rows(np.empty(shape, np.int64), np.empty(shape))
        fill(self.address, self.layout, s, *rows)
        return rows

    def values(self, theta: Floats, states: ArrayLike) -> Floats:
        """θᵀφ(s) for each row."""
        indices, values = self(states)
        return np.asarray(np.einsum("ti,ti->t", theta[indices], values))

    def function(self, theta: Floats, actions: int = 0, levels: int = 1) -> ValueFunction:
        """V, or with `actions` Q, whose blocks are in the order of `action_table`."""
        layout = self.layout.copy()
        layout[[ACTIONS, LEVELS]] = actions, levels
        return ValueFunction(self.family, layout, theta.flatten(), of_actions=actions > 0)


def action_table(actions: int, levels: int) -> Floats:
    """Every combination of evenly spaced levels, one a row."""
    return np.array(list(itertools.product(np.linspace(-1.0, 1.0, levels), repeat=actions)))
