"""The compiled loops of the spline solver.

The grid is stored as rows. A row runs along a state that motion doesn't depend on, such as the
cart's position, so one transition serves all of its lanes. Without such a state it has one lane.
"""

import numpy as np
from numpy.typing import NDArray

from controller.value.spline import DENSITY, STATE, Storage, basis, coordinate, spread
from sim.dynamics import Dynamics, advance, reward_rate
from sim.jit import Floats, Ints, clip, copy, inline, kernel, scratch

Singles = NDArray[np.float32]


@kernel
def tabulate(
    f: Dynamics,
    hold_s: float,
    table: Floats,
    states: Floats,
    lanes: Floats,
    actions: Floats,
    kicks: Floats,
    moves: Singles,
    rewards: Singles,
) -> None:
    """moves[row, action, kick] ← the coordinates of f(s, a) + kick, and last its shift in lanes.

    rewards[row, action, lane] ← r(s, a)·h.
    """
    s = scratch(states.shape[1], np.float64)
    axes, lane_state = moves.shape[3] - 1, int(table[-1, STATE])
    for row in range(len(states)):
        for j in range(len(actions)):
            copy(states[row], s)
            advance(f, s, actions[j], hold_s)
            for m in range(len(kicks)):
                for k in range(axes):
                    state = int(table[k, STATE])
                    moves[row, j, m, k] = coordinate(table, k, s[state] + kicks[m, state])
                shift = s[lane_state] + kicks[m, lane_state]
                moves[row, j, m, axes] = shift * table[-1, DENSITY]
        copy(states[row], s)
        for j in range(rewards.shape[1]):
            for lane in range(len(lanes)):
                if len(lanes) > 1:
                    s[lane_state] = lanes[lane]
                rewards[row, j, lane] = reward_rate(f, s, actions[j]) * hold_s


@inline
def _add_value_of_move(
    V: Singles, axes: tuple[Storage, ...], move: Singles, lanes: int, share: float, total: Singles
) -> None:
    """total += share·V(s′), for each lane of the row."""
    offsets, weights = scratch(3 ** len(axes), np.int64), scratch(3 ** len(axes), np.float32)
    offsets[0], weights[0], count = 0, share, 1
    for k in range(len(axes)):
        spread(axes[k], move[k], offsets, weights, count)
        count *= 3
    row, padded = scratch(lanes, np.float32), scratch(3 * lanes, np.float32)
    for lane in range(lanes):
        row[lane] = 0.0
    for i in range(count):
        for lane in range(lanes):
            row[lane] += weights[i] * V[np.uint64(offsets[i] + lane)]
    if lanes == 1:
        total[0] += row[0]
        return
    for lane in range(lanes):
        padded[lane], padded[lanes + lane], padded[2 * lanes + lane] = row[0], row[lane], row[-1]
    landing = lanes + clip(move[len(axes)], 1.0 - lanes, lanes - 1.0)
    nearest = int(landing + 0.5)
    low, middle, high = basis(landing - nearest)
    for lane in range(lanes):
        at = np.uint64(nearest - 1 + lane)
        total[lane] += (
            np.float32(low) * padded[at]
            + np.float32(middle) * padded[at + np.uint64(1)]
            + np.float32(high) * padded[at + np.uint64(2)]
        )


@kernel
def sweep(
    rows: Ints,
    moves: Singles,
    rewards: Singles,
    V: Singles,
    gamma: float,
    refund: float,
    mirrored: bool,
    axes: tuple[Storage, ...],
    lanes_tag: tuple[int, ...],
) -> float:
    """The Bellman backup, in place: V(s) ← max over a of r(s, a)·h + γ·mean over s′ of V(s′).

    moves[row, action, outcome] is s′. `refund` is added to every reward. Returns the largest
    change. The tuples' lengths are compile-time sizes, which let the loops unroll into vector code.
    """
    lanes = len(lanes_tag)
    q, best, change = (
        scratch(lanes, np.float32),
        scratch(lanes, np.float32),
        scratch(lanes, np.float32),
    )
    share = gamma / moves.shape[2]
    for lane in range(lanes):
        change[lane] = 0.0
    for i in range(len(rows)):
        for lane in range(lanes):
            best[lane] = -3e38
        for action in range(moves.shape[1]):
            reward = rewards[i, min(action, rewards.shape[1] - 1)]
            for lane in range(lanes):
                q[lane] = reward[lane] + np.float32(refund)
            for outcome in range(moves.shape[2]):
                _add_value_of_move(V, axes, moves[i, action, outcome], lanes, share, q)
            for lane in range(lanes):
                best[lane] = q[lane] if q[lane] > best[lane] else best[lane]
        for lane in range(lanes):
            at = np.uint64(rows[i] * lanes + lane)
            step = abs(best[lane] - V[at])
            change[lane] = step if step > change[lane] else change[lane]
            V[at] = best[lane]
        if mirrored:
            for lane in range(lanes):
                V[np.uint64(len(V) - 1 - rows[i] * lanes - lane)] = best[lane]
    largest = 0.0
    for lane in range(lanes):
        largest = max(largest, change[lane])
    return largest


@kernel
def take_rows(V: Singles, source: Singles, rows: Ints, lanes: int, mirrored: bool) -> None:
    for row in rows:
        first, mirror = np.uint64(row * lanes), np.uint64(len(V) - (row + 1) * lanes)
        for lane in range(np.uint64(lanes)):
            V[first + lane] = source[first + lane]
        if mirrored:
            for lane in range(np.uint64(lanes)):
                V[mirror + lane] = source[mirror + lane]
