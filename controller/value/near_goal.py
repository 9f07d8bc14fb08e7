"""V's exact piece around the goal, kept as what its argmax needs: a = −Ks, plus dry friction."""

import math

import numpy as np

from sim.jit import Floats, clip, inline
from sim.mechanics import wrap

GAIN, SLIDE, FRICTION, RADIUS, PERIODIC = range(5)
NOWHERE: Floats = np.empty((0, 0))


def near_goal(K: Floats, slide: Floats, friction: float, radii: Floats) -> Floats:
    """slide·s is added to the action, up to ±friction. The pole's angle is the last position."""
    periodic = np.arange(len(K)) == len(K) // 2 - 1
    return np.array([K, slide, np.full(len(K), friction), radii, periodic])


def fits(near: Floats, state_count: int) -> bool:
    if near.dtype != np.float64 or near.shape not in (NOWHERE.shape, (5, state_count)):
        return False
    return not near.size or bool(np.isfinite(near).all() and near[RADIUS].min() > 0.0)


@inline
def near_action(near: Floats, s: Floats) -> tuple[float, float]:
    """Its say, which fades from 1 to 0 between one radius and two, and its action."""
    if not len(near):
        return 0.0, 0.0
    distance2 = feedback = slide = 0.0
    for i in range(len(s)):
        x = wrap(s[i]) if near[PERIODIC, i] else s[i]
        distance2 += (x / near[RADIUS, i]) ** 2
        feedback -= near[GAIN, i] * x
        slide += near[SLIDE, i] * x
    friction = clip(slide, -near[FRICTION, 0], near[FRICTION, 0])
    return clip(2.0 - math.sqrt(distance2), 0.0, 1.0), clip(feedback + friction, -1.0, 1.0)
