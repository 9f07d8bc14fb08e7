"""V's exact piece around the goal, kept as what its argmax needs: a = −Ks, plus dry friction."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sim.jit import Floats, clip, inline
from sim.mechanics import wrap

# It is a table with a column for each state. These are its rows, and K has the rest.
INVERSE_RADIUS, PERIODIC, SLIDE, FRICTION, GAIN = range(5)
NOWHERE: Floats = np.empty((0, 0))


def near_goal(
    K: Floats,
    radii: ArrayLike = math.inf,
    periodic: ArrayLike = False,
    slide: ArrayLike = 0.0,
    friction: float = 0.0,
) -> Floats:
    """slide·s is added to the first action, up to ±friction."""
    rows = np.broadcast_arrays(np.divide(1.0, radii), periodic, slide, friction, *K)
    return np.array(rows, dtype=float)


def fits(near: Floats, states: int, actions: int) -> bool:
    shapes = NOWHERE.shape, (GAIN + actions, states)
    return near.dtype == np.float64 and near.shape in shapes and bool(np.isfinite(near).all())


@inline
def near_action(near: Floats, s: Floats, a: Floats) -> float:
    """Add its action to `a`. Returns its say, which fades from 1 to 0 by twice the radius."""
    if not len(near):
        return 0.0
    distance2 = slide = 0.0
    for i in range(len(s)):
        x = wrap(s[i]) if near[PERIODIC, i] else s[i]
        distance2 += (x * near[INVERSE_RADIUS, i]) ** 2
        slide += near[SLIDE, i] * x
        for j in range(len(a)):
            a[j] -= near[GAIN + j, i] * x
    a[0] += clip(slide, -near[FRICTION, 0], near[FRICTION, 0])
    for j in range(len(a)):
        a[j] = clip(a[j], -1.0, 1.0)
    return clip(2.0 - math.sqrt(distance2), 0.0, 1.0)
