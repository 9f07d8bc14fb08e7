"""Value iteration on a discretised state space.

The states are a grid's nodes. A move that lands between nodes goes to each corner of its cell
with that corner's interpolation weight, which makes a finite MDP, solved to its fixed point.
"""

import math
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from controller.solvers import backup
from controller.solvers.disturbances import noise_over_hold
from controller.solvers.spline import Progress
from controller.solvers.structure import structure_of
from controller.value import grid
from controller.value.features import Features, Space, check_memory
from controller.value.function import ValueFunction
from controller.value.scales import space_of
from hardware.errors import SwingupError
from hardware.schema import Table
from sim.jit import Floats
from sim.system import System

NODE_BUDGET, FEWEST_NODES, MOST_NODES = 250_000, 9, 201
TOLERANCE = 1e-3  # of a typical step's cost
PATIENCE_HORIZONS = 20


def _default_nodes(space: Space) -> list[int]:
    """An axis that needs detail near the goal gets twice the nodes of one that doesn't."""
    shares = np.where(np.less(space.detail, space.extent), 2.0, 1.0)
    each = (NODE_BUDGET / shares.prod()) ** (1 / len(shares))
    return [int(np.clip(each * share, FEWEST_NODES, MOST_NODES)) for share in shares]


def _nodes(space: Space, cells: list[int]) -> Floats:
    axes = [
        np.linspace(-1.0, 1.0, count + 1)[: count if wraps else None]
        for count, wraps in zip(cells, np.atleast_1d(space.periodic), strict=True)
    ]
    return space.at(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes)))


class Grid(Table):
    advice: ClassVar[str] = "The grid may be too coarse: try more --nodes."

    nodes: tuple[Annotated[int, Field(ge=3, le=10**9)], ...] = ()  # for all axes, or for each

    def __call__(self, system: System, progress: Progress) -> ValueFunction:
        structure_of(system)  # refuses equations that give NaN
        space, task, count = space_of(system), system.task, system.state_count
        if len(self.nodes) not in (0, 1, count):
            names = ", ".join(system.plant.states)
            raise SwingupError(f"Give one number of nodes, or one for each of {names}.")
        nodes = np.broadcast_to(self.nodes or _default_nodes(space), count).tolist()
        cells = [n // 2 * 2 for n in nodes]  # even, so that the goal is a node

        # Interpolation already scatters a move over a cell, which stands in for smaller noise.
        sigma = noise_over_hold(system)
        noisy = np.any(sigma > space.at(1.0 / np.array(cells)))
        kicks = backup.draw_kicks(sigma, 2 * count if noisy else 1, np.random.default_rng(0))
        corners, size = grid.counts(cells, np.atleast_1d(space.periodic).tolist(), 1)
        check_memory(
            f"A grid of {' × '.join(map(str, nodes))} nodes, with its transitions,",
            size * (12 * corners * len(kicks) + 16) * (backup.action_count(system) + 2),
            "Ask for fewer --nodes, or choose --method fitted.",
        )

        features = Features("grid", space, cells)
        states, phi = _nodes(space, cells), partial(backup.design, features)
        moves = []
        for action in backup.actions_to_try(system):
            rewards, following = backup.outcomes(system, states, action, kicks)
            moves.append((rewards, backup.linear_expectation(phi, following)))
        enough = TOLERANCE * backup.typical_cost(moves)
        V = np.zeros(size)
        for sweep in range(1, math.ceil(PATIENCE_HORIZONS / (1.0 - task.gamma))):
            change = backup.back_up(moves, task.gamma, V) - V
            V += change
            if np.ptp(change) <= enough:
                break
            progress(1.0 - task.gamma**sweep)
        function = features.function(V + backup.still_to_come(change, task.gamma))
        function.report.update(nodes=size, iterations=sweep)
        return function
