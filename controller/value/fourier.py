"""Products of one wave along each axis: half-period cosines, or whole turns for an angle."""

import math
from functools import partial

from controller.value.features import ORDER, PERIODIC, layout_fits, unit, value_address
from sim.jit import Floats, Ints, inline


@inline
def phi(s: Floats, table: Floats, indices: Ints, values: Floats) -> None:
    values[0], count = 1.0, 1
    for k in range(len(s)):
        axis = table[1 + k]
        u, order = unit(axis, s[k]), int(axis[ORDER])
        for j in range(1, order + 1):
            if axis[PERIODIC]:  # sin πu, cos πu, sin 2πu, ...
                wave = math.cos(math.pi * ((j + 1) // 2 * u - j % 2 / 2))
            else:
                wave = math.cos(math.pi * j * (u + 1.0) / 2)
            for i in range(count):
                values[j * count + i] = wave * values[i]
        count *= order + 1
    for i in range(count):
        indices[i] = i


def counts(orders: list[int], periodic: list[bool], copies: int) -> tuple[int, int]:
    size = math.prod(order + 1 for order in orders)
    return size, size


address = partial(value_address, phi)
fits = partial(layout_fits, counts)
