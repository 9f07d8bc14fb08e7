"""Fitted value iteration with splines.

Each coefficient is set to its node's backup, which is a weighted average of the others, so the
iteration can't diverge.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from controller.solvers.disturbances import noise_kicks
from controller.solvers.riccati import solve_near_goal
from controller.solvers.spline_grid import Grid, grid_for
from controller.solvers.spline_kernels import Singles, sweep, tabulate, take_rows
from controller.solvers.structure import Structure, structure_of
from controller.value.function import ValueFunction
from controller.value.spline import layout_of, storage, table_of
from hardware.errors import SwingupError
from sim.jit import Floats, Ints
from sim.system import System

Progress = Callable[[float], None]
Map = Callable[..., Iterable[Any]]

MAX_SWEEPS = 5000
USUAL_SWEEPS = 50
MAX_BYTES = 4e9
LEVEL_STEP, MOST_LEVELS = 1.2, 9
REFUND_GAIN = 0.3
# Each share sweeps its own copy of V, so the result doesn't depend on how threads interleave.
SHARES = 2
NODES_FOR_THREADS = 100_000  # below this, handing work to a thread costs more than it saves


class Share(NamedTuple):
    rows: Ints
    moves: Singles
    rewards: Singles
    V: Singles


def _tabulated(
    system: System, structure: Structure, grid: Grid, actions: Floats, count: int, each: Map
) -> list[Share]:
    table, lanes, kicks = table_of(grid.axes), grid.lanes, noise_kicks(system, grid)
    move_shape = len(actions), len(kicks), len(grid.row_axes) + 1
    reward_shape = len(actions) if structure.charges_effort else 1, len(lanes)
    row_bytes = 4 * (math.prod(move_shape) + math.prod(reward_shape) + SHARES * len(lanes))
    if grid.row_count * row_bytes > MAX_BYTES:
        raise SwingupError(
            f"This spline grid would take {grid.row_count * row_bytes / 1e9:.3g} GB, and the limit "
            f"is {MAX_BYTES / 1e9:g}. Ask for fewer nodes, or choose another --method."
        )

    def share_of(rows: Ints) -> Share:
        moves = np.empty((len(rows), *move_shape), np.float32)
        rewards = np.empty((len(rows), *reward_shape), np.float32)
        states, hold_s = grid.row_states(rows), system.task.hold_s
        tabulate(system.dynamics, hold_s, table, states, lanes, actions, kicks, moves, rewards)
        return Share(rows, moves, rewards, np.zeros(grid.row_count * len(lanes), np.float32))

    return list(each(share_of, np.array_split(grid.sweep_order(structure.mirrored), count)))


def _levels_for_pole(system: System) -> int:
    """The exact piece does the fine work, so a step between levels may be as strong as gravity."""
    swing = abs(system.linearised().B[-1][0]) / system.tick_s / system.model.parameters["omega2"]
    return 1 + 2 * min(math.ceil(swing / LEVEL_STEP), MOST_LEVELS // 2)


def solve(
    system: System,
    progress: Progress = lambda done: None,
    fineness: float = 1.0,
    tolerance: float = 0.05,
    action_levels: int | None = None,
) -> ValueFunction:
    """Sweep until no value moves by more than `tolerance` times a typical step's cost."""
    task, structure = system.task, structure_of(system)
    grid = grid_for(system, structure, fineness)
    table, lanes = table_of(grid.axes), len(grid.lanes)
    near = solve_near_goal(system)
    usual_levels = _levels_for_pole(system) if near.size else 5
    levels = np.linspace(-1.0, 1.0, task.levels or action_levels or usual_levels)
    actions = np.array(list(itertools.product(levels, repeat=system.action_count)))
    # States that never reach the goal settle only by the discount; in-place sweeps outrun it.
    discounted_away = math.log(1.0 / tolerance) * task.horizon_s / task.hold_s
    shape = tuple(storage(table, k) for k in range(len(grid.row_axes))), (0,) * lanes

    def back_up(share: Share) -> float:
        return sweep(*share, task.gamma, refund, structure.mirrored, *shape)

    def catch_up(share: Share) -> float:
        for other in shares:
            if other is not share:
                take_rows(share.V, other.V, other.rows, lanes, structure.mirrored)
        return float(share.V.max())

    with ThreadPoolExecutor(SHARES) as pool:
        threaded = grid.row_count * lanes >= NODES_FOR_THREADS
        each: Map = pool.map if threaded else map
        shares = _tabulated(system, structure, grid, actions, SHARES if threaded else 1, each)
        best = max(float(share.rewards.max()) for share in shares)
        enough = tolerance * (best - float(np.median(shares[0].rewards.ravel()[::61])))
        # A constant added to every reward changes no decision. Steering it so that V's peak stays
        # put removes the iteration's slowest mode, and keeps float32 finest at the goal.
        refund, peak = -best, 0.0
        for count in range(1, min(math.ceil(2 / 3 * discounted_away), MAX_SWEEPS) + 1):
            change = max(each(back_up, shares))
            before, peak = peak, max(each(catch_up, shares))
            if change <= max(enough, 1e-7 * abs(best)):
                break
            refund -= REFUND_GAIN * (peak - before)
            progress(math.tanh(count / USUAL_SWEEPS * 1.5))
    progress(1.0)
    theta = shares[0].V - np.float32(refund / (1.0 - task.gamma))
    return ValueFunction("spline", layout_of(grid.axes), theta, near=near)
