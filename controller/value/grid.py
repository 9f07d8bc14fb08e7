"""A value at each node of a grid, and multilinear interpolation between them."""

import math
from functools import partial

from controller.value.features import ORDER, PERIODIC, layout_fits, unit, value_address
from sim.jit import Floats, Ints, inline


@inline
def phi(s: Floats, table: Floats, indices: Ints, values: Floats) -> None:
    indices[0], values[0], count = 0, 1.0, 1
    for k in range(len(s)):
        axis = table[1 + k]
        cells = int(axis[ORDER])
        nodes = cells if axis[PERIODIC] else cells + 1
        place = (unit(axis, s[k]) + 1.0) / 2 * cells
        node = int(place)
        for i in range(count):
            first, weight = indices[i] * nodes, values[i]
            indices[i], values[i] = first + node, weight * (node + 1 - place)
            indices[count + i] = first + (node + 1) % nodes
            values[count + i] = weight * (place - node)
        count *= 2


def counts(orders: list[int], periodic: list[bool], copies: int) -> tuple[int, int]:
    nodes = (cells + (not wraps) for cells, wraps in zip(orders, periodic, strict=True))
    return 2 ** len(orders), math.prod(nodes)


address = partial(value_address, phi)
fits = partial(layout_fits, counts)
