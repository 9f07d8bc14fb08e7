"""Choosing the spline grid from a system's own scales."""

import math
from dataclasses import dataclass

import numpy as np

from controller.solvers.structure import Structure
from controller.value.spline import MAX_AXES, Axis
from hardware.errors import SwingupError
from sim.jit import Floats, Ints
from sim.system import System

LANES = 32  # four vector registers
POLE_NODES = {2: (161, 121), 4: (LANES, 56, 17, 49)}
ROW_BUDGET = 100_000


@dataclass(frozen=True)
class Grid:
    row_axes: list[Axis]
    lane_axis: Axis | None  # the state that motion doesn't depend on, evenly spaced

    @property
    def axes(self) -> list[Axis]:
        return self.row_axes + ([self.lane_axis] if self.lane_axis else [])

    @property
    def row_count(self) -> int:
        return math.prod(axis.nodes for axis in self.row_axes)

    @property
    def lanes(self) -> Floats:
        return self.lane_axis.points() if self.lane_axis else np.zeros(1)

    def row_states(self, rows: Ints) -> Floats:
        states = np.zeros((len(rows), len(self.axes)))
        nodes = np.unravel_index(rows, [axis.nodes for axis in self.row_axes])
        for axis, node in zip(self.row_axes, nodes, strict=True):
            states[:, axis.state] = axis.points()[node]
        return states

    def sweep_order(self, mirrored: bool) -> Ints:
        """Against the motion, so that each row is backed up just after the rows it leads to.

        The first axis is taken for a position and the last for its speed. With a mirror, the
        rows that move backwards come for free.
        """
        rows, speeds = np.arange(self.row_count), self.row_axes[-1].nodes
        forwards = rows % speeds >= speeds // 2
        return np.concatenate([rows[forwards][::-1], rows[:0] if mirrored else rows[~forwards]])


def _default_nodes(system: System, structure: Structure) -> tuple[int, ...]:
    count, free = system.state_count, structure.free_state
    if system.periodic.any() and (count, free) in ((2, None), (4, 0)):
        return POLE_NODES[count]
    each = min(int(ROW_BUDGET ** (1 / (count - (free is not None)))), 201) | 1
    return tuple(LANES if state == free else each for state in range(count))


def grid_for(system: System, structure: Structure, fineness: float = 1.0) -> Grid:
    """`fineness` multiplies the nodes along each axis of the rows."""
    task, free = system.task, structure.free_state
    if system.state_count > MAX_AXES:
        raise SwingupError(
            f"A spline grid holds at most {MAX_AXES} states, and {system.rig.name} has "
            f"{system.state_count}. Choose another --method."
        )
    nodes = task.nodes or _default_nodes(system, structure)
    row_axes = [
        Axis(
            state,
            max(3, round(nodes[state] * fineness)),
            task.extent[state],
            task.detail[state],
            periodic=bool(system.periodic[state] and task.extent[state] >= math.pi),
        )
        for state in range(system.state_count)
        if state != free
    ]
    if free is None:
        return Grid(row_axes, None)
    return Grid(row_axes, Axis(free, nodes[free], task.extent[free], math.inf, periodic=False))
