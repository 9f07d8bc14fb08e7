"""Tile coding: grids of cells, offset from each other. One tiling is a plain table."""

import math
from functools import partial

from controller.value.features import ORDER, PERIODIC, layout_fits, unit, value_address
from sim.jit import Floats, Ints, inline


@inline
def phi(s: Floats, table: Floats, indices: Ints, values: Floats) -> None:
    tilings = len(indices)
    for t in range(tilings):
        indices[t], values[t] = t, 1.0
    for k in range(len(s)):
        axis = table[1 + k]
        cells = int(axis[ORDER])
        place = (unit(axis, s[k]) + 1.0) / 2 * cells
        for t in range(tilings):
            # Odd multiples keep the tilings off the diagonal, along which they would generalise.
            cell = int(place + (2 * k + 1) * t % tilings / tilings)
            indices[t] = indices[t] * (cells + 1) + (cell % cells if axis[PERIODIC] else cell)


def counts(orders: list[int], periodic: list[bool], copies: int) -> tuple[int, int]:
    return copies, copies * math.prod(order + 1 for order in orders)


address = partial(value_address, phi)
fits = partial(layout_fits, counts)
