"""Fitted value iteration with splines.

Each coefficient is set to its node's backup, which is a weighted average of the others, so the
iteration can't diverge.
"""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from controller.solvers.spline_grid import Grid, grid_for
from controller.solvers.spline_kernels import Singles, sweep, tabulate, take_rows
from controller.solvers.structure import structure_of
from controller.value.function import ValueFunction
from controller.value.spline import layout_of, table_of
from hardware.errors import SwingupError
from sim.jit import Floats, Ints
from sim.system import System

Progress = Callable[[float], None]

ACTION_LEVELS = 5
TOLERANCE = 0.05
MAX_SWEEPS = 2000
MAX_BYTES = 4e9
# Each share sweeps its own copy of V, so the result doesn't depend on how threads interleave.
SHARES = 2


class Share(NamedTuple):
    rows: Ints
    moves: Singles
    rewards: Singles
    V: Singles


def noise_kicks(system: System, grid: Grid) -> Floats:
    """Equally likely disturbances of s′, with the variance that smoothing doesn't already add.

    A quadratic spline blurs by half a cell.
    """
    ticks = system.task.hold_s / system.tick_s
    missing = np.square(system.model.process_noise) * ticks
    for axis in grid.axes:
        missing[axis.state] -= (0.5 / axis.density) ** 2
    noisy = missing > 0.0
    if not noisy.any():
        return np.zeros((1, system.state_count))
    kicks = np.diag(np.sqrt(missing.clip(0.0) * noisy.sum()))[noisy]
    return np.concatenate([kicks, -kicks])


def solve(
    system: System,
    progress: Progress = lambda done: None,
    fineness: float = 1.0,
    tolerance: float = TOLERANCE,
) -> ValueFunction:
    """Sweep until no value moves by more than `tolerance` times a typical step's cost."""
    task, structure = system.task, structure_of(system)
    grid = grid_for(system, structure, fineness)
    table, lanes, kicks = table_of(grid.axes), grid.lanes, noise_kicks(system, grid)
    levels = np.linspace(-1.0, 1.0, task.levels or ACTION_LEVELS)
    actions = np.array(list(itertools.product(levels, repeat=system.action_count)))
    move_shape = len(actions), len(kicks), len(grid.row_axes) + 1
    reward_shape = len(actions) if structure.charges_effort else 1, len(lanes)
    row_bytes = 4 * (math.prod(move_shape) + math.prod(reward_shape) + SHARES * len(lanes))
    if grid.row_count * row_bytes > MAX_BYTES:
        raise SwingupError(
            f"This spline grid would take {grid.row_count * row_bytes / 1e9:.3g} GB, and the limit "
            f"is {MAX_BYTES / 1e9:g}. Ask for fewer nodes, or choose another --method."
        )

    def prepare(rows: Ints) -> Share:
        moves = np.empty((len(rows), *move_shape), np.float32)
        rewards = np.empty((len(rows), *reward_shape), np.float32)
        states = grid.row_states(rows)
        tabulate(system.dynamics, task.hold_s, table, states, lanes, actions, kicks, moves, rewards)
        return Share(rows, moves, rewards, np.zeros(grid.row_count * len(lanes), np.float32))

    def back_up(share: Share) -> float:
        tags = (0,) * len(grid.row_axes), (0,) * len(lanes)
        return sweep(*share, table, task.gamma, structure.mirrored, *tags)

    def catch_up(share: Share) -> None:
        for other in shares:
            if other is not share:
                take_rows(share.V, other.V, other.rows, len(lanes), structure.mirrored)

    with ThreadPoolExecutor(SHARES) as pool:
        shares = list(
            pool.map(prepare, np.array_split(grid.sweep_order(structure.mirrored), SHARES))
        )
        # With the best reward at 0, V settles sooner, and float32 is finest at the goal.
        best = max(share.rewards.max() for share in shares)
        for share in shares:
            share.rewards[:] -= best
        enough = tolerance * -float(np.median(shares[0].rewards.ravel()[::7]))
        for count in range(1, MAX_SWEEPS + 1):
            change = max(pool.map(back_up, shares))
            list(pool.map(catch_up, shares))
            if change <= enough:
                break
            progress(1.0 - task.gamma ** (2 * count))
    progress(1.0)
    theta = shares[0].V + np.float32(best / (1.0 - task.gamma))
    return ValueFunction("spline", layout_of(grid.axes), theta)
