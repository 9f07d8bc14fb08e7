"""Every product of the states up to a degree. Degree 2 holds a linear-quadratic V exactly."""

import math
from functools import partial

import numpy as np

from controller.value.features import EXTENT, ORDER, PERIODIC, layout_fits, value_address
from sim.jit import Floats, Ints, inline, scratch
from sim.mechanics import wrap


@inline
def phi(s: Floats, table: Floats, indices: Ints, values: Floats) -> None:
    """Each degree's products are state k times the last degree's that hold no earlier state."""
    firsts = scratch(len(s), np.int64)
    for k in range(len(s)):
        firsts[k] = 0
    values[0], count = 1.0, 1
    for _ in range(int(table[1, ORDER])):
        end = count
        for k in range(len(s)):
            x = (wrap(s[k]) if table[1 + k, PERIODIC] else s[k]) / table[1 + k, EXTENT]
            first, firsts[k] = firsts[k], count
            for i in range(first, end):
                values[count] = x * values[i]
                count += 1
    for i in range(count):
        indices[i] = i


def counts(orders: list[int], periodic: list[bool], copies: int) -> tuple[int, int]:
    size = math.comb(len(orders) + orders[0], orders[0])
    return size, size


address = partial(value_address, phi)
fits = partial(layout_fits, counts)
