"""Where an episode on a rig ends: early enough to stop before an end stop, and what that costs."""

import math
from typing import NamedTuple

import numpy as np

from controller.episodes.blind import TYPICAL_GAIN
from controller.value.scales import reward_range, space_of
from sim.jit import Floats, inline
from sim.mechanics import wrap
from sim.system import System

TRAVEL_USED = 0.9
RANGE_USED = 1.5  # of the task's extent
BRAKING_TRUSTED = 0.7


class Fence(NamedTuple):
    bounds: Floats  # infinite for an angle that turns freely
    periodic: Floats
    speed: int  # the state that is the speed of the first, if that one has end stops; or 0
    reaction_s: float
    braking: float  # the acceleration of full action
    penalty: float  # as if the worst reward went on for ever, so that leaving never pays


def fence_of(system: System) -> Fence:
    task, axes, limit = system.task, len(system.count_sizes), system.limits[0]
    bounds = np.minimum(RANGE_USED * np.array(task.extent), TRAVEL_USED * system.limits)
    carried = math.isfinite(limit) and system.state_count == 2 * axes and system.action_count == 1
    gain = system.model.parameters.get("gain") or system.rig.drive_parameters.get("gain")
    return Fence(
        np.where(space_of(system).periodic, math.inf, bounds),
        system.periodic.astype(float),
        speed=axes if carried else 0,
        reaction_s=system.model.delay_s + system.tick_s,
        braking=float(gain or TYPICAL_GAIN * limit),
        penalty=min(reward_range(system)[0], 0.0) / (1.0 - task.gamma),
    )


@inline
def is_crossed(fence: Fence, s: Floats) -> bool:
    for i in range(len(s)):
        if not abs(wrap(s[i]) if fence.periodic[i] else s[i]) <= fence.bounds[i]:
            return True
    if not fence.speed:
        return False
    v = s[fence.speed]
    stopping = v * fence.reaction_s + v * abs(v) / (2.0 * BRAKING_TRUSTED * fence.braking)
    return bool(abs(s[0] + stopping) > fence.bounds[0])
